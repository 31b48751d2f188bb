function setUpSection(root, data) {
  const find = (kind) => (name) => root.querySelector(`[data-${kind}=${name}]`);
  const view = {
    ...data, root,
    control: find("control"),
    chart: find("chart"),
    say: (name, text) => { find("text")(name).textContent = text; },
    tableRows: [...root.querySelector("table.board").tBodies[0].rows],
  };
  if (view.chart("tradeoff")) setUpTradeoff(view);
  setUpBoard(view, (shown) => showDetails(view, shown));

  const [a, b] = [view.control("a"), view.control("b")];
  if (!a) return;
  const showPictures = view.control("play") ? setUpPictures(view) : () => {};
  for (const select of [a, b]) {
    select.append(...view.rows.map((row, k) => element("option", { value: k, textContent: row.name })));
    select.onchange = () => {
      const pair = [view.rows[a.value], view.rows[b.value]];
      if (view.chart("videos")) showComparison(view, ...pair);
      showPictures(...pair);
    };
  }
  // The best config, against the best of another method.
  const other = view.rows.findIndex((row) => row.method !== view.rows[0].method);
  b.value = other >= 0 ? other : Math.min(1, view.rows.length - 1);
  a.onchange();
}

document.querySelectorAll("section.results").forEach((root, k) => setUpSection(root, DATA.sections[k]));
document.body.dataset.ready = "true";
