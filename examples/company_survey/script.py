"""The script that stands in for the model. It never types a company's name: the list passes by reference."""

from scripting import result_of

PLAN = [
    {"id": "names", "tool": "list_companies", "args": {}},
    {
        "id": "facts",
        "tool": "look_up",
        "args": {"name": "${item}"},
        "for_each": "${names}",
        "min_success": 280,
    },
    {"id": "save", "tool": "save_survey", "args": {"names": "${names}", "findings": "${facts}"}},
    {"id": "summary", "task": "Say how the survey went", "depends_on": ["save"]},
]


def sum_up(request):
    saved = result_of(request, "save")
    total, failed = saved["companies"], saved["failed"]
    return (
        f"{saved['file']} lists all {total} companies: {total - len(failed)} were found, "
        f"and {len(failed)} were not ({', '.join(failed)})."
    )


ROLES = {"planner": {"steps": PLAN}, "step": sum_up}
