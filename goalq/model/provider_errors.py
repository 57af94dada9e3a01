"""Read an endpoint's error, in whatever shape and wording, and sort it by who must act."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from goalq.http.retry_after import retry_after
from goalq.model.errors import (
    AccountProblem,
    ContextOverflow,
    ModelError,
    Outage,
    PolicyViolation,
    RequestRefused,
    Throttled,
)
from goalq.model.routing import Route


def wording(*patterns: str) -> re.Pattern[str]:
    """Compile patterns into one that matches any of them, in any case."""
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
    r"reached your specified api usage limits|spending (cap|limit)",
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
    r"supported (api )?model names|deployment_?not_?found|model_(decommissioned|deprecated|not_supported)",
    r"model (\S+ )?(has been|is|was) (deprecated|retired|decommissioned|discontinued|no longer)",
    r"does not have access to (the )?model|model\.accessdenied",
)
_NOT_ALLOWED = wording(
    r"must be verified|(location|country|region|territory)(,? \w+){0,3} not supported|unsupported_country",
    r"not (been )?activated|data_residency_mismatch|data policy|api[ -]version (is )?not supported|未开通",
)
_WANTS_RESPONSES = wording(
    r"v1/responses|(use|only).{0,30}responses api|not (supported|accessible).{0,20}chat/completions",
    r"chatCompletion operation does not work",
)
_REFUSES_IMAGES = wording(
    r"support(s|ed)? (for )?(image|vision|multi-?modal)|not a (multi-?modal|vision|vlm)",
    r"(image|vision)(_url| inputs?|s)? (is |are )?(not|only) supported|unknown variant `image_url`",
    r"required for image input|text-only|at most 0 image|不支持(图片|图像|多模态)",
)
_FLAGGED = wording(r"content_filter|content_policy|data_?inspection_?failed|was flagged|(bio|cyber)_policy")
_MISALIGNED = wording(r"misalignment_policy")
_BAD_IMAGE = wording(
    r"(invalid|unsupported|corrupt\w*|empty|truncated|a valid) (base64[ _])?image(?![ _]input)",
    r"(cannot|could not|unable to|failed to) (identify|process|decode|load|read) (the |input )?image",
    r"image (format|type|size|dimension|resolution|length|width|height|data|file)|\bimage/\w+",
    r"\bimages? (exceeds?|(is |are )?too (large|big|small))|too many images|at most [1-9]\d* image",
    r"(图片|图像)(格式|尺寸|大小|过大|分辨率|解析)",
)
_OUT_OF_TOKENS = wording(r"output limit was reached")
_RATE_LIMIT = wording(r"rate[ _-]?limit|too many requests|throttl|限流")
# Refusals of a request's form that some servers send as 404 or 500.
_DISGUISED_REFUSAL = wording(
    r"requires --jinja|roles must alternate|tool call id was|support tool use|items are not persisted"
)
_BAD_GENERATION = wording(r"tool_use_failed|json_validate_failed|output_parse_failed")
# A gateway that gave up waiting may have left the model at work.
_TIMED_OUT = (408, 504, 524)
_SHOWN_CHARACTERS = 500

# A code here decides which wording an error counts as having, whatever its message says or quotes.
_CODES = {
    "misalignment_policy_violation": _MISALIGNED,
    "(bio|cyber)_policy|(image_)?content_policy_violation": _FLAGGED,
    "content_filter|data_?inspection_?failed": _FLAGGED,
    r"(invalid|empty|unsupported)_(base64_)?image\w*|image_(too|parse|file)_\w+": _BAD_IMAGE,
    "context_length_exceeded|exceed_context_size_error|request_too_large": _OVERFLOW,
    "insufficient_quota|arrearage|billing_(error|hard_limit_reached|not_active)": _NO_QUOTA,
    "invalid_?api_?key|authentication_error": _BAD_KEY,
    "model_not_found|deploymentnotfound": _UNKNOWN_MODEL,
    "data_residency_mismatch|unsupported_country_region_territory": _NOT_ALLOWED,
    "rate_limit_exceeded|slow_down": _RATE_LIMIT,
    "tool_use_failed|json_validate_failed|output_parse_failed": _BAD_GENERATION,
    "(unsupported|unknown)_parameter|invalid_(function_parameters|json_schema|type)": _DISGUISED_REFUSAL,
}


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
        """Whether the message or the labels match."""
        return bool(pattern.search(f"{self.message} {self.labels}"))

    def means(self, cause: re.Pattern[str]) -> bool:
        """Whether this is the error's cause: by its code if that is a known one, and else by its wording."""
        for label in self.labels.lower().split():
            for codes, known in _CODES.items():
                if re.fullmatch(codes, label):
                    return known is cause
        return self.says(cause)

    @property
    def overflow(self) -> bool:
        """Whether the request was too long."""
        if self.status == 429:  # No wait makes room for a request that is larger than the limit.
            return self.says(_OVERFLOW) and "too large" in self.message
        return self.status == 413 or self.means(_OVERFLOW)

    @property
    def bad_key(self) -> bool:
        """Whether the key was refused."""
        return self.status == 401 or self.means(_BAD_KEY)

    @property
    def bad_generation(self) -> bool:
        """The model ran, and the endpoint threw away what it wrote."""
        return self.means(_BAD_GENERATION)

    @property
    def ran_out_of_tokens(self) -> bool:
        """Whether the model reached the cap before it wrote anything, which OpenAI sends as a 400."""
        return self.says(_OUT_OF_TOKENS)

    @property
    def wants_responses(self) -> bool:
        """Whether the endpoint says to use the Responses API."""
        return self.status in (400, 404, 422) and self.says(_WANTS_RESPONSES) and not self.no_such_route

    @property
    def no_such_route(self) -> bool:
        """Whether the endpoint does not serve the path at all."""
        return self.status in (404, 405, 501) and not re.search(r"model|item|image", self.message, re.I)

    @property
    def refuses_images(self) -> bool:
        """Whether the model takes text only."""
        return self.says(_REFUSES_IMAGES) and not self.bad_image

    @property
    def bad_image(self) -> bool:
        """Whether one of the request's images is damaged, too large, or in a format that is not taken."""
        return self.means(_BAD_IMAGE) and not self.after_output

    @property
    def about_form(self) -> bool:
        """Whether the request might be taken in another form. The model did not run."""
        other_causes = (_NO_QUOTA, _BAD_KEY, _UNKNOWN_MODEL, _FLAGGED, _MISALIGNED)
        refused = self.status in (400, 422) and not any(map(self.means, other_causes))
        disguised = (
            self.means(_DISGUISED_REFUSAL) or self.wants_responses or self.refuses_images or self.bad_image
        )
        return (refused or disguised) and not self.after_output


def read_provider_error(status: int, headers: Mapping[str, str], text: str) -> ProviderError:
    """Read an error response, whatever its shape."""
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
    # OpenRouter says only that its provider returned an error, and passes that on beside it.
    if isinstance(metadata := fields.get("metadata"), dict) and isinstance(metadata.get("raw"), str):
        inner = read_provider_error(502, {}, metadata["raw"])
        labels, message = f"{labels} {inner.labels}", f"{message}: {inner.message}"
    read = ProviderError(status, message, labels, text, headers)
    return read if status >= 300 else replace(read, status=_status_within(read))


def _message(error: Any, depth: int = 0) -> str:
    if depth > 5 or not isinstance(error, dict | list):
        return "" if error is None else str(error)
    if isinstance(error, list):
        return "; ".join(_message(item, depth + 1) for item in error)
    # A validation error repeats the request under `input`, whose words must not be taken for the error's.
    where = ".".join(map(str, error["loc"])) + ": " if isinstance(error.get("loc"), list) else ""
    said = next(filter(None, map(error.get, ("message", "msg", "detail", "error"))), None)
    return where + _message(said, depth + 1)


def _status_within(error: ProviderError) -> int:
    """The status that an error sent as 200 stands for."""
    if code := re.search(r"\b[45]\d\d\b", error.labels):
        return int(code[0])
    if error.means(_RATE_LIMIT):
        return 429
    return 400 if error.means(_FLAGGED) or re.search("invalid|image", error.labels, re.I) else 502


def as_error(error: ProviderError, route: Route) -> ModelError:
    """Sort an error by who must act. Its message is cut short here, so it must be redacted already."""
    sorted_error = _sorted(error, route)
    sorted_error.maybe_billed |= error.after_output
    return sorted_error


def _sorted(error: ProviderError, route: Route) -> ModelError:
    status = error.status
    said = f"({status}: {error.message[:_SHOWN_CHARACTERS] or error.labels or 'no reason given'})"
    who = f"{route.model} at {route.address}"
    if error.means(_MISALIGNED):
        return PolicyViolation(f"{who} blocked what the model was doing {said}. Review the goal's calls.")
    if error.means(_FLAGGED):
        return RequestRefused(f"The content filter of {who} refused the request {said}.")
    if advice := _account_advice(error, route):
        return AccountProblem(f"{who} {advice[0]} {said}. {advice[1]}")
    if error.overflow:
        return ContextOverflow(f"The prompt is too long for {who} {said}.")
    if status == 429 and not error.after_output:
        seconds = retry_after(error.headers, error.body)
        return Throttled(f"{who} is limiting the rate of calls {said}.", seconds or 0)
    if (status >= 500 or status in (408, 409, 425, 429)) and not error.about_form:
        return Outage(f"{who} failed {said}.", maybe_billed=status in _TIMED_OUT)
    return RequestRefused(f"{who} refused the request {said}.")


def _account_advice(error: ProviderError, route: Route) -> tuple[str, str] | None:
    passing = error.status == 429 and _PASSING_QUOTA.search(error.body) and "PerDay" not in error.body
    if error.status == 402 or (error.means(_NO_QUOTA) and not passing):
        return "has no quota left", "Add credit or raise the quota."
    if error.means(_NOT_ALLOWED):
        return "is not open to this account", "Change the account's settings, or use another model."
    if error.bad_key or error.status in (403, 407):
        return "refused the key", f"Check {route.key_variable}."
    if error.means(_UNKNOWN_MODEL):
        return "is not a model that the endpoint knows", "Check GOALQ_MODEL and the other model settings."
    if error.wants_responses:
        return "needs the Responses API", "Use an endpoint that serves it, and do not set `api` to chat."
    if error.about_form and not error.overflow:
        for name in route.options.extra_body:
            if re.search(rf"\b{re.escape(name)}\b", error.message):
                return "refused a setting", f"Check {name} in the extra_body of {route.model}."
    if (error.status in (404, 405) or error.status < 400) and not error.about_form:
        return "was not found", "Check the model's name and the base URL, which usually ends in /v1."
    return None
