import pytest

from tests.support.programs import require

ADVICE = "need no-such-program. To run them, put it on PATH: ask for it"


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_program_skips_its_test_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match=ADVICE) as raised:
        require("no-such-program", install="ask for it")
    assert raised.type is outcome
    assert require("no-such-program", "sh").endswith("/sh")
