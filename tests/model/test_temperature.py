from goalq.model.calls import ModelRequest
from goalq.model.gateway import Gateway
from goalq.settings import Settings
from goalq.testing import ScriptedModel


def test_a_models_temperature_yields_to_the_roles_and_the_requests():
    tables = {"models": {"m": {"temperature": 0.2}}, "roles": {"answer": {"temperature": 0}}}
    with ScriptedModel(lambda _: "Hello") as model:
        gateway = Gateway(Settings(model="m", base_url=model.url, tables=tables))
        for role, own in [("step", None), ("answer", None), ("step", 0.9)]:
            gateway.complete(ModelRequest(role, [{"role": "user", "content": "Hi"}], temperature=own))
    assert [request.body["temperature"] for request in model.requests] == [0.2, 0, 0.9]
