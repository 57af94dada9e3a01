"""A goal's execution report."""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from goalq.batch.models import BatchRetryPreview
from goalq.goal import Decision, Event, Goal, Message, RetryPreview, SideEffect, StepReport
from goalq_api.cli.views import formatting

_HEADING = ["step", "status", "start", "time", "attempts", "tokens", "cost", "work", "result"]


def report(
    goal: Goal, events: Sequence[Event], effects: Sequence[SideEffect], pending: Sequence[str]
) -> Iterator[str]:
    """Yield the lines of `goalq show`."""
    yield f"Goal {goal.id}: {formatting.one_line(goal.goal, 500)}"
    yield formatting.verdict(goal)
    yield from _facts(goal)
    if goal.steps:
        yield ""
        rows = [_HEADING, *(_row(goal, step) for step in goal.steps)]
        yield from formatting.table(rows, right=(2, 3, 4, 5, 6), elastic=(7, 8))
    yield from _section("Errors", (f"{step.id}: {step.error}" for step in goal.steps if step.error))
    yield from _section("Changes to the plan", _changes(goal, events))
    yield from _section(
        "Doubts", (formatting.one_line(f"{d.outcome}: {d.message}", 600) for d in goal.doubts)
    )
    yield from _section("Waiting", pending)
    yield from _section("Messages", map(_message, goal.messages))
    yield from _section("Decisions", map(_decision, goal.decisions))
    yield from _section("Side effects", map(_effect, effects))
    yield from _section(
        "Artifacts",
        (f"{a.name} ({a.content_type}, {formatting.count(a.size, 'byte')})" for a in goal.artifacts),
    )
    yield from _section("Not read", formatting.left_out(goal))
    yield from _section("Answer", [formatting.in_full(goal.answer)] if goal.status == "completed" else [])


def retry_preview(preview: RetryPreview) -> Iterator[str]:
    """Describe what a retry would run again."""
    steps = formatting.some(preview.steps, most=50) or "no step"
    yield f"At version {preview.plan_version} of the plan, this would run again: {steps}."
    yield from _section("Side effects that may be repeated", map(_effect, preview.effects))
    yield from _section("Secrets to give again", preview.secrets)


def batch_retry_preview(preview: BatchRetryPreview) -> Iterator[str]:
    """Describe what a retry of a batch would do."""
    yield f"{formatting.count(preview.rows, 'row')} would go on."
    calls = (f"row {each.row}, {_effect(effect)}" for each in preview.repeats for effect in each.effects)
    yield from _section("Side effects that may be repeated", calls)
    yield from _section("Secrets to give again", preview.secrets)


def _effect(effect: SideEffect) -> str:
    state = "undone" if effect.undone else effect.outcome
    return f"{effect.step}: {formatting.call(effect.tool, effect.args, 200)} {state}"


def _message(message: Message) -> str:
    sender = (
        message.by + " (untrusted)" * message.untrusted + ("" if message.read else " (no model has read it)")
    )
    return formatting.one_line(f"{message.at.astimezone():%Y-%m-%d %H:%M:%S}  {sender}: {message.text}", 1000)


def _decision(decision: Decision) -> str:
    subject = decision.step or (
        f"plan version {decision.plan_version}" if decision.action != "cancel" else "the goal"
    )
    line = f"{decision.at.astimezone():%Y-%m-%d %H:%M:%S}  {decision.action} {subject}, by {decision.by}"
    edited = decision.args is not None and f"as {formatting.call(decision.tool or '', decision.args, 200)}"
    detail = f"{edited}, which was refused" if decision.refused else edited or decision.reason
    return formatting.one_line(f"{line}: {detail}" if detail else line)


def _facts(goal: Goal) -> Iterator[str]:
    yield f"Submitted {goal.created_at.astimezone():%Y-%m-%d %H:%M:%S %Z} to the queue {goal.queue}."
    if goal.template:
        yield f"Template: {goal.template}"
    if goal.usage.model_calls:
        usage = goal.usage
        cached = usage.cached_tokens / (usage.prompt_tokens or 1)
        yield (
            f"Tokens: {usage.prompt_tokens:,} read ({cached:.0%} cached), "
            f"{usage.completion_tokens:,} written. Cost: {formatting.cost(usage) or 'unknown'}."
        )
    if goal.metadata:
        yield f"Metadata: {formatting.brief(goal.metadata, 500)}"


def _row(goal: Goal, step: StepReport) -> list[str]:
    return [
        formatting.one_line(step.id, 40),
        step.status,
        formatting.span(goal.created_at, step.started_at) if step.started_at else "",
        formatting.step_time(step),
        str(step.attempts or ""),
        formatting.tokens(step.usage),
        formatting.cost(step.usage),
        formatting.work(step, 40),
        formatting.brief(step.result, 30) if step.status == "completed" else "",
    ]


def _changes(goal: Goal, events: Sequence[Event]) -> Iterator[str]:
    """Each replan with the failures that came before it, which a replaced step no longer shows."""
    causes: list[str] = []
    optional = {step.id for step in goal.steps if step.optional}
    for event in events:
        if event.type == "step.failed" and event.step not in optional:
            causes.append(
                f"  because {event.step} failed: {formatting.one_line(event.data.get('error', ''), 300)}"
            )
        elif event.type == "plan.changed" and event.data.get("version") != 1:
            yield f"{formatting.span(goal.created_at, event.at)}  {formatting.change(event)}"
            if event.data.get("cause") in ("replan", "retry"):
                yield from causes
                causes = []


def _section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if body := "\n".join(lines):
        yield f"\n{title}\n{indent(body, '  ')}"
