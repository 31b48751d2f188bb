"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import yaml
from plotly.offline import get_plotlyjs

from vodbench.report.cells import cells
from vodbench.report.charts import method_colours, tradeoff_charts
from vodbench.report.ranking import Standings
from vodbench.store.run_reader import StoredRun

_CHART_OPTIONS = {
    "displaylogo": False,
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],  # not the one that uploads the chart
    "toImageButtonOptions": {"format": "svg"},
}


def as_html(runs: Sequence[StoredRun], tables: Sequence[Standings]) -> str:
    colours = method_colours(tables)
    sections = [
        {
            "table": table,
            "cells": cells(table),
            "charts": [
                chart.to_html(full_html=False, include_plotlyjs=False, config=_CHART_OPTIONS)
                for chart in tradeoff_charts(table, colours)
            ],
        }
        for table in tables
    ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["yaml"] = lambda value: yaml.safe_dump(
        value, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )
    return environment.get_template("page.html").render(sections=sections, runs=runs, plotly=get_plotlyjs())
