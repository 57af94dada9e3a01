import pytest

from goalq.errors import JobFailed
from goalq.plan import Step, StoredStep
from goalq.plan.references import referenced, resolve, resolve_text, with_implied

RESULTS = {
    "a": {"price": 4.5, "tags": ["x", "y"], "site": {"example.com": 1}},
    "1": {"10": "a key"},
    "1.10": {"n": 10**30},
    "查 价格-2": [{"名": "茶"}],
    "failed": None,
    "hostile": "${a}",
    "written": ' {"total": 7}',
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("${a}", RESULTS["a"]),
        ("${ a.price }", 4.5),
        ("${a.tags.1}", "y"),
        ("${a.tags[0]}", "x"),
        ("${a.tags[-1]}", "y"),
        ("${a['price']}", 4.5),
        ("${a.site.example.com}", 1),
        ("${1.10.n}", 10**30),
        ("${查 价格-2.0.名}", "茶"),
        ("${failed.deep.key}", None),
        ("${written.total}", 7),
        ("${written}", RESULTS["written"]),
        ("${a.tags} and ${failed}", '["x","y"] and null'),
        ("costs $${a.price}", "costs $4.5"),
        ("C:\\${a.tags.0}", "C:\\x"),
        ("${$}{a}", "${a}"),
        ("${hostile}", "${a}"),
        ("say ${hostile}", "say ${a}"),
        ("${} ${{ a }} ${a", "${} ${{ a }} ${a"),
    ],
)
def test_resolves(text, value):
    given = {"nested": [text, 1]}
    assert resolve(given, RESULTS) == {"nested": [value, 1]}
    assert given == {"nested": [text, 1]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("${a.cost}", "no key 'cost'. The keys there are: 'price', 'tags', 'site'"),
        ("${a.tags.2}", "a list of 2"),
        ("${a.price.x}", "plain value '4.5'"),
        ("${nobody}", "no result named 'nobody'"),
    ],
)
def test_a_reference_that_leads_nowhere_says_what_there_is(text, said):
    with pytest.raises(JobFailed) as raised:
        resolve(text, RESULTS)
    assert raised.value.code == "bad_reference"
    assert said in str(raised.value)


def test_a_task_keeps_what_is_not_a_reference():
    assert resolve_text("${a.price} in ${HOME}, ${a.cost}", RESULTS) == "4.5 in ${HOME}, ${a.cost}"
    assert referenced(Step(id="s", task="${a.price} in ${HOME}, ${$}{1}"), RESULTS) == ["a"]


def test_a_task_fails_on_a_key_that_its_item_lacks():
    with pytest.raises(JobFailed, match="'title'"):
        resolve_text("Look up ${item.name}", {"item": {"title": "x"}})


def test_item_is_a_step_only_outside_a_for_each():
    args = {"x": "${item.name}"}
    assert referenced(Step(id="s", tool="t", args=args, for_each="${a.tags}"), {"a", "item"}) == ["a"]
    assert referenced(Step(id="s", tool="t", args=args, for_each="${item}"), {"item"}) == ["item"]
    assert referenced(Step(id="s", tool="t", args=args), {"item"}) == ["item"]


def test_implied_dependencies_are_listed_once_and_soft_ones_stay_soft():
    step = StoredStep(
        id="s",
        tool="t",
        args={"x": ["${1.10.n}", "${a}", "${failed}"]},
        depends_on=["a", "a", "failed"],
        soft_depends_on=["failed"],
        parent="p",
    )
    implied = with_implied(step, RESULTS)
    assert (implied.depends_on, implied.soft_depends_on, implied.parent) == (["a", "1.10"], ["failed"], "p")
