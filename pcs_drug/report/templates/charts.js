// Draws a chart of plot/chart.py as SVG. It places marks and labels, and computes nothing about the data.
const [INK, SOFT, LINE, FONT] = ["#1c2126", "#555f69", 16, "Helvetica, Arial, sans-serif"];
const [TALLEST, WIDEST_SCATTER] = [900, 560];
const ruler = document.createElement("canvas").getContext("2d");
const tenths = (value) => Math.round(value * 10) / 10;
const SHAPES = {
  o: [[-1, 0], [-0.7, -0.7], [0, -1], [0.7, -0.7], [1, 0], [0.7, 0.7], [0, 1], [-0.7, 0.7]],
  s: [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  D: [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  "^": [[0, -1.2], [1.15, 0.9], [-1.15, 0.9]],
  v: [[0, 1.2], [1.15, -0.9], [-1.15, -0.9]],
  "<": [[-1.2, 0], [0.9, 1.15], [0.9, -1.15]],
  ">": [[1.2, 0], [-0.9, 1.15], [-0.9, -1.15]],
  "|": [[-0.18, -1], [0.18, -1], [0.18, 1], [-0.18, 1]],
  P: [[-0.4, -1.2], [0.4, -1.2], [0.4, -0.4], [1.2, -0.4], [1.2, 0.4], [0.4, 0.4], [0.4, 1.2], [-0.4, 1.2], [-0.4, 0.4], [-1.2, 0.4], [-1.2, -0.4], [-0.4, -0.4]],
};
SHAPES.X = SHAPES.P.map(([x, y]) => [0.8 * (x - y), 0.8 * (x + y)]);

function widthOf(text, isBold) {
  ruler.font = `${isBold ? "bold " : ""}12px ${FONT}`;
  return ruler.measureText(text).width;
}
const widest = (texts, isBold) => texts.reduce((most, text) => Math.max(most, widthOf(text, isBold)), 0);

/** Text that fits a width. A long name loses its middle, and control characters have no place in an SVG file. */
function label(text, x, y, width, more = {}) {
  const letters = [...text.replace(/[\0-\x20\ufffe\uffff]+/g, " ")];
  const most = Math.floor((letters.length * (width + 1)) / widthOf(text, more["font-weight"]));
  const tail = Math.ceil(most / 3);
  const shown = !text || letters.length <= most ? letters : [...letters.slice(0, Math.max(0, most - tail - 1)), "…", ...letters.slice(-tail)];
  return svg("text", { x: tenths(x), y: tenths(y), ...more }, shown.join(""));
}

function wrapped(text, width, isBold) {
  const lines = [];
  for (const word of text.split(" ").filter(Boolean)) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}`, isBold) <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

const trace = (points) => `M${points.map((point) => point.map(tenths).join(" ")).join("L")}`;
const stroke = (points, colour, more) => svg("path", { d: trace(points), stroke: colour, fill: "none", ...more });
const paint = (colour, hollow) => (hollow ? { fill: "none", stroke: colour } : { fill: colour });
const marks = (places, shape, radius, style) =>
  svg("path", { d: places.map(([x, y]) => `${trace(SHAPES[shape].map(([dx, dy]) => [x + radius * dx, y + radius * dy]))}z`).join(""), ...style });

/** A layer's marks, each as [x, y] or [x, y, x_end, y_end], with its `place` in the layer. */
function marksOf(layer) {
  const arrays =
    layer.kind === "CellLines"
      ? [layer.x, layer.y].map(vector)
      : ["x", "y", "x_end", "y_end"].filter((name) => layer[name]).map((name) => coordinates.subarray(layer[name][0], layer[name][0] + layer[name][1]));
  const length = arrays.every((array) => array.length) ? Math.max(...arrays.map((array) => array.length)) : 0;
  const all = Array.from({ length }, (_, place) => Object.assign(arrays.map((array) => array[array.length > 1 ? place : 0]), { place }));
  return all.filter((mark) => mark.every(Number.isFinite));
}

/** The ends of an axis, and its ticks as [value, text]. `room` is the most ticks that it has room for. */
function domain(axis, values, room) {
  if (axis.names.length) return { low: -0.5, high: axis.names.length - 0.5, ticks: [...axis.names.entries()] };
  let [low, high] = [...values, ...axis.covers].reduce(([a, b], value) => [Math.min(a, value), Math.max(b, value)], [Infinity, -Infinity]);
  if (low > high) [low, high] = [0, 1];
  const margin = (high - low) * 0.04 || Math.abs(high) * 0.05 || 1;
  [low, high] = [low - margin, high + margin];
  const rough = (high - low) / Math.max(room, 3);
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough * 0.8);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push([n * step, signed(`${+(n * step).toPrecision(8)}`)]);
  return { low, high, ticks: axis.ticks ?? ticks };
}

function drawLayer(layer, toX, toY, frame) {
  const placed = layer.marks.map((mark) => Object.assign(mark.map((value, n) => (n % 2 ? toY : toX)(value)), { place: mark.place }));
  const { colour } = layer;
  switch (layer.kind) {
    case "Rule": {
      const at = (layer.x ? toX : toY)(layer.marks[0]?.[0] ?? NaN);
      const ends = layer.x ? [[at, frame.top], [at, frame.bottom]] : [[frame.left, at], [frame.right, at]];
      return Number.isFinite(at) && stroke(ends, colour, { "stroke-dasharray": "3 3" });
    }
    case "Points":
      return marks(placed, layer.shape, 0.68 * layer.size, paint(colour, layer.hollow));
    case "CellLines":
      frame.cellLines.push(...placed);
      return cellLines.looks
        .map(([, fill, shape], look) => marks(placed.filter(({ place }) => cellLines.places[place] === look), shape, 2.5, { fill, opacity: 0.75 }))
        .reverse();
    case "Segments":
      return svg("path", { d: placed.map(([x, y, x1, y1]) => trace([[x, y], [x1, y1]])).join(""), stroke: colour, "stroke-width": 1.25 * layer.width });
    case "Boxes":
      return svg("path", { d: placed.map(([x, y, x1, y1]) => `${trace([[x, y], [x1, y], [x1, y1], [x, y1]])}z`).join(""), ...paint(colour, layer.hollow) });
    case "Texts":
      return placed.map((mark) => label(layer.texts[mark.place], mark[0], mark[1] + 4, 300, { fill: colour, "text-anchor": "middle", "font-size": 11 }));
  }
}

/** The key, whose entries flow in rows. Return it with its height. */
function drawKey(layers, top, width) {
  const entries = layers.flatMap((layer) => {
    if (layer.kind !== "CellLines") return layer.marks.length ? [[layer.label, layer.colour, layer.shape ?? "s", layer.hollow]] : [];
    const present = new Set(layer.marks.map(({ place }) => cellLines.places[place]));
    return layer.keyed ? cellLines.looks.filter((_, look) => present.has(look)) : [];
  });
  let [x, y] = [4, top + LINE - 4];
  const parts = entries.filter(([text]) => text).map(([text, colour, shape, hollow]) => {
    const room = Math.min(width - 4, 20 + 0.92 * widthOf(text));
    if (x + room > width) [x, y] = [4, y + LINE - 2];
    x += room;
    return [marks([[x - room + 4, y - 4]], shape, 3.4, paint(colour, hollow)), label(text, x - room + 11, y, width - 20)];
  });
  return [svg("g", { class: "key", "font-size": 11 }, parts), parts.length ? y - top + 8 : 0];
}

/** The upright axis. Where rows are too close for their names, only every few get one. */
function drawUpAxis(axis, ticks, toY, frame, width) {
  const every = axis.names.length ? Math.ceil((12 * ticks.length) / (frame.bottom - frame.top)) : 1;
  const room = frame.left - 8 - (axis.title ? LINE : 0);
  const turned = { "text-anchor": "middle", transform: `translate(12 ${(frame.top + frame.bottom) / 2}) rotate(-90)` };
  return [
    stroke([[frame.left, frame.top], [frame.left, frame.bottom]], INK),
    ticks.filter((_, n) => n % every === 0).map(([value, text]) => [
      stroke([[frame.left - 3, toY(value)], [frame.left, toY(value)]], INK),
      label(text, frame.left - 6, toY(value) + 4, room, { "text-anchor": "end", ...(axis.bold.includes(value) && { "font-weight": 700 }) }),
      axis.notes[value] && label(axis.notes[value], frame.right + 6, toY(value) + 4, width - frame.right - 6, { fill: SOFT }),
    ]),
    axis.title && label(axis.title, 0, 0, frame.bottom - frame.top + 2 * LINE, turned),
  ];
}

/** The level axis, whose names slant if they do not fit. Return it with its height. */
function drawAcrossAxis(axis, ticks, toX, frame, width) {
  const { left, right, bottom } = frame;
  const room = (right - left) / Math.max(ticks.length, 1);
  const lines = ticks.map(([, text]) => text.split("\n"));
  const slants = axis.names.length > 2 && widest(lines.flat()) > room;
  const longest = Math.min(widest(lines.flat()), 190, 1.4 * left + 20);
  const below = slants ? 0.77 * longest + LINE : Math.max(0, ...lines.map((each) => each.length)) * (LINE - 2) + 4;
  const names = ticks.map(([value], n) => [
    stroke([[toX(value), bottom], [toX(value), bottom + 3]], INK),
    slants
      ? label(lines[n].join(" "), 0, 0, longest, { "text-anchor": "end", transform: `translate(${tenths(toX(value) + 4)} ${bottom + 10}) rotate(-50)` })
      : lines[n].map((text, row) => label(text, toX(value), bottom + 1 + (row + 1) * (LINE - 2), Math.max(room, 60), { "text-anchor": "middle" })),
  ]);
  const titles = wrapped(axis.title, width - 8);
  const middle = Math.min((left + right) / 2, width - 4 - widest(titles) / 2);
  const title = titles.map((text, row) => label(text, middle, bottom + below + (row + 1) * LINE - 2, width, { "text-anchor": "middle" }));
  return [[stroke([[left, bottom], [right, bottom]], INK), names, title], below + titles.length * LINE + 4];
}

/** Return a chart as an <svg> of at most this width. It names the cell line under the pointer. */
function drawChart(chart, room) {
  if (widest(chart.y.notes) > 0.28 * room) chart = { ...chart, y: { ...chart.y, notes: chart.y.notes.map((text) => text.split("; ")[0]) } };
  const rows = chart.rows ?? chart.y.names.length;
  const width = Math.floor(rows ? room : Math.min(room, WIDEST_SCATTER));
  const headings = [
    ...wrapped(chart.title, width - 8, true).map((text) => [text, { "font-weight": 700 }]),
    ...wrapped(chart.subtitle, width - 8).map((text) => [text, { fill: SOFT }]),
  ];
  const parts = headings.map(([text, style], n) => label(text, 4, (n + 1) * LINE - 2, width - 8, style));
  const frame = { top: headings.length * LINE + 10, cellLines: [] };
  let height = frame.top;
  if (chart.layers.length) {
    const layers = chart.layers.map((layer) => ({ ...layer, marks: marksOf(layer) }));
    const along = (axis) => layers.flatMap((layer) => layer.marks.flatMap((mark) => (layer.kind === "Rule" ? (layer["xy"[axis]] ? mark : []) : mark.filter((_, n) => n % 2 === axis))));
    frame.bottom = frame.top + (rows ? Math.min(Math.max(rows, 2) * LINE, TALLEST) : Math.max(150, 0.46 * width));
    const up = domain(chart.y, along(1), (frame.bottom - frame.top) / 36);
    frame.left = Math.min(widest(up.ticks.map(([, text]) => text), chart.y.bold.length) + 10 + (chart.y.title ? LINE : 0), 0.5 * width);
    frame.right = width - 12 - Math.min(widest(chart.y.notes), 0.28 * width);
    const across = domain(chart.x, along(0), (frame.right - frame.left) / 60);
    const scale = ({ low, high }, from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
    const toX = scale(across, frame.left, frame.right);
    const toY = chart.y.names.length ? scale(up, frame.top, frame.bottom) : scale(up, frame.bottom, frame.top);
    const [axis, axisHeight] = drawAcrossAxis(chart.x, across.ticks, toX, frame, width);
    const [key, keyHeight] = drawKey(layers, frame.bottom + axisHeight, width);
    parts.push(layers.map((layer) => svg("g", { class: layer.kind }, drawLayer(layer, toX, toY, frame))), drawUpAxis(chart.y, up.ticks, toY, frame, width), axis, key);
    height = Math.ceil(frame.bottom + axisHeight + keyHeight);
  }
  const hint = svg("title", {}, chart.title.replace(/[\0-\x1f]/g, " "));
  const style = { "font-family": FONT, "font-size": 12, fill: INK };
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height, role: "img", ...style }, hint, svg("rect", { width, height, fill: "#fff" }), parts);
  picture.addEventListener("pointermove", (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const near = frame.cellLines.find(([x, y]) => Math.hypot(x - at.x, y - at.y) < 4);
    hint.textContent = near ? [cellLines.labels[near.place], cellLines.tissues[near.place]].filter(Boolean).join(", ") : chart.title;
  });
  return picture;
}
