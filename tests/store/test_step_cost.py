"""A step costs Redis few commands, and a script carries only the functions that it uses."""

import re
from importlib.resources import files

import pytest

from bench import step_cost
from goalq.store.scripting import scripts
from goalq.store.scripting.lua_linker import link
from goalq_workers.testing import local_goalq

NAMES = sorted(path.name[:-4] for path in files("goalq.store").joinpath("lua").iterdir() if path.is_file())


def test_a_step_takes_few_commands(redis_server):
    with local_goalq(step_cost.nothing, redis_url=redis_server.url) as client:
        step_cost.step_cost(redis_server, client, step_cost.chain(10), 1)
        assert step_cost.step_cost(redis_server, client, step_cost.chain(10), 20)["commands"] < 62


def test_a_function_is_kept_only_if_the_script_reaches_it():
    library = "local function a() return 1 end\nlocal function b()\n  if x then a() end\nend\nlocal N = 2\n"
    unused = "local function c()\n  return b()\nend\n"
    linked = link(library + unused, "-- Not c.\nreturn b()")
    assert re.findall(r"(\w+) = function", linked) == ["a", "b"]
    assert (linked.count("local N = 2"), re.findall(r"lib\.\w+", linked)) == (1, ["lib.a", "lib.b"])


@pytest.mark.parametrize("name", NAMES)
def test_a_linked_script_has_each_library_function_that_it_names(name):
    library = "".join(scripts.text(f"lib/{part}") for part in scripts._LIBRARY)
    source = re.sub(r"'[^'\n]*'|--.*", "", scripts.source(name))
    assert set(re.findall(r"\blib\.(\w+)", source)) <= set(re.findall(r"(\w+) = function", source))
    declared = re.findall(r"\b(?:local|for) ([\w, ]+)|function[\w. ]*\(([\w, ]*)", source)
    variables = set(re.findall(r"\w+", " ".join(map(" ".join, declared))))
    values = set(re.findall(r"(?<![\w.])\w+\b(?! = )", source)) - variables
    assert not values & set(re.findall(r"^local function (\w+)", library, re.MULTILINE))
