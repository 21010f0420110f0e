"""Locates the bundled templates and the sample study."""

from pathlib import Path
from typing import Literal


def get_resource_directory(name: Literal["templates", "sample_data"]) -> Path:
    """Return the directory `name`: inside the package in a wheel, beside the package in a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
