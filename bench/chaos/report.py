"""What a run contained and what it found, and whether that is a pass."""

from collections import Counter
from collections.abc import Iterator

from bench.chaos.audit import RULES
from bench.chaos.run import Findings, Size

BREACHES_SHOWN = 10


def _contents(counts: Counter[str], size: Size) -> list[tuple[str, int, int]]:
    """Each with its count, and the least that a run of this size needs."""
    undos, mixed = int(not size.changing_only), int(not size.undos_only)
    waits = undos * mixed
    return [
        ("goals ended", counts["goals"], size.goals),
        ("steps", counts["steps"], 0),
        ("model and tool calls", counts["began"], 0),
        ("unsafe effects", counts["effect"], 1),
        ("payments approved", counts["approved"], mixed),
        ("calls rejected", counts["rejected"], mixed),
        ("workers killed with kill -9", counts["kill"], size.kills),
        ("workers frozen until another took over", counts["overtaken"], size.freezes),
        ("Redis killed and restarted", counts["restart"], size.restarts),
        ("rolling deploys", counts["deploy"], size.deploys),
        ("  workers drained in them", counts["drain"], 0),
        ("times that a worker's connections went silent", counts["silence"], size.silences),
        ("keyed requests that were repeated and absorbed", counts["absorbed"], 0),
        ("code steps", counts["code"], waits),
        ("  of which went on in another worker", counts["code_resumed"], waits * size.kills // 8),
        ("sleeps", counts["sleep"], waits),
        ("signals received", counts["wait_for"], waits),
        ("  of which had raced a timeout", counts["race won"], waits),
        ("races that the timeout won", counts["race lost"], waits * size.goals // 500),
        ("steps skipped by a condition", counts["skipped"], waits),
        ("Celery tasks as tools", counts["dispatch"], waits),
        ("writes that raced for a cap, and were denied", counts["denied"], waits),
        ("goals with a concurrency key", counts["keyed"], 2 * undos),
        ("writes undone", counts["undone"], undos),
        ("writes shown as standing", counts["standing"], undos),
        ("undos approved past a write that stands", counts["agreed"], undos),
        ("undos that failed and were tried again", counts["undo_retried"], undos),
        ("messages dropped", counts["dropped"], size.messages),
        ("messages duplicated", counts["duplicated"], size.messages),
        ("writes refused by the fence", counts["fenced"], min(size.freezes, 1)),
        ("unknown outcomes", counts["found_done"] + counts["found_undone"], max(1, size.kills // 10)),
        ("  of which had had their effect", counts["found_done"], 0),
        ("late calls by a worker that woke", counts["stragglers"], 0),
        ("goals failed by three crashes of one job", counts["blamed"], 0),
    ]


def shortfalls(findings: Findings, size: Size) -> list[str]:
    contents = _contents(findings.counts, size)
    return [f"{what}: {count}, and it needs {least}" for what, count, least in contents if count < least]


def lines(findings: Findings, size: Size) -> Iterator[str]:
    yield from (f"{count:7}  {what}" for what, count, _ in _contents(findings.counts, size))
    yield "\nGoals by kind: " + ", ".join(f"{kind} {count}" for kind, count in findings.kinds.items()) + "\n"
    broken = Counter(breach.rule for breach in findings.breaches)
    yield from (f"{broken[rule]:7}  {rule}" for rule in RULES)
    yield from (f"BREACH ({b.rule}) {b.detail}" for b in findings.breaches[:BREACHES_SHOWN])
    if not findings.breaches:
        yield from (f"TOO FEW {shortfall}" for shortfall in shortfalls(findings, size))
