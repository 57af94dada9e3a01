"""Asking the person at the terminal: what a goal waits for, and whether to go ahead."""

import sys
from contextlib import suppress

from goalq.client import Handle
from goalq.errors import Conflict, InvalidInput
from goalq.goal import Goal, Waiting
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.exit_codes import FAILED
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.views.result import describe_pending, planned


def decide_here(handle: Handle, goal: Goal) -> bool:
    """Ask for the goal's decisions at the terminal, and return whether any was made.

    Ctrl-C and Ctrl-D leave the rest for later.
    """
    decided = False
    with suppress(KeyboardInterrupt, EOFError), interruptible():
        for pending in goal.waiting:
            if pending.is_plan_approval:
                terminal.say("\n".join(planned(goal)))
            terminal.say(describe_pending(pending))
            decided |= _decide(handle, pending, goal.plan_version if pending.is_plan_approval else None)
    return decided


def confirm(question: str, unattended: str, declined: str) -> None:
    """Return if the person agrees, and else exit. With nobody there to ask, raise InvalidInput."""
    if not terminal.is_interactive():
        raise InvalidInput(f"{unattended} Add --yes to go ahead, or --dry-run to list them.")
    terminal.say(f"{question} [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        terminal.say(declined)
        sys.exit(FAILED)


def _decide(handle: Handle, pending: Waiting, version: int | None) -> bool:
    while True:
        try:
            if pending.choices[0].verdict == "answer":
                return _answer(handle, pending)
            return _judge(handle, pending, version)
        except InvalidInput as error:
            terminal.say(str(error))
        except Conflict as error:  # Someone else was quicker, so the goal has moved on.
            terminal.say(str(error))
            return True


def _answer(handle: Handle, pending: Waiting) -> bool:
    if text := _ask("Your answer (empty to answer later): "):
        handle.answer(pending.id, text)
    return bool(text)


def _judge(handle: Handle, pending: Waiting, version: int | None) -> bool:
    editable = any(choice.input == "args" for choice in pending.choices)
    choice = _ask(f"[a]pprove, {'[e]dit the arguments, ' if editable else ''}[r]eject or [l]ater? ").lower()
    if choice in ("a", "approve", "y", "yes"):
        handle.approve(pending.id, version=version)
    elif choice in ("e", "edit") and editable:
        handle.approve(pending.id, args=flag_parsers.json_object(_ask("Arguments, as JSON: "), "That"))
    elif choice in ("r", "reject", "n", "no"):
        handle.reject(pending.id, _ask("Why? ") or None, version=version)
    elif choice in ("l", "later", ""):
        return False
    else:
        raise InvalidInput("Type one of the letters in brackets.")
    return True


def _ask(question: str) -> str:
    terminal.say(question, end="")
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()
