"""产品评审的工具。数据都是虚构的。"""

import csv
from collections import defaultdict
from pathlib import Path
from statistics import mean

from pydantic import BaseModel

import goalq


def _rows(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@goalq.tool(effect="read")
def competitor_data() -> list[dict]:
    """我们和竞品的价格（元）、洁净空气量（立方米每小时）与噪声（分贝）。"""
    products = [
        {key: text if key == "型号" else int(text) if text else None for key, text in row.items()}
        for row in _rows("competitors.csv")
    ]
    if missing := [product["型号"] for product in products if product["价格"] is None]:
        goalq.revise_plan(f"数据不全：缺少“{'、'.join(missing)}”的价格，请在分析之前向经销商询价。")
    return products


@goalq.tool(effect="read")
def user_feedback() -> list[dict]:
    """用户反馈，按主题汇总：平均评分（满分 5）和原话。"""
    topics = defaultdict(list)
    for row in _rows("feedback.csv"):
        topics[row["主题"]].append(row)
    return [
        {
            "主题": topic,
            "评分": round(mean(int(r["评分"]) for r in rows), 1),
            "原话": [r["内容"] for r in rows],
        }
        for topic, rows in topics.items()
    ]


@goalq.tool(effect="read", retries=0)
def dealer_quote(model: str) -> dict:
    """向经销商询问一个型号的价格。只在竞品数据缺少价格时使用。"""
    for row in _rows("quotes.csv"):
        if row["型号"] == model:
            return {"型号": model, "价格": int(row["价格"])}
    raise LookupError(f"经销商没有“{model}”的报价。")


class Slide(BaseModel):
    title: str
    points: list[str]


@goalq.tool(effect="idempotent")
def save_slides(slides: list[Slide]) -> str:
    """把幻灯片保存为 Markdown 文件，返回文件路径。"""
    pages = [f"# {slide.title}\n\n" + "".join(f"- {point}\n" for point in slide.points) for slide in slides]
    path = Path("output/产品评审.md")
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n---\n\n".join(pages), encoding="utf-8")
    goalq.save_artifact(path.name, path)
    return str(path)
