// The search for a drug, target, gene, cell line or word, under any of its known names.
const ANSWERS_OPENED = 6;
const aliasKeys = new Map(lookup.aliases.flatMap((names) => names.map((name) => [keyOf(name), names.map(keyOf)])));
const otherKeys = (key) => aliasKeys.get(key) ?? [];
const wordsOf = (name) => name.split(/[^\p{L}\p{N}-]+|-(?=\p{L}{3})/u).filter(Boolean);
const note = (name, text) => html("section", {}, html("h2", {}, name), paragraph(text));

/** One of the document's entries, which Python rendered, or a pointer to a brief that is in the document itself. */
function entryAt(anchor, name) {
  if (!Object.hasOwn(entries, anchor)) return note(name, [document.querySelector(`#${anchor} .lead`).cloneNode(true), link("Go to its brief", anchor)]);
  const section = Object.assign(html("template"), { innerHTML: entries[anchor] }).content.firstElementChild;
  section.removeAttribute("id");
  return document.adoptNode(section);
}

/** The drugs of a target or a pathway, with their rows of the table of findings. */
function groupAnswer({ kind, name, drugs }) {
  const heading = html("h2", {}, name, " ", html("small", {}, `the ${kind} of ${count(drugs.length, "drug")}`));
  const names = new Set(drugs.map((drug) => lookup.drugs[drug].name));
  const model = document.querySelector("#findings > .table")?.model;
  const rows = model?.rows.filter((row) => names.has(row.values[model.fields.indexOf("drug")])) ?? [];
  const table = rows.length ? newTable({ ...model, rows, name: fileName(`findings for the ${kind} ${name}`) }) : paragraph("None of them has a finding.");
  return html("section", {}, heading, paragraph(folded(drugs.map(drugLink), 30)), table);
}

/** A cell line's response to each drug, and its place among the lines. */
function cellLineAnswer(line) {
  const [cell_line, tissue] = [cellLines.names[line], cellLines.tissues[line]];
  const records = lookup.drugs.flatMap(({ name, responses }, place) => {
    const values = vector(responses).filter(Number.isFinite);
    const response = vectorAt(responses, line);
    const ahead = values.filter((value) => (lookup.descending ? value > response : value < response)).length;
    return Number.isFinite(response) ? [{ place, cell_line, drug: name, response, rank: ahead + 1, n_lines: values.length }] : [];
  });
  records.sort((a, b) => a.rank / a.n_lines - b.rank / b.n_lines);
  const columns = [
    ["", "cell_line"],
    ["Drug", "drug", ({ place }) => drugLink(place)],
    [lookup.measure, "response", ({ response }) => rounded(response), { numeric: true }],
    ["Rank", "rank", ({ rank, n_lines }) => `${rank} of ${n_lines}`, { numeric: true }],
    ["", "n_lines"],
  ];
  const others = [cell_line, ...cellLines.synonyms[line]].filter((name) => name !== cellLines.labels[line]);
  const heading = html("h2", {}, cellLines.labels[line], " ", html("small", {}, ["cell line", tissue, ...others].filter(Boolean).join(" · ")));
  const table = newTable(modelFrom(`${cell_line} responses`, columns, records), `Rank 1 is the ${lookup.firstRank} line for that drug.`);
  return html("section", {}, heading, records.length ? table : paragraph("It has no response to this study's drugs."));
}

let index;
/** Everything that can be looked up. `keys` are its names, and `words` the parts of its name. */
function searchable() {
  const item = (name, kind, anchor, answer, names, words = [], members = []) => ({ name, kind, anchor, answer, keys: [name, ...names].map(keyOf), words: words.map(keyOf), members: members.map(keyOf) });
  return (index ??= [
    ...lookup.drugs.map(({ name, synonyms }, n) => item(name, "", `drug-${n + 1}`, () => entryAt(`drug-${n + 1}`, name), synonyms)),
    ...lookup.views.flatMap((view) =>
      view.features.map((name, column) => {
        const genes = view.genes[column] ?? [];
        const answer = () => featureAnswer(view, column);
        return item(featureLabel(view, column), view.name, featureAnchor(view, column), answer, [name, ...(view.sets ? [] : genes)], wordsOf(name), view.sets ? genes : []);
      }),
    ),
    ...lookup.groups.map((group, n) => item(group.name, group.kind, `group-${n + 1}`, () => groupAnswer(group), [])),
    ...cellLines.names.map((name, line) => item(cellLines.labels[line], "cell line", `line-${line + 1}`, () => cellLineAnswer(line), [name, ...cellLines.synonyms[line]])),
    ...lookup.notes.map(([[name, ...names], text], n) => item(name, "", `note-${n + 1}`, () => note(name, text), names)),
  ]);
}

/** The number of typing errors between two keys, in which a swap of neighbours is one. */
function distance(a, b) {
  let [before, last] = [[], [...Array(b.length + 1).keys()]];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] && i > 1 ? before[j - 2] + 1 : Infinity;
      row[j] = Math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] !== b[j - 1]), swapped);
    }
    [before, last] = [last, row];
  }
  return last[b.length];
}

function matches(query) {
  const wanted = keyOf(query);
  const names = [wanted, ...otherKeys(wanted)];
  const all = searchable();
  const having = (part) => all.filter((item) => item[part].some((key) => names.includes(key)));
  const exact = new Set([...all.filter((item) => item.keys[0] === wanted && !item.anchor.startsWith("group")), ...having("keys"), ...having("words")]);
  // A short name such as AR is inside many others by chance, so it must begin them.
  const place = (item) => Math.min(...item.keys.map((key) => (key.startsWith(wanted) ? 0 : wanted.length > 2 && key.includes(wanted) ? 1 : 2)));
  const partial = all.filter((item) => !exact.has(item) && place(item) < 2);
  partial.sort((a, b) => place(a) - place(b) || !!a.kind - !!b.kind || a.name.length - b.name.length);
  const found = { exact: [...exact], partial, sets: having("members"), near: [] };
  if (exact.size || partial.length) return found;
  const most = wanted.length > 5 ? 2 : 1;
  const errors = (item) => Math.min(...[...item.keys, ...item.words].map((key) => (Math.abs(key.length - wanted.length) > most ? 9 : distance(wanted, key))));
  const near = all.map((item) => [errors(item), item]).filter(([n]) => n <= most).sort(([a], [b]) => a - b);
  return { ...found, near: near.map(([, item]) => item) };
}

function searchAnswer(query) {
  const { exact, partial, sets, near } = matches(query);
  const itemLink = ({ name, kind, anchor }) => link(kind ? `${name} (${kind})` : name, anchor);
  const list = (title, items) => items.length > 0 && html("p", { class: "matches" }, title, folded(items.map(itemLink)));
  const opened = exact.length ? exact.slice(0, ANSWERS_OPENED) : partial.length === 1 ? partial : [];
  return [
    !exact.length && paragraph(bold(`No drug, target, feature or cell line here is named “${query}”.`)),
    list("Did you mean: ", near),
    !exact.length && !partial.length && paragraph("If that is a gene, it was not measured under this name, so the study says nothing about it. Try its other names."),
    exact.length > 1 && list(`${exact.length.toLocaleString("en")} matches: `, exact),
    !exact.length && list("Names that contain it: ", partial),
    opened.map((item) => item.answer()),
    list("Gene sets that hold it: ", sets),
    exact.length > 0 && list("Other names that contain it: ", partial),
  ];
}

/** What the panel shows for an anchor, if anything. */
function answerAt(anchor) {
  const query = new URLSearchParams(anchor).get("search");
  if (query) return searchAnswer(query);
  if (Object.hasOwn(entries, anchor)) return entryAt(anchor);
  return /^(feature|group|line|note)-/.test(anchor) && searchable().find((item) => item.anchor === anchor)?.answer();
}
