"""Templates: plans with parameters."""

from goalq.template.models import PARAMS, VALUE, Template, value_step

__all__ = ["PARAMS", "VALUE", "Template", "value_step"]
