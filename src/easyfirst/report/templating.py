"""Filling the HTML templates. Every value is escaped, so a user's text stays text."""

import base64
import hashlib
import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from easyfirst.report import glossary, tables
from easyfirst.report.descriptions import describe
from easyfirst.tasks import TASKS


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def script_values(template: str) -> dict[str, str]:
    """A page's `script`, and the `script_hash` by which the page allows no other to run."""
    script = render(template)
    return {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}


def breakable(name: str) -> Markup:
    """A name that may be broken between its parts, where it does not fit on a line."""
    return Markup("<wbr>").join(re.split(r"(?<=[_=/])", name))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("easyfirst.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"glossary": glossary, "tables": tables, "tasks": TASKS, "describe": describe}
    environment.filters["breakable"] = breakable
    return environment
