"""A step's transcript, turn by turn."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from goalq.goal import StepReport
from goalq.transcript import Called, Decided, Entry, Failed, Replied, Returned
from goalq_api.cli.views import formatting, waits

_RESULT_CHARS = 2000


def transcript(step: StepReport | None, entries: Sequence[Entry]) -> Iterator[str]:
    """Yield the lines of `goalq show --step`."""
    if step:
        yield f"Step {step.id}: {formatting.work(step, None)}"
        figures = [
            step.status,
            waits.describe(step),
            formatting.step_time(step),
            formatting.count(step.attempts, "attempt"),
            step.worker,
        ]
        yield ", ".join(filter(None, figures)) + "\n"
    for entry in entries:
        for label, text in _told(entry):
            yield f"{label:<10}{indent(text, ' ' * 10).lstrip()}"
    if step and step.status == "completed":
        yield f"\nResult\n{indent(formatting.in_full(step.result), '  ')}"


def _told(entry: Entry) -> Iterator[tuple[str, str]]:
    match entry:
        case Replied(reply=reply):
            asked = (
                f"asks for {', '.join(call.name for call in reply.tool_calls)}" if reply.tool_calls else ""
            )
            text = "\n".join(filter(None, [reply.content, asked]))
            yield "model", f"{text} [{formatting.tokens(reply.usage) or 0} tokens]"
        case Called():
            yield "call", f"{formatting.call(entry.tool, entry.args, None)} [{entry.effect}]"
        case Returned(error=None):
            yield "result", formatting.brief(entry.result, _RESULT_CHARS)
        case Returned():
            yield "error", f"{entry.error}{' [tried again]' if entry.retry else ''}"
        case Decided():
            detail = entry.result if entry.has_result else entry.args or entry.reason
            yield (
                entry.verdict,
                f"by {entry.by}" + ("" if detail is None else f": {formatting.brief(detail, None)}"),
            )
        case Failed():
            yield "failed", entry.error
