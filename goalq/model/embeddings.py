"""Embeddings from an OpenAI-compatible endpoint, kept as one signed byte a dimension."""

import math
import operator
from array import array
from collections.abc import Sequence
from urllib.parse import quote

from goalq.http.exchange import TransportError
from goalq.model.gateway import Gateway
from goalq.serialization.json_codec import dumps

BATCH = 10
"""The most texts in one request. Some providers take no more."""

_SECONDS = 10


class NoEmbeddings(Exception):
    """The endpoint gave none. The message quotes nothing that it said."""


def embed(gateway: Gateway, model: str, texts: Sequence[str], goal_id: str) -> list[bytes]:
    """Return one packed vector for each text. Raises `NoEmbeddings`."""
    from openai import APIError, APIStatusError

    route = gateway.routes.to(model)
    if route.setup_error:
        raise NoEmbeddings(route.setup_error)
    body = dumps({"model": model, "input": list(texts), "encoding_format": "float"}).encode()
    headers = {"X-Goalq-Role": "embedding", "X-Goalq-Goal": quote(goal_id, safe="")}
    sdk = gateway.caller(route).endpoint.load()
    import httpx2

    try:
        response = sdk.post(
            "/embeddings",
            cast_to=httpx2.Response,
            content=body,
            options={"headers": headers, "timeout": _SECONDS},
        )
        rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
        return [_packed(row["embedding"]) for row, _ in zip(rows, texts, strict=True)]
    except APIStatusError as error:
        raise NoEmbeddings(f"{route.address} answered {error.status_code}.") from None
    except (APIError, TransportError):
        raise NoEmbeddings(f"{route.address} did not answer.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        raise NoEmbeddings(f"{route.address} did not send a vector for each text.") from None


def cosine(one: bytes, other: bytes) -> float:
    """Return the cosine similarity of two packed vectors."""
    left, right = array("b", one), array("b", other)
    product: int = sum(map(operator.mul, left, right))
    return product / (math.hypot(*left) * math.hypot(*right) or 1)


def _packed(vector: Sequence[float]) -> bytes:
    """Scaling changes no angle."""
    scale = 127 / max(map(abs, vector))
    return array("b", (round(value * scale) for value in vector)).tobytes()
