const LONG_TABLE = 15, BLANK = /^(n\/a|)$/;
const number = text => parseFloat(text.replaceAll(",", ""));

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = header.closest("table").tBodies[0];
  const rows = [...body.rows].map(row => ({ row, text: row.cells[header.cellIndex].textContent.trim() }));
  const filled = rows.filter(({ text }) => !BLANK.test(text));
  const numeric = filled.every(({ text }) => !isNaN(number(text)));
  filled.sort((a, b) => sign * (numeric ? number(a.text) - number(b.text) : a.text.localeCompare(b.text)));
  // Blanks stay last in either direction.
  body.append(...[...filled, ...rows.filter(({ text }) => BLANK.test(text))].map(({ row }) => row));
}

function filterBy(rows, text) {
  const words = text.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const content = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every(word => content.includes(word));
  }
}

for (const table of document.querySelectorAll("table")) {
  for (const header of table.tHead.rows[0].cells) {
    const button = Object.assign(document.createElement("button"), { textContent: header.textContent });
    header.replaceChildren(button);
    header.addEventListener("click", () => sortBy(header));
  }
  const rows = table.tBodies[0].rows;
  if (rows.length > LONG_TABLE) {
    const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter rows" });
    input.ariaLabel = input.placeholder;
    input.addEventListener("input", () => filterBy(rows, input.value));
    table.parentNode.before(input);
  }
}

const menu = document.querySelector("nav select");
if (menu) {
  const follow = () => {
    const section = document.querySelector("section:target") ?? document.querySelector("section");
    menu.value = section.id;
    document.title = section.querySelector("h1").textContent;
  };
  menu.addEventListener("change", () => { location.hash = menu.value; });
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
}

// A report is printed whole. A board's tables run to fifty pages, so it prints those that the reader opened.
addEventListener("beforeprint", () => {
  if (menu) return;
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const detail of closed) detail.open = true;
  addEventListener("afterprint", () => { for (const detail of closed) detail.open = false; }, { once: true });
});
