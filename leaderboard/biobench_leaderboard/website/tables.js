// Sorting, filtering and folding, all kept in the address. Without scripts the tables are whole.
"use strict";

const settings = new URLSearchParams(location.search);

function remember(name, value) {
  if (value === null) settings.delete(name);
  else settings.set(name, value);
  const query = settings.toString().replaceAll("%2C", ",");
  history.replaceState(null, "", location.pathname + (query && `?${query}`) + location.hash);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

class Table {
  constructor(table) {
    this.name = table.closest("section").id;
    this.body = table.tBodies[0];
    this.headings = [...table.tHead.rows[0].cells];
    this.rows = [...this.body.rows];
    this.parents = new Map();
    this.opened = new Set();
    for (const heading of this.headings) {
      const button = element("button", { type: "button" }, ...[...heading.childNodes].filter((node) => node.tagName !== "A"));
      button.addEventListener("click", () => this.toggleOrder(heading));
      heading.append(button);
    }
    this.foldSweeps();
    const [column, order] = (settings.get(`sort-${this.name}`) ?? "").split("-");
    if (column && this.headings[column]) this.sort(this.headings[column], order);
    else if (this.parents.size) this.arrange();
  }

  // A sweep folds under its system's own row or, if there is none, stays as it is.
  foldSweeps() {
    const own = new Map();
    for (const row of this.rows.filter((row) => !row.classList.contains("swept"))) {
      const isPlain = row.querySelector("th").textContent.replace(/( [*†‡§!])+$/, "") === row.dataset.family;
      if (isPlain || !own.has(row.dataset.family)) own.set(row.dataset.family, row);
    }
    for (const row of this.rows.filter((row) => row.classList.contains("swept"))) {
      if (own.has(row.dataset.family)) this.parents.set(row, own.get(row.dataset.family));
    }
    for (const [parent, children] of Map.groupBy(this.parents.keys(), (row) => this.parents.get(row))) {
      const button = element("button", { type: "button", className: "fold" }, `${children.length} more from a sweep`);
      button.ariaExpanded = "false";
      button.addEventListener("click", () => {
        const isOpen = !this.opened.delete(parent) && Boolean(this.opened.add(parent));
        button.ariaExpanded = String(isOpen);
        for (const row of children) row.classList.toggle("folded", !isOpen);
      });
      parent.querySelector("th").append(button);
      for (const row of children) row.classList.add("child", "folded");
    }
  }

  // The first click puts the best first.
  toggleOrder(heading) {
    const first = heading.dataset.better === "1" ? "descending" : "ascending";
    const other = first === "ascending" ? "descending" : "ascending";
    const order = heading.getAttribute("aria-sort") === first ? other : first;
    this.sort(heading, order);
    remember(`sort-${this.name}`, `${heading.cellIndex}-${order}`);
  }

  sort(heading, order) {
    const sign = order === "descending" ? -1 : 1;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const keyed = this.rows.map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, text: cell.textContent, value: parseFloat(cell.dataset.value) };
    });
    const byValue = (a, b) => isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value) || 0;
    keyed.sort(heading.classList.contains("number") ? byValue : (a, b) => sign * compare(a.text, b.text));
    this.arrange(keyed.map(({ row }) => row));
  }

  arrange(rows = this.rows) {
    const below = Map.groupBy(rows, (row) => this.parents.get(row));
    this.body.replaceChildren(...below.get(undefined).flatMap((row) => [row, ...(below.get(row) ?? [])]));
  }
}

function startFilter(box) {
  const input = box.querySelector("input");
  const rows = [...document.querySelectorAll("tr[data-family]")];
  const names = rows.map((row) => row.querySelector("th a").textContent.toLowerCase());
  const apply = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    document.body.classList.toggle("filtered", words.length > 0);
    rows.forEach((row, at) => (row.hidden = !words.every((word) => names[at].includes(word))));
    const first = rows.filter((row) => row.parentElement === rows[0].parentElement);
    const shown = first.filter((row) => !row.hidden).length;
    box.querySelector("output").value = words.length ? `${shown} of ${first.length}` : "";
  };
  box.hidden = false;
  input.value = settings.get("filter") ?? "";
  input.addEventListener("input", () => {
    apply();
    remember("filter", input.value || null);
  });
  if (input.value) apply();
}

function saveAsSvg(svg, name) {
  const copy = svg.cloneNode(true);
  copy.style.color = "#1b1f24";
  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}

for (const table of document.querySelectorAll("table.sortable")) new Table(table);
for (const box of document.querySelectorAll(".filter")) startFilter(box);
for (const button of document.querySelectorAll("figure .save")) {
  const figure = button.closest("figure");
  button.hidden = false;
  button.addEventListener("click", () => saveAsSvg(figure.querySelector("svg"), figure.querySelector("b").textContent));
}
// On a phone a long key would push its table off the screen.
for (const key of document.querySelectorAll(".key")) key.open = innerWidth > 600 || key.querySelectorAll("li").length < 5;
