"""Find the settings and variables with which an agent's hooks are turned off."""

import functools
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hushtrail.agents.dialect import Json, object_of
from hushtrail.errors import HushtrailError
from hushtrail.settings.json_hooks import read_settings

_ON = ("1", "true", "yes", "on")


def variable_that_is_on(*names: str) -> str | None:
    on = (name for name in names if os.environ.get(name, "").strip().lower() in _ON)
    return next((f"`{name}` in the environment" for name in on), None)


def settings_in(paths: Iterable[Path]) -> dict[Path, Json]:
    """An agent passes over the files that it cannot read, and so does this."""
    found = {}
    for path in paths:
        with suppress(HushtrailError, OSError, ValueError):
            is_toml = path.suffix == ".toml"
            found[path] = (
                tomllib.loads(path.read_text("utf-8-sig")) if is_toml else read_settings(path)
            )
    return found


def set_to(value: bool, name: str, layers: Mapping[Path, Json]) -> str | None:
    """A dotted setting and its file, if the first of the layers that has it gives it this value."""
    *sections, key = name.split(".")
    for path, settings in layers.items():
        if isinstance(given := functools.reduce(object_of, sections, settings).get(key), bool):
            return f"`{name}` in {path}" if given is value else None
    return None
