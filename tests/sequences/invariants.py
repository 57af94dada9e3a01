"""What must hold whenever the goals are at rest. Each check takes the user, who has fresh reports."""

from collections import Counter, defaultdict

import goalq
from goalq.store.concurrency_keys import DELETED
from tests.sequences.world import TOOLS, world


def lines_of(goal):
    return [line for line in world.lines if line.goal in (goal.id, "")]


def is_write(line):
    return line.tool in TOOLS and TOOLS[line.tool].effect != "read"


def steps_start_after_their_dependencies(user):
    for goal in user.goals.values():
        good, signals, running = {}, set(), set()
        for line in lines_of(goal):
            if line.what == "signal":
                signals.add(line.item)
            elif line.what in ("start", "model"):
                for needed in (goal.steps[name] for name in goal.steps[line.step].after):
                    met = needed.item in signals if needed.tool == "wait_for" else good.get(needed.id)
                    assert met and needed.id not in running, (
                        f"{goal.name} started {line.step} without {needed.id}"
                    )
                assert line.step not in running, f"{goal.name} ran {line.step} twice at once"
                running |= {line.step} if line.what == "start" else set()
                if (line.what, line.item) == (
                    "model",
                    "2",
                ):  # A task ends well even if its call was rejected.
                    good[line.step] = True
            elif line.what in ("end", "raise", "undo"):
                running.discard(line.step)
                good[line.step] = line.what == "end"


def nothing_recorded_is_done_again_unasked(user):
    for goal in user.goals.values():
        made, recorded, allowed = set(), Counter(), 1
        for line in lines_of(goal):
            what = line.step, line.item
            if line.what == "start" and TOOLS[line.tool].effect == "unsafe":
                assert what not in made, f"{goal.name} repeated {line.item}, and nobody said so"
                made.add(what)
            elif line.what in ("approve", "undo"):
                made.discard(what)
            if line.what in ("end", "model"):
                recorded[what] += 1
                assert recorded[what] <= allowed, f"{goal.name} asked again for {what}"
            elif line.what in ("retry", "edit"):
                allowed += 1


def tools_get_what_was_written_and_approved(user):
    for goal in user.goals.values():
        written, approved = {(id, f"{goal.mark}{id}") for id in goal.steps}, set()
        for line in lines_of(goal):
            what = line.step, line.item
            if line.what in ("edit", "approve"):
                (written if line.what == "edit" else approved).add(what)
            elif line.what == "start":
                assert what in written | approved, f"{goal.name} called {line.tool} with {line.item}"
                assert line.tool != "pay_much" or what in approved, f"{goal.name} ran {line.item} unapproved"
                approved.discard(what)


def each_write_is_undone_once_and_after_those_that_follow_it(user):
    for goal in user.goals.values():
        standing, undone_keys = [], set()
        for line in lines_of(goal):
            if line.what == "start" and is_write(line):
                assert line.key not in undone_keys, f"{goal.name} made {line.item} again under its old key"
            elif line.what == "end" and is_write(line) and line.tool != "mail":
                repeat = line.tool == "book" and any(each.key == line.key for each in standing)
                standing += [] if repeat else [line]
            elif line.what == "undo":
                places = [n for n, each in enumerate(standing) if each.item == line.item]
                assert places, f"{goal.name} undid {line.item}, which did not stand"
                later = [
                    each for each in standing[places[-1] + 1 :] if line.step in goal.steps[each.step].after
                ]
                assert not later, f"{goal.name} undid {line.item} before {later[0].item}"
                key = standing.pop(places[-1]).key
                undone_keys |= set() if any(each.key == key for each in standing) else {key}


def a_report_says_what_the_ledger_does(user):
    for goal in user.live():
        report, lines, effects = user.reports[goal.id], lines_of(goal), user.client.handle(goal.id).effects()
        started = Counter(line.item for line in lines if line.what == "start" and is_write(line))
        listed = Counter(effect.args["item"] for effect in effects if effect.outcome != "rejected")
        assert listed == started, f"{goal.name} lists {listed}, and started {started}"
        undos = Counter(line.item for line in lines if line.what == "undo")
        assert {effect.args["item"] for effect in report.undone} == set(undos), (
            f"{goal.name} misreports undos"
        )
        did = {line.what for line in lines}
        if report.status == "completed":
            ended = {line.step for line in lines if line.what == "end"}
            missed = [w.id for w in goal.steps.values() if w.tool in TOOLS and w.id not in ended]
            assert not missed, f"{goal.name} completed without {missed}"
            in_force = {effect.step for effect in effects if effect.stands}
            lost = [
                w.id
                for w in goal.steps.values()
                if w.tool in TOOLS and w.tool != "look" and w.id not in in_force
            ]
            assert not lost or "undo_all" in did, f"{goal.name} completed with {lost} undone"
        elif report.ended:
            left = {effect.args["item"] for effect in effects if effect.stands}
            assert left == {effect.args["item"] for effect in report.standing}, f"{goal.name} hides a write"
            excused = goal.fields.get("undo") == "never" or "reject" in did
            assert excused or not any(e.can_be_undone for e in effects), (
                f"{goal.name} ended and was not undone"
            )
        expected = (None, "cancelled", "skipped", "step_failed", "rejected", "plan_rejected")
        assert report.error_code in expected, f"{goal.name} failed with {report.error_code}: {report.error}"
        for step in report.steps:
            assert step.error_code in (None, "tool_error", "rejected"), f"{goal.name}: {step.error}"


def an_open_goal_shows_why_it_waits(user):
    sent = {line.item for line in world.lines if line.what == "signal"}
    busy = {goal for _, goal in world.holding()}
    for goal in user.live():
        report = user.reports[goal.id]
        signals = {step.waits_for for step in report.steps if step.wait_type == "signal"}
        assert not signals & sent, f"{goal.name} waits for a signal that has come"
        if (holder := report.waits_for_goal) == DELETED:
            assert any(user.goals[id].gone and user.goals[id].key == goal.key for id in busy), (
                f"{goal.name} waits for a call that has ended"
            )
        elif holder:
            assert holder in user.reports, f"{goal.name} waits for a goal that is gone"
            assert not user.reports[holder].ended or holder in busy, f"{goal.name} waits for an ended goal"
        behind_rows = goal.batch and any(user.goals[other].batch == goal.batch for other in busy)
        reason = report.ended or report.waiting or signals or holder or goal.id in busy or behind_rows
        assert reason, f"{goal.name} is {report.status}, and nothing will move it"


def goals_of_one_key_take_turns(user):
    calls = defaultdict(Counter)
    for line in world.lines:
        if key := line.goal and user.goals[line.goal].key:
            if line.what in ("start", "undo"):
                others = {user.goals[id].name for id in +calls[key] if id != line.goal}
                assert not others, f"{user.goals[line.goal].name} overlaps {others} on the key {key}"
            calls[key][line.goal] += {"start": 1, "end": -1, "raise": -1}.get(line.what, 0)
    reports = [(goal.key, user.reports[goal.id]) for goal in user.live() if goal.key]
    holders = Counter(key for key, report in reports if not report.ended and not report.waits_for_goal)
    assert max(holders.values(), default=0) <= 1, f"two goals hold a key: {holders}"


def a_batch_counts_its_rows(user):
    for batch in user.batches:
        rows = [goal for goal in user.goals.values() if goal.batch == batch.id]
        results, found = list(batch.results()), batch.get()
        for goal, result in zip(rows, results, strict=True):
            assert result.status == ("deleted" if goal.gone else user.reports[goal.id].status)
        assert sum(dict(found.counts).values()) == len(rows), f"a batch counts {found.counts}"
        assert found.ended == all(goal.gone or user.reports[goal.id].ended for goal in rows)
        if not any(line.what == "expired" for goal in rows for line in lines_of(goal)):
            assert found.counts.failed == sum(result.status == "failed" for result in results), found


def what_is_gone_is_not_linked_or_found(user):
    for goal in user.goals.values():
        if goal.gone:
            try:
                user.client.get(goal.id)
            except goalq.NotFound:
                continue
            raise AssertionError(f"{goal.name} was {goal.gone}, and can be read")
        report, earlier = user.reports[goal.id], user.goals.get(goal.fields.get("follows"))
        assert report.followed_by == [
            each.id for each in user.live() if each.fields.get("follows") == goal.id
        ]
        assert report.follows == (earlier.id if earlier and earlier.gone != "erased" else None)
    assert {goal.id for goal in user.client.list(limit=100).goals} == {goal.id for goal in user.live()}


CHECKS = (
    steps_start_after_their_dependencies,
    nothing_recorded_is_done_again_unasked,
    tools_get_what_was_written_and_approved,
    each_write_is_undone_once_and_after_those_that_follow_it,
    a_report_says_what_the_ledger_does,
    an_open_goal_shows_why_it_waits,
    goals_of_one_key_take_turns,
    a_batch_counts_its_rows,
    what_is_gone_is_not_linked_or_found,
)
