"""Curves of accuracy against cost."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import cycle

import plotly.graph_objects as go

from vodbench.report.ranking import Standings, grouped
from vodbench.report.rows import Row

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#999933", "#882255")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")


def method_colours(tables: Sequence[Standings]) -> dict[str, str]:
    """One colour for each method, in every chart of a report."""
    methods = sorted({row.method for table in tables for row in table.rows} - {"per_frame"})
    return {"per_frame": "#222222"} | dict(zip(methods, cycle(_COLOURS)))


def tradeoff_charts(table: Standings, colours: dict[str, str]) -> Iterator[go.Figure]:
    """One chart for each set of rows whose times compare, and one for MACs, which compare everywhere."""
    scored = [row for row in table.rows if row.ap is not None]
    for (hardware, _), rows in grouped((row for row in scored if row.ms), lambda row: row.clock).items():
        if rows[0].ms_complete:
            yield _chart(rows, lambda row: row.ms, f"ms per frame ({hardware})", colours, front=True)
        else:
            title = f"% of frames given to {rows[0].detector}, whose time is unknown"
            yield _chart(rows, lambda row: 100 * row.untimed_share, title, colours, front=True)
    if counted := [row for row in scored if row.gmacs and row.macs_complete]:
        yield _chart(counted, lambda row: row.gmacs, "GMACs per frame", colours, front=False)


def _chart(
    rows: list[Row], cost: Callable[[Row], float | None], axis: str, colours: dict[str, str], front: bool
) -> go.Figure:
    figure = go.Figure()
    if front and (best := [row for row in rows if row.pareto]):
        best.sort(key=lambda row: cost(row) or 0.0)
        line = {"color": "#e2e2e2", "width": 9, "shape": "hv"}
        figure.add_scatter(**_points(best, cost), mode="lines", line=line, name="Pareto front", hoverinfo="skip")
    symbols = {method: cycle(_SYMBOLS) for method in colours}
    for curve in sorted(grouped(rows, _curve_key).values(), key=lambda curve: _curve_name(curve[0])):
        curve.sort(key=lambda row: row.interval or 0)
        method = curve[0].method
        figure.add_scatter(
            **_points(curve, cost),
            name=escape(_curve_name(curve[0])),  # plotly reads names as HTML
            mode="lines+markers+text",
            text=[str(row.interval or "") for row in curve],
            textposition="top center",
            textfont={"size": 10, "color": colours[method]},
            line={"color": colours[method], "width": 1.5},
            marker={"symbol": next(symbols[method]), "size": 9},
            hovertext=[escape(row.config) for row in curve],
            hovertemplate="%{hovertext}<br>AP %{y:.1f} at %{x:.3r}<extra></extra>",
        )
    return figure.update_layout(
        template="plotly_white",
        height=560,
        margin={"l": 60, "r": 20, "t": 20, "b": 60},
        xaxis={"title": escape(axis), "type": "log", "dtick": "D2", "minorloglabels": "complete"},
        yaxis={"title": "AP (%)"},
        showlegend=True,
        legend={"orientation": "h", "y": -0.15},
    )


def _points(rows: list[Row], cost: Callable[[Row], float | None]) -> dict[str, list[float | None]]:
    return {"x": [cost(row) for row in rows], "y": [100 * (row.ap or 0.0) for row in rows]}


def _curve_key(row: Row) -> tuple[str, str]:
    """A curve runs along the interval, with all else equal."""
    return row.run, repr((row.method, {key: value for key, value in row.settings.items() if key != "interval"}))


def _curve_name(row: Row) -> str:
    return re.sub(r"(?<= )\w*detector=| interval=\d+", "", row.config)
