"""The script that stands in for the model. Its first draft has no recommendation, which the critic sees."""

from scripting import result_of

HEADING = "## Recommendation"
FEEDBACK = "The report never says which framework to choose."


def write(request):
    notes = [result_of(request, name) for name in ("gin", "echo", "fiber")]
    speed = result_of(request, "speed")
    rates = speed["requests_per_second"]
    lines = ["# Go web frameworks", "", "| Framework | Built on | Requests/s | Note |", "|---|---|---|---|"]
    lines += [f"| {n['name']} | {n['built_on']} | {rates[n['name']]:,} | {n['note']} |" for n in notes]
    lines += ["", f"Source of the speed figures: {speed['source']}."]
    if FEEDBACK in request.text:
        standard = max((n["name"] for n in notes if n["built_on"] == "net/http"), key=rates.get)
        fastest = max(rates, key=rates.get)
        lines += ["", HEADING, "", f"Choose {standard} to stay with net/http, or {fastest} for throughput."]
    return "\n".join(lines) + "\n"


def criticise(request):
    return {"accept": True} if HEADING in request.text else {"accept": False, "feedback": FEEDBACK}


PATCH = {"steps": [{"id": "speed", "tool": "benchmarks", "args": {"source": "archive"}}]}
ROLES = {"replanner": PATCH, "generator": write, "critic": criticise}
