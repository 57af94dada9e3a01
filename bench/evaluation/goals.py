"""Thirty goals for the shop's tools, half in Chinese. Each takes three tool calls or more."""

import json
import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    text: str
    expected: int
    failure: str | None = None
    """The metadata that injects it. The goal cannot be answered without meeting it."""

    @property
    def chinese(self) -> bool:
        return not self.text.isascii()

    def accepts(self, answer: Any) -> bool:
        """Prose is judged by its last number. Any other answer must hold that number alone."""
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text))
        judged = numbers[-1:] if isinstance(answer, str) else numbers
        return [float(number) for number in judged] == [self.expected]


_CASES = [
    # Look-ups that can run together, then arithmetic.
    Case("What do a kettle and a toaster cost together?", 47 + 38),
    Case("How much more does a blender cost than a lamp?", 89 - 26),
    Case("How many toasters and lamps do we have in stock altogether?", 31 + 58),
    Case("How many kilometres farther from the warehouse is Glasgow than Bristol?", 649 - 187),
    Case("What is our stock of kettles worth, at the unit price times the units in stock?", 47 * 14),
    Case(
        "One van drives to Leeds and another to Bristol. How far do they drive in total, one way?", 312 + 187
    ),
    Case("What is the total price of a kettle, a lamp and a blender?", 47 + 26 + 89),
    Case("买一个茶壶和一个台灯一共要多少钱？", 136 + 217),
    Case("从仓库出发，南京比杭州远多少公里？", 303 - 176),
    Case("台灯的库存比茶壶的库存多几件？", 65 - 23),
    Case("按单价乘以库存数量计算，风扇的库存总值是多少？", 94 * 12),
    Case("茶壶、台灯和风扇的库存一共有多少件？", 23 + 65 + 12),
    # Deeper graphs, in which a result is the argument of a later call.
    Case(
        "How many kilometres is a round trip from the warehouse to the city where toasters are made?", 649 * 2
    ),
    Case("What do three lamps and one toaster cost in total?", 3 * 26 + 38),
    Case("从仓库到生产风扇的城市，往返一趟是多少公里？", 108 * 2),
    Case("买两个茶壶和一个风扇一共要多少钱？", 2 * 136 + 94),
    Case("顾客付了500元，买了一个台灯和一个风扇，应该找零多少？", 500 - 217 - 94),
    Case("生产台灯的城市比生产风扇的城市离仓库远多少公里？", 303 - 108),
    # A look-up fails once.
    Case("How much more does a kettle cost than a lamp?", 47 - 26, "outage=lamp"),
    Case("How many kettles and blenders do we have in stock altogether?", 14 + 9, "outage=kettle"),
    Case("How many kilometres farther from the warehouse is Glasgow than Leeds?", 649 - 312, "outage=leeds"),
    Case("台灯比风扇贵多少钱？", 217 - 94, "outage=风扇"),
    Case("茶壶和风扇的库存一共有多少件？", 23 + 12, "outage=茶壶"),
    Case("从仓库出发，杭州比苏州远多少公里？", 176 - 108, "outage=苏州"),
    # A look-up fails until its argument is changed.
    Case("What do a blender and a toaster cost together?", 89 + 38, "renamed=toaster"),
    Case("How many more lamps than kettles do we have in stock?", 58 - 14, "renamed=lamp"),
    Case(
        "What is our stock of blenders worth, at the unit price times the units?", 89 * 9, "renamed=blender"
    ),
    Case("买一个茶壶和一个风扇一共要多少钱？", 136 + 94, "renamed=风扇"),
    Case("台灯的库存比风扇的库存多几件？", 65 - 12, "renamed=台灯"),
    Case("按单价乘以库存数量计算，茶壶的库存总值是多少？", 136 * 23, "renamed=茶壶"),
]
GOALS = dict(enumerate(_CASES, 1))
