// What the study says of any feature, whether or not it is a finding.
const drugLink = (drug) => link(lookup.drugs[drug].name, `drug-${drug + 1}`);
const findingLink = (text, finding) => link(text, `finding-${finding + 1}`);
const featureLabel = (view, feature) => view.labels[feature] ?? view.features[feature];
const featureAnchor = (view, feature) => `feature-${lookup.views.indexOf(view) + 1}-${feature + 1}`;
const searchedViews = lookup.views.filter((view) => view.marks);
const DRUGS_SHOWN = 6;
const CORRELATION = `The correlation is with ${lookup.searchedMeasure}, beyond what is held fixed.`;

/** Each view's arrays are drugs by the features that were kept for each, in the order of the features. */
const marksReady = Promise.all(
  searchedViews.map(async (view) => {
    const types = { step: Int32Array, correlation: Int8Array, q: Uint16Array, reason: Uint8Array, finding: Int32Array };
    await Promise.all(Object.entries(types).map(async ([name, Type]) => (view[name] = await unpacked(view.marks[name], Type))));
    view.feature = view.step;
    for (let at = 0; at < view.feature.length; at++) if (at % view.kept) view.feature[at] += view.feature[at - 1];
  }),
);

function markAt(view, at) {
  const [drugPlace, column, finding] = [Math.floor(at / view.kept), view.feature[at], view.finding[at] - 1];
  const [lead, leadLabel, general] = lookup.findings[finding] ?? [];
  const correlation = view.correlation[at] === -128 ? NaN : view.correlation[at] / 100;
  const [q, q_value] = lookup.qValues[view.q[at]];
  return {
    drugPlace, finding, leadLabel, general, correlation, q, q_value,
    anchor: featureAnchor(view, column),
    drug: lookup.drugs[drugPlace].name,
    view: view.name,
    feature: view.features[column],
    label: featureLabel(view, column),
    leads: lead === view.features[column],
    direction: correlation && view.reason[at] !== lookup.noSign ? lookup.directions[+(correlation > 0)] : "",
    verdict: lookup.reasons[view.reason[at]].replaceAll("{lead}", () => leadLabel),
  };
}

const byEvidence = (a, b) =>
  (b.finding >= 0) - (a.finding >= 0) || (a.q_value ?? 2) - (b.q_value ?? 2) || Math.abs(b.correlation || 0) - Math.abs(a.correlation || 0);

const markColumns = (level) => [
  [`${level} means`, "direction", (mark) => mark.direction || "–", { menu: true }],
  ["Correlation", "correlation", (mark) => (isNaN(mark.correlation) ? "–" : signed(mark.correlation.toFixed(2))), { numeric: true }],
  ["q", "q_value", (mark) => mark.q, { numeric: true }],
  ["Verdict", "verdict", (mark) => [mark.verdict, mark.finding >= 0 && [" ", findingLink("See\xa0it", mark.finding)]]],
];

/** Say for which drugs a feature is a finding, or where it came closest. */
function featureSentences(found, level) {
  const parts = Map.groupBy(found.filter((mark) => mark.finding >= 0), (mark) => [mark.leads, mark.general, mark.direction].join());
  const sentences = [...parts.values()].map((alike) => {
    const { leads, general, direction, finding } = alike[0];
    const means = ` (${level}: ${direction})`;
    if (leads && general) return paragraph(bold("A finding of general sensitivity"), `${means}, `, findingLink(`for ${count(general, "drug")}`, finding), ".");
    const names = alike.map((mark) => findingLink(mark.drug + (leads ? "" : ` (for ${mark.leadLabel})`), mark.finding));
    const what = `${leads ? "A finding" : "A stand-in for a finding"}${general ? " of general sensitivity" : ""}`;
    return paragraph(bold(`${what}, for ${count(alike.length, "drug")}`), `${means}: `, folded(names), ".");
  });
  if (sentences.length) return sentences;
  const [nearest] = found;
  const closest = nearest?.direction && lookup.drugs.length > 1 && [" It comes closest for ", drugLink(nearest.drugPlace), "."];
  return paragraph(bold("Measured, but not a finding."), closest);
}

function featureAnswer(view, column) {
  const [name, text] = [view.features[column], featureLabel(view, column)];
  const heading = html("h2", {}, text, " ", html("small", {}, `${text === name ? "" : `${name} `}in ${view.name}`));
  if (!view.marks) return html("section", {}, heading, paragraph("It was measured, but this study does not search it."));
  const found = [];
  for (let at = view.feature.indexOf(column); at >= 0; at = view.feature.indexOf(column, at + 1)) found.push(markAt(view, at));
  found.sort(byEvidence);
  const level = view.levels[column] ?? "high";
  const others = lookup.drugs.length - found.length;
  const columns = [["Drug", "drug", (mark) => drugLink(mark.drugPlace)], ["", "view"], ["", "feature"], ...markColumns(level[0].toUpperCase() + level.slice(1))];
  return html("section", {}, heading, featureSentences(found, level), [
    others > 0 && paragraph(`For ${count(others, "drug")} it is not among the ${view.kept.toLocaleString("en")} strongest features, and this page holds no figures. study.evidence() gives them.`),
    found.length > 0 && newTable(modelFrom(`evidence on ${name} in ${view.name}`, columns, found), CORRELATION, DRUGS_SHOWN),
  ]);
}

/** Every feature's evidence for one drug. */
function everyFeatureModel(drug) {
  const found = searchedViews.flatMap((view) => Array.from({ length: view.kept }, (_, n) => markAt(view, drug * view.kept + n)));
  const columns = [["", "drug"], ["Feature", "feature", (mark) => link(mark.label, mark.anchor)], ["View", "view", null, { menu: true }], ...markColumns("High, or present,")];
  return modelFrom(`${lookup.drugs[drug].name} evidence on every feature`, columns, found.sort(byEvidence));
}
