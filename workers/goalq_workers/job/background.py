"""What a task is told besides its dependencies' results: earlier calls, and the other steps' jobs."""

from collections.abc import Sequence
from dataclasses import replace

from goalq.plan import StoredStep
from goalq.plan.references import is_literal
from goalq.serialization.json_codec import dumps
from goalq.store.goals import ancestors, queries
from goalq_planner.prompting.goal_context import StepInputs
from goalq_workers.job.context.inputs import inputs_of_step, purpose
from goalq_workers.job.job import Job

MOST_ANCESTORS = 12
SHORT_RESULT_BYTES = 600
MOST_STEPS_LISTED = 20


def inputs_for_task(job: Job, step: StoredStep) -> StepInputs:
    """Return the step's inputs, with its nearest ancestors' short results and the arguments really used."""
    store, goal_id, direct = job.store, job.goal.id, step.dependencies
    inputs = inputs_of_step(store, goal_id, step)
    if len(direct) > MOST_ANCESTORS:
        return inputs
    # A draft, a critique or a thought is shown what its strategy chose, and nothing else.
    steps = ancestors.nearest(store, goal_id, direct, MOST_ANCESTORS if step.role == "step" else 0)
    earlier = [name for name in steps if name not in direct]
    short = ancestors.short_results(store, goal_id, earlier, SHORT_RESULT_BYTES)
    called = [name for name in (*direct, *short) if steps[name].tool and _may_differ(steps[name])]
    made = ancestors.last_calls(store, goal_id, called)
    labels = {name: f"{call.tool}({dumps(call.args)})" for name, call in made.items()}
    return replace(
        inputs,
        tasks={**{name: purpose(steps[name]) for name in short}, **inputs.tasks, **labels},
        earlier={name: short[name] for name in reversed(earlier) if name in short},
        others=_other_jobs(job, step, list(steps)),
    )


def _may_differ(step: StoredStep) -> bool:
    """Whether a reference or a person's edit may have made its call differ from what is written."""
    return step.approval or not is_literal(step.args)


def _other_jobs(job: Job, step: StoredStep, before: Sequence[str]) -> list[str]:
    if not step.serves or job.goal.steps > MOST_STEPS_LISTED:
        return []
    state = queries.plan_state(job.store, job.goal.id)
    others = [
        other for other in state.live_steps().values() if job.untrusted or other.id not in state.exposed
    ]
    # The items of a `for_each` serve what their parent does.
    known = {None, step.serves, *(other.serves for other in others if other.id in before)}
    return list(dict.fromkeys(other.serves or "" for other in others if other.serves not in known))
