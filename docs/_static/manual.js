// On a narrow screen, show each row of a table that does not fit as a card. manual.css has the styles.
const narrow = matchMedia("(max-width: 46em)");

function labelCells(table) {
  const headings = table.tHead?.rows[0].cells ?? [];
  for (const cell of table.querySelectorAll("tbody td, tbody th")) {
    const label = headings[cell.cellIndex]?.textContent.trim();
    if (label) cell.dataset.label = label;
  }
}

function stackWideTables() {
  for (const table of document.querySelectorAll("article table")) {
    table.classList.remove("stacked");
    if (narrow.matches && table.scrollWidth > table.parentElement.clientWidth + 1) {
      labelCells(table);
      table.classList.add("stacked");
    }
  }
}

addEventListener("DOMContentLoaded", stackWideTables);
narrow.addEventListener("change", stackWideTables);
