// The one table: it sorts, filters and exports the rows' values, and only ever shows their cells.
//
// A model has a file's `name`, the names of its `fields`, its `columns` and its `rows`. A column has a `title` and the
// place of the `field` that it stands for. A row has `values`, one for each field, and `make()`, which gives its <tr>.
const [PAGE_ROWS, PRINTED_ROWS, ROWS_FOR_A_FILTER] = [20, 120, 4];
const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });
const isMissing = (value) => value === null || value === undefined || value === "" || Number.isNaN(value);
const partsOf = (value) => (isMissing(value) ? [] : `${value}`.split(", "));

/** The model of a table whose rows are in the document. */
function modelOf(box) {
  const { values, ...model } = assets.tables[box.dataset.table];
  const rows = [...box.querySelector("tbody").rows].map((tr, n) => ({ values: values.map((field) => field[n]), make: () => tr.cloneNode(true) }));
  return { ...model, rows };
}

/** A model from records. A column is [title, field, cell of a record, options]; without a title it is only exported. */
function modelFrom(name, columns, records) {
  const shown = columns.filter(([title]) => title);
  const cell = (record, [, field, show, options]) => html("td", options?.numeric ? { class: "n" } : {}, show ? show(record) : record[field]);
  return {
    name: fileName(name),
    fields: columns.map(([, field]) => field),
    columns: shown.map((column) => ({ title: column[0], field: columns.indexOf(column), shown: true, order: [], ...column[3] })),
    rows: records.map((record) => ({
      values: columns.map(([, field]) => record[field]),
      make: () => html("tr", {}, shown.map((column) => cell(record, column))),
    })),
  };
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(value) {
  if (isMissing(value)) return "";
  if (typeof value !== "string") return `${value}`;
  const inert = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function download(model, rows) {
  const text = [model.fields, ...rows.map((row) => row.values)].map((line) => `${line.map(csvCell).join(",")}\r\n`).join("");
  const mark = /^[\0-\x7f]*$/.test(text) ? "" : "\ufeff"; // Excel needs it for other letters
  save(`${model.name}.csv`, new Blob([mark + text], { type: "text/csv" }));
}

/** Missing values come last, whichever way a column is sorted. */
function sorted(rows, { field, numeric, order }, sign) {
  const compare = numeric ? (a, b) => a - b : order.length ? (a, b) => order.indexOf(a) - order.indexOf(b) : collator.compare;
  return rows.toSorted(({ values: { [field]: a } }, { values: { [field]: b } }) => isMissing(a) - isMissing(b) || (isMissing(a) ? 0 : sign * compare(a, b)));
}

/** A test of whether a row has every typed word, under any of its known names. */
function textFilter(typed) {
  const wanted = typed.split(/\s+/).filter(Boolean).map(keyOf);
  return (row) => {
    row.keys ??= row.values.filter((value) => typeof value === "string").flatMap((value) => [value, ...value.split(/[^\p{L}\p{N}-]+/u)]).map(keyOf);
    return wanted.every((key) => row.keys.some((name) => name.includes(key) || otherKeys(key).includes(name)));
  };
}

/** No column is lost where a table does not fit: each row becomes a card. */
function fitTable(box) {
  const room = box.querySelector(".scroll");
  box.classList.remove("cards");
  box.classList.toggle("cards", room.scrollWidth > room.clientWidth + 1);
}

/** Fill a box with a model's table and its tools. */
function showTable(box, model, limit = PAGE_ROWS) {
  const columns = model.columns.filter((column) => column.shown);
  const tests = new Map();
  let [ordered, kept] = [model.rows, model.rows];

  const hints = [...box.querySelectorAll("th")].map((head) => head.title);
  const heads = columns.map((column, place) =>
    html("th", { scope: "col", class: column.numeric ? "n" : "", title: hints[place] ?? "" }, html("button", { click: () => sort(place) }, column.title)),
  );
  const body = html("tbody");
  const status = html("span", { class: "status" });
  const more = html("button", { class: "next", click: () => draw((limit *= 5)) }, "Show more");

  function draw(most = limit) {
    kept = ordered.filter((row) => [...tests.values()].every((test) => test(row)));
    const shown = kept.length > 1.5 * most ? kept.slice(0, most) : kept;
    body.replaceChildren(...shown.map((row) => row.make()));
    for (const cell of body.querySelectorAll("td")) {
      cell.dataset.title = columns[cell.cellIndex].title;
      cell.classList.toggle("prose", cell.textContent.length > 60);
    }
    fitTable(box);
    const filtered = kept.length < model.rows.length ? `, filtered from ${model.rows.length.toLocaleString("en")}` : "";
    status.textContent = shown.length < model.rows.length ? `${shown.length.toLocaleString("en")} of ${count(kept.length, "row")}${filtered}` : "";
    more.hidden = shown.length === kept.length;
  }
  function sort(place) {
    const way = heads[place].getAttribute("aria-sort") === "ascending" ? "descending" : "ascending";
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[place].setAttribute("aria-sort", way);
    ordered = sorted(model.rows, columns[place], way === "ascending" ? 1 : -1);
    draw();
  }
  function menu({ title, field, order }) {
    const values = [...new Set(model.rows.flatMap((row) => partsOf(row.values[field])))];
    values.sort((a, b) => order.indexOf(a) - order.indexOf(b) || collator.compare(a, b));
    const choose = ({ target }) => {
      tests.set(field, (row) => !target.selectedIndex || partsOf(row.values[field]).includes(values[target.selectedIndex - 1]));
      draw();
    };
    const options = [`${title}: all`, ...values].map((value) => html("option", {}, value));
    return values.length > 1 && html("select", { "aria-label": title, change: choose }, options);
  }

  const type = ({ target }) => (tests.set("text", textFilter(target.value)), draw());
  const filter = html("input", { type: "search", placeholder: "Filter rows", "aria-label": "Filter rows", input: type });
  const saving = html("button", { class: "download", click: () => download(model, kept) }, "Download CSV");
  const isLong = model.rows.length >= ROWS_FOR_A_FILTER && !box.closest(".brief > .table, .brief > .columns");
  box.querySelector("table")?.remove();
  filled(box, {}, [
    isLong && html("div", { class: "tools" }, filter, model.columns.filter((column) => column.menu).map(menu), saving),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)),
    html("div", { class: "tools foot" }, status, more, !isLong && [model.rows.length > 1 && filter, saving]),
  ]);
  Object.assign(box, { model, forPrint: (printing) => draw(printing ? PRINTED_ROWS : limit) }).classList.add("live");
  draw();
  return box;
}

const newTable = (model, caption, limit) => showTable(html("div", { class: "table" }, caption && html("p", { class: "caption" }, caption)), model, limit);

/** A row for each cell line that has the table's numbers. */
function cellLineModel({ name, labels, columns, descending }) {
  const records = cellLines.names
    .map((cell_line, line) => ({ ...labels, line, cell_line, tissue: cellLines.tissues[line], ...Object.fromEntries(columns.map(([field, , place]) => [field, vectorAt(place, line)])) }))
    .filter((record) => columns.every(([field]) => !isMissing(record[field])));
  const [[first]] = columns;
  records.sort((a, b) => (a[first] - b[first]) * (descending ? -1 : 1));
  return modelFrom(name, [
    ...Object.keys(labels).map((field) => ["", field]),
    ["Cell line", "cell_line", ({ line }) => link(cellLines.labels[line], `line-${line + 1}`)],
    [cellLines.tissues.some(Boolean) && "Tissue", "tissue", null, { menu: true }],
    ...columns.map(([field, title]) => [title, field, (record) => rounded(record[field]), { numeric: true }]),
  ], records);
}
