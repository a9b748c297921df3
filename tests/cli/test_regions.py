"""Which code is analysed: loops, paths, markers and the flags that choose among them."""
import json
import subprocess

import pytest

# Skylake multiplies in 3 cycles (Intel's optimization manual), so a chain of n takes 3n.
MULTIPLY = "imulq %rax, %rax\n"
CLOSE = "decq %rcx\njnz {}\n"


def loop(label, multiplies=1):
    return f"{label}:\n{MULTIPLY * multiplies}{CLOSE.format(label)}"


def function(name, body):
    return f".type {name}, @function\n{name}:\n{body}ret\n.size {name}, .-{name}\n"


def lines(region):
    return [instruction["line"] for instruction in region["instructions"]]


def analyze(portent, text, *args, status=0):
    return portent.run("analyze", "-", "--cpu", "skylake", *args, stdin=text, status=status)


NEST = function("nest", ".Louter: movq %rsi, %rcx\n" + loop(".La", 1) + loop(".Lb", 2)
                + "decq %rdx\njnz .Louter\n")
PROGRAM = NEST + function("flat", MULTIPLY) + function("_ZN2ns3sumEPKdl", loop(".Lc", 3))


def test_innermost_loops_and_functions_without_one(portent):
    regions = portent.regions(PROGRAM, "skylake")
    assert [(region["function"], region["kind"]) for region in regions] == [
        ("nest", "loop"), ("nest", "loop"), ("flat", "block"),
        ("ns::sum(double const*, long)", "loop")]
    assert [region["cycles"] for region in regions if region["kind"] == "loop"] == [3, 6, 9]


@pytest.mark.parametrize("flags, cycles", [
    (["--function", "nest"], [3, 6]),
    (["--function", "sum"], [9]),
    (["--function", "ns::sum"], [9]),
    (["--function", "_ZN2ns3sumEPKdl"], [9]),
    (["--function", "ns::*"], [9]),
    (["--loop", "nest:3"], [6]),
    (["--loop", "nest:1"], [3, 6]),
    (["--function", "nest", "--loop", "2"], [3]),
    (["--loop", ".Lb"], [6]),
    (["--loop", "0x4"], [3]),
    (["--lines", "8-12"], [6]),
])
def test_choosing_code(portent, flags, cycles):
    assert [region["cycles"] for region in portent.regions(PROGRAM, "skylake", *flags)] == cycles


@pytest.mark.parametrize("flags, status, message", [
    (["--function", "missing"], 1, "it has nest, flat and ns::sum"),
    (["--loop", "nest:9"], 1, "there is no loop 'nest:9'"),
    (["--lines", "900"], 1, "no instructions on lines 900"),
    (["--lines", "9-3"], 2, "ends before it starts"),
    (["--cpu", "neoverse-v2"], 2, "the code is x86-64"),
])
def test_a_choice_that_matches_nothing(portent, flags, status, message):
    assert message in analyze(portent, PROGRAM, *flags, status=status).stderr


def test_the_arms_of_a_branch_are_separate_paths(portent):
    text = (f"top:\ntestq %rsi, %rsi\nje other\n{MULTIPLY * 2}jmp join\nother:\n{MULTIPLY * 3}"
            f"join:\n{CLOSE.format('top')}")
    [region] = portent.regions(text, "skylake")
    assert region["cycles"] == 9
    assert lines(region) == [2, 3, 8, 9, 10, 12, 13]


def test_paths_beyond_eight_are_counted(portent):
    arms = "".join(f"testq %rsi, %rsi\nje .Ls{i}\n{MULTIPLY}.Ls{i}:\n" for i in range(40))
    [region] = portent.regions(f"top:\n{arms}{CLOSE.format('top')}", "skylake")
    assert region["cycles"] == 120
    assert f"{2 ** 40 - 8} paths were left out" in " ".join(region["warnings"])


def test_a_loop_entered_at_its_test_is_listed_from_the_top(portent):
    text = f"jmp check\nbody:\n{MULTIPLY}check:\n{CLOSE.format('body')}"
    assert [lines(region) for region in portent.regions(text, "skylake")] == [[3, 5, 6]]


def test_a_call_is_reported_as_left_out(portent):
    [region] = portent.regions(f"top:\ncall sqrt@PLT\n{CLOSE.format('top')}", "skylake")
    assert "calls sqrt" in " ".join(region["warnings"])


@pytest.mark.parametrize("callee", [
    "_ZN5alloc7raw_vec12handle_error17h0123456789abcdefE", "_RNvNtCs1_4core9panicking5panic",
    "__asan_report_load8", "__ubsan_handle_add_overflow_abort", "_gfortran_abort",
    "abort@PLT", "__stack_chk_fail", "die", "std::__throw_length_error(char const*)@PLT",
    "std::terminate()"])
def test_a_call_that_never_returns_closes_no_loop(portent, callee):
    body = f"jmp .Lcheck\n.Lbad:\ncall {callee}\n.Lcheck:\ntestq %rdi, %rdi\njs .Lbad\n"
    die = ".type die, @function\ndie:\ncall exit\n.size die, .-die\n"
    [region] = portent.regions(function("f", body) + die, "skylake", "--function", "f")
    assert region["kind"] == "block"


@pytest.mark.parametrize("target, is_warned", [(".Larm", True), (".Lend", False)])
def test_an_arm_of_a_loop_outside_its_markers_is_named(portent, target, is_warned):
    body = ("jmp .Ltop\n.Larm:\ndivsd %xmm0, %xmm1\n.Ltop:\n# LLVM-MCA-BEGIN\ntestq %rdx, %rdx\n"
            f"js {target}\ndecq %rcx\njnz .Ltop\n# LLVM-MCA-END\n.Lend:\n")
    [region] = portent.regions(function("f", body), "skylake")
    assert ("path outside the markers" in str(region["warnings"])) == is_warned


def test_a_table_does_not_swallow_the_function_after_it(portent, tmp_path):
    text = (".globl f\nf: call g\nret\ntable: .quad 0x1122334455667788, 5\n"
            "g: sqrtsd %xmm0, %xmm0\ndecl %ecx\njnz g\nret\n")
    subprocess.run(["clang-22", "--target=x86_64-linux-gnu", "-c", "-xassembler", "-", "-o", "f.o"],
                   input=text, text=True, cwd=tmp_path, check=True)
    regions = portent.json("analyze", tmp_path / "f.o", "--cpu", "skylake")["regions"]
    assert (regions[-1]["function"], regions[-1]["kind"]) == ("g", "loop")


def test_a_jump_table_is_followed(portent):
    text = (function("f", "leaq .Ltable(%rip), %rdx\n.Ltop:\nmovslq (%rdx,%rdi,4), %rsi\n"
                     f"addq %rdx, %rsi\njmp *%rsi\n.L0:\n{MULTIPLY * 4}.L1:\n{MULTIPLY * 4}"
                     f"{CLOSE.format('.Ltop')}")
            + ".section .rodata\n.Ltable:\n.long .L0-.Ltable, .L1-.Ltable\n")
    [region] = portent.regions(text, "skylake")
    assert (region["cycles"], region["warnings"]) == (24, [])


def test_undefined_labels_are_exits_and_distinct_places(portent):
    text = ("top:\nmovq a(%rip), %rax\nimulq %rax, %rax\nmovq %rax, {}(%rip)\njs .L99\n"
            + CLOSE.format("top"))
    [apart], [chained] = (portent.regions(text.format(name), "skylake") for name in "ba")
    assert apart["bounds"]["dependencies"] == 1
    assert chained["bounds"]["dependencies"] >= 7


IACA = "movl ${}, %ebx\n.byte 0x64, 0x67, 0x90\n"


@pytest.mark.parametrize("begin, end", [
    ("# OSACA-BEGIN\n", "# OSACA-END\n"),
    ("// LLVM-MCA-BEGIN\n", "/* LLVM-MCA-END */\n"),
    (IACA.format(111), IACA.format(222)),
    ("ud2\n" + IACA.format(111), IACA.format(222) + "ud2\n"),
    ("movb $111, %gs:111\n", "movb $222, %gs:222\n"),
    ("# OSACA-BEGIN\n# LLVM-MCA-BEGIN\n" + IACA.format(111),
     IACA.format(222) + "# LLVM-MCA-END\n# OSACA-END\n"),
])
def test_markers(portent, begin, end):
    text = loop("before", 2) + begin + ".p2align 5\n" + loop("top") + end + loop("after", 3)
    [region] = portent.regions(text, "skylake")
    assert (region["kind"], region["cycles"], len(region["instructions"])) == ("loop", 3, 3)


def test_a_branch_to_the_start_marker_closes_the_loop(portent):
    text = ("top:\n" + IACA.format(111) + MULTIPLY + CLOSE.format("top") + "movq %rax, (%rdi)\n"
            + IACA.format(222))
    [region] = portent.regions(text, "skylake")
    assert (region["kind"], lines(region)) == ("loop", [4, 5, 6])
    assert "exit code" in analyze(portent, text).stdout


# A loop of 9 bytes, 16 past a boundary. With a marker's 8 or 10, its branch would reach the next,
# and Skylake's uop cache would not hold it.
@pytest.mark.parametrize("older", ["", "ud2\n"])
@pytest.mark.parametrize("text", [
    "top: {}addq $1, %rax\ncmpq %rax, %rdi\njne top\n",
    "top: addq $1, %rax\n{}cmpq %rax, %rdi\njne top\n"])
def test_a_marker_in_a_loop_does_not_move_its_branch(portent, older, text):
    marked = ".p2align 6\n.nops 16\n" + text.format(older + IACA.format(111)) + IACA.format(222)
    [region] = portent.regions(marked, "skylake")
    assert (region["kind"], region["cycles"], len(region["instructions"])) == ("loop", 1, 3)


def test_a_trap_of_the_program_before_a_marker_still_leaves_the_loop(portent):
    text = ("top: cmpq %rsi, (%rdi)\njle fine\n" + 3 * MULTIPLY + "ud2\nfine:\n" + IACA.format(111)
            + MULTIPLY + CLOSE.format("top") + IACA.format(222))
    [region] = portent.regions(text, "skylake")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


def test_a_branch_to_a_trap_before_the_start_marker_closes_no_loop(portent):
    text = (".globl f\nf: jmp .L2\n.L1: ud2\n.L2:\n" + IACA.format(111) + MULTIPLY + "ja .L1\n"
            + MULTIPLY + IACA.format(222) + "ret\n")
    [region] = portent.regions(text, "skylake")
    assert (region["kind"], region["cycles"]) == ("block", 6)


def test_both_of_the_older_markers_may_be_in_a_loop(portent):
    text = ("top: ud2\n" + IACA.format(111) + MULTIPLY + IACA.format(222) + "ud2\n"
            + CLOSE.format("top"))
    [region] = portent.regions(text, "skylake", "--loop", "1")
    assert (region["cycles"], len(region["instructions"])) == (3, 3)


def test_aarch64_byte_markers(portent):
    marker = "mov x1, #{}\n.byte 213, 3, 32, 31\n"
    text = "mul x9, x9, x9\n" + marker.format(111) + "add x0, x0, x2\n" + marker.format(222)
    assert [lines(region) for region in portent.regions(text, "neoverse-v2")] == [[4]]


def test_named_regions_may_overlap(portent):
    text = (f"# LLVM-MCA-BEGIN first one\n{MULTIPLY}# LLVM-MCA-BEGIN second\n{MULTIPLY}"
            f"# LLVM-MCA-END first one\n{MULTIPLY * 2}# LLVM-MCA-END second\n")
    assert [(region["name"], region["kind"], region["cycles"])
            for region in portent.regions(text, "skylake")] == [
        ("first one", "block", 6), ("second", "block", 9)]


def test_bare_code_is_counted_to_its_end(portent):
    [region] = portent.regions(f"{MULTIPLY}jne .Lgone\nret\n{MULTIPLY}", "skylake")
    assert (region["kind"], lines(region)) == ("block", [1, 2, 3, 4])


def test_code_that_cannot_return_is_noted(portent):
    text = function("f", "testq %rdi, %rdi\njns .Lfine\nmovl $1, %edi\ncall exit\n.Lfine:\n")
    assert "Left out: 2 instructions" in analyze(portent, text).stdout


@pytest.mark.parametrize("bad", ["not assembly", 'a 3" disk', "the users'", ".nonsense 3"])
def test_a_bad_line_matters_only_in_analysed_code(portent, bad):
    outside = analyze(portent, f"{bad}\n" + loop("top"), "--format", "json")
    assert json.loads(outside.stdout)["regions"][0]["cycles"] == 3
    assert "<stdin>:1:" in outside.stderr
    inside = analyze(portent, "top:\nimull %rax, %rax\n" + CLOSE.format("top"), status=1)
    assert "<stdin>:2:" in inside.stderr and "imull %rax, %rax" in inside.stderr


def test_a_missing_extension_is_named(portent):
    [region] = portent.regions("vaddps %zmm1, %zmm2, %zmm3\n", "znver3")
    assert "vaddps: it lacks avx512f" in " ".join(region["warnings"])


@pytest.mark.parametrize("code, cycles", [
    ("480fafc0", 3),
    ("480fafc0 48ffc9 75f7", 3),
    ("31c0 480fafc0 480fafc0 48ffc9 75f3 c3", 6),
])
def test_batch_and_analyze_agree(portent, code, cycles):
    rows = portent.run("batch", "-", "--cpu", "skylake", stdin=f"hex\n{code}\n").stdout.split("\n")
    assert float(rows[1].split(",")[1]) == cycles
    assert portent.regions(code, "skylake", "--hex")[0]["cycles"] == cycles


def test_of_many_paths_the_slowest_need_not_be_the_longest(portent):
    loads = "mov (%rdi), %r9\n" * 8
    ifs = "".join(f"test %esi, %esi\njz skip{n}\nmov (%rdx), %ebx\nskip{n}:\n" for n in range(4))
    text = (f"top:\ntest %r8d, %r8d\njz slow\n{loads}jmp join\nslow:\n" + "imul %rax, %rax\n" * 6 +
            f"join:\ntest %r10d, %r10d\njz end\nimul %rax, %rax\nend:\n{ifs}dec %rcx\njnz top\n")
    assert portent.regions(text, "skylake")[0]["cycles"] == 7 * 3


@pytest.mark.parametrize("cpu, line, words", [
    ("skylake", "rep movsq", "count in rcx"), ("skylake", "syscall", "syscall may wait"),
    ("skylake", "vmovntps %ymm0, (%rdi)", "vmovntps bypass the caches"),
    ("neoverse-v2", "str x0, [x1]\ndmb ish", "dmb may wait"),
    ("neoverse-n1", "ldaxr w1, [x0]\nstlxr w2, w1, [x0]", "stlxr for a plain store"),
])
def test_time_that_the_code_does_not_show_is_named(portent, cpu, line, words):
    assert words in " ".join(portent.regions(line + "\n", cpu)[0]["warnings"])


@pytest.mark.parametrize("middle, warning", [
    ("nop\n.section .text.unlikely,\"ax\"\nnop", ":5: this end marker is in another section"),
    ("# LLVM-MCA-END\n# LLVM-MCA-BEGIN b\nnop", ":1: the marked region holds no instructions"),
])
def test_a_marker_s_warning_names_its_own_line(portent, middle, warning):
    text = f"# LLVM-MCA-BEGIN a\n{middle}\n# LLVM-MCA-END\n"
    assert warning in portent.run("-", "--cpu", "skylake", stdin=text).stderr


CALLS_ERR = "f:\n.L2:\n  call err\n  dec %ebx\n  jne .L2\n  ret\n"


@pytest.mark.parametrize("callee", ["", "err:\n  mulsd %xmm0, %xmm0\n  ret\n"])
def test_a_function_of_the_user_s_may_be_called_err(portent, callee):
    assert "loop" in [region["kind"] for region in portent.regions(callee + CALLS_ERR, "skylake")]


@pytest.mark.parametrize("padding", ["", ".p2align 4\n"])
def test_a_loop_that_a_shared_last_call_closes_is_doubted(portent, padding):
    text = (f"f:\n  test %edi, %edi\n  je .L2\n.L5:\n  call die\n{padding}.L2:\n  test %esi, %esi\n"
            "  jne .L5\n  ret\n")
    assert "If die never returns" in portent.run("-", "--cpu", "skylake", stdin=text).stderr
    [region] = portent.regions(text.replace("die", "errx"), "skylake")
    assert region["kind"] == "block"


def test_variables_of_one_byte_in_a_paste_are_no_code(portent):
    text = "f:\n  imul eax, eax\n  ret\nflag:\n  .byte 0\nother:\n  .byte 1\n"
    assert [region["name"] for region in portent.regions(text, "skylake")] == ["f"]


def test_a_byte_variable_ends_at_the_next_label(portent):
    text = "f: ret\nflag: .byte 0\ng: .byte 0x0f, 0x31\nimul %eax, %eax\nret\n"
    assert "g" in [region["name"] for region in portent.regions(text, "skylake")]


@pytest.mark.parametrize("value", ["offset K", "OFFSET FLAT:K"])
def test_the_offset_of_a_later_constant(portent, value):
    text = f".intel_syntax noprefix\nmov dword ptr [rdi], {value}\n.set K, 64\n"
    assert portent.regions(text, "skylake")[0]["instructions"][0]["hex"] == "c70740000000"


def test_a_warning_of_several_regions_counts_them(portent):
    text = "".join(f"{name}: call g\ndec %ebx\njnz {name}\n" for name in "abc")
    [warning] = portent.run("-", "--cpu", "skylake", "--summary", stdin=text).stderr.splitlines()
    assert "and 2 more: The code calls g" in warning


@pytest.mark.parametrize("symbol", ["_Z8kernel_tIiEvPT_", "_ZN2ns8kernel_pEPi", "__k_MOD_kernel_f"])
def test_a_pattern_leaves_out_what_a_name_may(portent, symbol):
    text = "".join(f".type {name}, @function\n{name}: dec %ebx\njnz {name}\nret\n"
                   for name in (symbol, "no_kernel_here"))
    assert len(portent.regions(text, "skylake", "--function", "kernel_*")) == 1


@pytest.mark.parametrize("symbol, status", [("daxpy_", 0), ("__blas_MOD_daxpy", 0), ("daxpy", 1)])
def test_only_a_fortran_name_ignores_case(portent, symbol, status):
    text = f".type {symbol}, @function\n{symbol}: dec %ebx\njnz {symbol}\nret\n"
    portent.run("-", "--cpu", "skylake", "--function", "DAXPY", stdin=text, status=status)


@pytest.mark.parametrize("target, warns", [("away", True), ("join", False)])
def test_an_arm_outside_the_markers_gets_a_warning(portent, target, warns):
    text = (f".type f, @function; f:; # LLVM-MCA-BEGIN; jle {target}; imul %rsi, %rax; join:; "
            "# LLVM-MCA-END; ret; away: idiv %rsi; jmp join\n")
    [region] = portent.regions(text.replace("; ", "\n"), "skylake")
    assert ("out from between the markers" in str(region["warnings"])) == warns
