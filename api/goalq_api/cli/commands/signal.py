"""`goalq signal`."""

from typing import Annotated

import typer

from goalq.errors import InvalidInput
from goalq.serialization.model_dump import json_form
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

Name = Annotated[str, typer.Argument(metavar="NAME", help="The signal's name.")]
Payload = Annotated[
    str | None, typer.Argument(metavar="[JSON]", help="The result of the steps that wait. By default, null.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Replace an earlier payload.")]
Withdraw = Annotated[bool, typer.Option("--withdraw", help="Forget its payload, and send nothing.")]


@with_flags(given=STORE)
def signal(
    name: Name,
    payload: Payload = None,
    replace: Replace = False,
    withdraw: Withdraw = False,
    as_json: AsJson = False,
    *,
    given: Given,
) -> None:
    """Wake the steps that wait for a signal. It is kept for those that come later."""
    if withdraw:
        if replace or as_json or payload is not None:
            raise InvalidInput("--withdraw takes only the signal's name.")
        with client_from(given) as client:
            client.withdraw_signal(name)
        terminal.say("Withdrawn.")
        return
    value = None if payload is None else flag_parsers.json_value(payload, "The payload")
    with client_from(given) as client:
        receipt = client.signal(name, value, replace=replace)
    if as_json:
        terminal.emit_json(json_form(receipt))
    elif receipt.duplicate:
        terminal.say("This signal was sent before, and its first payload stands. To change that: --replace")
    elif receipt.woken:
        terminal.say(f"Sent. It woke {formatting.count(receipt.woken, 'step')}.")
    else:
        terminal.say("Sent. No step waits for it yet, so it is kept for one that comes later.")
