#!/usr/bin/env python3
"""Times the forms that the loops of some binaries use most, each beside instructions that fill
known ports, and lists where this machine and its model disagree.

A form's own throughput hides a uop too many or on the wrong port; a blocker shows it.
"""
import argparse
import csv
import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from check_instructions import X86, assemble

COPIES = 10
TOLERANCE = 0.2
# None writes a register that a form uses.
VECTOR_BLOCKERS = {
    "logic": ["vpaddd xmm10, xmm15, xmm15"] * 4,
    "products": ["vmulps xmm10, xmm15, xmm15"] * 2,
    "sums": ["vaddps xmm10, xmm15, xmm15"] * 2,
    "shuffles": ["vpshufb xmm10, xmm15, xmm15"] * 2,
    "transfers": ["vmovd ebp, xmm15"] * 2,
}
INTEGER_BLOCKERS = {
    "ALUs": ["lea rbp, [rcx+1]"] * 6,
    "multipliers": ["imul rbp, rcx, 3"] * 2,
    "shifters": ["rorx rbp, rcx, 3"] * 3,
    "loads": ["mov rbp, [rsi+64]"] * 3,
    "stores": ["mov [rdi+640], rcx"] * 2,
}
# Their time depends on their data, or they need registers or a stack of their own.
LEFT_OUT = re.compile(
    r"^(f|j|call|ret|rep|lock|push|pop\s|leave|nop)|div|sqrt|gather|scatter|\b(mm\d|[a-d]h)\b")
# A pattern, and what takes its place in the first operand and in another.
RENAMED = [
    (r"(\w+:)?\[.*\]", "[rdi+{place}]", "[rsi]"),
    (r"^([xyz]mm)\d+", r"\g<1>{vector}", r"\g<1>1{source}"),
    (r"^k\d$", "k{mask}", "k5"),
    (r"^(r[a-d]x|r[sd]i|r[bs]p|r\d+)$", "r{general}", "rbx"),
    (r"^(e[a-d]x|e[sd]i|e[bs]p|r\d+d)$", "r{general}d", "ebx"),
    (r"^([a-d]x|[sd]i|bp|r\d+w)$", "r{general}w", "bx"),
    (r"^([a-d]l|[sd]il|bpl|r\d+b)$", "r{general}b", "cl"),
    (r"^-?\d+$", "1", "1"),
]


def form_of(text: str) -> str:
    """With fields for what differs between independent copies."""
    mnemonic, _, rest = text.replace("\t", " ").partition(" ")
    operands = []
    for position, operand in enumerate(rest.split(", ")):
        operand = re.sub(r"\{k\d", "{k7", operand).replace("{", "{{").replace("}", "}}")
        for pattern, first, other in RENAMED:
            renamed = first if position == 0 else other.format(source=1 + position)
            operand = re.sub(pattern, renamed, operand)
        operands.append(operand)
    return f"{mnemonic} {', '.join(operands)}"


def copy_of(form: str, number: int) -> str:
    return form.format(vector=number, general=8 + number % 7, mask=1 + number % 4,
                       place=64 * number if "mm" in form else 8 * number)


def count_forms(portent: str, binary: Path) -> Counter[str]:
    """How many loops have each."""
    done = subprocess.run([portent, str(binary), "--syntax", "intel", "--format", "json"],
                          capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr.strip())
    counts: Counter[str] = Counter()
    for region in json.loads(done.stdout)["regions"]:
        texts = [instruction["text"] for instruction in region["instructions"]]
        if region["kind"] == "loop":
            counts.update({form_of(text) for text in texts if not LEFT_OUT.search(text)})
    return counts


def write_loops(forms: list[str]) -> dict[tuple[str, str], bytes]:
    """By form and blocker."""
    bodies = {
        (form, name): [line for number in range(COPIES)
                       for line in (copy_of(form, number), *blocker)] + [X86.counter]
        for form in forms
        for name, blocker in (VECTOR_BLOCKERS if re.search(r"mm|\bk", form)
                              else INTEGER_BLOCKERS).items()}
    code = assemble(X86, {line for body in bodies.values() for line in body})
    blocks = {key: b"".join(code[line] for line in body) for key, body in bodies.items()
              if all(line in code for line in body)}
    return {key: block + X86.branch_back(len(block)) for key, block in blocks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, nargs="+", metavar="BINARY")
    parser.add_argument("--portent", default="build/portent")
    parser.add_argument("--model", help="a model file to check in place of this machine's")
    parser.add_argument("--forms", type=int, default=1000, metavar="N", help="the N most used")
    args = parser.parse_args()

    counts = sum((count_forms(args.portent, binary) for binary in args.binaries), Counter[str]())
    loops = write_loops([form for form, _ in counts.most_common(args.forms)])
    table = subprocess.run(
        [args.portent, "batch", "-", "--measure", *(["--model", args.model] if args.model else [])],
        input="hex\n" + "".join(f"{loop.hex()}\n" for loop in loops.values()),
        stdout=subprocess.PIPE, text=True, check=True).stdout
    misses = defaultdict(list)
    timed = 0
    for (form, blocker), row in zip(loops, csv.DictReader(table.splitlines()), strict=True):
        if not row["measured"]:
            continue
        timed += 1
        predicted, measured = float(row["cycles"]) / COPIES, float(row["measured"]) / COPIES
        if abs(predicted / measured - 1) > TOLERANCE:
            misses[form].append(f"{blocker} {measured:.2f}, predicted {predicted:.2f}")
    for form, found in misses.items():
        print(f"{copy_of(form, 0)} ({counts[form]} loops) beside {'; '.join(found)}")
    print(f"{sum(map(len, misses.values()))} of {timed} pairs are more than {TOLERANCE:.0%} off")


if __name__ == "__main__":
    main()
