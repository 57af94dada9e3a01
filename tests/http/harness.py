"""The API on a real port in this process, and a receiver of webhooks."""

import base64
import json
import threading
from collections import defaultdict
from contextlib import contextmanager

import httpx2

from goalq.settings import Settings
from goalq.testing import Raw
from goalq.testing.scripted_model.server import LoopbackServer
from goalq_api.http import create_app
from goalq_api.http.server import Server, listen
from tests.support.waiting import until

KEYS = "default:own-secret-1,default:own-secret-2,other:other-secret"
SECRET = "whsec_" + base64.b64encode(b"a secret that only tests use....").decode()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


OWN, OTHER = bearer("own-secret-1"), bearer("other-secret")


class Site(httpx2.Client):
    """A client of one server. It sends the tenant `default`'s key if the server has keys."""

    def submit(self, *steps, headers=None, **fields):
        body = {"goal": "A test goal", **({"plan": {"steps": steps}} if steps else {}), **fields}
        return ok(self.post("/v1/goals", json=body, headers=headers), 202)

    def settled(self, goal):
        return ok(self.get(f"/v1/goals/{goal['id']}", params={"wait": 60}))

    def run(self, *steps, **fields):
        return self.settled(self.submit(*steps, **fields))

    def act(self, goal, action, **body):
        return self.post(f"/v1/goals/{goal['id']}/{action}", json=body or None)

    def decide(self, goal, verdict, **body):
        return self.act(goal, f"waiting/{goal['waiting'][0]['id']}/{verdict}", **body)

    def events(self, goal, **options):
        return self.stream("GET", f"/v1/goals/{goal['id']}/events", **options)


@contextmanager
def serving(redis_url, *, http=None, **settings):
    http = {"queues": ["*"], "notify_tasks": ["*"]} if http is None else http
    app = create_app(Settings(redis_url=redis_url, **{"tables": {"http": http}, **settings}))
    server, listener = Server(app), listen("127.0.0.1", 0)
    thread = threading.Thread(target=server.run, args=([listener],))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread.start()
    try:
        until(lambda: server.started, "the API to start")
        headers = OWN if settings.get("api_keys") else {}
        with Site(base_url=url, headers=headers, timeout=90, trust_env=False) as site:
            site.app, site.service, site.port = app, app.state.service, site.base_url.port
            yield site
    finally:
        server.should_exit = True
        thread.join()


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status, code=None):
    """The problem's detail, once its form has been checked."""
    body = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == status and body["title"] and code in (None, body["code"])
    return body["detail"]


def frames(lines):
    """The events in the lines of a stream."""
    frame = {}
    for line in lines:
        name, _, value = line.rstrip("\n").partition(": ")
        if name:
            frame[name] = value
        elif frame:
            event = json.loads(frame["data"])
            assert (event["id"], event["type"]) == (frame["id"], frame["event"])
            yield event
            frame = {}


class Receiver:
    """Keeps what each path was sent. `replies[path]` lists its next replies; after those it says 200."""

    def __init__(self):
        self.got, self.replies = defaultdict(list), defaultdict(list)

    def __enter__(self):
        self._server = LoopbackServer(self._respond)
        self.host = f"127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_):
        self._server.stop()

    def url(self, path, *replies):
        self.replies[path] = list(replies)
        return f"http://{self.host}{path}"

    def awaited(self, path, count):
        until(lambda: len(self.got[path]) >= count, f"{count} webhooks", timeout=60)
        return self.got[path]

    def _respond(self, route, headers, body):
        path = route.split(" ")[1]
        self.got[path].append((body, dict(headers)))
        reply = self.replies[path].pop(0) if self.replies[path] else 200
        reply = reply() if callable(reply) else reply
        return reply if isinstance(reply, Raw) else Raw(reply)
