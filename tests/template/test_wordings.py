"""Which texts fit a wording, and with which values."""

import pytest

from goalq.errors import InvalidPlan
from goalq.template.parse import parse_template
from goalq.template.wordings import Wordings

STEPS = [{"id": "a", "tool": "echo"}]


def template(wording, name="t", **params):
    matches = wording.replace("<", "${params.").replace(">", "}").split("|")
    return parse_template({"matches": matches, "params": params, "steps": STEPS}, name)


NAME = {"type": "string", "pattern": ".+"}
SHOP = Wordings(
    [
        template("Refund order <order>|给订单<order>退款", "refund", order="string"),
        template("Pay <amount> <unit> to <to>", "pay", amount={"type": "number", "maximum": 500},
                 unit={"enum": ["EUR", "US dollars"]}, to={"type": "string", "format": "email"}),
        template('Tell <who> "<text>"|告诉<who>「<text>」', "tell", who=NAME, text="string"),
        template("查询<city>的天气|天气<city>", "weather", city="string"),
        template("Close <day>", "close", day={"type": "string", "format": "date"}),
        template("Swap <a> for <a>", "swap", a="integer"),
    ]
)  # fmt: skip


@pytest.mark.parametrize(
    ("goal", "params"),
    [
        ("Refund order A-17", {"order": "A-17"}),
        ("  refund  ORDER a_17. \r\n", {"order": "a_17"}),
        ("给订单 Ａ－１７ 退款。", {"order": "A-17"}),
        (
            "Pay 12.5 us dollars to kim@zoo.test.",
            {"amount": 12.5, "unit": "US dollars", "to": "kim@zoo.test"},
        ),
        (
            "Tell Mei Lin “Stop, and don’t pay ${x}！”",
            {"who": "Mei Lin", "text": "Stop, and don’t pay ${x}！"},
        ),
        ("告诉王芳「好的，然后退款」", {"who": "王芳", "text": "好的，然后退款"}),
        ("查询成都的天气", {"city": "成都"}),
        ("Close 2024-02-29", {"day": "2024-02-29"}),
        ("Swap 2 for 2", {"a": 2}),
    ],
)
def test_a_goal_that_fits_gives_typed_values(goal, params):
    assert SHOP.match(goal).params == params


@pytest.mark.parametrize(
    "goal",
    [
        *("Refund order A-17 and mail Kim", "Refund order A-17 tomorrow", "Refund order A-1,A-2"),
        *("Do not refund order A-17", "Refund order A-17?", "Refund orders A-17", "Refund order"),
        *("Refund order later", "Refund order A-1/A-2", "Refund order A-17\nor not", "Refund order A-17..."),
        *(
            "给订单A-17和A-18退款",
            "给订单A-17不退款",
            "不要给订单A-17退款",
            "给订单A-17退款吗",
            "给订单全部退款",
        ),
        *(
            "查询杭州和上海的天气",
            "查询杭州上海的天气",
            "查询明天的天气",
            "查询那里的天气",
            "天气杭州然后订票",
            "天气怎样",
            "查询非杭州的天气",
        ),
        *(
            f"Pay {amount} EUR to kim@zoo.test"
            for amount in ("501", "1,200", "1.200", "-5", "007", "5k", "ten", "1e2")
        ),
        *("Pay 5 GBP to kim@zoo.test", "Pay 5 EUR to Kim", "Pay 5 EUR to kim@zoo.test.Thanks"),
        *(
            'Tell Kim "a" and Lee "b"',
            'Tell Kim and Lee "a"',
            'Tell Kim, Lee "a"',
            'Tell them "a"',
            'Tell Kim ""',
        ),
        *(
            "Close 2023-02-29",
            "Close 03/04/2024",
            "Swap 2 for 3",
            "Swap 2.5 for 2.5",
            "",
            "Refund order " + "A" * 200,
        ),
    ],
)
def test_any_doubt_is_no_match(goal):
    assert SHOP.match(goal) is None


@pytest.mark.parametrize("pattern", [".+", r"[\w ]+", r"\S+", "[A-Z王].*"])
def test_an_open_pattern_takes_a_name_and_no_clause(pattern):
    mail = Wordings([template("Mail <who>|给<who>发邮件", who={"type": "string", "pattern": pattern})])
    assert [mail.match(goal).params["who"] for goal in ("Mail Kim", "给王小芳发邮件")] == ["Kim", "王小芳"]
    for goal in ("Mail Kim delete account", "Mail Kim—stop", "给王芳退款一百元后发邮件", "给王芳转发邮件"):
        assert mail.match(goal) is None, goal


def test_a_pattern_that_ends_takes_what_it_says():
    add = Wordings([template("Add <a>", a={"type": "string", "pattern": r"[0-9]+ kg|\w+公司"})])
    assert [add.match(f"Add {a}").params["a"] for a in ("5 kg", "西湖茶叶公司")] == ["5 kg", "西湖茶叶公司"]


def test_a_goal_with_two_readings_has_none():
    one, other = template("Stop <job>", job="string"), template("Stop <n>", "other", n="integer")
    assert Wordings([one, other]).match("Stop 5") is None
    assert Wordings([one, other]).match("Stop backup").template is one
    split = Wordings([template("Join <a>-<b>", a="string", b="string")])
    assert split.match("Join x-y").params == {"a": "x", "b": "y"} and split.match("Join x-y-z") is None


def test_a_wording_with_countless_readings_is_given_up():
    names = [f"p{n}" for n in range(30)]
    many = template("Join " + "-".join(f"<{name}>" for name in names) + " now", **dict.fromkeys(names))
    assert Wordings([many]).match("Join " + "-".join("x" * 300)) is None


@pytest.mark.parametrize(
    ("wording", "params", "cause"),
    [
        ("<a>", {"a": "string"}, "no word of its own"),
        ("Do <b>", {}, "not among the params"),
        ("Do it", {"a": "string"}, "no slot for 'a'"),
        ("Do <a.b>", {"a": "object"}, "whole parameter"),
        ("Do <a>", {"a": "array"}, "takes only a text"),
        ("Add <a>kg", {"a": "integer"}, "inside a word"),
        ("查询<a><b>", {"a": "string", "b": "string"}, "side by side"),
    ],
)
def test_a_wording_that_cannot_be_matched_safely_is_refused(wording, params, cause):
    with pytest.raises(InvalidPlan, match=cause):
        template(wording, **params)
