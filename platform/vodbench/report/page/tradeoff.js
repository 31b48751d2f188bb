// The curves of accuracy against cost, and the budget.
const MOST_CURVES_NAMED = 16; // with more, the legend names only the methods

function costAxes(rows) {
  const distinct = (key) => [...new Set(rows.map((row) => row[key]).filter(Boolean))];
  const clocks = distinct("clock");
  const axes = clocks.flatMap((clock) => {
    const on = clocks.length > 1 ? ` on ${clock}` : "";
    const ms = (row) => (row.clock === clock ? row.ms : null);
    return [
      { label: `Time${on}`, title: `ms per frame (${clock})`, unit: "ms", of: ms, quoted: (q) => q.ms },
      { label: `Frames per second${on}`, title: `Frames per second (${clock})`, unit: "frames/s", higher: true,
        of: (row) => (ms(row) ? 1000 / ms(row) : null), quoted: (q) => (q.ms ? 1000 / q.ms : null) },
    ];
  });
  if (rows.some((row) => row.gmacs)) {
    axes.push({ label: "MACs", title: "GMACs per frame", unit: "GMACs", of: (row) => row.gmacs, quoted: (q) => q.gmacs });
  }
  for (const detector of distinct("replayed")) {
    axes.push({ label: `Frames given to ${detector}`, title: `% of frames given to ${detector}, whose cost is unknown`, unit: "% of frames",
      of: (row) => (row.replayed === detector ? row.share : null), quoted: () => null });
  }
  return axes;
}

function paretoFront(rows, axis) {
  const order = (a, b) => (axis.higher ? axis.of(b) - axis.of(a) : axis.of(a) - axis.of(b)) || b.ap - a.ap;
  let best = -1;
  return [...rows].sort(order).filter((row) => row.ap > best && (best = row.ap) >= 0);
}

function curveTraces(rows, axis, view) {
  const curves = groupedBy(rows, (row) => row.curve);
  const named = curves.size <= MOST_CURVES_NAMED;
  const seen = new Map();
  return [...curves.values()].map((curve) => {
    curve.sort((a, b) => a.interval - b.interval);
    const { method, curveName } = curve[0];
    const [color, symbol] = DATA.styles[method];
    const nth = seen.get(method) ?? 0;
    seen.set(method, nth + 1);
    const bars = view.control("intervals").checked && curve[0].ap_low !== null;
    return {
      x: curve.map(axis.of),
      y: curve.map((row) => points(row.ap)),
      name: plain(named ? curveName : method),
      legendgroup: named ? curve[0].curve : method,
      showlegend: named || nth === 0,
      mode: named ? "lines+markers+text" : "lines+markers",
      text: curve.map((row) => String(row.interval ?? "")),
      textposition: "top right",
      textfont: { size: 10, color },
      line: { color, width: named ? 1.8 : 1, dash: ["solid", "dash", "dot", "dashdot"][nth % 4] },
      marker: { color, symbol, size: method === "per_frame" ? 13 : named ? 9 : 6 },
      error_y: { visible: bars, type: "data", color: `${color}${named ? "48" : "24"}`, thickness: 1, width: named ? 2 : 0,
        array: curve.map((row) => points(row.ap_high - row.ap)), arrayminus: curve.map((row) => points(row.ap - row.ap_low)) },
      hovertext: curve.map((row) => plain(row.name)),
      hovertemplate: `%{hovertext}<br>${view.figure} %{y:.1f} at %{x:.3r} ${axis.unit}<extra></extra>`,
    };
  });
}

function groupedBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return groups;
}

function ticksFor(costs) {
  const [low, high] = [Math.min(...costs), Math.max(...costs)].map(Math.log10);
  const steps = high - low > 4 ? [1] : high - low > 1.5 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  return Array.from({ length: 14 }, (_, k) => steps.map((step) => Number(`${step}e${k - 6}`))).flat();
}

function quotedTrace(quoted, axis) {
  return {
    x: quoted.map(axis.quoted), y: quoted.map((q) => q.ap), name: "Quoted, on other data and hardware", mode: "markers+text",
    text: quoted.map((q) => plain(q.name)), textposition: "bottom center", textfont: { size: 10, color: "#5b6675" },
    marker: { symbol: "circle-open", size: 11, color: "#5b6675", line: { width: 2 } },
    hovertext: quoted.map((q) => plain(`Quoted: ${q.name}. ${q.source}`)), hovertemplate: "%{hovertext}<br>AP %{y} at %{x:.3r}<extra></extra>",
  };
}

function setUpTradeoff(view) {
  const axes = costAxes(view.rows);
  const [choice, slider, budget] = ["axis", "slider", "budget"].map(view.control);
  if (!axes.length) {
    view.chart("tradeoff").parentElement.hidden = true;
    view.say("pick", "No cost of these configs is known on one kind of hardware.");
    return;
  }
  choice.append(...axes.map((axis, k) => element("option", { value: k, textContent: axis.label })));

  // The slider runs from the tightest budget that any config meets to none at all.
  function ends() {
    const axis = axes[choice.value];
    const costs = view.rows.map(axis.of).filter(Boolean).map(Math.log);
    const [low, high] = [Math.min(...costs) - 0.01, Math.max(...costs) + 0.01];
    return axis.higher ? [high, low] : [low, high];
  }

  function redraw() {
    const axis = axes[choice.value];
    const causal = view.control("causal").checked;
    const eligible = view.rows.filter((row) => row.ap !== null && !(causal && row.lookahead));
    const rows = eligible.filter(axis.of);
    const limit = budget.value === "" ? null : Number(budget.value);
    const pick = limit === null ? null : rows.find((row) => (axis.higher ? axis.of(row) >= limit : axis.of(row) <= limit));
    const front = paretoFront(rows, axis);
    const traces = [
      { x: front.map(axis.of), y: front.map((row) => points(row.ap)), name: "Pareto front", mode: "lines", hoverinfo: "skip",
        line: { color: "#e2e6ec", width: 9, shape: "hv" } },
      ...curveTraces(rows, axis, view),
    ];
    const wantsQuoted = view.control("quoted")?.checked;
    const quoted = wantsQuoted ? view.quoted.filter((q) => axis.quoted(q) && (q.causal || !causal)) : [];
    if (quoted.length) traces.push(quotedTrace(quoted, axis));
    if (pick) {
      traces.push({ x: [axis.of(pick)], y: [points(pick.ap)], name: "Best within the budget", mode: "markers", hoverinfo: "skip",
        marker: { symbol: "square-open", size: 22, color: "#1c2430", line: { width: 2 } } });
    }
    const line = { type: "line", x0: limit, x1: limit, yref: "paper", y0: 0, y1: 1, line: { color: "#1c2430", width: 1, dash: "dot" } };
    draw(view.chart("tradeoff"), traces, {
      height: 520,
      xaxis: { title: { text: plain(axis.title) }, type: "log", tickvals: ticksFor([...rows.map(axis.of), ...quoted.map(axis.quoted)]) },
      yaxis: { title: { text: `${view.figure} (%)` } },
      shapes: limit > 0 ? [line] : [],
      showlegend: true,
      legend: { font: { size: 11 }, tracegroupgap: 0, orientation: innerWidth < 900 ? "h" : "v", y: innerWidth < 900 ? -0.2 : 1 },
    });

    view.say("unit", axis.unit + (axis.higher ? " or more" : " or less"));
    view.say("pick", limit === null ? "Set a budget to find the best config within it." : !pick ? "No config is within this budget."
      : `Within this budget, the best is ${pick.name}: ${view.figure} ${points(pick.ap).toFixed(1)} at ${amount(axis.of(pick))} ${axis.unit}.`);
    const absent = eligible.length - rows.length;
    view.say("missing", (absent ? `${absent} of the configs have no complete cost of this kind, and are not drawn. ` : "")
      + (wantsQuoted && !quoted.length ? "No quoted figure has a cost of this kind." : ""));
    view.tableRows.forEach((tableRow, k) => tableRow.classList.toggle("picked", view.rows[k] === pick));
  }

  choice.onchange = () => { [budget.value, slider.value] = ["", slider.max]; redraw(); };
  slider.oninput = () => {
    const [tight, loose] = ends();
    budget.value = slider.value === slider.max ? "" : Number(Math.exp(tight + (slider.value / slider.max) * (loose - tight)).toPrecision(3));
    redraw();
  };
  budget.oninput = () => {
    const [tight, loose] = ends();
    slider.value = budget.value > 0 ? (slider.max * (Math.log(budget.value) - tight)) / (loose - tight) : slider.max;
    redraw();
  };
  for (const name of ["causal", "intervals", "quoted"]) view.control(name)?.addEventListener("change", redraw);
  redraw();
}
