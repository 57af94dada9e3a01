"""The store with one safeguard taken out. A chaos run that passes on it would prove nothing."""

from dataclasses import dataclass

from goalq.store import scripts

VARIABLE = "CHAOS_MUTANT"


@dataclass(frozen=True)
class Mutant:
    script: str
    text: str
    replacement: str


MUTANTS = {
    "no-fencing": Mutant("lib/state", "if j and j.token == args.token then return", "if j then return"),
    "no-claim-guard": Mutant("claim", "(j and (j.phase == 'offered' or j.phase == 'backlog'))", "j"),
}


def check(name: str) -> Mutant:
    mutant = MUTANTS[name]
    if scripts.text(mutant.script).count(mutant.text) != 1:
        raise LookupError(f"Mutant {name} no longer applies: {mutant.script}.lua lacks {mutant.text!r}.")
    return mutant


def apply(name: str) -> None:
    """Change the Lua of this process, before it has run a job."""
    mutant, text = check(name), scripts.text
    changed = text(mutant.script).replace(mutant.text, mutant.replacement)
    scripts.text = lambda script: changed if script == mutant.script else text(script)
    scripts._compiled.cache_clear()
