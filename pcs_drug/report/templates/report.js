// The page: its address says what the panel beside the document shows, so that Back works and a link can be shared.
const [search, panel, answer, menuButton] = ["search", "panel", "answer", "menu"].map((id) => document.getElementById(id));
const main = document.querySelector("main");
const ANSWERS_KEPT = 30;
/** The latest answers, as the reader left them: sorted, filtered, unfolded and scrolled. */
const answers = new Map();
let shown, opener, returning;

/** Bring to life the tables and figures that are not folded away. */
function liven(root) {
  for (const part of root.querySelectorAll(":is(.table, figure):not(.live, details:not([open]) *)")) {
    const { chart, table, cellLines: lines, everyFeature } = part.dataset;
    if (chart) showFigure(part);
    else if (table) showTable(part, modelOf(part));
    else if (lines) showTable(part, cellLineModel(assets.tables[lines]));
    else showTable(filled(part, {}, [html("p", { class: "caption" }, CORRELATION)]), everyFeatureModel(+everyFeature));
  }
  root.querySelectorAll("figure.live").forEach(fitFigure);
  root.querySelectorAll(".table.live").forEach(fitTable);
}

function show(anchor) {
  if (shown) shown.scrolled = answer.scrollTop;
  const content = answers.get(anchor) ?? answerAt(anchor);
  shown = content && (answers.has(anchor) ? content : filled(html("div"), {}, [content]));
  panel.hidden = !shown;
  answer.replaceChildren(shown || "");
  if (!shown) return;
  answers.set(anchor, shown);
  if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value);
  liven(answer);
  answer.scrollTop = shown.scrolled ?? 0;
}

/** Show what the address names. The document itself moves only to a section, or back to where the reader was. */
function route() {
  const anchor = location.hash.slice(1);
  menuButton.ariaExpanded = "false";
  if (document.activeElement !== search) search.value = new URLSearchParams(anchor).get("search") ?? "";
  show(anchor);
  const place = history.state?.scrollY;
  cancelAnimationFrame(returning);
  if (place !== undefined) returning = requestAnimationFrame(() => scrollTo(0, place)); // after Firefox's own move to the anchor
  else if (anchor) main.querySelector(`[id="${CSS.escape(anchor)}"]`)?.scrollIntoView();
}

/** The address is given whole, since a viewer may have set a <base>. */
function go(anchor, replace) {
  history.replaceState({ scrollY }, "");
  history[replace ? "replaceState" : "pushState"](null, "", location.href.split("#")[0] + (anchor && `#${anchor}`));
  route();
}

function close() {
  search.value = "";
  if (panel.hidden) return;
  go("");
  opener?.focus({ preventScroll: true });
}

function follow(event) {
  const { target } = event;
  if (target.matches(".more")) target.remove();
  const anchor = target.closest("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!panel.contains(anchor)) opener = anchor;
  go(anchor.getAttribute("href").slice(1));
  if (!panel.hidden) answer.focus();
}

let unfolded = [];
/** Print has the open panel alone, or else the whole document, unfolded. */
function setPrinting(printing) {
  const root = panel.hidden ? main : answer;
  if (printing) unfolded.push(...root.querySelectorAll("details:not([open], .unprinted)"));
  for (const fold of unfolded) fold.open = printing;
  if (printing) liven(root);
  else unfolded = [];
  document.body.classList.toggle("printing", printing);
  for (const part of root.querySelectorAll(".live")) part.forPrint(printing);
}

let typing;
function lookUp() {
  clearTimeout(typing);
  const query = search.value.trim();
  go(query && `${new URLSearchParams({ search: query })}`, location.hash.startsWith("#search="));
}
const refit = (root) => document.body.matches(".printing") || liven(root);

await marksReady;
history.scrollRestoration = "manual";
search.addEventListener("input", () => (clearTimeout(typing), (typing = setTimeout(lookUp, 150))));
search.addEventListener("keydown", (event) => event.key === "Enter" && lookUp());
menuButton.addEventListener("click", () => (menuButton.ariaExpanded = `${menuButton.ariaExpanded !== "true"}`));
document.getElementById("close").addEventListener("click", close);
document.getElementById("back").addEventListener("click", () => history.back());
document.getElementById("print").addEventListener("click", () => print());
addEventListener("click", follow);
addEventListener("popstate", route);
addEventListener("keydown", (event) => event.key === "Escape" && !document.querySelector("dialog") && close());
addEventListener("toggle", ({ target }) => refit(target), true);
addEventListener("resize", () => refit(document.body));
addEventListener("pagehide", () => history.replaceState({ scrollY }, ""));
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
liven(main);
route();
document.documentElement.dataset.ready = "";
