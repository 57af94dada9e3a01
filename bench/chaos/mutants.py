"""goalq with one safeguard taken out. A chaos run that passes on it would prove nothing."""

import inspect
import textwrap
from dataclasses import dataclass
from pkgutil import resolve_name
from types import CodeType

from goalq.store.scripting import scripts

VARIABLE = "CHAOS_MUTANT"


@dataclass(frozen=True)
class Mutant:
    """Replaces `text` in `target`, which is a Lua script's name or a Python `module:function`."""

    target: str
    text: str
    replacement: str

    @property
    def source(self) -> str:
        if ":" in self.target:
            return textwrap.dedent(inspect.getsource(resolve_name(self.target)))
        return scripts.text(self.target)


_CALLS, _ARGUMENTS = "goalq_workers.job.tool_calls.tool_call", "goalq_workers.job.tool_calls.call_arguments"
CRASH_MUTANTS = {
    "no-fencing": Mutant("lib/state", "if j and j.token == args.token then return", "if j then return"),
    "no-claim-guard": Mutant("claim", "(j and (j.phase == 'offered' or j.phase == 'backlog'))", "j"),
}
DEPLOY_MUTANTS = {
    "no-recorded-start": Mutant(f"{_CALLS}:_cannot_run", "if record.interrupted:", "if False:"),
    "no-recorded-effect": Mutant(f"{_CALLS}:_ToolCall.__init__", "record.unsafe or ", ""),
    "no-recorded-key": Mutant(
        f"{_ARGUMENTS}:key_of",
        "recorded_key(goal_id, call.resumes)",
        "idempotency_key(goal_id, tool.name, call.args)",
    ),
    "no-recorded-defaults": Mutant(f"{_ARGUMENTS}:bind", "if name not in written}", "if False}"),
    "no-approval-check": Mutant(f"{_ARGUMENTS}:covers", "return seen == args", "return True"),
    "no-signature-check": Mutant("tool_started", "and signatures_differ(g)", "and false"),
    "no-handover": Mutant("goalq_workers.job.routing:require", "if not missing or", "if True or"),
    "no-heartbeat-timeout": Mutant("goalq.connection.clients:connect", "url), reply_seconds)", "url), 15)"),
}
WAIT_MUTANTS = {
    "no-signal-in-a-race": Mutant(
        "goalq_workers.job.tool_calls.deferred_call:_result",
        "    delivery = _note(",
        "    if pending.signal and pending.until:\n"
        "        pending.signal += ' (misspelt)'\n"
        "    delivery = _note(",
    ),
}
CODE_MUTANTS = {"no-replay": Mutant("goalq_workers.job.code:CodeRun._read", "-{digest}", "-{id(self)}")}
POWER_MUTANTS = {
    "no-sync": Mutant("goalq.store.jobs.fencing:Fence._await_disk", "self._store.sync()", "pass"),
}
_UNDO = "goalq_workers.handlers.undo"
UNDO_MUTANTS = {
    "no-undone-mark": Mutant("lib/effects", "entry.undone, entry.undo_number = true,", "entry.undo_number ="),
    "no-undo-order": Mutant(f"{_UNDO}:run", "entry in reversed(standing) if", "entry in standing if"),
    "no-undo-question": Mutant(
        f"{_UNDO}:_cause_to_ask", "standing[-1]) is not entry", "standing[-1]) is None"
    ),
    "no-undo-failure": Mutant(
        f"{_UNDO}:_undo",
        "            return end.error is None\n",
        "            return end.error is None\n        return True\n",
    ),
    "no-undo-after-calls": Mutant("lib/goal", "not g.undo_started and g.busy == 0", "not g.undo_started"),
    "no-key-queue": Mutant("lib/keys", "true, not holds_keys(g) or nil", "true, nil"),
    "no-key-during-calls": Mutant(
        "lib/goal", "if g.busy == 0 then hand_over_keys(g) end", "hand_over_keys(g)"
    ),
    "no-key-during-undo": Mutant(
        "lib/goal", "  g.undoing = status\n", "  g.undoing = status\n  hand_over_keys(g)\n"
    ),
}
GATE_MUTANTS = {"no-race-check": Mutant("tool_started", "(other.writes or 0) ~= seen", "false")}
MUTANTS = CRASH_MUTANTS | DEPLOY_MUTANTS | WAIT_MUTANTS | UNDO_MUTANTS | CODE_MUTANTS | POWER_MUTANTS
MUTANTS |= GATE_MUTANTS


def check(name: str) -> Mutant:
    """The mutant. Raises LookupError if the code that it changes is gone."""
    mutant = MUTANTS[name]
    if mutant.source.count(mutant.text) != 1:
        raise LookupError(f"Mutant {name} no longer applies: {mutant.target} lacks {mutant.text!r}.")
    return mutant


def apply(name: str) -> None:
    """Change the code of this process, before it has run a job."""
    mutant, text = check(name), scripts.text
    changed = mutant.source.replace(mutant.text, mutant.replacement)
    if ":" in mutant.target:
        function, constants = resolve_name(mutant.target), compile(changed, name, "exec").co_consts
        (function.__code__,) = (
            c for c in constants if isinstance(c, CodeType) and c.co_name == function.__name__
        )
    else:
        scripts.text = lambda script: changed if script == mutant.target else text(script)
        scripts._compiled.cache_clear()
