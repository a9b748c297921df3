"use strict";

const LISTING_ROW_HEIGHT = 22;
const ARC_GUTTER = 56;

/** Source beside assembly, with the dependency chains in the margin. */
class Listing {
  /** @param {Detail} detail */
  constructor(detail) {
    this.detail = detail;
    /** @type {Element[][]} All that lights up with each instruction. */
    this.linked = detail.instructions.map(() => []);
    /** @type {Map<string, number[]>} */
    this.bySourceLine = new Map();
    detail.instructions.forEach(({ source }, position) => {
      const key = `${source?.file}:${source?.line}`;
      if (!this.bySourceLine.has(key)) this.bySourceLine.set(key, []);
      this.bySourceLine.get(key)?.push(position);
    });
    /** @type {number[]} What stays lit when the pointer is elsewhere. */
    this.pinned = [];
    /** @type {Element[]} */
    this.lit = [];
    this.ownArcs = svg("g", { class: "own" });
    this.accesses = new Map(detail.metrics.accesses.map((access) => [access.instruction, access]));
    this.rows = detail.instructions.map((_, position) => this.instructionRow(position));
    const hasSource = detail.sources.some(({ lines }) => lines.length > 0);
    this.element = html("div", { class: hasSource ? "pair listing" : "listing" },
      detail.sources.length > 0 && panel("Source", detail.sources.map((excerpt) => this.excerpt(excerpt))),
      this.assemblyPanel());
  }

  /**
   * Makes an element light up with these instructions, and they with it.
   * @template {Element} T
   * @param {T} element
   * @param {number[]} positions
   * @returns {T}
   */
  link(element, positions) {
    for (const position of positions) this.linked[position].push(element);
    element.addEventListener("mouseenter", () => this.light(positions));
    element.addEventListener("mouseleave", () => this.light(this.pinned));
    for (const type of ["click", "focus"]) element.addEventListener(type, () => this.pin(positions));
    return element;
  }

  /** @param {number[]} positions */
  pin(positions) {
    this.pinned = positions;
    this.light(positions);
  }

  /** @param {number[]} positions */
  reveal(positions) {
    this.rows[positions[0]].focus();
    this.rows[positions[0]].scrollIntoView({ block: "center" });
    this.pin(positions);
  }

  /** @param {number[]} positions */
  light(positions) {
    for (const element of this.lit) element.classList.remove("lit");
    this.lit = positions.flatMap((position) => this.linked[position]);
    for (const element of this.lit) element.classList.add("lit");
    const own = positions.length === 1
      ? this.detail.dependencies.filter(({ from, to }) => from === positions[0] || to === positions[0]) : [];
    this.ownArcs.replaceChildren(...own.map((dependency) => dependencyArc(dependency)));
  }

  /**
   * The list is one stop for Tab, and the arrow keys move within it.
   * @param {HTMLElement[]} rows
   */
  static rove(rows) {
    let stop = rows[0];
    rows.forEach((row, position) => {
      row.tabIndex = position === 0 ? 0 : -1;
      row.addEventListener("focus", () => {
        stop.tabIndex = -1;
        stop = row;
        stop.tabIndex = 0;
      });
      row.addEventListener("keydown", (event) => {
        const next = moveCursor(event.key, position, rows.length);
        if (next === null) return;
        event.preventDefault();
        rows[next].focus();
      });
    });
  }

  /** @param {Excerpt} excerpt */
  excerpt({ file, lines }) {
    const title = html("p", { class: "faint clipped", title: file },
      fileNameOf(file), lines.length === 0 && " could not be read, or is not named as source code");
    /** @type {HTMLElement[]} */
    const withCode = [];
    const rows = lines.map(({ line, text }, i) => {
      const positions = this.bySourceLine.get(`${file}:${line}`);
      const follows = i === 0 || lines[i - 1].line === line - 1;
      const row = html("div", { class: `source-line${positions ? "" : " faint"}${follows ? "" : " gap"}` },
        html("span", { class: "faint" }, String(line)), html("span", {}, text));
      if (positions) withCode.push(this.link(row, positions));
      return row;
    });
    Listing.rove(withCode);
    return html("div", { class: "source" }, title, rows);
  }

  /** @param {number} position */
  instructionRow(position) {
    const { line, text, uops, latency } = this.detail.instructions[position];
    const access = this.accesses.get(position);
    const share = this.detail.samples?.[position];
    const isStrided = access?.kind === "strided";
    return this.link(html("tr", {},
      html("td", { class: "faint" }, String(line)),
      html("td", { class: "code" }, text),
      html("td", {}, String(uops)),
      html("td", {}, String(latency)),
      html("td", { class: "faint words" }, access && (isStrided ? `stride ${access.stride}` : labelOf(access.kind))),
      share !== undefined && html("td", {}, share > 0 && [bar(share / 100, "hot"), formatPercent(share)]),
    ), [position]);
  }

  chainArcs() {
    const { dependencies, instructions, recurrences } = this.detail;
    const slowest = new Set(recurrences
      .filter(({ cycles }) => cycles === recurrences[0].cycles).flatMap((chain) => chain.instructions));
    const critical = [...instructions.keys()].filter((position) => instructions[position].critical);
    const next = new Map(critical.map((position, i) => [position, critical[i + 1]]));
    return [
      svg("g", { class: "critical" }, dependencies
        .filter(({ from, to, distance }) => distance === 0 && next.get(from) === to).map(dependencyArc)),
      svg("g", { class: "recurrence" }, dependencies
        .filter(({ from, to }) => slowest.has(from) && slowest.has(to)).map(dependencyArc)),
    ];
  }

  assemblyPanel() {
    const { critical_path: criticalPath, recurrences, samples } = this.detail;
    Listing.rove(this.rows);
    const headings = html("tr", {}, html("th", {}, "Line"), html("th", { class: "words" }, "Instruction"),
      html("th", {}, "Uops"), html("th", {}, "Latency"), html("th", { class: "words" }, "Access"),
      samples && html("th", {}, "Samples"));
    /** @type {[string, string][]} */
    const keys = [["critical", `critical path, ${formatCycles(criticalPath)} cycles`]];
    if (recurrences.length > 0) {
      keys.push(["recurrence", `slowest recurrence, ${formatCycles(recurrences[0].cycles)} cycles`]);
    }
    return panel("Assembly",
      html("div", { class: "assembly", style: `--row:${LISTING_ROW_HEIGHT}px` },
        svg("svg", { width: ARC_GUTTER, height: (this.rows.length + 1) * LISTING_ROW_HEIGHT, "aria-hidden": "true" },
          this.chainArcs(), this.ownArcs),
        html("table", {}, headings, this.rows)),
      legend([...keys, ["own", "chosen instruction"], ["carried", "to a later iteration"]]));
  }
}

/** @type {(dependency: Dependency) => SVGElement} */
function dependencyArc({ from, to, distance, carrier }) {
  // Arcs leave a row below its middle and enter above, so that one to itself is a loop.
  const start = (from + 1.5) * LISTING_ROW_HEIGHT + 4;
  const end = (to + 1.5) * LISTING_ROW_HEIGHT - 4;
  const edge = ARC_GUTTER - 2;
  const reach = edge - Math.min(16 + 6 * Math.abs(to - from) + (distance > 0 ? 14 : 0), 1.25 * edge);
  return svg("g", {},
    svg("title", {}, carrier),
    svg("path", {
      class: distance > 0 ? "carried" : "", d: `M${edge},${start} C${reach},${start} ${reach},${end} ${edge - 4},${end}`,
    }),
    svg("polygon", { points: `${edge + 1},${end} ${edge - 6},${end - 3.5} ${edge - 6},${end + 3.5}` }));
}
