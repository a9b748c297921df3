"""Runs code on the host. A busy sibling thread can halve a speed, but hardly slows a chain of
dependent instructions, so only such chains are timed here, and with wide bounds."""
import csv
import os
import pathlib
import platform
import re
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
    ("xor ecx, ecx; div rcx", "division by zero"),
    ("hlt", "privileged instruction"),
    ("mov eax, 39; syscall", "system call (getpid)"),
    ("mov eax, 231; syscall", "system call (exit_group)"),
    ("mov eax, 9; syscall", "system call (mmap)"),
    # The harness's own syscall instruction is no way in either.
    ("mov eax, 11; mov ecx, 0x70000000; jmp rcx", "system call (munmap)"),
    ("again: jmp again", "endless loop"),
    ("call elsewhere", "does not define elsewhere"),
    ("add x0, x0, x1", "only x86-64"),
])
def test_bad_code_is_named_and_leaves_no_process(portent, tmp_path, code, message):
    done = portent.run("measure", "--asm", code, "--timeout", "1", status=1, cwd=tmp_path)
    assert message in done.stderr and done.stdout == ""
    folders = [os.path.realpath(link) for link in pathlib.Path("/proc").glob("[0-9]*/cwd")
               if os.access(link, os.R_OK)]
    assert str(tmp_path) not in folders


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
    ("mov edx, [rsi + 4*rcx]\nmov [rdi + 4*rcx], edx\ninc rcx\ncmp rcx, r8\njb top", "own"),
    ("add dword ptr [rbp - 4], 1\ncmp dword ptr [rbp - 4], 99\njle top", "own"),
    ("cmp rcx, rdx\njge done\nadd rcx, 2\njmp top\ndone:", "own"),
    ("inc rcx\ncmp rcx, rdx\nje done\ncmp byte ptr [rsi + rcx], 0\njne top\ndone:", "own"),
    ("movaps xmm0, [rdi + 4]\nmulps xmm0, [rip + table]\nsub rcx, 4\njg top", "own"),
    ("lea rdx, [rip + table]\nmov [rdx + 8], esi\ndec ecx\njnz top", "own"),
    ("xor edx, edx\nmov [4*rdx + table], esi\ndec ecx\njnz top", "own"),
    ("mov rdx, fs:[40]\ninc dword ptr fs:[-4]\ndec ecx\njnz top", "own"),
    ("fadd qword ptr [rsi]\nfadd dword ptr [rdi]\nadd rsi, 8\ndec ecx\njnz top", "own"),
    ("mov rdx, [rbp - 8]\nfld tbyte ptr [rdx]\nfmulp st(2), st(0)\ndec ecx\njnz top", "own"),
    ("mov rdi, [rdi]\ntest rdi, rdi\njnz top", "substituted"),
])
def test_real_loops_run_with_no_set_up(portent, rest, exit_test):
    result = measured(portent, rest)
    assert result["cycles"] == about(24)
    assert result["exit_test"] == exit_test
    assert bool(result["notes"] and "exit test" in result["notes"][0]) == (exit_test != "own")


@pytest.mark.parametrize("pointer, size", [
    ("[rbp - 24]", "dword"), ("[rbp - 24]", "word"), ("[rsi + 8]", "dword")])
def test_divisors_are_found_behind_a_loaded_pointer(portent, pointer, size):
    loop = (f"top: mov rsi, {pointer}\nmov eax, 7\ncdq\nidiv {size} ptr [rsi + 4]\n"
            "dec ecx\njnz top")
    assert portent.regions(loop, "skylake", "--measure")[0]["measurement"]["cycles"] > 2


def test_a_path_without_a_call_is_timed_where_the_slowest_has_one(portent):
    rest = "test edx, edx\njz over\nimul rax, rax\nimul rax, rbx\ncall helper\n" + "nop\n" * 200
    result = measured(portent, rest + "over:\ndec ecx\njnz top")
    assert result["cycles"] is None and "call" in result["problem"]
    [cycles] = re.findall(r"without a call, measures ([\d.]+)", str(result["notes"]))
    assert float(cycles) == about(24)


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


def test_scratch_memory_is_there_for_a_prefetch(portent):
    prefetches = "".join(f"prefetcht0 [r14 + {4160 * page}]\n" for page in range(12))
    assert portent.json("measure", "--asm", prefetches + CHAIN)["cycles"] < 2 * 24


def test_a_prefetch_that_cannot_be_mapped_is_timed_with_a_note(portent):
    result = measured(portent, "xor edx, edx\nprefetcht0 [rdx]\ndec ecx\njnz top")
    assert result["cycles"] > 0 and "cannot be mapped" in result["notes"][0]


def test_a_summary_says_why_a_loop_was_not_measured(portent):
    done = portent.run("analyze", "-", "--cpu", "skylake", "--measure", "--summary",
                       stdin="top: call helper\ndec %ecx\njnz top\n")
    assert "it makes a call" in " ".join(done.stdout.split())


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


def test_instr_times_each_input_against_each_output(portent):
    report = portent.json("instr", "imul rax, [rsi]", "--cpu", "skylake", "--measure", "--verbose")
    result = report["instructions"][0]["measured"]
    latencies = {(one["from"], one["to"]): one["cycles"] for one in result["latencies"]}
    assert latencies["rax", "rax"] == about(3)
    assert latencies["address", "rax"] > latencies["rax", "rax"]
    assert {1, 4, 8} < {one["copies"] for one in result["throughputs"]}
    assert all(one["code"] and one["results"] for one in result["experiments"])


def measure_form(portent, text):
    report = portent.json("instr", text, "--cpu", "skylake", "--measure")
    return report["instructions"][0]["measured"]


def test_no_latency_is_given_where_nothing_flows(portent):
    pairs = {(one["from"], one["to"]) for one in measure_form(portent, "mul bx")["latencies"]}
    assert ("bx", "ax") in pairs and ("rdx", "ax") not in pairs
    quotients = measure_form(portent, "div byte ptr [rdi]")["latencies"]
    assert quotients and all(one["to"] != "flags" for one in quotients)


@pytest.mark.parametrize("name, other", [("bx", "cx"), ("ebx", "ecx")])
def test_cmpxchg_compares_its_destination(portent, name, other):
    latencies = measure_form(portent, f"cmpxchg {name}, {other}")["latencies"]
    assert (name, "flags") in {(one["from"], one["to"]) for one in latencies}


def test_an_index_that_was_added_to_its_base_is_noted(portent):
    rest = "movzx edx, byte ptr [rsi]\ninc rsi\nadd rdx, r8\nmov [rdx], bl\ndec ecx\njnz top"
    assert "stores at indices" in str(measured(portent, rest)["notes"])


def test_an_x87_move_is_timed_from_its_source(portent):
    latencies = measure_form(portent, "fcmovb st, st(1)")["latencies"]
    assert ("st(1)", "st(0)") in {(one["from"], one["to"]) for one in latencies}


def test_a_changed_address_is_noted(portent):
    assert "in place of rip" in str(measure_form(portent, "cmp dword ptr [rip + 8], 1")["notes"])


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


def test_experiments_do_not_claim_that_their_code_branches(portent):
    text = portent.run("instr", "imul eax", "--cpu", "skylake", "--measure", "--verbose").stdout
    assert "Results:" in text and "the code branches" not in text


def test_a_divider_s_latency_is_that_of_its_own_chain(portent):
    result = portent.json("instr", "divps xmm0, xmm1", "--cpu", "skylake", "--measure")
    ones = "mov eax, 0x3f800000; movd xmm0, eax; shufps xmm0, xmm0, 0; movaps xmm1, xmm0"
    chain = portent.json("measure", "--asm", "divps xmm0, xmm1", "--init", ones)
    assert result["instructions"][0]["measured"]["latency"] == about(chain["cycles"])


def test_an_input_that_was_never_set_costs_no_more(portent):
    code = ["measure", "--asm", "pmullw xmm0, xmm0; paddd xmm0, xmm9; pxor xmm0, xmm9"]
    unset = portent.json(*code)
    loaded = portent.json(*code, "--init", "movups xmm9, [r14]")
    assert unset["cycles"] == about(loaded["cycles"])


def test_updated_memory_does_not_hold_up_the_chain_to_the_flags(portent):
    report = portent.json("instr", "add [rdi], rax", "--cpu", "skylake", "--measure")
    latencies = {(one["from"], one["to"]): one["cycles"]
                 for one in report["instructions"][0]["measured"]["latencies"]}
    assert latencies["rax", "flags"] < latencies["address", "flags"] - 2


def test_a_chain_that_the_decoders_hold_up_still_gives_its_latency(portent):
    # The 16-bit immediate stalls Intel's predecoder for three cycles; the addition takes one.
    report = portent.json("instr", "add bx, 0x1234", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["latency"] < 2


@pytest.mark.parametrize("destination", ["bx", "ebx", "rbx"])
def test_lea_is_timed_with_its_displacement(portent, destination):
    report = portent.json("instr", f"lea {destination}, [rcx + 8]", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["text"].endswith("+ 8]")


@pytest.mark.parametrize(("address", "timed", "inputs"), [
    ("[4096]", "[4096]", []),
    ("[rip + 16]", "[rip + 16]", []),
    ("[4*rcx + 8]", "[4*r14 + 8]", ["address"]),
])
def test_lea_without_a_base_is_given_none(portent, address, timed, inputs):
    report = portent.json("instr", f"lea rbx, {address}", "--cpu", "skylake", "--measure")
    measured = report["instructions"][0]["measured"]
    assert measured["text"] == f"lea rbx, {timed}"
    assert [latency["from"] for latency in measured["latencies"]] == inputs


@pytest.mark.parametrize("text", ["lock add [rdi], eax", ".byte 0x2e, 0xf0, 0x01, 0x07"])
def test_an_atomic_instruction_is_timed_with_its_lock(portent, text):
    report = portent.json("instr", text, "--cpu", "skylake", "--syntax", "intel", "--measure")
    assert report["instructions"][0]["measured"]["text"].startswith("lock add ")


def test_a_repeated_string_instruction_is_given_a_count(portent):
    output = portent.run("instr", "rep stosb", "--cpu", "skylake", "--measure", "--verbose").stdout
    assert re.search(r"Code:\n +mov ecx, 1\n(.*\n)?.*rep stosb", output)


def test_a_fixed_vector_input_is_chained_without_leaving_the_vector_units(portent):
    report = portent.json("instr", "blendvps xmm1, xmm2", "--cpu", "skylake", "--measure")
    latencies = report["instructions"][0]["measured"]["latencies"]
    assert [one["basis"] for one in latencies if one["from"] == "xmm0"] == ["exact"]


def test_no_chain_is_claimed_through_the_direction_flag(portent):
    report = portent.json("instr", "lodsd", "--cpu", "skylake", "--measure")
    latencies = report["instructions"][0]["measured"]["latencies"]
    assert "flags" not in {one["from"] for one in latencies}


def test_a_shift_by_cl_is_also_timed_free_of_the_flags(portent):
    report = portent.json("instr", "shl eax, cl", "--cpu", "skylake", "--measure")
    runs = report["instructions"][0]["measured"]["throughputs"]
    assert {run["chains_cut"] for run in runs} == {False, True}


def test_the_chain_from_a_count_to_the_flags_never_shifts_by_zero(portent):
    # A shift by cl is at most three uops of one cycle each, on any core.
    report = portent.json("instr", "shl rbx, cl", "--cpu", "skylake", "--measure")
    measured = report["instructions"][0]["measured"]
    assert max(chain["cycles"] for chain in measured["latencies"]) < 6


def test_a_true_dependency_is_not_called_false(portent):
    report = portent.json("instr", "imul rax, rbx; imul rax, rbx, 3", "--cpu", "skylake",
                          "--measure")
    for one in report["instructions"]:
        assert one["measured"]["problem"] is None
        assert "false dependency" not in str(one["measured"]["notes"])


def test_x87_operands_stay_clear_of_overflow(portent):
    # An overflow takes a microcode assist of some hundred cycles.
    report = portent.json("instr", "fimul dword ptr [rdi]; fdiv st, st(3)", "--cpu", "skylake",
                          "--measure")
    assert all(one["measured"]["latency"] < 60 for one in report["instructions"])


def test_an_x87_function_is_not_fed_its_own_results(portent):
    # The exponent of an exponent comes to minus infinity. Agner Fog's tables give 5 to 13 cycles.
    report = portent.json("instr", "fxtract", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["throughput"] < 60


def test_a_high_byte_is_given_its_divisor(portent):
    report = portent.json("instr", "div bh", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["latency"] > 5


def test_a_table_lookup_is_given_a_table(portent):
    report = portent.json("instr", "xlatb", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["latency"] > 3


def test_an_instruction_that_cannot_be_measured_leaves_an_older_report(portent, tmp_path):
    output = tmp_path / "report.json"
    portent.run("instr", "syscall", "--measure", "-o", output, status=1)
    older = output.read_text()
    done = portent.run("instr", "int3", "--measure", "-o", output, status=1)
    assert "syscall" in older and output.read_text() == older and "left as it was" in done.stderr


def test_a_chain_of_x87_square_roots_keeps_its_slow_value(portent):
    # InstLatX64 has 21 to 23 cycles from Haswell to Zen 5, but on Intel only 10 to 14 for 1.0.
    report = portent.json("instr", "fsqrt", "--cpu", "skylake", "--measure")
    assert report["instructions"][0]["measured"]["latency_slow"] > 16


def test_copies_of_a_root_taken_in_place_keep_their_slow_value(portent):
    report = portent.json("instr", "vsqrtsd xmm1, xmm1, xmm1", "--cpu", "skylake", "--measure")
    runs = report["instructions"][0]["measured"]["throughputs"]
    assert {(run["values"], run["chains_cut"]) for run in runs} == {("slow", True), ("fast", False)}


def test_an_encoding_that_means_something_else_on_the_host_is_not_timed(portent):
    # Without user interrupts, the bytes of stui are wrpkru with an idle prefix.
    if "uintr" in pathlib.Path("/proc/cpuinfo").read_text().split():
        pytest.skip("the host has user interrupts")
    done = portent.run("instr", "stui", "--cpu", "sapphirerapids", "--measure", status=1)
    assert "lacks uintr" in done.stderr


def test_apx_registers_are_refused(portent):
    # add r16, r17, with a REX2 prefix.
    output = portent.run("batch", "-", "--measure", stdin="hex\nd55801c8ffc975f8\n").stdout
    [row] = csv.DictReader(output.splitlines())
    assert row["measured"] == "" and re.search("egpr|APX", row["error"])


def test_a_run_too_short_to_time_says_so(portent):
    notes = portent.json("measure", "--asm", "imul rax, rax", "--unroll", "1")["notes"]
    assert any("too few cycles" in note for note in notes)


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


def test_nanobench_takes_f_for_fixed_counters(portent):
    done = portent.run("nanobench", "-f", "-asm", "nop")
    assert "Instructions retired" in done.stdout + done.stderr


def test_nanobench_refuses_what_it_does_not_honour(portent, tmp_path):
    assert "no_mem" in portent.run("nanobench", "-asm", "nop", "-no_mem", status=1).stderr
    config = tmp_path / "cfg.txt"
    config.write_text("3C.00 CYCLES\n3C.00.BOGUS OTHER\n")
    assert "cfg.txt:2:" in portent.run("nanobench", "-config", config, status=1).stderr
