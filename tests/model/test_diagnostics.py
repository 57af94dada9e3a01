from goalq.model.diagnostics import probe
from goalq.settings import Settings
from goalq.testing import call
from tests.model.wire import refusal


def findings(model, **settings):
    return {f.check: f for f in probe(Settings(base_url=model.url, model="m", **settings))}


def able(request):
    return call("get_weather", city="Paris") if request.tools else {"seat_of_government": "Paris"}


def blind(request):
    return (
        {"action": "get_weather", "arguments": {"city": "Paris"}}
        if "get_weather" in request.text
        else "Sunny."
    )


def test_an_able_model_passes(serve):
    found = findings(serve(able))
    assert [finding.ok for finding in found.values()] == [True] * 4
    assert "natively" in found["tool calling"].detail
    assert "keeps to" in found["JSON schemas"].detail


def test_an_endpoint_that_ignores_tools_needs_json_mode(serve):
    found = findings(serve(blind))
    assert not found["tool calling"].ok
    assert "GOALQ_TOOL_MODE=json" in found["tool calling"].advice
    assert "ignores" in found["JSON schemas"].detail
    assert findings(serve(blind), tool_mode="json")["tool calling"].ok


def test_a_model_that_never_acts_is_to_be_replaced(serve):
    assert "GOALQ_MODEL" in findings(serve("Sunny."))["tool calling"].advice


def test_an_unknown_model_is_shown_beside_those_served_and_no_fallback_hides_it(serve):
    model = serve(refusal("The model m does not exist", 404))
    found = findings(model, fallback_model="scripted")
    assert list(found) == ["key", "model"]
    assert "lists: scripted" in found["model"].advice


def test_nothing_is_billed_behind_a_bad_key(serve):
    model = serve(able, pages={"/v1/models": refusal("Incorrect API key", 401)})
    assert "OPENAI_API_KEY" in findings(model)["key"].advice
    assert not model.requests
