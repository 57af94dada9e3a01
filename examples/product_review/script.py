"""代替模型的脚本。"""

import re

from scripting import result_of

from goalq.testing import call

ANALYSIS = {"id": "分析", "task": "对比竞品和用户反馈，列出优势、不足和建议", "depends_on": ["竞品", "反馈"]}
PLAN = [
    {"id": "竞品", "tool": "competitor_data", "args": {}},
    {"id": "反馈", "tool": "user_feedback", "args": {}},
    ANALYSIS,
    {"id": "幻灯片", "task": "把分析做成幻灯片并保存", "depends_on": ["分析"]},
]


def replan(request):
    model = re.search("缺少“(.+?)”的价格", request.text)[1]
    quote = {"id": "询价", "tool": "dealer_quote", "args": {"model": model}}
    return {"steps": [quote, ANALYSIS | {"depends_on": ["竞品", "反馈", "询价"]}]}


def analyse(request):
    quote, topics = result_of(request, "询价"), result_of(request, "反馈")
    products = [p | quote if p["型号"] == quote["型号"] else p for p in result_of(request, "竞品")]
    worst = min(topics, key=lambda topic: topic["评分"])
    return {
        "竞品对比": [
            "{型号}：{价格} 元，洁净空气量 {洁净空气量}，噪声 {噪声} 分贝".format(**p) for p in products
        ],
        "优势": [f"{t['主题']}（{t['评分']} 分）：“{t['原话'][0]}”" for t in topics if t["评分"] >= 4],
        "不足": [f"{t['主题']}（{t['评分']} 分）：“{t['原话'][0]}”" for t in topics if t["评分"] < 4],
        "建议": [f"下一代产品先解决{worst['主题']}问题"],
    }


def step(request):
    if request.step == "分析":
        return analyse(request)
    if request.observations:
        return f"评审幻灯片已保存到 {request.observations[-1]}。"
    slides = [{"title": title, "points": points} for title, points in result_of(request, "分析").items()]
    return call("save_slides", slides=slides)


ROLES = {"planner": {"steps": PLAN}, "replanner": replan, "step": step}
