"""Keep keys, passwords and goals' secrets out of errors, events and logs."""

import copy
import json
import logging
import os
import re
import threading
import traceback
from collections.abc import Callable, Collection, Iterator
from typing import Any, Self
from urllib.parse import quote, quote_plus, unquote
from weakref import WeakSet

from goalq.settings import Settings, read_variable

HIDDEN = "[redacted]"
SHORTEST_UNMISTAKABLE = 8

_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)([^\s/\"]{1,500})(?=@)")
_URL_TOKEN = re.compile(r"://([^\s/:@]+)@|[?&][\w-]*(?:key|token|secret|password|sig)=([^&#\s]+)", re.I)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|(?:\b|_)(?:pat|pass|pwd)\b", re.I)
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)[^}]*\}")
_PLACEHOLDERS = frozenset({"anything", "changeme", "not-needed", "password", "placeholder", "whatever"})


class _GoalSecrets:
    """Hides one goal's secrets: in every log record too, for as long as this object is in use."""

    def __init__(self, values: Collection[str]) -> None:
        whole = {value.strip() for value in values}
        # The token of `Bearer TOKEN` is echoed alone too.
        tokens = {last for value in whole if not _could_be_data(last := value.rpartition(" ")[2])}
        forms = {form for secret in whole | tokens for form in (*_forms(secret), quote_plus(secret))}
        self._pattern = re.compile("|".join(map(_pattern, sorted(forms, key=len, reverse=True))), re.ASCII)
        with _in_use_lock:
            _in_use.add(self)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text)


_in_use: WeakSet[_GoalSecrets] = WeakSet()
_in_use_lock = threading.RLock()


def _pattern(secret: str) -> str:
    """A short secret, such as a PIN, is not looked for inside longer words and numbers."""
    escaped = re.escape(secret)
    return escaped if len(secret) >= SHORTEST_UNMISTAKABLE else rf"(?<![^\W_]){escaped}(?![^\W_])"


class Redactor:
    """Hides the secrets that the settings hold, and the password of any URL."""

    def __init__(self, settings: Settings) -> None:
        secrets = {form for secret in _secrets(settings) if _is_telling(secret) for form in _forms(secret)}
        # Longest first, so that a secret which contains another is hidden whole.
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._unmistakable = [secret for secret in self._secrets if not _could_be_data(secret)]
        self._of_goal: _GoalSecrets | None = None

    def with_secrets(self, values: Collection[str]) -> Self:
        """Return a redactor that hides a goal's secrets too."""
        other = copy.copy(self)
        other._of_goal = _GoalSecrets(values) if values else None
        return other

    def __call__(self, text: str) -> str:
        """Return the text with its secrets hidden."""
        text = self._of_goal(text) if self._of_goal else text
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return without_url_passwords(text)

    def in_data(self, value: Any) -> Any:
        """Redact a JSON value. Secrets that could be ordinary data are left alone."""
        if not (self._unmistakable or self._of_goal):
            return value
        if isinstance(value, dict):
            return {self.in_data(name): self.in_data(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self.in_data(part) for part in value]
        if (
            self._of_goal
            and type(value) in (str, int)
            and (hidden := self._of_goal(str(value))) != str(value)
        ):
            value = hidden
        for secret in self._unmistakable if isinstance(value, str) else ():
            value = value.replace(secret, HIDDEN)
        return value

    def in_file(self, data: bytes) -> bytes:
        """Redact a file, if it is UTF-8 text."""
        try:
            return str(self.in_data(data.decode())).encode()
        except UnicodeDecodeError:
            return data

    def in_prompt(self, value: Any) -> Any:
        """Return a JSON value as `in_data` does, and with the password of any URL hidden too."""
        if isinstance(value, dict):
            return {name: self.in_prompt(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self.in_prompt(part) for part in value]
        return without_url_passwords(self.in_data(value)) if isinstance(value, str) else value


def without_url_passwords(text: str) -> str:
    """Hide the password of each URL in the text."""
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}", text)


def _could_be_data(secret: str) -> bool:
    """A short word or number, such as the password `postgres`, turns up in honest results."""
    return len(secret) < SHORTEST_UNMISTAKABLE or (
        len(secret) < 16 and (secret.isalpha() or secret.isdigit())
    )


def _is_telling(secret: str) -> bool:
    """Local endpoints are given keys like `none` or `ollama`, and hiding those would mangle ordinary text."""
    return len(secret) >= (8 if secret.isalpha() else 6) and secret.lower() not in _PLACEHOLDERS


def _forms(secret: str) -> set[str]:
    return {secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1], repr(secret)[1:-1]}


def _secrets(settings: Settings) -> Iterator[str]:
    for secret in (settings.api_key, settings.webhook_secret, settings.flower_password):
        if secret:
            yield secret.get_secret_value()
    if settings.api_keys:
        yield from (
            pair.split(":", 1)[-1].strip() for pair in settings.api_keys.get_secret_value().split(",")
        )
    for url in (settings.redis_url, settings.base_url):
        yield from _in_url(url or "")
    yield from _in_table(settings.tables)
    for name in ("GOALQ_ARCHIVE_SECRET_ACCESS_KEY", "GOALQ_ARCHIVE_SESSION_TOKEN"):
        yield read_variable(name) or ""


def _in_url(text: str) -> Iterator[str]:
    found = [password for _, password in _URL_PASSWORD.findall(text)]
    found += [user or parameter for user, parameter in _URL_TOKEN.findall(text)]
    return (form for secret in found for form in (secret, unquote(secret)))


def _in_table(value: Any, name: str = "", parent: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_table(item, key, name)
    elif isinstance(value, list):
        for before, item in zip(["", *value], value, strict=False):
            flag = str(item).partition("=")[0] if str(item).startswith("-") else str(before)
            yield from _in_table(item, flag if flag.startswith("-") else "", name)
    elif isinstance(value, str):
        yield from _in_setting(value, name, parent)


def _in_setting(value: str, name: str, parent: str) -> Iterator[str]:
    if name in ("api_key_env", "secret_env"):
        yield read_variable(value) or ""
        return
    value = _VARIABLE.sub(lambda match: read_variable(match[1]) or "", os.path.expandvars(value))
    yield from _in_url(value)
    if parent == "args" and value.startswith("-"):
        value = value.partition("=")[2]
    passed_on = parent in ("env", "headers", "args")
    if (passed_on and _SECRET_NAME.search(name)) or name.endswith("secret"):
        yield from (value, value.rpartition(" ")[2])  # The token of `Bearer TOKEN` is echoed alone too.
    elif parent in ("env", "headers") and _RANDOM_LOOKING.fullmatch(value):
        yield value


class _RedactingFactory:
    def __init__(self, make: Callable[..., logging.LogRecord], redact: Callable[[str], str]) -> None:
        self.make = make
        self._of_settings = redact

    def _redact(self, text: str) -> str:
        with _in_use_lock:
            of_goals = list(_in_use)
        for hide in of_goals:
            text = hide(text)
        return self._of_settings(text)

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record = self.make(*args, **kwargs)
        self._clean_message(record)
        self._clean_traceback(record)
        return record

    def _clean_message(self, record: logging.LogRecord) -> None:
        # Some formatters read `args`, so they keep their shape where that is enough.
        if isinstance(record.args, tuple):
            record.args = tuple(self._redact(arg) if isinstance(arg, str) else arg for arg in record.args)
        try:
            message = record.getMessage()
        except Exception:  # Logging would print the faulty call's arguments, unredacted.
            message = record.msg = f"{record.msg!r} % {record.args!r}"
            record.args = ()
        if (clean := self._redact(message)) != message:
            record.msg, record.args = clean, ()

    def _clean_traceback(self, record: logging.LogRecord) -> None:
        if record.stack_info:
            record.stack_info = self._redact(record.stack_info)
        if isinstance(record.exc_info, tuple) and isinstance(record.exc_info[1], BaseException):
            text = "".join(traceback.format_exception(record.exc_info[1])).rstrip()
            if (clean := self._redact(text)) != text:
                record.exc_info, record.exc_text = None, clean


def redact_logs(redactor: Callable[[str], str]) -> None:
    """Redact every log record of this process, whatever its logger and handlers. Replaces an earlier call."""
    make = logging.getLogRecordFactory()
    logging.setLogRecordFactory(
        _RedactingFactory(make.make if isinstance(make, _RedactingFactory) else make, redactor)
    )
