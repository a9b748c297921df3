"use strict";

const TREE_ROW_HEIGHT = 26;
const TREE_ROWS_SHOWN = 12;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/**
 * @typedef {object} Column
 * @property {keyof Row} key
 * @property {string} title
 * @property {number} rems Its least width.
 * @property {number} [growth] Its share of the room that is left.
 * @property {(value: number) => Child | Child[]} [format] Only for numbers.
 */

/** @type {Column[]} */
const TREE_COLUMNS = [
  { key: "name", title: "Function or loop", rems: 11, growth: 3 },
  { key: "coverage", title: "Total", rems: 7.5, format: (value) => [bar(value / 100), formatPercent(value)] },
  { key: "own", title: "Own", rems: 4.2, format: (value) => formatPercent(value) },
  { key: "seconds", title: "Seconds", rems: 5.4, format: (value) => value.toFixed(2) },
  { key: "cycles", title: "Cycles", rems: 4.8, format: (value) => formatCycles(value) },
  { key: "hot_path_cycles", title: "Hot path", rems: 5.6, format: (value) => formatCycles(value) },
  { key: "bottleneck", title: "Bottleneck", rems: 7.2 },
  { key: "width", title: "Vectors", rems: 5.2, format: (bits) => (bits ? `${bits} bits` : "scalar") },
  { key: "speedup", title: "Gain", rems: 4.4, format: (value) => value > 1 && formatSpeedup(value) },
  { key: "advice", title: "Advice", rems: 8, growth: 3 },
  { key: "place", title: "Where", rems: 7, growth: 2.5 },
];

/** @type {(column: Column) => string} */
const columnWidth = ({ rems, growth }) => (growth ? `minmax(${rems}rem, ${growth}fr)` : `${rems}rem`);

/** @type {(row: Row) => Row} While a loop waits, that matters more than any advice. */
function withWaitAsAdvice(row) {
  if (row.spin_wait) return { ...row, advice: "Spin-wait" };
  return row.memory_wait ? { ...row, advice: "Waiting on memory" } : row;
}

/** The sortable tree of functions and loops. Only the rows in view are in the document. */
class LoopTree {
  /**
   * @param {Report} report
   * @param {HTMLElement} section
   */
  constructor(report, section) {
    this.report = report;
    this.rows = report.rows.map(withWaitAsAdvice);
    this.columns = TREE_COLUMNS.filter(({ key }) => this.rows.some((row) => row[key] !== undefined));
    /** @type {Column | undefined} */
    this.order = this.columns.find(({ key }) => key === "coverage");
    this.reversed = false;
    this.filter = "";
    this.flat = false;
    /** @type {Set<number>} */
    this.collapsed = new Set();
    this.parents = new Set(this.rows.map((row) => row.parent));
    /** @type {{index: number, depth: number}[]} */
    this.lines = [];
    this.selected = -1;
    this.cursor = 0;

    this.header = html("div", { class: "tree-row tree-header", role: "row" },
      this.columns.map((column) => this.headerCell(column)));
    this.body = html("div", { class: "tree-body", role: "rowgroup" });
    this.count = html("span", { class: "faint", "aria-live": "polite" });
    this.grid = html("div", {
      class: "tree", role: "treegrid", tabindex: 0, "aria-label": "Functions and loops",
      style: `--columns:${this.columns.map(columnWidth).join(" ")};` +
        `--least-width:${this.columns.reduce((sum, { rems }) => sum + rems, 0)}rem;` +
        `--row:${TREE_ROW_HEIGHT}px;max-height:${(TREE_ROWS_SHOWN + 1.5) * TREE_ROW_HEIGHT}px`,
    }, this.header, this.body);
    this.grid.addEventListener("scroll", () => this.draw());
    this.grid.addEventListener("keydown", (event) => this.onKey(event));
    section.append(this.toolbar(), this.grid);
    this.arrange();
  }

  toolbar() {
    const search = /** @type {HTMLInputElement} */ (html("input", {
      type: "search", placeholder: "Filter ( / )", "aria-label": "Filter by name, file, bottleneck or advice",
    }));
    search.addEventListener("input", () => {
      this.filter = search.value.toLowerCase();
      this.restart();
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === search) return;
      event.preventDefault();
      search.focus();
    });
    const flat = html("input", { type: "checkbox" });
    flat.addEventListener("change", () => {
      this.flat = !this.flat;
      this.restart();
    });
    return html("div", { class: "toolbar" }, html("h2", {}, "All loops"), search,
      this.parents.size > 1 && html("label", {}, flat, " Innermost loops only"), this.count);
  }

  /** @param {Column} column */
  headerCell(column) {
    const button = html("button", { type: "button" }, column.title);
    button.addEventListener("click", () => {
      this.reversed = this.order === column && !this.reversed;
      this.order = column;
      this.restart();
    });
    return html("div", { role: "columnheader", class: column.format ? "number" : "" }, button);
  }

  restart() {
    this.cursor = 0;
    this.grid.scrollTop = 0;
    this.arrange();
  }

  /** Numbers come largest first. A row with no value sorts as the best of those that it holds. */
  comparison() {
    const { order, rows } = this;
    if (!order) return () => 0;
    const sign = Boolean(order.format) === this.reversed ? 1 : -1;
    /** @type {(a: unknown, b: unknown) => number} */
    const compare = (a, b) => {
      if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
      return sign * (order.format ? Number(a) - Number(b) : NATURAL_ORDER.compare(String(a), String(b)));
    };
    const values = rows.map((row, index) =>
      this.flat && order.key === "name" ? fullName(this.report, index) : row[order.key]);
    for (let index = rows.length - 1; index >= 0; --index) {
      const { parent } = rows[index];
      const inherits = parent >= 0 && rows[parent][order.key] === undefined;
      if (inherits && compare(values[index], values[parent]) < 0) values[parent] = values[index];
    }
    return (/** @type {number} */ a, /** @type {number} */ b) => compare(values[a], values[b]);
  }

  /** The rows that match, those that they hold, and those that hold them. */
  matches() {
    /** @type {boolean[]} */
    const kept = [];
    for (const { name, id, place, bottleneck, advice, parent } of this.rows) {
      kept.push(!this.filter || kept[parent] ||
        [name, id, place, bottleneck, advice].join("\n").toLowerCase().includes(this.filter));
    }
    for (let index = kept.length - 1; index >= 0; --index) {
      if (kept[index] && this.rows[index].parent >= 0) kept[this.rows[index].parent] = true;
    }
    return kept;
  }

  arrange() {
    const kept = this.matches();
    /** @type {number[][]} Shifted by one, so that the roots come first. */
    const children = [[], ...this.rows.map(() => [])];
    let loops = 0;
    this.rows.forEach((row, index) => {
      if (!kept[index] || (this.flat && !row.innermost)) return;
      children[this.flat ? 0 : row.parent + 1].push(index);
      if (row.id !== undefined) ++loops;
    });
    const compare = this.comparison();
    this.lines = [];
    for (const open = [{ index: -1, depth: -1 }]; open.length > 0;) {
      const line = open[open.length - 1];
      open.pop();
      if (line.index >= 0) this.lines.push(line);
      if (this.collapsed.has(line.index)) continue;
      for (const index of children[line.index + 1].sort(compare).reverse()) {
        open.push({ index, depth: line.depth + 1 });
      }
    }
    this.count.textContent = `${loops.toLocaleString("en")} shown`;
    this.columns.forEach((column, i) => {
      const direction = Boolean(column.format) === this.reversed ? "ascending" : "descending";
      this.header.children[i].setAttribute("aria-sort", column === this.order ? direction : "none");
    });
    this.grid.setAttribute("aria-rowcount", String(this.lines.length + 1));
    this.body.style.height = `${this.lines.length * TREE_ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(Math.floor(this.grid.scrollTop / TREE_ROW_HEIGHT) - TREE_ROWS_SHOWN, 0);
    const shown = this.lines.slice(first, first + 3 * TREE_ROWS_SHOWN);
    this.body.replaceChildren(...shown.map((_, i) => this.lineElement(first + i)));
    this.grid.setAttribute("aria-activedescendant", `line-${this.cursor}`);
  }

  /** @param {number} position */
  lineElement(position) {
    const { index, depth } = this.lines[position];
    const row = this.rows[index];
    const cells = this.columns.slice(1).map(({ key, format }) => {
      const value = row[key];
      if (value === undefined) return html("div", { role: "gridcell" });
      return format ? html("div", { role: "gridcell", class: "number" }, format(Number(value)))
        : html("div", { role: "gridcell", class: "clipped", title: String(value) }, String(value));
    });
    const line = html("div", {
      id: `line-${position}`, role: "row", style: `top:${position * TREE_ROW_HEIGHT}px`,
      class: `tree-row${position === this.cursor ? " cursor" : ""}${row.id === undefined ? " function" : ""}`,
      "aria-level": depth + 1, "aria-rowindex": position + 2, "aria-selected": String(index === this.selected),
    }, this.nameCell(index, depth), cells);
    if (this.parents.has(index)) line.setAttribute("aria-expanded", String(!this.collapsed.has(index)));
    line.addEventListener("click", () => this.open(index));
    return line;
  }

  /**
   * @param {number} index
   * @param {number} depth
   */
  nameCell(index, depth) {
    const deepest = 10;
    const name = this.flat ? fullName(this.report, index) : this.rows[index].name;
    const brief = this.flat ? fullName(this.report, index, briefName) : briefName(this.rows[index]);
    const twisty = html("span", { class: "twisty", "aria-hidden": "true" });
    if (this.parents.has(index)) {
      twisty.addEventListener("click", (event) => {
        event.stopPropagation();
        this.setCollapsed(index, !this.collapsed.has(index));
      });
    }
    return html("div", {
      role: "gridcell", class: "name", title: name, style: `padding-left:${Math.min(depth, deepest)}rem`,
    }, twisty, clippedName(brief));
  }

  /**
   * @param {number} index
   * @param {boolean} collapsed
   */
  setCollapsed(index, collapsed) {
    if (collapsed) this.collapsed.add(index);
    else this.collapsed.delete(index);
    this.arrange();
  }

  /** @param {number} index */
  open(index) {
    if (location.hash === `#row-${index}`) byId("detail").focus();
    else location.hash = `#row-${index}`;
  }

  /** @param {number} index */
  select(index) {
    this.selected = index;
    const position = this.lines.findIndex((line) => line.index === index);
    this.moveTo(position < 0 ? this.cursor : position);
  }

  /** @param {number} position */
  moveTo(position) {
    this.cursor = position;
    const top = position * TREE_ROW_HEIGHT;
    const lowest = top + 2 * TREE_ROW_HEIGHT - this.grid.clientHeight;
    this.grid.scrollTop = Math.min(Math.max(this.grid.scrollTop, lowest), top);
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const line = this.lines[this.cursor];
    if (event.target !== this.grid || !line) return;
    const position = moveCursor(event.key, this.cursor, this.lines.length);
    if (position !== null) this.moveTo(position);
    else if (event.key === "Enter") this.open(line.index);
    else if (event.key === "ArrowLeft") this.setCollapsed(line.index, true);
    else if (event.key === "ArrowRight") this.setCollapsed(line.index, false);
    else return;
    event.preventDefault();
  }
}
