#!/usr/bin/env python3
"""Compares portent's predictions with this machine's timings, on the inner loops of binaries.

Each loop runs at its own alignment and, where it can, with its own exit test. Loops that differ
only in their addresses count once. Those that portent could not time on a quiet machine, or whose
data does not fit the L1 cache, are left out.
"""
import argparse
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Loop:
    name: str
    predicted: float
    measured: float
    branches: int

    @property
    def error(self) -> float:
        return abs(self.predicted / self.measured - 1)


def is_timed_in_l1(region: dict[str, Any]) -> bool:
    measurement = region["measurement"]
    return (region["kind"] == "loop" and bool(measurement["quiet"])
            and not any("more data than" in note for note in measurement["notes"]))


def measure_loops(portent: str, binary: Path) -> dict[str, Loop]:
    """By their code, less its addresses."""
    command = [portent, str(binary), "--measure", "--syntax", "intel", "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr.strip())
    loops = {}
    for region in filter(is_timed_in_l1, json.loads(done.stdout)["regions"]):
        texts = [instruction["text"] for instruction in region["instructions"]]
        code = re.sub(r"0x\w+|rip [+-] \d+", "", ";".join(texts))
        loops[code] = Loop(f"{binary.name} {region['id']}", region["cycles"], region["measured"],
                           sum(text.startswith("j") for text in texts))
    return loops


def summarize(title: str, loops: list[Loop]) -> None:
    if not loops:
        return
    errors = [loop.error for loop in loops]
    print(f"{title}: {len(loops)} loops, mean error {statistics.mean(errors):.1%}, median "
          f"{statistics.median(errors):.1%}, "
          f"{sum(error <= 0.1 for error in errors) / len(errors):.0%} within 10%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, nargs="+", metavar="BINARY")
    parser.add_argument("--portent", default="build/portent")
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="list the N worst loops")
    args = parser.parse_args()

    by_code: dict[str, Loop] = {}
    for binary in args.binaries:
        by_code |= measure_loops(args.portent, binary)
    loops = sorted(by_code.values(), key=lambda loop: loop.error, reverse=True)
    for loop in loops[:args.worst]:
        print(f"{loop.name}: predicted {loop.predicted:.2f}, measured {loop.measured:.2f}")
    summarize("One branch", [loop for loop in loops if loop.branches == 1])
    summarize("Several branches", [loop for loop in loops if loop.branches > 1])


if __name__ == "__main__":
    main()
