"""Runs ten plain-language goals with `goalq run`, against the endpoint that the environment names.

    python bench/real_model/run.py [--only 1 4] [--save DIR]

Each goal needs at least two look-ups that can run together, and then a step that combines them.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from shutil import which
from typing import Any

TOOLS = Path(__file__).with_name("shop_tools.py")

GOALS = [
    ("What do a kettle and a toaster cost together?", 47 + 38),
    ("How much more does a blender cost than a lamp?", 89 - 26),
    ("How many toasters and lamps do we have in stock altogether?", 31 + 58),
    ("How many kilometres farther from the warehouse is Glasgow than Bristol?", 649 - 187),
    ("What is our stock of kettles worth, at the unit price times the units in stock?", 47 * 14),
    ("One van drives to Leeds and another to Bristol. How far do they drive in total, one way?", 312 + 187),
    ("What is the total price of a kettle, a lamp and a blender?", 47 + 26 + 89),
    ("买一个茶壶和一个台灯一共要多少钱？", 136 + 217),
    ("从仓库出发，南京比杭州远多少公里？", 303 - 176),
    ("台灯的库存比茶壶的库存多几件？", 65 - 23),
]


@dataclass(frozen=True)
class Run:
    goal: dict[str, Any]
    expected: int
    seconds: float

    @property
    def correct(self) -> bool:
        """The answer's last number is the expected one: a list of guesses does not pass."""
        text = json.dumps(self.goal["answer"], ensure_ascii=False)
        numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", text))
        return self.goal["status"] == "completed" and bool(numbers) and float(numbers[-1]) == self.expected

    @property
    def steps(self) -> list[dict[str, Any]]:
        return [step for step in self.goal["steps"] if step["status"] == "completed"]

    @property
    def overlapped(self) -> bool:
        # The times are all in UTC and of one length, so they compare as text.
        spans = [(step["started_at"], step["finished_at"]) for step in self.steps]
        return any(max(a[0], b[0]) < min(a[1], b[1]) for a, b in combinations(spans, 2))

    def row(self, number: int) -> str:
        usage = self.goal["usage"]
        outcome = json.dumps(self.goal["answer"], ensure_ascii=False) if self.steps else ""
        cells = [
            number,
            "yes" if self.correct else "no",
            len(self.steps),
            "yes" if self.overlapped else "no",
            usage["model_calls"],
            usage["prompt_tokens"] + usage["completion_tokens"],
            round(self.seconds),
            self.expected,
            (self.goal["error_code"] or outcome)[:60],
        ]
        return "| " + " | ".join(map(str, cells)) + " |"


def run(text: str, expected: int, flags: list[str]) -> Run:
    program = which("goalq", path=Path(sys.executable).parent) or "goalq"
    started = time.monotonic()
    command = [program, "run", text, "--tools", str(TOOLS), "--json", *flags]
    ended = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=False)
    if not ended.stdout.strip():
        sys.exit(f"goalq run ended with status {ended.returncode} and no goal:\n{ended.stderr}")
    return Run(json.loads(ended.stdout), expected, time.monotonic() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags are passed to goalq run.")
    everything = range(1, len(GOALS) + 1)
    parser.add_argument("--only", type=int, nargs="+", choices=everything, default=everything)
    parser.add_argument("--save", type=Path, help="a folder for each goal's JSON")
    args, flags = parser.parse_known_args()
    print("| goal | correct | steps | overlap | calls | tokens | seconds | expected | answer |")
    print("|---" * 9 + "|")
    runs = []
    for number in args.only:
        text, expected = GOALS[number - 1]
        runs.append(run(text, expected, flags))
        print(runs[-1].row(number), flush=True)
        if args.save:
            args.save.mkdir(parents=True, exist_ok=True)
            (args.save / f"{number}.json").write_text(json.dumps(runs[-1].goal, indent=2), encoding="utf-8")
    correct = [each for each in runs if each.correct]
    parallel = sum(each.overlapped and len(each.steps) >= 3 for each in correct)
    print(f"\n{len(correct)} of {len(runs)} correct; {parallel} of those with 3 steps or more, two at once.")


if __name__ == "__main__":
    main()
