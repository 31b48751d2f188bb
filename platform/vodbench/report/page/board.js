// Sorts and filters the leaderboard. `onChange` gets the rows that are shown, in their order.
function setUpBoard(view, onChange) {
  const table = view.root.querySelector("table.board");
  const headings = [...table.tHead.rows[0].cells];
  let order = view.rows.map((_, k) => k);
  view.tableRows.forEach((tableRow, k) => {
    const dot = element("span", { className: "dot" });
    dot.style.background = DATA.styles[view.rows[k].method][0];
    tableRow.cells[1].prepend(dot);
  });

  function show() {
    const words = view.control("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    const [front, causal] = [view.control("front").checked, view.control("causal")?.checked];
    // interval=1 should not find interval=16.
    const has = (name, word) => (/=[\d.]+$/.test(word) ? `${name} `.includes(`${word} `) : name.includes(word));
    const shown = order.filter((k) => {
      const [row, tableRow] = [view.rows[k], view.tableRows[k]];
      const fits = words.every((word) => has(row.name.toLowerCase(), word));
      tableRow.hidden = !fits || (front && !tableRow.lastElementChild.textContent) || (causal && row.lookahead > 0);
      return !tableRow.hidden;
    });
    view.say("shown", `${shown.length} of ${order.length} configs.`);
    onChange(shown.map((k) => view.rows[k]));
  }

  function sortBy(heading, column) {
    const descending = heading.getAttribute("aria-sort") === "ascending";
    const text = (k) => view.tableRows[k].cells[column].textContent;
    const number = (k) => parseFloat(text(k).replace(/[>,]/g, "").replace("*", "0"));
    const isText = column > 0 && heading.classList.contains("text");
    const compare = (a, b) => (isText ? text(a).localeCompare(text(b), "en", { numeric: true }) : number(a) - number(b));
    const known = (k) => isText || !Number.isNaN(number(k));
    order = [...order.filter(known).sort((a, b) => (descending ? compare(b, a) : compare(a, b))), ...order.filter((k) => !known(k))];
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    table.tBodies[0].append(...order.map((k) => view.tableRows[k]));
    show();
  }

  headings.forEach((heading, column) => {
    heading.tabIndex = 0;
    heading.onclick = () => sortBy(heading, column);
    heading.onkeydown = (event) => event.key === "Enter" && sortBy(heading, column);
  });
  for (const name of ["filter", "front", "causal"]) view.control(name)?.addEventListener("input", show);
  show();
}
