"""How long an endpoint asks its callers to wait, in each of the ways that endpoints say it."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

# A wrong value must not stop a fleet for days. If the limit still holds then, the endpoint says so again.
LONGEST_SECONDS = 3600

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"\d+(?:\.\d+)?"
_SPAN = re.compile(rf"({_NUMBER}) ?(ms|s|m|h)")
_IN_WORDS = re.compile(
    rf"(?:(?:again|retry) (?:in|after)|wait|retryDelay\W+) ?((?:{_NUMBER} ?(?:ms|s|m(?!illi)|h))+)",
    re.I,
)
_YEAR_2001 = 1e9


def retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds to wait, or None if the response does not say. Header names are looked up in lower case."""
    seconds = next((value for value in _candidates(headers, body) if value is not None), None)
    return None if seconds is None else min(max(seconds, 0.001), LONGEST_SECONDS)


def _candidates(headers: Mapping[str, str], body: str) -> Iterator[float | None]:
    for name in ("retry-after-ms", "x-ms-retry-after-ms"):
        yield _span(f"{headers.get(name, '')}ms")
    yield _delay(headers.get("retry-after", "")) or _date(headers.get("retry-after", ""), headers.get("date"))
    yield _span(words[1]) if (words := _IN_WORDS.search(body)) else None
    spent = [kind for kind in ("requests", "tokens") if headers.get(f"x-ratelimit-remaining-{kind}") == "0"]
    yield max(
        filter(None, (_delay(headers.get(f"x-ratelimit-reset-{kind}", "")) for kind in spent)), default=None
    )
    yield _delay(headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset", ""))


def _delay(text: str) -> float | None:
    """Seconds, a span such as `1m30s`, or a Unix time in seconds or milliseconds."""
    if not re.fullmatch(_NUMBER, text):
        return _span(text)
    number = float(text)
    if number < _YEAR_2001:
        return number
    return (number / 1000 if number > 1000 * _YEAR_2001 else number) - time.time()


def _span(text: str) -> float | None:
    if not _SPAN.match(text.lower()):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in _SPAN.findall(text.lower()))


def _date(text: str, server_now: str | None) -> float | None:
    """Measured from the server's own clock where it gives it, since ours may differ."""
    moment = _timestamp(text)
    return None if moment is None else moment - (_timestamp(server_now or "") or time.time())


def _timestamp(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
