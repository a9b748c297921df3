"use strict";

/** @type {(cycles: number | undefined, share: number) => HTMLElement} */
const heatCell = (cycles, share) => (cycles
  ? html("td", { style: `--heat:${Math.min(share, 1).toFixed(2)}` }, formatCycles(cycles)) : html("td"));

/** @type {(detail: Detail, listing: Listing) => HTMLElement} */
function portHeatMap(detail, listing) {
  const ports = Object.keys(detail.ports);
  const busiest = ports.reduce((most, port) => Math.max(most, detail.ports[port]), 0);
  const rows = detail.instructions.map(({ text, ports: own }, position) => listing.link(
    html("tr", {}, html("th", { scope: "row", class: "code" }, text),
      ports.map((port) => heatCell(own[port], own[port] / busiest))), [position]));
  return panel("Cycles on each port", html("div", { class: "scrolls", tabindex: 0 },
    html("table", { class: "heat" },
      html("tr", {}, html("td"), ports.map((port) => html("th", { scope: "col" }, port))),
      html("tr", { class: "total" }, html("th", { scope: "row" }, "Total"),
        ports.map((port) => heatCell(detail.ports[port], detail.ports[port] / busiest))),
      rows)));
}

/** @type {[string, string][]} From each time in a timeline's entry to the next. */
const TIMELINE_STAGES = [
  ["inputs", "waits for inputs"], ["port", "waits to issue"], ["runs", "executes"], ["retires", "waits to retire"],
];

/** @type {(detail: Detail, listing: Listing) => HTMLElement} */
function timelineChart(detail, listing) {
  const lastCycle = detail.timeline.reduce((last, entry) => Math.max(last, entry[entry.length - 1]), 1);
  /** @type {(cycles: number) => string} */
  const scaled = (cycles) => `${(100 * cycles) / lastCycle}%`;
  const rows = detail.timeline.map(([iteration, position, ...times]) => listing.link(
    html("div", { class: `timeline-row${position === 0 ? " first" : ""}` },
      html("span", { class: "faint" }, position === 0 && String(iteration + 1)),
      html("span", { class: "code clipped" }, detail.instructions[position].text),
      html("span", { class: "track" }, TIMELINE_STAGES.map(([kind, meaning], i) => times[i + 1] > times[i] &&
        html("i", {
          class: kind, title: `${meaning}: cycles ${times[i]} to ${times[i + 1]}`,
          style: `left:${scaled(times[i])};width:${scaled(times[i + 1] - times[i])}`,
        })))), [position]));
  const step = 5 * Math.ceil(lastCycle / 60);
  const ticks = Array.from({ length: Math.ceil(lastCycle / step) }, (_, i) =>
    html("span", { style: `left:${scaled(i * step)}` }, String(i * step)));
  return panel("Timeline of the first iterations",
    html("div", { class: "scrolls", tabindex: 0 },
      html("div", { class: "timeline-row axis faint" }, html("span"), html("span", {}, "Cycle"),
        html("span", { class: "track ticks" }, ticks)),
      rows),
    legend(TIMELINE_STAGES));
}
