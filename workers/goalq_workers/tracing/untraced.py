"""The places where work is traced, and what happens there while tracing is off: the work alone."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from goalq.model.calls import Ask, ModelReply, ModelRequest
from goalq.transcript import Called

if TYPE_CHECKING:
    from goalq_workers.execution import Ending
    from goalq_workers.job import Job


class Tracing:
    def job(self, job: "Job", run: Callable[["Job"], "Ending"]) -> "Ending":
        return run(job)

    def model_call(self, request: ModelRequest, complete: Ask) -> ModelReply:
        return complete(request)

    def tool_call(self, call: Called, invoke: Callable[[], Any]) -> Any:
        return invoke()
