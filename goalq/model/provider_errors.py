"""Read an endpoint's error, in whatever shape and wording, and sort it by who must act."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from goalq.http.retry_after import retry_after
from goalq.model.errors import AccountProblem, ContextOverflow, ModelError, Outage, RequestRefused, Throttled
from goalq.model.routing import Route


def wording(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_OVERFLOW = wording(
    r"context[ _](length|size|window|limit)",
    r"maximum (model|prompt|input|sequence) length|max_model_len|max_seq_len",
    r"(prompt|input|messages?|request)( length)? (is |are |was )?too (long|large)",
    r"range of input length|input token count|input length.{0,40}exceed|prompt exceeds",
    r"exceeded model token limit|reduce the length|`inputs` tokens|too many (input|prompt) tokens",
    r"(上下文|输入|prompt).{0,12}(超长|过长|超过|超出)",
)
_NO_QUOTA = wording(
    r"insufficient[ _](user_)?(quota|balance|credits?|funds)|exceeded your current quota",
    r"exceeded_current_quota",
    r"arrearage|billing_hard_limit|billing_not_active|credit balance|balance is insufficient|FreeTierOnly",
    r"余额不足|欠费|额度(不足|已用尽)",
)
# DashScope and Gemini word their per-minute limits just as OpenAI words an empty account.
_PASSING_QUOTA = wording(r"#token-limit|allocated quota exceeded|PerMinute|retryDelay|please retry in")
_BAD_KEY = wording(
    r"(invalid|incorrect|missing|valid)[ _]api[ _-]?key|api[ _]key[ _](not valid|invalid|expired)",
    r"authentication_error|unauthorized",
)
_UNKNOWN_MODEL = wording(
    r"model_not_found|model (\S+ )?(does not exist|not exist|not found|is not found)",
    r"(invalid|unknown|not a valid) model\b|模型不存在",
)
_RATE_LIMIT = wording(r"rate[ _-]?limit|too many requests|throttl|限流")
# Refusals of a request's form that some servers send as 404 or 500.
_DISGUISED_REFUSAL = wording(r"requires --jinja|roles must alternate|tool call id was|support tool use")
_BAD_GENERATION = wording(r"tool_use_failed|json_validate_failed|output_parse_failed")
# A gateway that gave up waiting may have left the model at work.
_TIMED_OUT = (408, 504, 524)
_SHOWN_CHARACTERS = 500


@dataclass
class ProviderError(Exception):
    """An error as the endpoint gave it."""

    status: int
    message: str
    labels: str = ""
    """Its code, type and parameter."""
    body: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    after_output: bool = False

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.message} {self.labels}"))

    @property
    def overflow(self) -> bool:
        too_large = self.status == 413 or self.says(_OVERFLOW)
        return too_large and (self.status != 429 or "too large" in self.message)

    @property
    def bad_key(self) -> bool:
        return self.status == 401 or self.says(_BAD_KEY)

    @property
    def bad_generation(self) -> bool:
        """The model ran, and the endpoint threw away what it wrote."""
        return self.says(_BAD_GENERATION)

    @property
    def about_form(self) -> bool:
        """Whether the request might be taken in another form. The model did not run."""
        refused = self.status in (400, 422) and not any(map(self.says, (_NO_QUOTA, _BAD_KEY, _UNKNOWN_MODEL)))
        return (refused or self.says(_DISGUISED_REFUSAL)) and not self.after_output


def read_provider_error(status: int, headers: Mapping[str, str], text: str) -> ProviderError:
    error: Any = text
    with suppress(ValueError, RecursionError):
        error = json.loads(text)
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    fields = error if isinstance(error, dict) else {}
    labels = " ".join(str(fields[name]) for name in ("code", "type", "param", "status") if fields.get(name))
    message = " ".join(_message(error).split()) or headers.get("location", "")
    complaint = ProviderError(status, message, labels, text, headers)
    if status < 300:
        complaint.status = _status_within(complaint)
    return complaint


def _message(error: Any, depth: int = 0) -> str:
    if depth > 5 or not isinstance(error, dict | list):
        return "" if error is None else str(error)
    if isinstance(error, list):
        return "; ".join(_message(item, depth + 1) for item in error)
    # A validation error repeats the request under `input`, whose words must not be taken for the error's.
    where = ".".join(map(str, error["loc"])) + ": " if isinstance(error.get("loc"), list) else ""
    said = next(filter(None, map(error.get, ("message", "msg", "detail", "error"))), None)
    return where + _message(said, depth + 1)


def _status_within(complaint: ProviderError) -> int:
    """The status that an error sent as 200 stands for."""
    if code := re.search(r"\b[45]\d\d\b", complaint.labels):
        return int(code[0])
    if complaint.says(_RATE_LIMIT):
        return 429
    return 400 if re.search("invalid|content_filter", complaint.labels, re.I) else 502


def as_error(complaint: ProviderError, route: Route) -> ModelError:
    """`complaint.message` is cut short here, so it must have been redacted already."""
    status = complaint.status
    said = f"({status}: {complaint.message[:_SHOWN_CHARACTERS] or complaint.labels or 'no reason given'})"
    who = f"{route.model} at {route.address}"
    if advice := _account_advice(complaint, route):
        return AccountProblem(f"{who} {advice[0]} {said}. {advice[1]}")
    if complaint.overflow:
        return ContextOverflow(f"The prompt is too long for {who} {said}.")
    if status == 429 and not complaint.after_output:
        seconds = retry_after(complaint.headers, complaint.body)
        return Throttled(f"{who} is limiting the rate of calls {said}.", seconds or 0)
    if (status >= 500 or status in (408, 409, 425, 429)) and not complaint.about_form:
        return Outage(f"{who} failed {said}.", maybe_billed=complaint.after_output or status in _TIMED_OUT)
    return RequestRefused(f"{who} refused the request {said}.")


def _account_advice(complaint: ProviderError, route: Route) -> tuple[str, str] | None:
    passing = (
        complaint.status == 429 and _PASSING_QUOTA.search(complaint.body) and "PerDay" not in complaint.body
    )
    if complaint.status == 402 or (complaint.says(_NO_QUOTA) and not passing):
        return "has no quota left", "Add credit or raise the quota."
    if complaint.bad_key or complaint.status in (403, 407):
        return "refused the key", f"Check {route.key_variable}."
    if complaint.says(_UNKNOWN_MODEL):
        return "is not a model that the endpoint knows", "Check GOALQ_MODEL and the other model settings."
    if (complaint.status in (404, 405) or complaint.status < 400) and not complaint.about_form:
        return "was not found", "Check the model's name and the base URL, which usually ends in /v1."
    return None
