"use strict";

/** @type {(detail: Detail) => HTMLElement} */
function verdictPanel(detail) {
  const bounds = Object.entries(detail.bounds).map(([key, cycles]) => [
    labelOf(key), bar(cycles / detail.cycles, key === detail.bottleneck ? "hot" : ""), formatCycles(cycles),
  ]);
  return html("div", { class: "panel" },
    html("p", {}, html("span", { class: "figure" }, `${formatCycles(detail.cycles)} cycles`),
      ` per iteration on ${detail.core}`),
    detail.paths > 1 && html("p", { class: "faint" },
      `The slowest of ${detail.paths} paths; the fastest takes ${formatCycles(detail.fastest_cycles)}.`),
    html("p", {}, `${detail.explanation} ${detail.excess}`),
    plainTable([], bounds));
}

/** @type {(report: Report, detail: Detail) => HTMLElement} */
function whatIfPanel(report, detail) {
  const rows = Object.entries(detail.what_if).flatMap(([key, outcome]) => (outcome ? [[
    report.scenarios[key], bar(outcome.cycles / detail.cycles), formatCycles(outcome.cycles),
    html("b", { class: outcome.speedup > 1 ? "good" : "faint" }, formatSpeedup(outcome.speedup)),
  ]] : []));
  return panel("What if", plainTable(["Upper bounds", "", "Cycles", "Speedup"], rows));
}

/** @type {(advice: Advice, detail: Detail, listing: Listing) => HTMLElement} */
function adviceItem(advice, detail, listing) {
  const positions = advice.instructions.map(({ instruction }) => instruction);
  const places = new Set(positions.flatMap((position) => {
    const { source } = detail.instructions[position];
    return source ? [`${fileNameOf(source.file)}:${source.line}`] : [];
  }));
  const mostPlaces = 4;
  const show = html("button", { type: "button" },
    `Show ${positions.length === 1 ? "the instruction" : `the ${positions.length} instructions`}`);
  show.addEventListener("click", () => listing.reveal(positions));
  return html("li", {},
    html("p", {}, html("span", { class: `tag ${advice.level}` }, advice.level), html("b", {}, advice.title),
      advice.speedup !== null && html("span", { class: "good" },
        ` up to ${formatSpeedup(advice.speedup)}, ${formatCycles(advice.cycles ?? 0)} cycles`)),
    html("p", { class: "faint" }, advice.evidence),
    html("p", {}, advice.change.split("`").map((text, i) => (i % 2 ? html("code", {}, text) : text))),
    html("p", { class: "faint" }, show, " ", [...places].slice(0, mostPlaces).join(", ")));
}

/** @type {(metrics: Metrics) => HTMLElement} */
function metricsPanel(metrics) {
  /** @type {(key: string) => Child} */
  const peak = (key) => {
    const percent = metrics.peak_percent[key];
    return percent !== null && `${percent.toFixed(0)}% of peak`;
  };
  return panel("Each iteration", plainTable([], [
    ["Instructions", `${metrics.instructions}`, `${metrics.code_bytes} bytes`],
    ["Stack references", `${metrics.stack_references}`, `${metrics.spills} spills, ${metrics.reloads} reloads`],
    ["FLOPs", `${metrics.flops}`, peak("flops")],
    ["Bytes loaded", `${metrics.bytes_loaded}`, peak("load")],
    ["Bytes stored", `${metrics.bytes_stored}`, peak("store")],
  ]));
}

/** @type {(metrics: Metrics) => HTMLElement} */
function vectorizationPanel({ vectorization }) {
  /** @type {(use: VectorUse | null) => string} */
  const cell = (use) => (use ? `${use.ratio.toFixed(0)}% / ${use.width_use.toFixed(0)}%` : "–");
  const rows = Object.keys(vectorization.all).filter((work) => vectorization.all[work])
    .map((work) => [work, ...Object.values(vectorization).map((uses) => cell(uses[work]))]);
  return panel("Vectorized / width used", plainTable(["", "All", "Integer", "FP"], rows));
}

/** @type {(report: Report, detail: Detail) => Child[]} */
function analysisPanels(report, detail) {
  const listing = new Listing(detail);
  const isAdvised = Object.values(detail.what_if).some(Boolean);
  return [
    ...detail.warnings.map((text) => html("p", { class: "warning" }, text)),
    html("div", { class: "pair" }, verdictPanel(detail), isAdvised ? whatIfPanel(report, detail)
      : panel("What if", html("p", { class: "faint" },
        "A path that returns or passes through an inner loop has no such figures, and no advice."))),
    isAdvised && panel("Advice", detail.advice.length === 0
      ? html("p", { class: "faint" }, "Nothing in this code points to a change.")
      : html("ol", { class: "advice" }, detail.advice.map((advice) => adviceItem(advice, detail, listing)))),
    listing.element,
    portHeatMap(detail, listing),
    detail.timeline.length > 0 && timelineChart(detail, listing),
    html("div", { class: "pair" }, metricsPanel(detail.metrics), vectorizationPanel(detail.metrics)),
    html("p", { class: "faint" }, detail.notes.join(" ")),
  ];
}

/** @type {(report: Report, index: number) => Child} */
function withoutAnalysis(report, index) {
  const row = report.rows[index];
  if (row.spin_wait) return false;
  if (row.innermost) {
    return html("p", {}, "This page does not hold its full analysis. ", html("code", {}, "portent analyze"),
      " gives it for ", html("code", {}, `--loop ${row.id}`), ".");
  }
  const mostLinks = 50;
  const inner = [...report.rows.keys()].filter((i) => report.rows[i].parent === index).slice(0, mostLinks);
  return inner.length > 0 && html("p", { class: "links" }, "It holds",
    inner.map((i) => html("a", { href: `#row-${i}` }, report.rows[i].name)));
}

/** @type {(report: Report, index: number, section: HTMLElement) => void} */
function showDetail(report, index, section) {
  const row = report.rows[index];
  const full = fullName(report, index);
  const brief = fullName(report, index, briefName);
  section.replaceChildren();
  fill(section, {}, [
    html("h2", {}, brief, " ", html("span", { class: "faint" }, row.place)),
    brief !== full && html("p", { class: "faint" }, full),
    row.facts && html("dl", {}, row.facts.flatMap(({ label, text }) =>
      [html("dt", {}, label), html("dd", {}, text)])),
    row.memory_wait && html("p", { class: "warning" },
      `Waiting on memory. ${row.memory_wait} The gains below are out of reach until the data is in cache.`),
    row.detail === undefined ? withoutAnalysis(report, index)
      : analysisPanels(report, /** @type {Detail} */ (embeddedJson(`detail-${row.detail}`))),
  ]);
}
