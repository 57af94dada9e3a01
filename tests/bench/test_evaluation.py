from pathlib import Path
from types import SimpleNamespace

import pytest

import goalq
from bench.evaluation import shop_tools
from goalq.goal.expect import is_answer
from goalq_api.evaluation.cases import load_cases


def test_half_of_the_goals_and_of_the_failures_are_in_chinese():
    cases = load_cases(Path(shop_tools.__file__).with_name("cases.jsonl"), {})
    specs = [case.spec for case in cases]
    assert len({spec.goal for spec in specs}) == 30
    assert sum(spec.goal.isascii() for spec in specs) == 15
    assert sorted(spec.goal.isascii() for spec in specs if spec.metadata) == [False] * 6 + [True] * 6
    assert all(item in spec.goal.lower() for spec in specs for item in spec.metadata.values())
    assert not any(is_answer(case.expect.answer, case.spec.goal) for case in cases)


def test_a_renamed_item_fails_until_its_new_name_is_used(monkeypatch):
    call = SimpleNamespace(goal_id="g", metadata={"renamed": "lamp"})
    monkeypatch.setattr(goalq, "current_call", lambda: call)
    monkeypatch.setattr(shop_tools, "LOOKUP_SECONDS", 0)
    for name in ("lamp", "Lamps"):
        with pytest.raises(LookupError, match="lamp-2"):
            shop_tools.unit_price(name)
    assert (shop_tools.unit_price("lamp-2"), shop_tools.unit_price("kettle")) == (26, 47)
