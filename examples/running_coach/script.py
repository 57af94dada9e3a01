"""The script that stands in for the model. Its coach starts too keenly, and the tool corrects it."""

from scripting import observed, result_of

from goalq.testing import call

PLAN = [
    {"id": "analysis", "agent": "analyst", "task": "Assess the runner's recent training"},
    {"id": "plan", "agent": "coach", "task": "Plan and save four weeks", "depends_on": ["analysis"]},
    {"id": "summary", "agent": "writer", "task": "Sum it all up", "depends_on": ["analysis", "plan"]},
]


def analyse(request):
    return observed(request) if request.observations else call("training_log")


def plan(request):
    last = result_of(request, "analysis")["weekly_km"][-1]
    warned = any("risks injury" in seen for seen in request.observations)
    growth = 1.08 if warned else 1.25
    weeks = [round(last * growth**number) for number in (1, 2, 3)] + [round(last * 0.75)]
    if request.observations and request.observations[-1].endswith(".csv"):
        return {"weekly_km": weeks, "file": request.observations[-1]}
    return call("save_training_plan", weekly_km=weeks)


def sum_up(request):
    analysis, saved = result_of(request, "analysis"), result_of(request, "plan")
    past, coming = analysis["weekly_km"], saved["weekly_km"]
    return (
        f"You have gone from {past[0]} to {past[-1]} km a week, at {analysis['minutes_per_km']} min/km. "
        f"Build up to {max(coming)} km, then ease off to {coming[-1]} km for the race. "
        f"Your plan is in {saved['file']}."
    )


STEPS = {"analysis": analyse, "plan": plan, "summary": sum_up}
ROLES = {"planner": {"steps": PLAN}, "step": lambda request: STEPS[request.step](request)}
