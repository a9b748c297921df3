"""Skylake's front end and renamer. Every figure was timed on Skylake-SP."""
import pytest

from timed_loops import predictor, times

CPU = "skylake-avx512"
predict = predictor(CPU)


# With the first byte's place in its line.
CASES = {
    "a short loop across a 32-byte boundary": (times(3, ".nops 4"), 24, 1),
    "the same across a 64-byte line": (times(3, ".nops 4"), 56, 2),
    "a full line and a lone uop share a read": (times(6, ".nops 4"), 8, 1.75),
    "but not in one window": (times(6, ".nops 4"), 0, 2),
    "an indexed comparison is split": ("cmp [rdi+rcx], r8; nop; nop", 0, 1.33),
}


@pytest.mark.parametrize("name", CASES)
def test_timed_loops(portent, name):
    body, start, cycles = CASES[name]
    assert predict(portent, body, "--align", start)["cycles"] == pytest.approx(cycles, rel=0.06)


def test_the_decoders_take_one_branch_a_cycle(portent):
    # Two branches fill a line of the uop cache, and a window has only three lines.
    body = times(6, "jo out")
    text = f".intel_syntax noprefix; top:; {body}; jno top; out:; ret\n".replace("; ", "\n")
    assert portent.regions(text, CPU)[0]["cycles"] == pytest.approx(7, rel=0.04)


@pytest.mark.parametrize("text, slots", [
    ("pshufb xmm0, [rsi]", 2), ("sarx eax, [rsi+rcx], edx", 2), ("inc dword ptr [rsi]", 3),
    ("add dword ptr [rsi], 1", 2), ("vpmulld ymm0, ymm1, [rsi]", 3), ("popcnt eax, [rsi+rcx]", 1),
    ("cmove eax, [rsi]", 1), ("cmove eax, [rsi+rcx]", 2)])
def test_slots_of_memory_forms(portent, text, slots):
    assert predict(portent, text)["instructions"][0]["fused_uops"] == slots


def test_a_recurrence_names_its_bypass_delays(portent):
    # An addition of 1 cycle and a product of 4, with a cycle each way between their units.
    text = "top: paddd %xmm1, %xmm0\nmulps %xmm1, %xmm0\ndec %ecx\njnz top\n"
    report = " ".join(portent.run("-", "--cpu", "skylake", stdin=text).stdout.split())
    assert "takes 7 cycles, with 2 cycles of delays" in report
