"use strict";

const CARDS_SHOWN = 4;

/** @type {(row: Row) => string} */
const briefName = (row) => row.brief ?? row.name;

/** @type {(report: Report, index: number, nameOf?: (row: Row) => string) => string} With its function's. */
function fullName(report, index, nameOf = (row) => row.name) {
  const row = report.rows[index];
  let root = row;
  while (root.parent >= 0) root = report.rows[root.parent];
  return root === row ? nameOf(row) : `${nameOf(root)}, ${row.name}`;
}

/** @type {(name: string) => HTMLElement[]} Cut before its loop's number and core, which tell rows apart. */
function clippedName(name) {
  const cut = name.search(/(:\d+( \(\S+\))?|, loop \d+)?( on \S+)?$/);
  return [html("span", { class: "clipped" }, name.slice(0, cut)), html("span", { class: "kept" }, name.slice(cut))];
}

/** @type {(row: Row) => number} The percentage of the run that its advice would save. */
const timeSaved = (row) => (row.own ?? 0) * (1 - 1 / (row.speedup ?? 1));

/** @type {(report: Report) => number[]} */
function loopsWorthFixing(report) {
  const { rows, overall } = report;
  /** @type {(row: Row) => number} */
  const share = (row) => 1 - 1 / (row.speedup ?? 1);
  /** @type {(row: Row) => number} Without a profile, definite gains come before possible ones. */
  const gain = (row) => (overall ? timeSaved(row) : share(row) + Number(row.level === "gain"));
  /** @type {(row: Row) => number} */
  const size = (row) => row.own ?? row.cycles ?? 0;
  // In a profile, a hot loop with no known cure still comes before one that hardly runs.
  const incurableShare = 0.05;
  /** @type {(row: Row) => number} */
  const worth = (row) => Math.max(gain(row), incurableShare * (row.own ?? 0));
  return [...rows.keys()]
    .filter((index) => rows[index].detail !== undefined)
    .sort((a, b) => worth(rows[b]) - worth(rows[a]) || size(rows[b]) - size(rows[a]))
    .slice(0, CARDS_SHOWN);
}

/** @type {(report: Report, index: number) => HTMLElement} */
function loopCard(report, index) {
  const row = report.rows[index];
  const gains = (row.speedup ?? 1) > 1;
  const name = fullName(report, index);
  return html("a", { class: "card", href: `#row-${index}` },
    html("strong", { class: "name", title: name }, clippedName(fullName(report, index, briefName))),
    html("span", { class: "faint clipped" }, row.place),
    html("span", { class: gains ? "figure good" : "figure faint" },
      gains ? `up to ${formatSpeedup(row.speedup ?? 1)}` : "no gain predicted"),
    html("span", {}, row.level !== "gain" && row.level && html("span", { class: `tag ${row.level}` }, row.level),
      row.advice),
    html("span", { class: "faint" }, row.own === undefined
      ? `${formatCycles(row.cycles ?? 0)} cycles, bound by ${row.bottleneck}`
      : `${formatPercent(row.own)} of the run${gains ? `; saves ${formatPercent(timeSaved(row))}` : ""}`),
    row.memory_wait && html("span", { class: "tag warning" }, "waiting on memory"));
}

/** @type {(overall: Overall[]) => Child} */
function overallGains(overall) {
  const gains = overall.filter(({ speedup }) => speedup >= 1.005);
  return gains.length > 0 && html("p", { class: "overall" },
    html("span", { class: "faint" }, "The whole run, at most:"),
    gains.map(({ label, speedup }) => html("span", {}, html("b", {}, formatSpeedup(speedup)), ` ${label}`)));
}

/** @type {(report: Report, best: number[]) => void} */
function showOverview(report, best) {
  document.title = `${report.title} – portent`;
  fill(byId("heading"), {}, [
    html("h1", { title: report.title }, report.title),
    html("p", {}, report.subtitle),
    html("p", { class: "faint" }, report.notes.join(" ")),
    report.warnings.map((text) => html("p", { class: "warning" }, text)),
  ]);
  if (report.rows.length < 2 || best.length === 0) return;
  fill(byId("overview"), {}, [
    html("h2", {}, "Most worth fixing"),
    html("div", { class: "cards" }, best.map((index) => loopCard(report, index))),
    report.overall ? overallGains(report.overall)
      : html("p", { class: "faint" }, "Ranked by the advice alone.  ", html("code", {}, "portent record"),
        " finds out which loops take the time."),
  ]);
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
}

function showReport() {
  const report = /** @type {Report} */ (embeddedJson("report"));
  if (matchMedia("(prefers-color-scheme: dark)").matches) switchTheme();
  byId("theme").addEventListener("click", switchTheme);
  const best = loopsWorthFixing(report);
  showOverview(report, best);
  if (report.rows.length === 0) return byId("loops").append("There are no loops to show.");
  const tree = report.rows.length > 1 ? new LoopTree(report, byId("loops")) : null;

  /** @type {(index: number, focus: boolean) => void} */
  const open = (index, focus) => {
    tree?.select(index);
    showDetail(report, index, byId("detail"));
    if (!focus) return;
    byId("detail").focus({ preventScroll: true });
    byId("detail").scrollIntoView();
  };
  const follow = () => {
    const index = Number(location.hash.replace("#row-", "") || NaN);
    const isLinked = index in report.rows;
    open(isLinked ? index : best[0] ?? 0, isLinked);
  };
  addEventListener("hashchange", follow);
  // Following the link to the loop that is open already changes no address.
  document.addEventListener("click", (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    if (link && link.hash === location.hash) follow();
  });
  follow();
}
