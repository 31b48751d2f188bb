// Time by stage, kinds of error, and accuracy by distance from the key frame.
const MOST_DETAILED = 12;

function stackedBars(target, rows, names, value, colour) {
  const traces = names.map((name) => ({
    type: "bar", orientation: "h", name: plain(name), marker: { color: colour(name) },
    x: rows.map((row) => value(row, name)), y: rows.map((_, k) => k), hovertemplate: "%{x:.3r}",
  }));
  draw(target, traces, {
    height: 90 + 22 * Math.max(rows.length, 3),
    barmode: "stack",
    showlegend: true,
    legend: { orientation: "h", traceorder: "normal", y: 1, yanchor: "bottom", font: { size: 11 } },
    margin: { l: 50, r: 15, t: 30, b: 25 },
    yaxis: { tickvals: rows.map((_, k) => k), ticktext: rows.map((row) => `${plain(row.name)} `), autorange: "reversed", zeroline: false, tickfont: { size: 11 } },
  });
}

function showDetails(view, shown) {
  const rows = shown.slice(0, MOST_DETAILED);
  view.say("focus", shown.length > rows.length ? `For the first ${rows.length} rows of the leaderboard. Filter or sort it to see others.` : "");
  const stages = [...new Set(view.rows.flatMap((row) => Object.keys(row.stages)))];
  const used = stages.filter((stage) => rows.some((row) => row.stages[stage]));
  stackedBars(view.chart("stages"), rows, used, (row, stage) => row.stages[stage], (stage) => PALETTE[stages.indexOf(stage) % PALETTE.length]);
  if (!view.chart("errors")) return;

  const kinds = Object.fromEntries(Object.entries(view.errorNames).map(([kind, name]) => [name, kind]));
  const names = Object.keys(kinds);
  const made = names.filter((name) => rows.some((row) => row.errors[kinds[name]]));
  stackedBars(view.chart("errors"), rows, made, (row, name) => points(row.errors[kinds[name]]), (name) => PALETTE[names.indexOf(name)]);

  // One curve for each method and detector, at its longest interval.
  const longest = [...groupedBy(shown, (row) => row.curve).values()].map((curve) => curve.reduce((a, b) => (b.interval > a.interval ? b : a)));
  const seen = new Map();
  const curves = longest.filter((row) => row.distance.length > 1).slice(0, MOST_DETAILED).map((row) => {
    const [color, symbol] = DATA.styles[row.method];
    seen.set(row.method, (seen.get(row.method) ?? -1) + 1);
    return {
      name: plain(row.name), mode: "lines+markers", marker: { color, symbol, size: 6 },
      line: { color, width: 1.6, dash: ["solid", "dash", "dot", "dashdot"][seen.get(row.method) % 4] },
      x: row.distance.map(([frames]) => Number(frames.split("-").pop())), y: row.distance.map(([, ap]) => points(ap)),
    };
  });
  view.chart("distance").parentElement.hidden = !curves.length;
  if (curves.length) {
    draw(view.chart("distance"), curves, {
      height: 380, showlegend: true, legend: { font: { size: 11 } },
      xaxis: { title: { text: "Frames since the last key frame" } }, yaxis: { title: { text: `${view.figure} (%)` } },
    });
  }
}
