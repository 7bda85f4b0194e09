// Draws a trace: see report/trace/page.c.
(() => {
  const byId = (id) => document.getElementById(id);
  const { thread, launch, writer, sources } = JSON.parse(byId("grid").dataset.trace);
  const READ = "#2f7ed8", WRITTEN = "#d9480f", IDLE = "rgba(128, 128, 128, 0.25)", SIDE = 256;

  const add = (parent, tag, text, style) => {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    element.style.cssText = style;
    return element;
  };

  // `lit` holds pairs of an index and a colour. Large arrays share pixels.
  function draw(parent, caption, count, columns, lit) {
    const figure = add(parent, "figure", "", "display:inline-block;margin:0 1em 1em 0;vertical-align:top");
    const rows = Math.ceil(count / columns), canvas = add(figure, "canvas", "", "display:block;max-width:100%");
    const width = Math.min(16, SIDE / columns), height = Math.min(16, Math.max(width, 4), SIDE / rows);
    canvas.width = Math.ceil(columns * width);
    canvas.height = Math.ceil(rows * height);
    canvas.dataset.lit = lit.length;
    const pen = canvas.getContext("2d"), gap = Math.min(width, height) >= 4 ? 1 : 0;
    const cell = (index, colour) => {
      pen.fillStyle = colour;
      pen.fillRect((index % columns) * width, Math.floor(index / columns) * height,
        Math.max(width - gap, 2), Math.max(height - gap, 2));
    };
    pen.fillStyle = IDLE;
    if (gap) for (let index = 0; index < count; index++) cell(index, IDLE);
    else pen.fillRect(0, 0, canvas.width, canvas.height);
    for (const [index, colour] of lit) cell(index, colour);
    add(figure, "figcaption", caption, "font-size:0.85em");
  }

  for (const [name, place, shape] of [["block", thread.block, launch.grid], ["thread", thread.thread, launch.block]]) {
    const count = shape[0] * shape[1] * shape[2];
    draw(byId("grid"), `${name} (${place.join(", ")}) of ${shape.join(" × ")}`, count,
      count === shape[0] ? Math.min(count, 32) : shape[0],
      [[place[0] + shape[0] * (place[1] + shape[1] * place[2]), WRITTEN]]);
  }

  const reads = writer ? writer.inputs : thread.steps.flatMap((step) => step.loads);
  const writes = writer ? [writer] : thread.steps.flatMap((step) => step.stores);
  for (const [name, size] of Object.entries(launch.arrays)) {
    const pick = (list, colour) => list.filter((one) => one.name === name).map((one) => [one.element, colour]);
    const read = pick(reads, READ), lit = [...read, ...pick(writes, WRITTEN)];
    const count = size || lit.reduce((most, [index]) => Math.max(most, index + 1), 1);
    // An array does not say how long its rows are. A column's stride or a square suggests it.
    const stride = read.length > 2 ? read[1][0] - read[0][0] : 0, side = Math.sqrt(count);
    const columns = Number.isInteger(side) ? side : stride > 1 && count % stride === 0 ? stride
      : 2 ** Math.ceil(Math.log2(side));
    draw(byId("arrays"), `${name}: ${count} elements, in rows of ${columns}`, count, columns, lit);
  }

  const lines = new Map();
  for (const [file, { first, lines: texts }] of Object.entries(sources)) {
    add(byId("source"), "div", file, "font-weight:bold");
    texts.forEach((text, i) =>
      lines.set(`${first + i} ${file}`, add(byId("source"), "div", `${String(first + i).padStart(5)}  ${text}`, "")));
  }
  const lanes = Array.from({ length: 32 }, (_, lane) => add(byId("lanes"), "span", lane,
    "display:inline-block;width:2em;margin:2px;text-align:center;font-size:0.8em;" +
    (lane === thread.lane ? `outline:2px solid ${WRITTEN}` : "")));

  const slider = Object.assign(byId("slider"), { min: 0, max: Math.max(thread.warp.length - 1, 0), value: 0 });
  let shown = null;
  function show() {
    const step = thread.warp[slider.value];
    if (!step) return void (byId("step").textContent = "Build with -lineinfo to see the steps.");
    const on = lanes.filter((lane, i) => {
      const runs = (step.lanes >>> i) & 1;
      lane.style.background = runs ? READ : IDLE;
      lane.style.color = runs ? "white" : "";
      return runs;
    });
    if (shown) shown.style.background = "";
    shown = lines.get(`${step.line} ${step.file}`);
    if (shown) shown.style.background = IDLE;
    byId("step").textContent =
      `Step ${+slider.value + 1} of ${thread.warp.length}: line ${step.line}, ${on.length} lanes`;
  }
  slider.addEventListener("input", show);
  show();
})();
