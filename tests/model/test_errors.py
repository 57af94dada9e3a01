import json
import re
import socket
import threading
import traceback
from contextlib import suppress
from types import SimpleNamespace

import pytest

from goalq.http.retry_after import retry_after
from goalq.model.errors import AccountProblem, ContextOverflow, Outage, RequestRefused, Throttled
from goalq.testing import Raw
from tests.model.wire import KEY, ask, refusal, stream
from tests.support.waiting import free_port

QUOTA = "You exceeded your current quota, please check your plan and billing details."
OVERFLOWS = [
    "This model's maximum context length is 8192 tokens. However, your messages resulted in 9031 tokens.",
    "request (9031 tokens) exceeds the available context size (8192 tokens)",
    "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]",
    "The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).",
    "prompt is too long: 208310 tokens > 200000 maximum",
    "The decoder prompt (length 5951) is longer than the maximum model length of 4096.",
    "Invalid request: Your request exceeded model token limit: 8192",
    "Prompt 超长",
]


def gemini(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "26s"}]
    return Raw(429, [{"error": {"code": 429, "message": QUOTA, "details": details}}])


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        *((refusal(wording), ContextOverflow) for wording in OVERFLOWS),
        (Raw(413, "<html>Request Entity Too Large</html>"), ContextOverflow),
        (
            refusal("Request too large for m on tokens per min: Limit 30000, Requested 36055.", 429),
            ContextOverflow,
        ),
        (refusal(QUOTA, 429, code="insufficient_quota"), AccountProblem),
        (refusal("Insufficient Balance", 402), AccountProblem),
        (
            refusal("Access denied, make sure your account is in good standing.", code="Arrearage"),
            AccountProblem,
        ),
        (refusal("API key not valid. Please pass a valid API key."), AccountProblem),
        (refusal("Model Not Exist"), AccountProblem),
        (Raw(404, "Not Found"), AccountProblem),
        (gemini("GenerateRequestsPerDayPerProjectPerModel"), AccountProblem),
        (gemini("GenerateRequestsPerMinutePerProjectPerModel"), Throttled),
        (refusal(f"{QUOTA} See error-code#token-limit", 429, code="insufficient_quota"), Throttled),
        (Raw(429, "slow down"), Throttled),
        (Raw(502, "<html>Bad Gateway</html>"), Outage),
        (refusal("Input data may contain inappropriate content."), RequestRefused),
        (Raw(body={"choices": None, "error": {"message": "Slow down", "code": 429}}), Throttled),
        (
            Raw(body={"choices": None, "error": {"message": QUOTA, "code": "insufficient_quota"}}),
            AccountProblem,
        ),
        (Raw(body={"choices": None, "error": {"message": OVERFLOWS[0]}}), ContextOverflow),
        (Raw(body={"choices": None, "error": "The provider fell over"}), Outage),
        (Raw(body="<html>Welcome</html>"), Outage),
        (Raw(body="not gzip", headers={"Content-Encoding": "gzip"}), Outage),
    ],
)
def test_errors_are_sorted_by_who_must_act_and_never_retried(serve, connect, response, kind):
    model = serve(response)
    with pytest.raises(kind, match=re.escape(model.url)):
        connect(model).complete(ask())
    assert len(model.requests) == 1


def broken_off():
    yield '{"choices": ['
    raise ConnectionError


@pytest.mark.parametrize(
    ("response", "billed"),
    [
        (Raw(503), False),
        (Raw(504), True),
        (lambda _: Raw(body=broken_off()), True),
        (stream({"content": "Half"}, end=[json.dumps({"error": {"message": "overloaded"}})]), True),
    ],
)
def test_an_outage_tells_whether_it_may_have_been_billed(serve, connect, response, billed):
    with pytest.raises(Outage) as caught:
        connect(serve(response)).complete(ask())
    assert caught.value.maybe_billed is billed


def test_an_unreachable_endpoint_bills_nothing(connect):
    gateway = connect(SimpleNamespace(url=f"http://user:hunter22@127.0.0.1:{free_port()}/v1"))
    with pytest.raises(Outage, match="cannot be reached") as caught:
        gateway.complete(ask())
    assert not caught.value.maybe_billed
    assert "OPENAI_BASE_URL" in gateway.reachable()
    assert "hunter22" not in f"{caught.value} {gateway.reachable()}"


@pytest.mark.parametrize(
    ("start", "drip"),
    [(b"", b""), (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a"), (b"HTTP/1.1 200 OK\r\n\r\n", b" ")],
    ids=["silence", "headers", "body"],
)
def test_the_deadline_covers_the_whole_call(stack, connect, start, drip):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    done = threading.Event()

    def trickle():
        with suppress(OSError), listener.accept()[0] as link:
            link.sendall(start)
            while not done.wait(0.02):
                link.sendall(drip)

    stack.callback(done.set)
    threading.Thread(target=trickle, daemon=True).start()
    gateway = connect(SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/v1"))
    with pytest.raises(Outage, match="did not finish") as caught:
        gateway.complete(ask(timeout=0.3))
    assert caught.value.maybe_billed


@pytest.mark.parametrize("padding", [0, 490])
def test_an_echoed_key_is_hidden_even_where_the_message_is_cut(serve, connect, padding):
    with pytest.raises(AccountProblem, match="OPENAI_API_KEY") as caught:
        connect(serve(refusal(f"{'x' * padding} {KEY}", 401))).complete(ask())
    assert KEY[:8] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "0.5"}, "", 0.5),
        ({"retry-after": "1", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 30),
        ({"retry-after": "999999"}, "", 3600),
        ({"retry-after": "soon"}, "", None),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m30s"}, "", 90),
        ({"x-ratelimit-remaining-tokens": "9", "x-ratelimit-reset-tokens": "1m30s"}, "", None),
        ({}, "Please try again in 976ms.", 0.976),
        ({}, "Please retry after 12 seconds.", 12),
        ({}, '{"retryDelay": "26s"}', 26),
    ],
)
def test_retry_after_is_read_in_all_its_forms(headers, body, seconds):
    assert retry_after(headers, body) == pytest.approx(seconds)
