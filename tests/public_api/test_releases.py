"""A program written against a release's user docs still finds every name, parameter, flag and route."""

import pytest

from tests.public_api.surface import RELEASES, surface

REMOVED = {"GOALQ_LOCAL_START"}
"""Each has its upgrade step in the changelog."""


@pytest.fixture(scope="module")
def today():
    paths = (path.partition(":") for release in RELEASES.values() for path in release["signatures"])
    return surface({f"{module}:{name.partition('.')[0]}" for module, _, name in paths if name})


@pytest.fixture(params=RELEASES)
def released(request):
    return RELEASES[request.param]


def accepts_the_same_calls(old, new):
    """Positions and keywords are kept, and nothing new is required."""
    positional = [[name for name, kind, _ in each if kind.startswith("POSITIONAL")] for each in (old, new)]
    kinds = {kind for _, kind, _ in new}
    kept = all(kind in kinds if "VAR" in kind else name in {n for n, *_ in new} for name, kind, _ in old)
    required = [{name for name, _, needed in each if needed} for each in (old, new)]
    return kept and positional[1][: len(positional[0])] == positional[0] and required[1] <= required[0]


def test_every_name_and_signature_is_kept(released, today):
    now = today["signatures"]
    broken = {
        name: now.get(name, "missing")
        for name, old in released["signatures"].items()
        if name not in now or not accepts_the_same_calls(old, now[name])
    }
    assert broken == {}


@pytest.mark.parametrize("kind", ["commands", "routes", "variables"])
def test_every_flag_route_and_variable_is_kept(released, today, kind):
    assert released[kind]
    assert set(released[kind]) - set(today[kind]) <= REMOVED


@pytest.mark.parametrize(
    "new",
    [
        [["b", "POSITIONAL_OR_KEYWORD", True]],
        [["a", "KEYWORD_ONLY", True]],
        [["a", "POSITIONAL_OR_KEYWORD", True], ["b", "KEYWORD_ONLY", True]],
    ],
    ids=["renamed", "no longer positional", "one more required"],
)
def test_a_breaking_change_is_noticed(new):
    assert not accepts_the_same_calls([["a", "POSITIONAL_OR_KEYWORD", True]], new)
