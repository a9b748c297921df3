"""Runs code on the host. A busy sibling thread can halve a speed, but hardly slows a chain of
dependent instructions, so only such chains are timed here, and with wide bounds."""
import contextlib
import csv
import os
import pathlib
import platform
import re
import resource
import subprocess

import pytest

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host"),
              pytest.mark.usefixtures("little_patience")]


def about(cycles):
    return pytest.approx(cycles, rel=0.3)


@pytest.mark.parametrize("code, cycles", [
    (["--asm", "imul rax, rax"], 3),
    (["--asm", "imulq %rax, %rax; imulq %rax, %rax"], 6),
    (["--hex", "48 0f af c0", "--unroll", "4", "--loop", "200", "--align", "5", "--pad", "3"], 3),
])
def test_a_chain_of_multiplications_takes_three_cycles_each(portent, code, cycles):
    result = portent.json("measure", *code)
    assert result["cycles"] == about(cycles)
    assert result["spread"] >= 0 and result["clock"] in ("tsc", "counter")


@pytest.mark.parametrize("code, stride", [
    ("push qword ptr [r14]; push rax", 16),
    ("pop qword ptr [r14]; pop rax", 16),
    ("enter 504, 0", 512),
    ("mov rax, [rdi]; add rdi, 2048", 2048),
    ("mov rax, [r14 + 8*rcx]; sub rcx, 32", 256),
    ("mov ecx, 1024; rep movsb", 2048),
])
def test_moving_pointers_cover_at_most_24_kib(portent, code, stride):
    result = portent.json("measure", "--asm", code)
    assert stride * 2 * result["unroll"] * max(result["loop"], 1) <= 24 * 1024
    assert "L1" not in str(result["notes"])


def test_a_wide_stride_that_visits_every_set_gets_enough_copies(portent):
    result = portent.json("measure", "--asm", "mov rax, [rdi]; add rdi, 4160")
    assert 20 <= result["unroll"] * result["loop"] <= 32


def test_padding_counts_towards_the_size_of_the_loop(portent):
    assert portent.json("measure", "--asm", "imul rax, rax", "--pad", "100")["unroll"] * 100 < 2048


def test_a_run_that_outgrows_the_cache_says_so(portent):
    result = portent.json("measure", "--asm", "mov rax, [rdi]; add rdi, 64", "--loop", "800")
    assert "move over 100 KiB" in str(result["notes"])


def test_a_file_is_timed_by_its_marked_region(portent):
    text = "ud2\n# LLVM-MCA-BEGIN\nimul %rax, %rax\n# LLVM-MCA-END\nud2\n"
    assert portent.json("measure", "-", stdin=text)["cycles"] == about(3)


def test_a_file_of_bare_machine_code_is_timed(portent, tmp_path):
    (tmp_path / "code.bin").write_bytes(bytes.fromhex("480fafc0"))
    assert portent.json("measure", "--raw", tmp_path / "code.bin")["cycles"] == about(3)


def test_pointers_have_scratch_memory_and_every_register_may_be_clobbered(portent):
    pointers = "; ".join(f"mov [{name} - 500000], rax; mov [{name} + 500000], rax"
                         for name in ("r14", "rdi", "rsi", "rbp", "rsp"))
    names = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
    clobber = "; ".join(f"mov {name}, -1" for name in names)
    assert portent.json("measure", "--init", pointers, "--asm", clobber + "; std")["unroll"] > 0


def test_init_runs_before_the_code(portent):
    code = ["measure", "--asm", "xor edx, edx; div rcx"]
    portent.run(*code, status=1)
    portent.run(*code, "--init", "mov ecx, 7")
    assert "--init" not in portent.run(*code, "--init", "nop", status=1).stderr
    assert "--init: illegal instruction" in portent.run(*code, "--init", "ud2", status=1).stderr


@pytest.mark.parametrize("code, message", [
    ("mov rax, [0]", "segmentation fault"),
    ("ud2", "illegal instruction"),
    # Even with AMX, the tiles are not configured.
    ("tdpbssd tmm0, tmm1, tmm2", "illegal instruction"),
    ("xor ecx, ecx; div rcx", "division by zero"),
    ("hlt", "privileged instruction"),
    ("mov eax, 39; syscall", "system call (getpid)"),
    ("mov eax, 231; syscall", "system call (exit_group)"),
    ("mov eax, 9; syscall", "system call (mmap)"),
    # The harness's own syscall instruction is no way in either.
    ("mov eax, 11; mov ecx, 0x70000000; jmp rcx", "system call (munmap)"),
    ("again: jmp again", "endless loop"),
    ("imul rax, rax; .byte 0xb9", "bytes at offset 4 are not an x86-64 instruction"),
    ("call elsewhere", "does not define elsewhere"),
    ("add x0, x0, x1", "only x86-64"),
])
def test_bad_code_is_named_and_leaves_no_process(portent, tmp_path, code, message):
    done = portent.run("measure", "--asm", code, "--timeout", "1", status=1, cwd=tmp_path)
    assert message in done.stderr and done.stdout == ""
    for process in filter(str.isdigit, os.listdir("/proc")):
        # Other processes end, or belong to other users.
        with contextlib.suppress(OSError):
            assert os.readlink(f"/proc/{process}/cwd") != str(tmp_path)


def test_the_code_must_be_given_once(portent):
    portent.run("measure", status=2)
    portent.run("measure", "--asm", "nop", "--hex", "90", status=2)


def test_software_events_are_counted_and_unknown_ones_named(portent):
    result = portent.json("measure", "--asm", "imul rax, rax", "-e", "page-faults,no-such-event")
    assert "no-such-event" in result["not_counted"]
    if "page-faults" in result["not_counted"]:
        pytest.skip(result["not_counted"]["page-faults"])
    assert result["events"]["page-faults"] == pytest.approx(0, abs=0.001)


CHAIN = "imul rax, rax\n" * 8


def measured(portent, body):
    return portent.regions(f".intel_syntax noprefix\ntop:\n{CHAIN}{body}", "skylake",
                           "--measure")[0]["measurement"]


@pytest.mark.parametrize("rest, exit_test", [
    ("dec ecx\njnz top", "own"),
    ("add edx, [rsi + 4*rcx]\nloop top", "own"),
    ("mov edx, [rsi + 4*rcx]\nmov [rdi + 4*rcx], edx\ninc rcx\ncmp rcx, r8\njb top", "own"),
    ("add dword ptr [rbp - 4], 1\ncmp dword ptr [rbp - 4], 99\njle top", "own"),
    ("cmp rcx, rdx\njge done\nadd rcx, 2\njmp top\ndone:", "own"),
    ("inc rcx\ncmp rcx, rdx\nje done\ncmp byte ptr [rsi + rcx], 0\njne top\ndone:", "own"),
    ("paddd xmm0, [rdi]\npaddd xmm1, [rdi + 2*rsi + 8]\ndec ecx\njnz top", "own"),
    ("movaps xmm0, [rdi + 4]\nmulps xmm0, [rip + table]\nsub rcx, 4\njg top", "own"),
    ("lea rdx, [rip + table]\nmov [rdx + 8], esi\ndec ecx\njnz top", "own"),
    ("xor edx, edx\nmov [4*rdx + table], esi\ndec ecx\njnz top", "own"),
    ("mov rdx, fs:[40]\ninc dword ptr fs:[-4]\ndec ecx\njnz top", "own"),
    ("fadd qword ptr [rsi]\nfadd dword ptr [rdi]\nadd rsi, 8\ndec ecx\njnz top", "own"),
    ("mov rdx, [rbp - 8]\nfld tbyte ptr [rdx]\nfmulp st(2), st(0)\ndec ecx\njnz top", "own"),
    ("mov [rsi + rcx], dl\ninc rcx\nmov rdx, [rdi + 8]\nsub rdx, [rdi]\nsar rdx, 2\n"
     "cmp rcx, rdx\njb top", "own"),
    *((8 * "nop\n" + byte_test, "own") for byte_test in [
        "inc rcx\nmovzx edx, byte ptr [rdi + 26]\ncmp rcx, rdx\njb top",
        "add dl, 1\njnc top", "inc edx\ncmp dl, bl\njl top", "dec byte ptr [rdi]\njnz top",
        "mov dl, [rbp - 1]\ninc dl\nmov [rbp - 1], dl\ncmp dl, [rbp - 9]\njb top"]),
    ("add dl, 1\njnc top", "substituted"),
    ("dec dx\njnz top", "own"),
    ("lea rcx, [rcx - 1]\njrcxz done\njmp top\ndone:", "own"),
    ("add edx, 8\ncmp edx, 15\njbe top", "substituted"),
    ("mov rdi, [rdi]\ntest rdi, rdi\njnz top", "substituted"),
])
def test_real_loops_run_with_no_set_up(portent, rest, exit_test):
    result = measured(portent, rest)
    assert result["cycles"] == about(24), result
    assert result["exit_test"] == exit_test
    assert bool(result["notes"] and "exit test" in result["notes"][0]) == (exit_test != "own")


@pytest.mark.parametrize("pointer, size", [
    ("[rbp - 24]", "dword"), ("[rbp - 24]", "word"), ("[rsi + 8]", "dword")])
def test_divisors_are_found_behind_a_loaded_pointer(portent, pointer, size):
    loop = (f"top: mov rsi, {pointer}\nmov eax, 7\ncdq\nidiv {size} ptr [rsi + 4]\n"
            "dec ecx\njnz top")
    assert portent.regions(loop, "skylake", "--measure")[0]["measurement"]["cycles"] > 2


@pytest.mark.parametrize("shift", [
    "shr rdx, cl", "mov ecx, r10d\nshr rdx, cl", "mov ecx, 64\nsub ecx, r10d\nshr rdx, cl",
    "movzx ecx, byte ptr [rbp - 9]\nshr rdx, cl"])
def test_a_hash_is_shifted_down_to_an_index(portent, shift):
    rest = (f"movabs rdx, 0x9e3779b97f4a7c15\nimul rdx, [rdi]\n{shift}\nmov [rsi + 4*rdx], r8d\n"
            "inc rdi\ndec r8d\njnz top")
    assert measured(portent, rest)["cycles"] == about(24)


def test_euclid_s_loop_is_timed_short_of_its_end(portent):
    loop = ("top:\n" + "imul rbx, rbx\n" * 40
            + "mov ecx, edx\nxor edx, edx\ndiv ecx\nmov eax, ecx\ntest edx, edx\njnz top")
    result = portent.regions(loop, "skylake", "--measure")[0]["measurement"]
    assert result["cycles"] == about(120)
    assert any("faults after" in note for note in result["notes"])


@pytest.mark.parametrize("before, load, store, step", [
    ("lea r9, [rsi*8]", "[rdi]", "[rdi+rsi*8]", "add rdi, r9"),
    ("mov r9, rsi; neg r9", "[rdi+r9]", "[rdi]", "add rdi, rsi"),
    ("lea r9, [rdi+rsi]", "[rdi]", "[r9]", "add rdi, rsi; add r9, rsi"),
    ("lea r9, [rdi+rsi+8]", "[rdi+8]", "[r9]", "add rdi, rsi; add r9, rsi"),
    ("lea r9, [rsi*8]; mov r10, rsi; shl r10, 4", "[rdi]", "[r11+rsi*8]",
     "add rdi, r10; lea r11, [rdi+r9]"),
    ("mov r8d, 1; mov r9d, 2", "[rdi+r8*8]", "[rdi+r9*8]", "inc r8; inc r9"),
])
def test_a_recurrence_through_memory_survives_the_set_up(portent, before, load, store, step):
    text = (f".intel_syntax noprefix\n{before}\n1: mov rax, {load}\n{CHAIN}mov {store}, rax\n"
            f"{step}\ndec rdx\njnz 1b\nret\n")
    [region] = portent.regions(text, "skylake", "--measure")
    assert region["measurement"]["cycles"] > 8 * 3 * 0.8


@pytest.mark.parametrize("obstacle, problem", [
    ("call helper", "call"), ("movabs r8, 1 << 60\nmov r8, [r8]", "fault")])
def test_another_path_is_timed_where_the_slowest_cannot_be(portent, obstacle, problem):
    rest = f"test edx, edx\njz over\nimul rax, rax\nimul rax, rbx\n{obstacle}\n" + "nop\n" * 200
    result = measured(portent, rest + "over:\ndec ecx\njnz top")
    assert result["cycles"] is None and problem in result["problem"]
    [cycles] = re.findall(r"can be run, measures ([\d.]+)", str(result["notes"]))
    assert float(cycles) == about(24)


def test_a_copy_whose_length_is_loaded_gets_a_short_one(portent):
    result = measured(portent, "movsxd rcx, [r8 + 4*rdx]\nmov rdi, r9\nmov rsi, r10\nrep movsb\n"
                               "inc rdx\ncmp rdx, r11\njne top")
    assert result["cycles"] > 0 and any("`rep`" in note for note in result["notes"])


@pytest.mark.parametrize("field, relinks", [("[r8]", True), ("[r8 + 8]", False)])
def test_a_loop_that_rewrites_its_list_has_a_note(portent, field, relinks):
    result = measured(portent, f"mov rcx, r8\nmov r8, rdx\nmov rdx, [rdx]\nmov {field}, rcx\n"
                               "test rdx, rdx\njnz top")
    assert any("links" in note for note in result["notes"]) == relinks


def test_a_block_that_feeds_itself_bad_addresses_gets_its_inputs_anew(portent):
    block = "mov (%rdi), %eax\nshl $20, %rdi\n"
    result = portent.regions(block, "skylake", "--measure")[0]["measurement"]
    assert result["cycles"] > 0 and any("set anew" in note for note in result["notes"])


def test_a_pointer_that_is_a_sum_with_memory_is_followed(portent):
    result = measured(portent, "xor edx, edx\nadd rdx, [rbx]\nmov [rdx], rsi\ndec ecx\njnz top")
    assert result["cycles"] == about(24)


@pytest.mark.parametrize("comparison, note", [
    ("test cl, 1", "follow this path, some by other conditions"),
    # The bytes 37 * n take every value, and so their differences set and clear every flag.
    ("imul edx, ecx, 37\ncmp dl, 61", "may go both ways")])
def test_a_branch_that_the_data_sends_both_ways(portent, comparison, note):
    result = measured(portent, comparison + "\nje out\ndec ecx\njnz top\nout:")
    assert result["cycles"] == about(24) and any(note in text for text in result["notes"])


def test_a_comparison_of_bytes_is_steered_on_uniform_arrays(portent):
    body = "movzx edx, byte ptr [rsi+rcx]\ncmp [rdi+rcx], dl\njne out\ninc rcx\ncmp rcx, r8"
    result = measured(portent, body + "\njne top\nout:")
    assert any("were made to follow this path" in note for note in result["notes"])


def test_control_words_from_before_the_loop_are_valid(portent):
    body = "fld tbyte ptr [rsi]\nfldcw [rsp-12]\nfistp dword ptr [rdi]\nfldcw [rsp-10]"
    result = measured(portent, body + "\nldmxcsr [rsp-8]\ndec ecx\njnz top")
    assert result["cycles"] > 0 and any("control word" in note for note in result["notes"])


@pytest.mark.parametrize("step, is_noted", [("r8", True), ("64", False)])
def test_a_writer_of_bits_with_a_made_up_step(portent, step, is_noted):
    body = f"mov rdx, rsi\nshr rdx, 3\nor [rdi+rdx], rbx\nadd rsi, {step}\ndec ecx\njnz top"
    assert any("made-up step" in note for note in measured(portent, body)["notes"]) == is_noted


def test_a_gather_beside_a_scatter_is_said_to_meet_it(portent):
    if "avx512f" not in pathlib.Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX-512")
    body = ["kxnorb k1, k0, k0", "vgatherqpd zmm3{k1}, [rdi+8*zmm1]", "kxnorb k1, k0, k0",
            "vscatterqpd [rdi+8*zmm1]{k1}, zmm3", "vpaddq zmm1, zmm1, zmm2", "dec ecx", "jnz top"]
    assert any("start as zeros" in note for note in measured(portent, "\n".join(body))["notes"])


def test_a_branch_that_changes_its_way_on_the_loop_s_own_results(portent):
    """Aligned words gain 1 in each pass, so bit 3 is clear for the first seven."""
    body = "mov edx, [rsi]\ninc edx\nmov [rsi], edx\nadd rsi, 8\ntest dl, 8\njnz out"
    result = measured(portent, body + "\ndec ecx\njnz top\nout:")
    assert any("some by other conditions" in note for note in result["notes"])


def test_a_loop_that_cannot_run_says_why(portent):
    result = measured(portent, "call helper\ndec ecx\njnz top")
    assert result["cycles"] is None and "call" in result["problem"]


@pytest.mark.parametrize("rest, reason", [
    ("fld1", "overflow the x87 stack"),
    ("fld1\nfldz\nfdivp st(1), st(0)\nfstp st(0)", "infinite"),
])
def test_x87_microcode_is_not_passed_off_as_the_loop_s_time(portent, rest, reason):
    result = measured(portent, rest + "\ndec ecx\njnz top")
    assert result["cycles"] is None and reason in result["problem"]


def test_an_x87_product_is_timed_before_it_overflows(portent):
    """A long double reaches 2^16384, and so holds 256 factors of 2^64."""
    rest = "mov dword ptr [rsp], 65536\n" + "fimul dword ptr [rsp]\n" * 4 + "dec ecx\njnz top"
    assert measured(portent, CHAIN + rest)["cycles"] == about(48)


def test_page_faults_are_not_passed_off_as_a_block_s_time(portent):
    """A bit reader, which follows and then moves a pointer in the structure that rdi points to."""
    block = ("mov %rdi, %rdx\nmov 8(%rdi), %rdi\nmovzwl (%rdi), %eax\nmov %esi, %r8d\n"
             "sar $3, %r8d\nadd %r8, %rdi\nmov %rdi, 8(%rdx)\n")
    result = portent.regions(block, "skylake", "--measure")[0]["measurement"]
    assert 0 < result["cycles"] < 100


def test_a_global_is_one_place_however_it_is_addressed(portent):
    """Eight multiplications on each side of the variable are one chain only if it is."""
    rest = "mov [rip + x], rax\nlea rdx, [rip + x]\nmov rax, [rdx]\n" + CHAIN + "dec ecx\njnz top"
    assert measured(portent, rest)["cycles"] > 0.9 * 48


@pytest.mark.parametrize("address", ["mov rdx, rsi", "mov rdx, rsi\nor rdx, 64"],
                         ids=["known", "computed"])
def test_prefetched_pages_are_mapped(portent, address):
    """Without a page each prefetch walks the page tables, which takes 10 cycles or more."""
    prefetches = "".join(f"prefetcht0 [rdx + {4160 * page}]\n" for page in range(12))
    result = measured(portent, f"{address}\n{prefetches}dec ecx\njnz top")
    assert result["cycles"] < 2 * 24 and not result["notes"]


@pytest.mark.skipif("avx2" not in pathlib.Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_the_page_of_a_load_with_an_empty_mask_is_mapped(portent):
    """Without a page it needs microcode, which takes 200 cycles or more."""
    body = "lzcnt edx, esi\nshl edx, 12\nvmaskmovps ymm1, ymm0, [rdi + rdx]\ndec ecx\njnz top"
    assert measured(portent, body)["cycles"] < 2 * 24


def test_scratch_memory_is_there_for_a_prefetch(portent):
    prefetches = "".join(f"prefetcht0 [r14 + {4160 * page}]\n" for page in range(12))
    assert portent.json("measure", "--asm", prefetches + CHAIN)["cycles"] < 2 * 24


def test_a_prefetch_that_cannot_be_mapped_is_timed_with_a_note(portent):
    result = measured(portent, "xor edx, edx\nprefetcht0 [rdx]\ndec ecx\njnz top")
    assert result["cycles"] > 0 and "cannot be mapped" in result["notes"][0]


def test_a_prediction_for_a_core_that_lacks_the_instruction_says_so(portent):
    done = portent.run("measure", "--asm", "vpaddd ymm0, ymm0, ymm1", "--cpu", "ivybridge")
    assert "lacks avx2" in done.stderr


def test_a_summary_says_why_a_loop_was_not_measured(portent):
    done = portent.run("analyze", "-", "--cpu", "skylake", "--measure", "--summary",
                       stdin="top: call helper\ndec %ecx\njnz top\n")
    assert "it makes a call" in " ".join(done.stdout.split())


@pytest.mark.parametrize("body, caveat", [
    ("movzbl (%rsi), %eax; inc %rsi; addl $1, (%rdi,%rax,4)", "indices taken from made-up data"),
    ("mov (%rsi), %rax; add $8, %rsi; lea (%rdi,%rax,8), %rax; incq (%rax)", "indices taken from"),
    ("movzbl (%rsi), %eax; inc %rsi; bts %eax, (%rdi)", "made-up data"),
    ("mov %esi, %eax; xor %edx, %edx; div %edi", "divides made-up numbers"),
    ("addsd (%rsi), %xmm0; add $4096, %rsi", "L1 cache"),
    ("shr %esi; addl $1, (%rdi,%rsi,4)", "a store keeps to one address"),
])
def test_a_summary_says_why_a_figure_may_not_be_the_predicted_one(portent, body, caveat):
    done = portent.run("analyze", "-", "--cpu", "skylake", "--measure", "--summary",
                       stdin=f"top: {body}; dec %ecx; jnz top\n")
    assert caveat in " ".join(done.stdout.split())


@pytest.mark.parametrize("step", [
    "inc edx\nand edx, r8d",
    "inc edx\nand edx, [rbp - 4]",
    "add esi, r8d\nmov edx, esi\nshr edx, 22",
], ids=["ring", "ring at -O0", "fixed point"])
def test_a_masked_or_shifted_index_keeps_moving(portent, step):
    """Held still, it would chain 16 multiplications, of 3 cycles or more, through memory."""
    update = "movss xmm0, [rdi + 4*rdx]\n" + "mulss xmm0, xmm1\n" * 16 + "movss [rdi + 4*rdx], xmm0"
    result = measured(portent, f"{update}\n{step}\ndec ecx\njnz top")
    assert "one address" not in str(result["notes"])
    assert result["cycles"] < 48 or not result["quiet"]


def test_pointers_in_the_frame_keep_their_distance(portent):
    """Each trip loads what the last has stored, and multiplies it 16 times, in 3 cycles or more."""
    text = ("f: mov %rdi, -8(%rsp); add $8, %rdi; mov %rdi, -16(%rsp); xor %eax, %eax; "
            "top: mov -8(%rsp), %rsi; movsd (%rsi,%rax), %xmm0; " + "mulsd %xmm1, %xmm0; " * 16
            + "mov -16(%rsp), %rsi; movsd %xmm0, (%rsi,%rax); add $8, %rax; dec %ecx; jnz top; "
            "ret; .type f, @function\n")
    [region] = portent.regions(text.replace("; ", "\n"), "skylake", "--measure")
    assert region["measurement"]["cycles"] > 48


def test_a_loop_with_a_jump_table_runs_its_slowest_case(portent):
    text = (".type f, @function; f: top: movzbl (%rsi), %ecx; inc %rsi; cmp $1, %ecx; ja out; "
            "jmp *table(,%rcx,8); one: jmp top; two: " + "imul %rax, %rax; " * 8
            + "jmp top; out: ret; .section .rodata; table: .quad one, two\n")
    [region] = portent.regions(text.replace("; ", "\n"), "skylake", "--measure")
    assert region["measurement"]["cycles"] == about(8 * 3)
    assert "direct jump" in str(region["measurement"]["notes"])


def test_a_marked_loop_keeps_its_exit_test(portent):
    marker = "mov ${}, %ebx\n.byte 0x64, 0x67, 0x90\n"
    text = f"top:\n{marker.format(111)}imul %rax, %rax\ndec %ecx\njnz top\n{marker.format(222)}"
    [region] = portent.regions(text, "skylake", "--measure")
    assert region["measurement"]["exit_test"] == "own"


def test_a_frame_is_aligned_for_its_vectors(portent):
    frame = "push %rbp; mov %rsp, %rbp; movaps %xmm0, -16(%rbp); pop %rbp\n"
    assert portent.regions(frame, "skylake", "--measure")[0]["measurement"]["cycles"] > 0


def test_batch_counts_the_rows_that_depend_on_made_up_data(portent):
    rows = "hex\nffc975fc\n89f031d2f7f7ffc975f6\n"
    done = portent.run("batch", "-", "--cpu", "skylake", "--measure", stdin=rows)
    assert "real data, the first on line 3" in done.stderr or "quiet" in done.stdout


def test_too_few_samples_are_not_blamed_on_the_machine(portent, monkeypatch):
    monkeypatch.setenv("PORTENT_PATIENCE", "0")
    done = portent.run("measure", "--asm", "imul rax, rax", "--loop", 1_000_000)
    assert "there was time for only 1 sample" in done.stderr


def test_a_table_of_pointers_does_not_get_random_indices(portent):
    result = measured(portent, "movzx eax, byte ptr [rsi]\ninc rsi\nmov rdx, [rdi + 8*rax]\n"
                               "mov [rdx + rax], cl\ndec ecx\njnz top")
    assert result["cycles"] > 0 and "indices taken from made-up data" in str(result["notes"])


@pytest.mark.parametrize("access", [
    "mov rdx, [rsi]\nshl rdx, 5\nmovsd [rdi + rdx], xmm0",
    "mov rdx, [rsi]\nshl rdx, 6\nmovsd xmm0, [rdi + rdx]",
    "imul rdx, [rsi], 64\nmovsd [rdi + rdx], xmm0"])
def test_indices_of_64_bits_are_kept_small(portent, access):
    """Pointers in their place would put every access in one set of the cache."""
    result = measured(portent, f"{access}\nadd rsi, 8\ndec ecx\njnz top")
    assert result["cycles"] == about(24) and "L1" not in str(result["notes"])


def test_a_fault_names_the_loop_s_own_instruction(portent):
    result = measured(portent, "xor edx, edx\nmov [rdx + 8], rsi\ndec ecx\njnz top")
    assert "`mov qword ptr [rdx + 8], rsi`: address 0x8" in result["problem"]


def test_batch_goes_on_after_a_row_that_faults(portent):
    rows = "hex\n0f05ffc975fa\n" + "480fafc0" * 8 + "ffc975dc\n"
    output = portent.run("batch", "-", "--cpu", "skylake", "--measure", stdin=rows).stdout
    bad, good = csv.DictReader(output.splitlines())
    assert bad["measured"] == "" and "system call" in bad["error"]
    if "quiet" not in good["error"]:
        assert float(good["measured"]) == about(24)


def test_an_index_that_was_added_to_its_base_is_noted(portent):
    rest = "movzx edx, byte ptr [rsi]\ninc rsi\nadd rdx, r8\nmov [rdx], bl\ndec ecx\njnz top"
    assert "stores at indices" in str(measured(portent, rest)["notes"])


@pytest.mark.parametrize("init, is_noted", [("nop", True), ("fld1; fld1", False)])
def test_a_snippet_with_an_empty_x87_stack_says_so(portent, init, is_noted):
    result = portent.json("measure", "--asm", "fmul st, st(1)", "--init", init)
    # AMD's cores need no microcode for it.
    assert ("x87" in str(result["notes"])) == (is_noted and result["cycles"] > 100)


def test_a_loop_of_few_trips_says_what_its_exit_may_add(portent):
    result = portent.json("measure", "--asm", "imul rax, rax", "--loop", 80)
    assert "0.25 too high" in str(result["notes"]) or not result["quiet"]


def test_nanobench_warns_of_code_that_writes_its_counter(portent):
    done = portent.run("nanobench", "-asm", "imul r15, r15", "-loop_count", 10)
    assert "writes r15" in done.stderr


def test_stores_behind_a_mask_stay_in_the_cache(portent):
    """A pointer as the mask sends them all to a few sets."""
    spread = ("movzbl {}(%rbp,%rdi), %r11d\nmov %rax, %r9\nand %rsi, %r9\nadd %rcx, %rsi\n"
              "mov %r11b, 2(%rdx,%r9,4)\n")
    loop = ("top:\n" + spread.format(0) + spread.format(1)
            + "add $2, %rdi\nand %rax, %rsi\ncmp %rbx, %rdi\njb top")
    result = portent.regions(loop, "skylake", "--measure")[0]["measurement"]
    # Its chain takes 3 cycles, and two stores that miss L1 take 14.
    assert result["cycles"] < 8 or not result["quiet"]


def test_an_input_that_was_never_set_costs_no_more(portent):
    code = ["measure", "--asm", "pmullw xmm0, xmm0; paddd xmm0, xmm9; pxor xmm0, xmm9"]
    unset = portent.json(*code)
    loaded = portent.json(*code, "--init", "movups xmm9, [r14]")
    # Beside a busy sibling, Zen 5's simplest vector operations can take one cycle for their two.
    assert unset["cycles"] == about(loaded["cycles"]) or not (unset["quiet"] and loaded["quiet"])


def test_apx_registers_are_refused(portent):
    # add r16, r17, with a REX2 prefix.
    output = portent.run("batch", "-", "--measure", stdin="hex\nd55801c8ffc975f8\n").stdout
    [row] = csv.DictReader(output.splitlines())
    assert row["measured"] == "" and re.search("egpr|APX", row["error"])


def test_a_run_too_short_to_time_says_so(portent):
    notes = portent.json("measure", "--asm", "imul rax, rax", "--unroll", "1")["notes"]
    assert any("too few cycles" in note for note in notes)


def test_a_run_that_strides_made_short_says_so(portent):
    notes = portent.json("measure", "--asm", "mov rbx, [rdi]; add rdi, 4096")["notes"]
    assert any("wrap the offset" in note for note in notes)


def test_a_mistake_in_the_init_code_is_blamed_on_it(portent):
    done = portent.run("measure", "--asm", "nop", "--init", "call elsewhere", status=1)
    assert "--init: " in done.stderr


def test_a_file_s_outside_reference_is_quoted_as_written(portent, tmp_path):
    source = tmp_path / "sum.s"
    source.write_text("addps .LC0(%rip), %xmm0\n.section .rodata\n.LC0: .zero 16\n")
    assert ".LC0(%rip)" in portent.run("measure", source, status=1).stderr


def test_nanobench_prints_its_lines(portent, tmp_path):
    config = tmp_path / "cfg.txt"
    config.write_text("# comment\r\n3C.00 CORE_CYCLES\r\n")
    link = tmp_path / "nanoBench.sh"
    link.symlink_to(portent.path)
    done = subprocess.run([link, "-asm", "2*|IMUL RAX, RAX; |3|", "-conf", config, "-fixed",
                           "-unroll", "100", "-loop", "10", "-median", "-range"],
                          capture_output=True, text=True, check=True)
    line = re.search(r"^Core cycles: (\d+\.\d\d) \[[-\d.]+;[-\d.]+\]$", done.stdout, re.M)
    assert float(line[1]) == about(6)
    assert done.stdout.startswith("RDTSC: ")
    assert "Instructions retired" in done.stdout + done.stderr


def test_a_loop_that_keeps_the_flags_does_not_time_its_counter(portent):
    result = portent.json("measure", "--asm", "cmovz rax, rbx; imul rax, rax", "--loop", 2000)
    # A counter in memory takes 8 cycles on Zen 5.
    assert result["cycles"] == about(4.2)


def test_a_function_of_the_init_code_may_clobber_any_register(portent):
    init = "lea rbx, [rip + 1f]; jmp 2f; 1: xor r15d, r15d;" + 6 * "imul rax, rax;" + "ret; 2:"
    assert portent.json("measure", "--asm", "call rbx", "--init", init)["cycles"] > 0.7 * 18


def test_data_among_the_code_hides_no_register(portent):
    code = "jmp 1f; .float 1.0; 1: dec r15; imul rax, rax; imul rax, rax"
    assert portent.json("measure", "--asm", code, "--loop", 1000)["cycles"] == about(6)


def test_the_flags_are_kept_for_a_function_of_the_init_code(portent):
    init = "lea rbx, [rip + 1f]; jmp 2f; 1: jz 3f; ud2; 3: ret; 2: cmp eax, eax"
    assert portent.json("measure", "--asm", "call rbx", "--init", init, "--loop", 100)["cycles"] > 1


def test_a_function_of_the_one_time_init_stays(portent):
    once = "lea rax, [rip + 1f]; mov [r14], rax; jmp 2f; 1: imul rbx, rbx; ret; 2:"
    done = portent.run("nanobench", "-asm", "call qword ptr [r14]", "-asm_one_time_init", once)
    assert float(re.search(r"Core cycles: (\S+)", done.stdout)[1]) > 2


def test_nanobench_takes_a_time_limit(portent):
    done = portent.run("nanobench", "-asm", "1: jmp 1b", "-timeout", 1, status=1)
    assert "within 1 s" in done.stderr


def test_nanobench_takes_f_for_fixed_counters(portent):
    done = portent.run("nanobench", "-f", "-asm", "nop")
    assert "Instructions retired" in done.stdout + done.stderr


def test_nanobench_refuses_what_it_does_not_honour(portent, tmp_path):
    assert "no_mem" in portent.run("nanobench", "-asm", "nop", "-no_mem", status=1).stderr
    config = tmp_path / "cfg.txt"
    config.write_text("3C.00 CYCLES\n3C.00.BOGUS OTHER\n")
    assert "cfg.txt:2:" in portent.run("nanobench", "-config", config, status=1).stderr


def test_an_index_that_is_doubled_still_comes_from_the_data(portent):
    result = measured(portent, "movzx r9d, byte ptr [rdx + rax]\nadd r9d, r9d\ninc rax\n"
                               "add qword ptr [rsi + 8*r9], 1\ndec ecx\njnz top")
    assert "indices taken from made-up data" in str(result["notes"])


@pytest.mark.parametrize("divisor", ["xmm1", "qword ptr [rsi + 8]"])
def test_an_index_that_is_a_quotient_is_in_range(portent, divisor):
    body = (f"movsd xmm0, [rsi]\nadd rsi, 8\ndivsd xmm0, {divisor}\ncvttsd2si edx, xmm0\n"
            "movsxd rdx, edx\nmov r8, [rdi + 8*rdx]\ndec ecx\njnz top")
    assert measured(portent, body)["cycles"] == about(24)


def test_a_table_behind_a_byte_of_a_hash_fits_the_cache(portent):
    step = "xor edx, [rsi]\nmovzx r8d, dl\nshr edx, 8\nxor edx, [rdi + 4*r8]\n"
    assert "L1" not in str(measured(portent, step * 8 + "add rsi, 4\ndec ecx\njnz top")["notes"])


def test_an_index_from_the_data_is_followed_through_the_frame(portent):
    body = ("mov edx, [rbp - 4]\nmov [rdi + 4*rdx], r8d\nmovzx edx, byte ptr [rsi]\ninc rsi\n"
            "and edx, 1\nadd [rbp - 4], edx\ndec ecx\njnz top")
    assert "made-up data" in str(measured(portent, body)["notes"])


def test_batch_says_which_rows_depend_on_made_up_data(portent):
    rows = portent.json("batch", "-", "--cpu", "skylake", "--measure",
                        stdin="hex\nffc975fc\n89f031d2f7f7ffc975f6\n")["rows"]
    assert "divides" not in str(rows[0]["measured_caveats"])
    assert "divides" in str(rows[1]["measured_caveats"]) or rows[1]["measured"] is None


def test_strides_of_very_different_length_still_fit_the_cache(portent):
    rows = "mov edx, [rsi]\nmov [rdi], edx\nadd rsi, r9\nadd rdi, r8\n" * 8
    text = f".intel_syntax noprefix\nmov r9, r8\nshl r9, 4\ntop:\n{rows}dec ecx\njnz top\nret\n"
    [region] = portent.regions(text, "skylake", "--measure")
    assert "more data than" not in str(region["measurement"]["notes"])


def test_a_fault_in_thread_local_data_says_how_to_give_it_a_place(portent):
    code = ["measure", "--asm", "mov rax, fs:0x28"]
    assert "wrfsbase r14" in portent.run(*code, status=1).stderr


def test_a_limit_on_file_sizes_is_named(portent):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    assert "ulimit -f" in portent.run("measure", "--asm", "nop", status=1, preexec_fn=limit).stderr


@pytest.mark.parametrize("rest", [
    "movq rdx, xmm3\nmov [rdx + 8*rcx], rsi\ninc rcx\nmovq rdx, xmm4\ncmp rcx, rdx\njb top",
    "movq rdx, xmm3\nmov [rdx], rsi\nadd rdx, 8\nmovq xmm3, rdx\ndec ecx\njnz top",
    "movq rdx, xmm3\nmov rax, [rdi]\n" + CHAIN + "mov [rdi], rax\nadd rdi, rdx\ndec ecx\njnz top",
], ids=["base and bound", "pointer", "stride"])
def test_integers_that_are_kept_in_vector_registers_get_values(portent, rest):
    result = measured(portent, rest)
    assert result["exit_test"] == "own" and "made-up" not in str(result["notes"])
    assert result["cycles"] < 2 * 24 or not result["quiet"]


@pytest.mark.skipif("avx2" not in pathlib.Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
@pytest.mark.parametrize("product", [
    "vpmuldq ymm1, ymm0, [rsp - 32]", "vmovdqu ymm5, [rsp - 32]\nvpmuldq ymm1, ymm0, ymm5"])
def test_a_vector_of_factors_in_the_frame_makes_indices(portent, product):
    """A product of two pointers is no address."""
    rest = (f"vmovdqu ymm0, [rsi]\nadd rsi, 32\n{product}\nvmovq rdx, xmm1\n"
            "vextracti128 xmm2, ymm1, 1\nvmovq rbx, xmm2\nvmovsd xmm3, [rdi + 8*rbx]\n"
            "vmovsd xmm4, [rdi + 8*rdx]\ndec ecx\njnz top")
    result = measured(portent, rest)
    assert result["cycles"] == about(24) and "made-up" not in str(result["notes"])
