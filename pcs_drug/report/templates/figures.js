// The one figure: a chart that fits its place, and is saved alone as SVG or PNG, at one size whatever the screen's.
const [WIDEST, SAVED_WIDTH, PNG_SCALE] = [820, 680, 3];
const [PRINTED_WIDTH, PRINTED_IN_COLUMNS] = [760, 440];

function drawFigure(figure, width) {
  if (figure.drawnAt === width) return;
  figure.drawnAt = width;
  figure.querySelector("svg")?.remove();
  figure.prepend(drawChart(assets.charts[figure.dataset.chart], width));
}

const fitFigure = (figure) => figure.clientWidth && drawFigure(figure, Math.min(figure.clientWidth, WIDEST));

async function asPng(drawing) {
  const image = html("img", { src: await addressOf(drawing) });
  await image.decode();
  const canvas = html("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function saveChart(chart, format) {
  const drawing = new Blob([new XMLSerializer().serializeToString(drawChart(chart, SAVED_WIDTH))], { type: "image/svg+xml" });
  save(`${chart.name}.${format}`, format === "png" ? await asPng(drawing) : drawing);
}

function showFigure(figure) {
  const chart = assets.charts[figure.dataset.chart];
  const button = (format) => html("button", { class: `save ${format}`, click: () => saveChart(chart, format) }, `Save as ${format.toUpperCase()}`);
  if (chart.layers.length) figure.append(html("div", { class: "tools foot" }, button("svg"), button("png")));
  figure.forPrint = (printing) => (printing ? drawFigure(figure, figure.closest(".columns") ? PRINTED_IN_COLUMNS : PRINTED_WIDTH) : fitFigure(figure));
  figure.classList.add("live");
  fitFigure(figure);
}
