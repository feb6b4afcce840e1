const search = document.getElementById("search");
const matches = document.getElementById("matches");
const contents = document.getElementById("contents");
// Each row of the drug index starts with a link to the drug, and names all its findings.
const drugs = [...document.querySelectorAll(".searchable tbody tr")].map((row) => ({
  link: row.querySelector("a"),
  name: row.cells[0].textContent.toLowerCase(),
  findings: row.lastElementChild.textContent.toLowerCase(),
}));

function item(content) {
  const element = document.createElement("li");
  element.append(content);
  return element;
}

search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const found = new Set([
    ...drugs.filter((drug) => drug.name === wanted),
    ...drugs.filter((drug) => drug.name.includes(wanted)),
    ...drugs.filter((drug) => drug.findings.includes(wanted)),
  ]);
  const links = [...found].map((drug) => drug.link.cloneNode(true));
  matches.replaceChildren(...(links.length ? links : ["No drug or finding matches."]).map(item));
  matches.hidden = !wanted;
  contents.hidden = Boolean(wanted);
});
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !matches.hidden) matches.querySelector("a")?.click();
});
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});
