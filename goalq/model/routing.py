"""Which model serves a role, where it is, and what goalq.toml says about it."""

import hashlib
import re
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field

from goalq.goal.doubts import DOUBT
from goalq.rate_limit.limiter import Limits
from goalq.serialization.data_model import DataModel
from goalq.settings import Settings, read_variable

OPENAI_URL = "https://api.openai.com/v1"

_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_VARIABLE = re.compile(r"\$\{(\w+)\}")

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]
Rate = Annotated[float, Field(gt=0)] | None
Count = Annotated[int, Field(gt=0)] | None
Price = Annotated[float, Field(ge=0)]


class _Table(DataModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Prices(_Table):
    """Prices of a million tokens."""

    input: Price
    output: Price
    cached_input: Price | None = None
    cache_write: Price | None = None
    currency: str = "USD"


class ModelOptions(_Table):
    """A `[models."name"]` table."""

    base_url: str | None = Field(default=None, repr=False)
    api_key_env: str | None = None
    api: Literal["chat", "responses"] | None = None
    headers: dict[HeaderName, str] = Field(default_factory=dict, repr=False)
    vision: bool | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    tool_mode: Literal["native", "json"] | None = None
    prices: Prices | None = None
    requests_per_minute: Rate = None
    requests_per_second: Rate = None
    tokens_per_minute: Count = None
    tokens_per_second: Count = None
    concurrency: Count = None
    fallback: str | None = None
    max_output_tokens: Count = None
    temperature: Annotated[float, Field(ge=0)] | None = None

    @property
    def limits(self) -> Limits:
        """The rate limits that this table sets."""
        return Limits(**{limit.name: getattr(self, limit.name) for limit in fields(Limits)})

    def extra_fields(self, cap: int | None) -> dict[str, Any]:
        """Return `extra_body`, with any cap on the reply that it sets lowered to `cap`."""
        caps = {name: self.extra_body[name] for name in _CAP_FIELDS if cap and name in self.extra_body}
        # Some servers take -1 for no cap.
        lowered = {name: cap for name, own in caps.items() if own not in range(1, cap or 0)}
        return self.extra_body | lowered


class RoleOptions(_Table):
    """A `[roles.name]` table."""

    model: str | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    instructions: str | None = None


@dataclass(frozen=True)
class Route:
    """One model at one endpoint."""

    model: str
    base_url: str = field(repr=False)
    api_key: str | None = field(repr=False)
    key_variable: str
    json_actions: bool
    fallback: str | None
    options: ModelOptions

    @cached_property
    def id(self) -> str:
        """Names what workers share about this route. Limits are an account's, so the key is part of it."""
        identity = repr((self.base_url, self.model, self.api_key))
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    @cached_property
    def endpoint_id(self) -> str:
        """Names what workers share about all the models at this endpoint."""
        return hashlib.sha256(repr((self.base_url, self.api_key)).encode()).hexdigest()[:16]

    @cached_property
    def headers(self) -> dict[str, str]:
        """The model's extra request headers, with each `${NAME}` replaced by that variable."""
        return {
            name.title(): _VARIABLE.sub(lambda match: read_variable(match[1]) or "", value).strip()
            for name, value in self.options.headers.items()
        }

    @cached_property
    def address(self) -> str:
        """The base URL without credentials or query, fit to show."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @cached_property
    def setup_error(self) -> str | None:
        """What must be set before this route can be called."""
        if not _is_http_url(self.base_url):
            name = f"The base_url of {self.model}" if self.options.base_url else "OPENAI_BASE_URL"
            return f"{name} must be an http:// or https:// URL, such as {OPENAI_URL}."
        if self.api_key is None and self.options.api_key_env:
            return f"The model {self.model} has no key: set {self.key_variable}."
        if self.api_key is None and self.base_url == OPENAI_URL:
            return f"No API key is set: set {self.key_variable}, or OPENAI_BASE_URL for a local endpoint."
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            return f"{self.key_variable} holds characters that no API key has: copy the key again."
        return self._header_error()

    def _header_error(self) -> str | None:
        for name, value in self.options.headers.items():
            for variable in _VARIABLE.findall(value):
                if read_variable(variable) is None:
                    return f"The header {name} of {self.model} has no value: set {variable}."
            if not re.fullmatch(r"[ -~]*", self.headers[name.title()]):
                return f"The header {name} of {self.model} can hold only printable ASCII characters."
        return None


class Routes:
    """The route of each model, and the model of each role, as the settings give them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._models = settings.table("models", dict[str, ModelOptions])
        self._roles = settings.table("roles", dict[str, RoleOptions])
        self._routes: dict[str, Route] = {}

    def model_for(self, role: str) -> str | None:
        """Return the name of the model that serves a role."""
        planning = self._settings.planner_model if role in ("planner", "replanner", DOUBT) else None
        return self.role(role).model or planning or self._settings.model

    def role(self, role: str) -> RoleOptions:
        """Return a role's table, which may be empty. Without one of its own, `doubt` has the planner's."""
        return self._roles.get(role) or (self.role("planner") if role == DOUBT else RoleOptions())

    def in_use(self) -> list[Route]:
        """The routes of all roles, that of steps first."""
        models = map(self.model_for, ("step", "planner", "replanner", "answer", *self._roles))
        return [self.to(model) for model in dict.fromkeys(models) if model]

    def configured(self) -> list[str]:
        """Return the models that the settings name. A goal may choose any of them."""
        settings, fallbacks = self._settings, (table.fallback for table in self._models.values())
        named = [settings.model, settings.planner_model, settings.fallback_model, *self._models, *fallbacks]
        return list(dict.fromkeys(filter(None, [*named, *(role.model for role in self._roles.values())])))

    def to(self, model: str) -> Route:
        """Return the route to a model."""
        if model not in self._routes:
            self._routes[model] = self._resolve(model)
        return self._routes[model]

    def _resolve(self, model: str) -> Route:
        options = self._models.get(model) or ModelOptions()
        default_url = (self._settings.base_url or OPENAI_URL).rstrip("/")
        base_url = (options.base_url or default_url).rstrip("/")
        fallback = options.fallback or self._settings.fallback_model
        variable, key = self._key(options, at_default_endpoint=base_url == default_url)
        return Route(
            model=model,
            base_url=base_url.removesuffix("/chat/completions").removesuffix("/responses"),
            api_key=key,
            key_variable=variable,
            json_actions=(options.tool_mode or self._settings.tool_mode) == "json",
            fallback=None if fallback == model else fallback,
            options=options,
        )

    def _key(self, options: ModelOptions, *, at_default_endpoint: bool) -> tuple[str, str | None]:
        if options.api_key_env:
            return options.api_key_env, read_variable(options.api_key_env)
        if not at_default_endpoint:  # One provider's key is never sent to another.
            return "api_key_env in the model's table", None
        key = self._settings.api_key
        return "OPENAI_API_KEY", (key.get_secret_value().strip() or None) if key else None


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
