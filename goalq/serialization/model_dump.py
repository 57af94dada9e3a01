"""A model as JSON data, whatever its results hold."""

import json
from functools import partial
from typing import Any

from pydantic import BaseModel, TypeAdapter

from goalq.serialization.timestamps import Moment


def json_form(model: BaseModel) -> dict[str, Any]:
    """Dump a pydantic model as JSON data, even if its text holds lone surrogates."""
    try:
        return model.model_dump(mode="json")
    except UnicodeEncodeError:
        # pydantic refuses half a surrogate pair in a key, which a tool that cuts text short can return.
        write_moment = partial(TypeAdapter(Moment).dump_python, mode="json")
        return dict(json.loads(json.dumps(model.model_dump(), default=write_moment)))
