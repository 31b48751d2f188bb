"""The report: one HTML file that needs no network. Python words and tabulates; report.js draws."""

from collections.abc import Sequence
from typing import Any

from vodbench.report.cells import cells, short_names
from vodbench.report.differences import differences
from vodbench.report.page.ablations import lattice_tables, sweep_tables
from vodbench.report.page.answers import answers
from vodbench.report.page.chart_data import chart_data, method_styles
from vodbench.report.page.quoted import quoted_beside
from vodbench.report.page.template import render
from vodbench.report.pictures import stored_pictures
from vodbench.report.ranking import Standings
from vodbench.report.recommendation import stored_recommendation
from vodbench.store.run_reader import StoredRun


def as_html(runs: Sequence[StoredRun], tables: Sequence[Standings], with_pictures: bool) -> str:
    sections = [_section(table, runs, with_pictures) for table in tables]
    return render(
        "report.html",
        sections=sections,
        runs=runs,
        run_names=short_names(str(run.path) for run in runs),
        differences=differences(runs),
        recommendations=[found for run in runs if (found := stored_recommendation(run.path))],
        has_pictures=any(section["data"]["pictures"] for section in sections),
        data={"styles": method_styles(tables), "sections": [section["data"] for section in sections]},
    )


def _section(table: Standings, runs: Sequence[StoredRun], with_pictures: bool) -> dict[str, Any]:
    first, own = table.rows[0], [run for run in runs if any(row.run == str(run.path) for row in table.rows)]
    dataset = own[0].dataset_record(first.dataset)
    quoted = quoted_beside(table, dataset.format)
    pictures = {str(run.path): found for run in own if with_pictures and (found := stored_pictures(run, dataset.name))}
    return {
        "table": table,
        "dataset": dataset,
        "answers": answers(table),
        "cells": cells(table),
        "sweeps": sweep_tables(table),
        "lattices": lattice_tables(table),
        "quoted": quoted,
        "data": chart_data(table, quoted.points, pictures),
    }
