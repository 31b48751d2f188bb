// Two configs on the same frames. Their figures for each video and each round are in hundredths of a point.
const SIDE_COLOURS = ["#0072B2", "#D55E00"];
const MOST_VIDEOS_NAMED = 24;

function percentile(sorted, share) {
  const place = share * (sorted.length - 1);
  const below = Math.floor(place);
  return sorted[below] + (place - below) * ((sorted[below + 1] ?? sorted[below]) - sorted[below]);
}

function describeDifference(a, b, figure) {
  const start = `A less B is ${signed(points(a.ap - b.ap))} points of ${figure}.`;
  if (a.ap_low === null) return `${start} There are too few videos to say whether that is chance.`;
  if (!a.resampled.length || !b.resampled.length) return `${start} vodbench compare gives its interval.`;
  const rounds = a.resampled.map((ap, k) => (ap - b.resampled[k]) / 100).sort((x, y) => x - y);
  const [low, high] = [percentile(rounds, 0.025), percentile(rounds, 0.975)];
  const verdict = low > 0 ? "A is better" : high < 0 ? "B is better" : "These videos cannot tell them apart";
  return `${start} Paired over the videos, its 95% interval is ${signed(low)} to ${signed(high)}. ${verdict}.`;
}

function showComparison(view, a, b) {
  view.say("difference", describeDifference(a, b, view.figure));
  const videos = view.videos
    .map((name, k) => ({ name, k, known: Number.isFinite(a.byVideo[k]) && Number.isFinite(b.byVideo[k]), by: (a.byVideo[k] - b.byVideo[k]) / 100 }))
    .filter((video) => video.known)
    .sort((x, y) => y.by - x.by);
  const named = videos.length <= MOST_VIDEOS_NAMED;
  draw(view.chart("videos"), [{
    type: "bar", y: videos.map((video) => video.by), marker: { color: videos.map((video) => SIDE_COLOURS[Number(video.by < 0)]) },
    hovertext: videos.map(({ name, k }) => `${plain(name)}<br>A ${a.byVideo[k] / 100}, B ${b.byVideo[k] / 100}`), hoverinfo: "text",
  }], {
    bargap: named ? 0.3 : 0,
    yaxis: { title: { text: "Points" } },
    xaxis: named ? { tickvals: videos.map((_, k) => k), ticktext: videos.map((video) => plain(video.name)), tickfont: { size: 10 }, ticklabeloverflow: "allow", zeroline: false }
      : { title: { text: `${videos.length} videos, in order` }, showticklabels: false },
  });

  const groups = Object.keys(a.groups).filter((name) => a.groups[name] !== null);
  draw(view.chart("groups"), [a, b].map((row, side) => ({
    type: "bar", name: "AB"[side], x: groups.map((name) => name.replace(" ", "<br>")), y: groups.map((name) => points(row.groups[name])), marker: { color: SIDE_COLOURS[side] },
    texttemplate: "%{y:.1f}", textposition: "outside", cliponaxis: false, hoverinfo: "skip",
  })), { yaxis: { title: { text: `${view.figure} (%)` } }, margin: { l: 50, r: 15, t: 20, b: 40 } });

  const [first, second] = [new Map(a.lines), new Map(b.lines)];
  const line = (tag, ...texts) => element("tr", {}, ...texts.map((text, k) => element(tag, { textContent: text ?? "-", className: k ? "" : "text" })));
  view.root.querySelector("[data-table=measures]").replaceChildren(
    line("th", "measure", "A", "B"),
    ...[...new Set([...first.keys(), ...second.keys()])].map((name) => line("td", name, first.get(name), second.get(name))),
  );
}
