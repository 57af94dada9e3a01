"""`doctor` shows and clears what workers have learned about a model."""

from contextlib import closing

from redis import Redis

from goalq.model.gateway import Gateway
from goalq.settings import load_settings
from goalq.testing import ScriptedModel
from tests.model.wire import ask, refusal


def test_doctor_shows_what_was_learned_until_it_is_forgotten(goalq, store, use_model):
    def learned():
        return [f["detail"] for f in goalq("doctor", "--json").json["findings"] if f["check"] == "learned"]

    with ScriptedModel(
        lambda r: refusal("No temperature: unsupported") if "temperature" in r.body else "OK"
    ) as model:
        use_model(model)
        with closing(Gateway(load_settings(), Redis.from_url(store))) as gateway:
            gateway.complete(ask(temperature=0))
        assert learned() == ["scripted: temperature = false for 60 more min. No temperature: unsupported"]

        assert (goalq("doctor", "--forget").status, learned()) == (0, [])
