"""What every table of a study file has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of a study file. The string under a field is its description in the JSON Schema."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
