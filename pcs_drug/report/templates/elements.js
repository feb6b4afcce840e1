// Making elements and files. Names only ever enter the page as text nodes or attribute values, never as markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const link = (text, anchor) => html("a", { href: `#${anchor}` }, text);
const paragraph = (...children) => html("p", {}, children);
const bold = (text) => html("strong", {}, text);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const signed = (text) => text.replace(/^-/, "−");
const rounded = (value) => (Number.isFinite(value) ? signed(`${+value.toPrecision(3)}`) : "–");
const keyOf = (name) => name.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "") || name.trim();
const fileName = (title) => title.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 90);

/** List some items, and fold away those beyond the first few. */
function folded(items, limit = 12) {
  const parts = items.flatMap((item) => [", ", item]).slice(1);
  if (items.length < limit + 2) return parts;
  const more = html("button", { class: "more" }, `and ${(items.length - limit).toLocaleString("en")} more`);
  return [parts.slice(0, 2 * limit), more, html("span", { class: "rest" }, parts.slice(2 * limit))];
}

/** Download a file. A frame such as JupyterLab's viewer may forbid that in silence, so there it is shown too. */
async function save(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  if (window.self === window.top) return;
  const isImage = blob.type.startsWith("image/");
  const content = isImage ? html("img", { src: await addressOf(blob), alt: name }) : html("textarea", { readonly: "" }, await blob.text());
  const advice = `If this viewer blocked the download of ${name}, ${isImage ? "right-click the picture to save it" : "copy the text"}, or open the report in a tab of its own.`;
  const dialog = html("dialog", { close: () => dialog.remove() }, paragraph(advice), content, html("button", { click: () => dialog.close() }, "Close"));
  document.body.append(dialog);
  dialog.showModal();
}

const addressOf = (blob) =>
  new Promise((resolve) => Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result) }).readAsDataURL(blob));
