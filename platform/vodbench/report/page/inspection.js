const chart = (name) => document.querySelector(`[data-chart=${name}]`);

for (const [name, found] of Object.entries(DATA.distributions).filter(([, found]) => found)) {
  const middles = found.counts.map((_, k) => (found.edges[k] + found.edges[k + 1]) / 2);
  draw(chart(name), [{ type: "bar", x: middles, y: found.counts }], { height: 260, bargap: 0.05 });
}
if (DATA.ceiling) {
  const { intervals, ap } = DATA.ceiling;
  draw(chart("ceiling"), Object.entries(ap).map(([name, aps]) => ({ name, x: intervals, y: aps.map(points) })), {
    xaxis: { title: { text: "Interval" }, type: "log", tickvals: intervals }, yaxis: { title: { text: "AP (%)" }, range: [0, 102] },
  });
  const classes = Object.entries(DATA.boxes_by_class).filter(([, count]) => count).sort((a, b) => b[1] - a[1]);
  draw(chart("classes"), [{ type: "bar", x: classes.map(([name]) => plain(name)), y: classes.map(([, count]) => count) }], { xaxis: { type: "category" } });
}
document.body.dataset.ready = "true";
