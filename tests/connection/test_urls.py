import random
from urllib.parse import quote

import pytest
from kombu import Connection

from goalq.connection import celery_config, connect, describe, resolve_url
from goalq.errors import SetupError
from goalq.settings import Settings


@pytest.mark.parametrize(
    ("url", "described"),
    [
        ("redis://host", "redis://host:6379/0"),
        ("REDIS://app:s3cret@host:7000/2", "redis://host:7000/2"),
        ("redis://:s3@cret@[::1]/?db=4", "redis://[::1]:6379/4"),
        ("rediss://host?password=s3cret&ssl_cert_reqs=CERT_NONE", "rediss://host:6379/0"),
        ("unix://:s3cret@/run/a%20b.sock?db=1", "unix:///run/a b.sock?db=1"),
        ("sentinel://:s3cret@a,[::1]:1/main/3?sentinel_password=x", "sentinel://a:26379,[::1]:1/main/3"),
    ],
)
def test_a_description_has_no_password(url, described):
    assert describe(url) == described


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("host:6379", "must start with"),
        ("amqp://:s3cret@host", "must start with"),
        ("redis://", "HOST:PORT"),
        ("redis://:s3cret", "HOST:PORT"),
        ("redis://host:99999", "1 to 65535"),
        ("redis://:s3cret/x@host", "%2F"),
        ("redis://:s3cret#x@host", "%23"),
        ("redis://:x?s3cret@host", "%3F"),
        ("redis://host/s3cret", "must be a number"),
        ("redis://a,b", "only a sentinel"),
        ("redis://host?ssl_cert_reqs=none", "need rediss://"),
        ("redis://host?sentinel_password=s3cret", "need a sentinel://"),
        ("rediss://host?ssl_ca_cert=ca.pem", "Did you mean ssl_ca_certs"),
        ("rediss://host?ssl_ca_certs=ca.pem", "does not exist"),
        ("rediss://host?ssl_cert_reqs=maybe", "required, optional, none"),
        ("unix://redis.sock", "absolute path"),
        ("sentinel://:s3cret@a:26379/0", "name the master"),
    ],
)
def test_a_malformed_url_gets_advice_and_is_not_quoted(url, advice):
    with pytest.raises(SetupError, match=advice) as caught:
        resolve_url(Settings(redis_url=url))
    assert "s3cret" not in f"{caught.value} {describe(url)}"


@pytest.mark.parametrize(
    "form", ["redis://u:{}@host/1", "sentinel://u:{}@a,b/main/1", "redis://host?password={}"]
)
def test_the_store_and_the_broker_read_the_same_password(form):
    chance = random.Random(1)
    for _ in range(50):
        password = "".join(chance.choices("ab1 @:/?#[]%;+&=,密", k=8))
        url = form.format(quote(password, safe="+="))
        assert connect(url).connection_pool.connection_kwargs["password"] == password
        assert Connection(celery_config(url)["broker_url"]).password == password
