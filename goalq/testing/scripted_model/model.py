"""A model that says what a script tells it to, served over the real wire protocol."""

import json
from collections.abc import Callable, Mapping
from email.message import Message as Headers
from typing import Self

from goalq.goal.doubts import DOUBT, UNSCRIPTED
from goalq.testing.scripted_model.protocol import Raw, Reply, Request, response_to
from goalq.testing.scripted_model.server import LoopbackServer

Script = Reply | Callable[[Request], Reply]


class ScriptedModel:
    """An endpoint for Chat Completions and the Responses API, on a free loopback port.

        with ScriptedModel(planner=plan, step=lambda request: f"{request.step} is done") as model:
            ...  # run goals with the variables of `model.env`

    A keyword scripts the role of that name, and `script` all other roles. Each call runs on a thread
    of its own, so a script may block. If a script raises, or a role has none, the call is refused
    for good and the error is raised again when the block ends. `pages` are served to GET, by path.

    Only its keyword scripts `doubt`. Without that, doubts are dismissed and count as no call.
    """

    name = "scripted"

    def __init__(
        self, script: Script | None = None, *, pages: Mapping[str, Raw] | None = None, **roles: Script
    ) -> None:
        self.requests: list[Request] = []
        self._script = script
        self._roles = roles
        listing = Raw(body={"object": "list", "data": [{"id": self.name, "object": "model"}]})
        self._pages = {"/v1/models": listing, **(pages or {})}
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        self._server = LoopbackServer(self._respond)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        # Raised over the block's own error too, because it is the likely cause of that one.
        if self._errors:
            raise self._errors[0]

    @property
    def url(self) -> str:
        """The endpoint's base URL."""
        return f"http://127.0.0.1:{self._server.port}/v1"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point goalq at this model."""
        endpoint = {
            "OPENAI_API_KEY": "sk-scripted-key",
            "OPENAI_BASE_URL": self.url,
            "GOALQ_MODEL": self.name,
        }
        return endpoint | ({"GOALQ_CHECK_ANSWERS": "true"} if self.scripts_answers else {})

    @property
    def scripts_answers(self) -> bool:
        """Whether a script covers the role `answer`, which a task should then not take over."""
        return self._roles.get("answer", self._script) is not None

    def calls(self, role: str) -> list[Request]:
        """Return the requests made so far in this role."""
        return [request for request in self.requests if request.role == role]

    def _respond(self, route: str, headers: Headers, body: bytes) -> Raw:
        method, path = route.partition("?")[0].split(" ", 1)
        if method == "GET" and path in self._pages:
            return self._pages[path]
        if method != "POST" or path not in ("/v1/chat/completions", "/v1/responses"):
            return Raw(404, {"error": {"message": f"There is no route {method} {path}."}})
        try:
            return self._complete(Request(json.loads(body), headers))
        except BaseException as error:  # pytest.fail raises outside Exception.
            self._errors.append(error)
            # The error's own words stay here: they could pass for an overflow or a refused parameter.
            return Raw(400, {"error": {"message": f"The script raised {type(error).__name__}."}})

    def _complete(self, request: Request) -> Raw:
        if request.role == DOUBT and DOUBT not in self._roles:
            return response_to(request, UNSCRIPTED)
        self.requests.append(request)
        script = self._roles.get(request.role, self._script)
        if script is None:
            raise AssertionError(f"The scripted model has no script for the role {request.role!r}.")
        return response_to(request, script(request) if callable(script) else script)
