"""Fills a page's template, with its styles and scripts inside it."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml


def render(name: str, **content: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["yaml"] = lambda value: yaml.safe_dump(
        value, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )
    environment.globals["asset"] = lambda file: Path(__file__).with_name(file).read_text(encoding="utf-8")
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template(name).render(plotly=plotly, **content)
