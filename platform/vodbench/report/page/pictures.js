// The clip, the worst frames and SALISA's warps. A mark is x1, y1, x2, y2 and its state.
const MARK_COLOURS = ["#56B4E9", "#FF6A13", "#F0E442", "#FFFFFF"]; // hit, false, missed, not judged
const MISSED = 2;
const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;

async function paint(canvas, still, marks) {
  const turn = (canvas.turn = Symbol());
  still.element ??= element("img", { src: jpeg(still.image) });
  await still.element.decode();
  if (canvas.turn !== turn) return;
  [canvas.width, canvas.height] = [still.element.naturalWidth, still.element.naturalHeight];
  const [pen, scale] = [canvas.getContext("2d"), canvas.width / still.width];
  pen.drawImage(still.element, 0, 0);
  pen.lineWidth = 2;
  for (const [x1, y1, x2, y2, state] of marks) {
    pen.strokeStyle = MARK_COLOURS[state];
    pen.setLineDash(state === MISSED ? [5, 3] : []);
    pen.strokeRect(x1 * scale, y1 * scale, (x2 - x1) * scale, (y2 - y1) * scale);
  }
}

const counted = (marks) => ["hit", "false", "missed"].map((name, state) => `${marks.filter((mark) => mark[4] === state).length} ${name}`).join(", ");
const captioned = (picture, caption) => element("figure", {}, picture, element("figcaption", { textContent: caption }));

// Returns the function that shows two configs.
function setUpPictures(view) {
  const [slider, play] = [view.control("frame"), view.control("play")];
  const part = (kind, name) => view.root.querySelector(`[data-${kind}=${name}]`);
  const judged = view.rows[0].ap !== null;
  let [sides, taken, timer] = [{}, null, null];

  function showFrame() {
    const k = Number(slider.value);
    view.say("frame", `${taken.clip[k].video}, frame ${taken.clip[k].frame}`);
    for (const [side, { row, own }] of Object.entries(sides)) {
      paint(part("canvas", side), taken.clip[k], own?.marks[k] ?? []);
      part("ticks", side).replaceChildren(
        ...taken.clip.map((_, tick) => element("i", { className: (own?.keys.includes(tick) ? "is-key" : "") + (tick === k ? " now" : "") })),
      );
      const state = !own ? "Its boxes in this clip were not kept" : (own.keys.includes(k) ? "Key frame. " : "") + (judged ? counted(own.marks[k]) : "");
      view.say(`caption-${side}`, `${side.toUpperCase()}: ${row.name}. ${state}`);
    }
    if (judged) {
      paint(part("canvas", "labels"), taken.clip[k], taken.labels[k]);
      view.say("caption-labels", view.figure === "AP" ? "The labels" : "The reference's boxes");
    }
  }

  function worstFrames([side, { row }]) {
    const found = view.pictures[row.run];
    const figures = (found?.configs[row.config]?.worst ?? []).map(([index, marks]) => {
      const [canvas, still] = [element("canvas"), found.stills[index]];
      paint(canvas, still, marks);
      return captioned(canvas, `${still.video}, frame ${still.frame}: ${counted(marks)}`);
    });
    const heading = element("h4", { textContent: `The worst frames of ${side.toUpperCase()}` });
    return figures.length ? [heading, element("div", { className: "four" }, ...figures)] : [];
  }

  slider.oninput = showFrame;
  play.onclick = () => {
    clearInterval(timer);
    timer = timer ? null : setInterval(() => { slider.value = (Number(slider.value) + 1) % taken.clip.length; showFrame(); }, 120);
    play.textContent = timer ? "Pause" : "Play";
  };
  const captions = ["The saliency map, from the frame before", "The grid that samples the frame", "What the light detector sees"];
  part("pictures", "warps").append(...Object.values(view.pictures)[0].warps.flatMap((warp) => [
    element("h4", { textContent: `${warp.config}, on frame ${warp.frame} of ${warp.video}` }),
    element("div", { className: "three" }, ...warp.images.map((image, k) => captioned(element("img", { src: jpeg(image), alt: captions[k] }), captions[k]))),
  ]));

  return (a, b) => {
    taken = view.pictures[a.run] ?? Object.values(view.pictures)[0];
    const sameClip = (found) => found?.clip[0].video === taken.clip[0].video && found.clip[0].frame === taken.clip[0].frame;
    const side = (row) => ({ row, own: sameClip(view.pictures[row.run]) ? view.pictures[row.run].configs[row.config] : null });
    sides = { a: side(a), b: side(b) };
    slider.max = taken.clip.length - 1;
    showFrame();
    part("pictures", "worst").replaceChildren(...Object.entries(sides).flatMap(worstFrames));
  };
}
