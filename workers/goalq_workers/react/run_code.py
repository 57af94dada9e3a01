"""`run_code`, with which a task's model computes on results in the sandbox."""

import builtins
import keyword

from goalq.code.sandbox import PARALLEL, identifier
from goalq.errors import JobFailed
from goalq.model.calls import ToolCall
from goalq.tools.errors import BadArguments
from goalq.tools.tool import tool
from goalq.transcript import Returned
from goalq_planner.prompting.truncate import listing
from goalq_workers.job import result_types
from goalq_workers.job.code import CodeRun
from goalq_workers.job.job import Job
from goalq_workers.react.results import Results, mentions


@tool(effect="read")
def run_code(code: str) -> None:
    """Run Python to count, add, filter or join, and get its last expression. It has results["step id"],
    calls (your calls' results, in order) and the tools with no side effect. Never retype data: a tool's
    argument can be "${calls[-1]}" or "${results.id.field}"."""


def run(job: Job, name: str, call: ToolCall, results: Results) -> Returned:
    """Run the call's code, and record how it ended. Its error is the model's to mend."""
    if history := [entry for entry in job.journal.history(name) if isinstance(entry, Returned)]:
        return history[-1]
    job.before_call()
    ended = Returned(call=name, tool=run_code.name)
    try:
        if call.fault:
            raise BadArguments(call.fault)
        code = run_code.canonical(call.arguments)["code"]
        reads = [each.name for each in job.toolbox.tools.values() if each.effect == "read"]
        functions = {identifier(each): each for each in reads if mentions(code, identifier(each))}
        taken = {*functions, PARALLEL, *dir(builtins), *keyword.kwlist}
        named = results.variables(code).items()
        variables = {key: value for key, value in named if key.isidentifier() and key not in taken}
        running = CodeRun(job, name, functions.values())
        result = running.result(code, variables)
        ended.result = "".join(running.printed) or None if result is None else result
        result_types.kept(job, name, running.types)
    except (BadArguments, JobFailed) as error:
        job.check_time()
        ended.error, ended.error_code = job.runtime.redact(str(error)), error.code
        if "KeyError" in ended.error or "NameError" in ended.error:
            names = listing(results.names, 500, "names", ", ") or "nothing"
            ended.error += (
                f". `results` holds {names}. No variable is kept from an earlier run, "
                "and code can call only tools with no side effect."
            )
    return job.journal.returned(ended)
