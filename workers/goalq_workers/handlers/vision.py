"""Stops a goal before its first step if a task would show an attached image to a model that cannot see."""

from collections.abc import Sequence

from goalq.model.errors import NoVision
from goalq.plan import Step
from goalq_planner.prompting.step_files import named_in
from goalq_workers.job.interrupts import AbortGoal
from goalq_workers.job.job import Job


def check_vision(job: Job, steps: Sequence[Step]) -> None:
    """Raise AbortGoal if that is known already. Otherwise the endpoint's first refusal will tell."""
    gateway = job.runtime.gateway
    if not any(file.is_image for file in job.spec.files) or gateway.missing():
        return
    files = job.goal_context().files
    for step in steps:
        images = [file.about.name for file in named_in(step.task or "", files) if file.about.is_image]
        if not (step.task and images):
            continue
        agent = job.toolbox.agents.get(step.agent or "")
        model = (agent and agent.model) or job.spec.model or gateway.routes.model_for("step")
        route = gateway.routes.to(str(model))
        if not route.setup_error and not gateway.caller(route).capabilities().vision:
            raise AbortGoal(
                NoVision.code, f"{model} cannot see images, and {images[0]} is one. Use a model that can."
            )
