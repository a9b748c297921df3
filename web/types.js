"use strict";
// What src/report/html_*.cc put in the page. The scripts in this folder share one scope.

/**
 * @typedef {{label: string, text: string}} Fact
 * @typedef {{label: string, speedup: number}} Overall
 *
 * @typedef {object} Row A function or a loop. Each comes after its parent.
 * @property {string} name
 * @property {string} [brief] A long name without its template arguments and outer scopes.
 * @property {number} parent A position in Report.rows, or -1.
 * @property {string} [id] Absent for a function.
 * @property {string} [place]
 * @property {boolean} [innermost]
 * @property {number} [instructions]
 * @property {number} [cycles] Of the slowest path.
 * @property {number} [hot_path_cycles] A profile has these instead.
 * @property {string} [bottleneck]
 * @property {number} [width]
 * @property {number} [coverage] Percent of the run, with inner loops.
 * @property {number} [own] The same without them.
 * @property {number} [seconds]
 * @property {number} [speedup] By the advice below.
 * @property {string} [advice]
 * @property {string} [level] Of that advice.
 * @property {string} [memory_wait] Why it is thought to wait on memory.
 * @property {boolean} [spin_wait]
 * @property {Fact[]} [facts]
 * @property {number} [detail] The number of the block that holds its Detail.
 *
 * @typedef {object} Report
 * @property {string} title
 * @property {string} subtitle
 * @property {string[]} notes
 * @property {string[]} warnings
 * @property {Row[]} rows
 * @property {Record<string, string>} scenarios Labels of the what-ifs, by key.
 * @property {Overall[]} [overall] Only a profile has this.
 *
 * @typedef {{file: string, line: number}} SourceLine
 * @typedef {{text: string, line: number, source: SourceLine | null, uops: number, latency: number,
 *   ports: Record<string, number>, critical: boolean}} Instruction
 * @typedef {{from: number, to: number, distance: number, carrier: string}} Dependency
 * @typedef {{file: string, lines: {line: number, text: string}[]}} Excerpt
 * @typedef {{cycles: number, speedup: number, bottleneck: string}} WhatIf
 * @typedef {{level: string, title: string, evidence: string, change: string,
 *   speedup: number | null, cycles: number | null, instructions: {instruction: number}[]}} Advice
 * @typedef {{ratio: number, width_use: number}} VectorUse
 *
 * @typedef {object} Metrics
 * @property {number} instructions
 * @property {number} code_bytes
 * @property {number} stack_references
 * @property {number} spills
 * @property {number} reloads
 * @property {number} flops
 * @property {number} bytes_loaded
 * @property {number} bytes_stored
 * @property {Record<string, number | null>} peak_percent
 * @property {{instruction: number, kind: string, stride: number | null}[]} accesses
 * @property {Record<string, Record<string, VectorUse | null>>} vectorization
 *
 * @typedef {object} Detail One path of one loop. Instructions are named by position.
 * @property {string} core
 * @property {number} cycles
 * @property {number} fastest_cycles
 * @property {number} paths
 * @property {string} bottleneck
 * @property {Record<string, number>} bounds
 * @property {string} explanation
 * @property {string} excess
 * @property {number} critical_path
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {Instruction[]} instructions
 * @property {number[]} [samples] Percent of the loop's samples that land behind each instruction.
 * @property {Record<string, number>} ports
 * @property {Dependency[]} dependencies
 * @property {{cycles: number, instructions: number[]}[]} recurrences Slowest first.
 * @property {number[][]} timeline Iteration, instruction, and the cycles in which it was
 *   dispatched, ready, issued, executed and retired.
 * @property {Excerpt[]} sources
 * @property {Metrics} metrics
 * @property {Record<string, WhatIf | null>} what_if
 * @property {Advice[]} advice
 */
