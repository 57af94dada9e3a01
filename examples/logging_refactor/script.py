"""The script that stands in for the model."""

from scripting import result_of


def level(code):
    return next((name for name in ("error", "warning") if name in code.lower()), "info")


def step(request):
    if request.step == "levels":
        return [level(found["code"]) for found in result_of(request, "find")]
    written, before, after = (result_of(request, name) for name in ("write", "tests_before", "tests_after"))
    return (
        f"{written['calls']} print calls in {' and '.join(written['files']) or 'no file'} now use logging. "
        f"{after['passed']} of {before['passed']} tests pass, and print {after['printed']} lines "
        f"where they printed {before['printed']}."
    )


ROLES = {"step": step, "replanner": {"give_up": "The project is left as it was."}}
