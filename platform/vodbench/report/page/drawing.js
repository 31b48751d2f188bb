// What every page draws with.
const DATA = JSON.parse(document.getElementById("data").textContent);
const PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#44AA99", "#888888", "#117733",
  "#DDCC77", "#AA4499", "#88CCEE", "#000000"];

// Plotly reads names as HTML.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const points = (fraction) => (fraction === null || fraction === undefined ? null : 100 * fraction);
const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const signed = (value) => (value >= 0 ? "+" : "") + value.toFixed(Math.abs(value) < 0.1 ? 2 : 1);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function draw(target, traces, layout) {
  const axis = { gridcolor: "#edf0f4", zerolinecolor: "#b9c1cc", automargin: true };
  const full = {
    height: 320,
    margin: { l: 50, r: 15, t: 10, b: 40 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1c2430" },
    colorway: PALETTE,
    hovermode: "closest",
    hoverlabel: { namelength: -1 },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  target.style.height = `${full.height}px`;
  return Plotly.react(target, traces, full, { displayModeBar: false, responsive: true });
}

for (const button of document.querySelectorAll("button.svg")) {
  const chart = button.closest("figure").querySelector("[data-chart]");
  button.onclick = () =>
    Plotly.downloadImage(chart, { format: "svg", filename: chart.dataset.chart, width: chart.clientWidth, height: chart.clientHeight });
}
