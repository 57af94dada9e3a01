"""Errors are sorted by their codes, and one bad input changes nothing for other requests."""

import json

import pytest

from goalq.model.calls import IMAGES
from goalq.model.errors import AccountProblem, ContextOverflow, PolicyViolation, RequestRefused, Throttled
from goalq.testing import Raw
from tests.model.wire import PRICE, SCHEMA, ask, refusal, stream

BLOCKED = {"code": "misalignment_policy_violation", "message": "Blocked by our safety systems."}
BAD_IMAGES = [
    refusal(
        "You uploaded an unsupported image. Please make sure your image is valid.", code="image_parse_error"
    ),
    refusal("You uploaded an unsupported image. Please make sure your image is below 20 MB in size."),
    refusal("At least one of the image dimensions exceed max allowed size: 8000 pixels"),
    refusal("messages.2.content.1.image.source.base64: image exceeds 5 MB maximum"),
    refusal("Unsupported MIME type: image/gif"),
    refusal("This model does not support image/gif."),
    refusal("cannot identify image file <_io.BytesIO object>", 500),
    refusal("图片格式不支持"),
    refusal("Provider returned error", metadata={"raw": '{"error": {"message": "Could not process image"}}'}),
    Raw(413, "Request Entity Too Large"),
]


def showing(*names, attached=False):
    images = [{"name": name, "content_type": "image/png", "attached": attached} for name in names]
    return ask({"role": "user", "content": "Images", IMAGES: images}, read_file=str.encode)


@pytest.mark.parametrize("refused", BAD_IMAGES)
def test_only_the_refused_image_is_left_out_and_only_of_its_request(serve, connect, refused):
    model = serve(lambda request: refused if b"bad" in request.images else "seen")
    gateway = connect(model)
    assert gateway.complete(showing("one", "bad", "two")).content == "seen"
    assert model.requests[-1].images == [b"one", b"two"] and "cannot see: bad." in model.requests[-1].text
    gateway.complete(showing("three", attached=True))
    assert model.requests[-1].images == [b"three"]


def test_a_refused_attachment_is_named_and_never_left_out(serve, connect):
    model = serve(BAD_IMAGES[1])
    with pytest.raises(RequestRefused, match=r"attached bad\.png"):
        connect(model).complete(showing("bad.png", attached=True))
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("api", "response"),
    [
        ("chat", Raw(403, {"error": BLOCKED})),
        ("chat", stream({"content": "I"}, end=[json.dumps({"error": BLOCKED})])),
        ("responses", Raw(body=f"data: {json.dumps({'type': 'error', **BLOCKED})}\n\n")),
        ("responses", Raw(body={"status": "failed", "error": BLOCKED, "output": []})),
    ],
)
def test_a_policy_violation_is_never_retried_or_given_to_the_fallback(serve, connect, api, response):
    model = serve(response, "fine")
    gateway = connect(model, api=api, fallback="other")
    with pytest.raises(PolicyViolation):
        gateway.complete(ask())
    gateway.complete(ask())
    assert [request.body["model"] for request in model.requests] == ["m", "m"]


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (refusal("Invalid type for 'unauthorized'.", code="invalid_type"), RequestRefused),
        (
            refusal("The tool get_refund_policy has too many tokens", code="context_length_exceeded"),
            ContextOverflow,
        ),
        (refusal("Slow down, or raise your spending limit.", 429, code="rate_limit_exceeded"), Throttled),
        (refusal("请求失败", code="invalid_api_key"), AccountProblem),
    ],
)
def test_a_code_counts_before_the_wording(serve, connect, response, kind):
    with pytest.raises(kind):
        connect(serve(response)).complete(ask())


def test_a_schema_that_is_too_complex_is_simplified_for_itself_alone(serve, connect):
    complex_ = refusal("The specified schema produces a constraint that has too many states for serving.")
    model = serve(lambda request: complex_ if "total" in str(request.body.get("response_format")) else "{}")
    gateway = connect(model)
    for schema in SCHEMA, SCHEMA, {"type": "object"}:
        gateway.complete(ask(schema=schema))
    forms = [request.body["response_format"]["type"] for request in model.requests]
    assert forms == ["json_schema", "json_object", "json_object", "json_schema"]


def test_a_change_that_left_the_same_refusal_is_not_remembered(serve, connect):
    odd = refusal("tools: the keyword 'temperature' is deprecated in tools[0]")
    model = serve(lambda request: odd if request.tools else "fine")
    gateway = connect(model)
    gateway.complete(ask(tools=(PRICE,), temperature=0))
    gateway.complete(ask(temperature=0))
    assert model.requests[-1].body["temperature"] == 0
