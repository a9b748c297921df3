"""What `measure` says of a snippet that would not run as its author means it."""
import platform

import pytest

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host"),
              pytest.mark.usefixtures("little_patience")]

RANDOM_BRANCH = "imul rax, rbx; inc rax; bt rax, 40; jc 1f; nop; 1:"
ALIGNED_CONSTANT = "movaps xmm0, [rip + d]; jmp 1f; .p2align 4; d: .zero 16; 1: imul rax, rax"


def notes(portent, code, *flags):
    return " ".join(portent.json("measure", "--asm", code, "--samples", "10", *flags)["notes"])


@pytest.mark.parametrize("code, flags, is_noted", [
    (RANDOM_BRANCH, [], True),
    (RANDOM_BRANCH, ["--loop", "100000"], False),
    ("mov ecx, 9; 1: dec ecx; jnz 1b", [], False)])
def test_branches_that_the_predictor_can_learn(portent, code, flags, is_noted):
    assert ("predictor" in notes(portent, code, *flags)) == is_noted


@pytest.mark.parametrize("mask, leaves_cache", [(0xfff, False), (0x3ffff, True)])
def test_an_offset_that_wraps_around(portent, mask, leaves_cache):
    code = f"add rax, [rsi + rcx]; add ecx, 64; and ecx, {mask}"
    assert ("L1" in notes(portent, code, "--loop", "10000")) == leaves_cache


def test_code_that_relies_on_where_its_pointers_start_still_runs(portent):
    code = "mov rax, [rdi]; mov rbx, [rsi]; test esi, 0xfff; jz 1f; ud2; 1:"
    assert "further on" not in notes(portent, code)


@pytest.mark.parametrize("code, status", [("mov rax, offset here; jmp rax; here:", 1),
                                          ("lea rax, [here]; here:", 0)])
def test_a_label_has_no_absolute_address(portent, code, status):
    assert "[rip + label]" in portent.run("measure", "--asm", code, status=status).stderr


def test_a_file_is_warned_of_its_labels_and_its_padding(portent, tmp_path):
    """The move and its padding take 16 bytes, and the NOP leaves 47 of the line."""
    (tmp_path / "code.s").write_text("movl $here, %eax\n.p2align 4\nhere: nop\n")
    warnings = portent.run("measure", tmp_path / "code.s").stderr
    assert "[rip + label]" in warnings and "--align 0 --pad 47" in warnings
    assert "--pad" not in portent.run("measure", tmp_path / "code.s", "--pad", "47").stderr


@pytest.mark.parametrize("code", [
    "mov rax, rcx; add rcx, 64; and eax, 4095; mov rbx, [rsi + rax]",
    "add ecx, 64; and ecx, 4095; lea rax, [rsi + rcx]; mov rbx, [rax]",
    "inc ecx; movzx eax, cl; mov rbx, [rsi + rax*8]"])
def test_a_copy_that_is_masked_wraps(portent, code):
    assert "L1" not in notes(portent, code, "--loop", "10000")


def test_an_index_that_is_masked_and_then_shifted_does_not_wrap(portent):
    code = "inc ecx; mov eax, ecx; and eax, 63; shl eax, 12; add rbx, [rsi + rax]"
    assert "L1" in notes(portent, code, "--loop", "1000")


def test_copies_that_lose_their_alignment_are_given_a_padding(portent):
    """The code has 36 bytes, 12 short of a multiple of 16."""
    assert "--pad 12" in portent.run("measure", "--asm", ALIGNED_CONSTANT, status=1).stderr
    for flags in (["--pad", "12"], ["--loop", "1000"]):
        assert "align" not in portent.run("measure", "--asm", ALIGNED_CONSTANT, *flags).stderr


def test_nanobench_warns_of_lost_alignment_and_absolute_labels(portent):
    assert "`.nops 12`" in portent.run("nanobench", "-asm", ALIGNED_CONSTANT, status=1).stderr
    assert "align" not in portent.run("nanobench", "-asm", ALIGNED_CONSTANT + "; .nops 12").stderr
    assert "[rip + label]" in portent.run("nanobench", "-asm", "d: lea rax, [d]").stderr


def test_code_that_is_given_twice_gets_a_warning(portent):
    done = portent.run("measure", "--asm", "nop", "--init", "ud2", "--init", "nop")
    assert "only the last --init" in done.stderr


def test_the_prediction_may_be_for_another_model(portent, tmp_path):
    """A multiplication takes five cycles on Haswell and four on Skylake."""
    model = tmp_path / "mine.toml"
    model.write_text('version = 1\nname = "mine"\nextends = "haswell"\n')
    for flags, cycles in ((["--model", model], 5), (["--cpu", "skylake"], 4)):
        result = portent.json("measure", "--asm", "mulss xmm0, xmm1", *flags)
        assert result["predicted"] == pytest.approx(cycles, rel=0.01)


@pytest.mark.parametrize("code, flags, is_noted", [
    ("shl rax, cl; adc rbx, 0", [], True),
    ("adc rbx, 0; shl rax, cl", [], True),
    ("shl rax, cl; adc rbx, 0", ["--init", "mov ecx, 1"], False),
    ("shl rax, cl; cmp rdx, 1; adc rbx, 0", [], False)])
def test_flags_that_a_shift_by_zero_passes_on(portent, code, flags, is_noted):
    assert ("shift by cl" in notes(portent, code, *flags)) == is_noted
