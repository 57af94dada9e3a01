"""The base of goalq's pydantic models."""

from pydantic import VERSION, BaseModel, ConfigDict

# Earlier versions cannot build a validator safely while several threads want it.
_CAN_DEFER = tuple(map(int, VERSION.split(".")[:2])) >= (2, 14)


class DataModel(BaseModel):
    """A model whose validator is built on first use, since most processes use few of them."""

    model_config = ConfigDict(defer_build=_CAN_DEFER)
