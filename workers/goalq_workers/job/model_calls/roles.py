"""The model and the temperature of each role in a step."""

from dataclasses import replace

from goalq.model.calls import ModelCall, ModelRequest
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls.model_call import RecordedModelCall

# High to propose, low to judge.
TEMPERATURES = {
    "generator": 0.7,
    "proposer": 0.9,
    "critic": 0.0,
    "evaluator": 0.0,
    "reflector": 0.2,
    "reviser": 0.2,
    "verifier": 0.0,
}
_DO_THE_AGENTS_WORK = ("generator", "proposer")


def role_model_call(job: Job) -> ModelCall:
    """Return a `ModelCall` that applies each role's and agent's model and temperature."""
    call_model = RecordedModelCall(job)
    return lambda request: call_model(_apply_role_settings(job, request))


def _apply_role_settings(job: Job, request: ModelRequest) -> ModelRequest:
    """An agent wins over `[roles.step]`. For a strategy's role the table wins, then the agent."""
    role, agent, routes = request.role, job.agent, job.runtime.gateway.routes
    if role == "step" and agent:
        return replace(request, model=agent.model, temperature=agent.temperature)
    if role not in TEMPERATURES:
        return request
    usual_model = routes.model_for("planner") if role == "reviser" else agent.model if agent else None
    agents_own = agent.temperature if agent and role in _DO_THE_AGENTS_WORK else None
    table = routes.role(role)
    temperature = next(t for t in (table.temperature, agents_own, TEMPERATURES[role]) if t is not None)
    # The goal's model replaces those of the settings, but not an agent's.
    agents_model = agent.model if agent and role != "reviser" else None
    model = (agents_model or job.spec.model) if job.spec.model else (table.model or usual_model)
    return replace(request, model=model, temperature=temperature)
