"""Runs `instr --measure` on the host. As in test_measure.py, only chains are timed."""
import pathlib
import platform
import re

import pytest

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host"),
              pytest.mark.usefixtures("little_patience")]


def measure_form(portent, text):
    report = portent.json("instr", text, "--cpu", "skylake", "--measure")
    return report["instructions"][0]["measured"]


def test_instr_times_each_input_against_each_output(portent):
    report = portent.json("instr", "imul rax, [rsi]", "--cpu", "skylake", "--measure", "--verbose")
    result = report["instructions"][0]["measured"]
    latencies = {(one["from"], one["to"]): one["cycles"] for one in result["latencies"]}
    assert latencies["rax", "rax"] == pytest.approx(3, rel=0.3)
    assert latencies["address", "rax"] > latencies["rax", "rax"]
    assert {1, 4, 8} < {one["copies"] for one in result["throughputs"]}
    assert all(one["code"] and one["results"] for one in result["experiments"])


def test_no_latency_is_given_where_nothing_flows(portent):
    pairs = {(one["from"], one["to"]) for one in measure_form(portent, "mul bx")["latencies"]}
    assert ("bx", "ax") in pairs and ("rdx", "ax") not in pairs
    quotients = measure_form(portent, "div byte ptr [rdi]")["latencies"]
    assert quotients and all(one["to"] != "flags" for one in quotients)


@pytest.mark.parametrize("name, other", [("bx", "cx"), ("ebx", "ecx")])
def test_cmpxchg_compares_its_destination(portent, name, other):
    latencies = measure_form(portent, f"cmpxchg {name}, {other}")["latencies"]
    assert (name, "flags") in {(one["from"], one["to"]) for one in latencies}


@pytest.mark.parametrize("text, pairs", [
    ("setc byte ptr [rdi]", {("flags", "memory"), ("address", "memory")}),
    ("cmp [rdi], rax", {("rax", "flags"), ("address", "flags"), ("memory", "flags")}),
    ("shl rax, 0", {("rax", "rax")}), ("cbw", {("al", "ax")}),
    ("fxsave [rdi]", {("address", "memory")}), ("div cl", {("cl", "ax"), ("ax", "ax")})])
def test_the_pairs_are_those_that_the_instruction_has(portent, text, pairs):
    assert {(one["from"], one["to"]) for one in measure_form(portent, text)["latencies"]} == pairs


def test_the_way_back_from_the_flags_does_not_wait_for_the_result(portent):
    report = portent.json("instr", "add rax, rbx", "--cpu", "skylake", "--measure", "--verbose")
    [code] = [one["code"] for one in report["instructions"][0]["measured"]["experiments"]
              if one["title"] == "Latency from rax to flags"]
    assert [line.split()[0] for line in code[:3]] == ["add", "mov", "setb"]


def test_a_control_register_is_the_kernel_s(portent):
    done = portent.run("instr", "mov rax, cr0", "--cpu", "skylake", "--measure", status=1)
    assert "needs the kernel" in done.stdout + done.stderr


def test_an_x87_move_is_timed_from_its_source(portent):
    latencies = measure_form(portent, "fcmovb st, st(1)")["latencies"]
    assert ("st(1)", "st(0)") in {(one["from"], one["to"]) for one in latencies}


def test_a_changed_address_is_noted(portent):
    assert "in place of rip" in str(measure_form(portent, "cmp dword ptr [rip + 8], 1")["notes"])


def test_experiments_do_not_claim_that_their_code_branches(portent):
    text = portent.run("instr", "imul eax", "--cpu", "skylake", "--measure", "--verbose").stdout
    assert "Results:" in text and "the code branches" not in text


def test_a_divider_s_latency_is_that_of_its_own_chain(portent):
    result = portent.json("instr", "divps xmm0, xmm1", "--cpu", "skylake", "--measure")
    ones = "mov eax, 0x3f800000; movd xmm0, eax; shufps xmm0, xmm0, 0; movaps xmm1, xmm0"
    chain = portent.json("measure", "--asm", "divps xmm0, xmm1", "--init", ones)
    assert result["instructions"][0]["measured"]["latency"] == pytest.approx(chain["cycles"], 0.3)


def test_updated_memory_does_not_hold_up_the_chain_to_the_flags(portent):
    report = portent.json("instr", "add [rdi], rax", "--cpu", "skylake", "--measure")
    latencies = {(one["from"], one["to"]): one["cycles"]
                 for one in report["instructions"][0]["measured"]["latencies"]}
    assert latencies["rax", "flags"] < latencies["address", "flags"] - 2


def test_updated_memory_does_not_hold_up_the_chain_to_a_register(portent):
    latencies = {(one["from"], one["to"]): one["cycles"]
                 for one in measure_form(portent, "xadd [rdi], rax")["latencies"]}
    # From its register it has no load to wait for.
    assert latencies.get(("rax", "flags"), 0) < latencies["address", "flags"] - 1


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


def chains_of(measured):
    return {(one["from"], one["to"]): one["cycles"] for one in measured["latencies"]}


def test_a_high_byte_is_timed_beside_memory(portent):
    # No core loads in under four cycles.
    chains = chains_of(measure_form(portent, "xor bh, [rax*4 + 8]"))
    assert chains["address", "bh"] > chains["bh", "bh"] + 3
    assert ("ah", "memory") in chains_of(measure_form(portent, "mov [rdi], ah"))


def test_a_register_that_is_named_twice_has_both_names(portent):
    assert list(chains_of(measure_form(portent, "movzx eax, ah"))) == [("ah", "eax")]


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


@pytest.mark.parametrize("text, divisor, upper_half", [
    ("div rcx", 2**64 - 1, 2**64 - 2), ("idiv ecx", 2**31 - 1, 2**30 - 2)])
def test_a_slow_dividend_fills_both_halves(portent, text, divisor, upper_half):
    report = portent.json("instr", text, "--cpu", "skylake", "--measure", "--verbose")
    result = report["instructions"][0]["measured"]
    assert result["problem"] is None
    assert f"cx, {divisor:#x}" in str(result) and f"dx, {upper_half:#x}" in str(result)


def test_a_short_form_of_the_accumulator_gets_copies_of_their_own(portent):
    runs = measure_form(portent, "add rax, 1000")["throughputs"]
    assert {1, 4, 8} < {one["copies"] for one in runs}


def test_a_chain_as_short_as_the_throughput_is_run_again_with_a_delay(portent):
    # A locked instruction takes some 20 cycles on every core, chained or not.
    report = portent.json("instr", "lock cmpxchg [rdi], rcx", "--cpu", "skylake", "--measure",
                          "--verbose")
    result = report["instructions"][0]["measured"]
    titles = [one["title"] for one in result["experiments"]]
    assert any(title.endswith(", lengthened") for title in titles) or not result["quiet"]


def test_a_headline_across_register_files_is_marked_as_estimated(portent):
    assert measure_form(portent, "movq xmm0, rax")["latency_estimated"]
    assert not measure_form(portent, "imul rax, rax")["latency_estimated"]


def test_a_latency_without_its_load_says_so(portent):
    assert "leaves out its load" in str(measure_form(portent, "fadd dword ptr [rdi]")["notes"])
    assert "leaves out its load" not in str(measure_form(portent, "xlatb")["notes"])


def test_a_chain_through_the_zero_flag_includes_the_load(portent):
    latencies = measure_form(portent, "bsr eax, [rdi]")["latencies"]
    cycles = {(one["from"], one["to"]): one["cycles"] for one in latencies}
    assert cycles["address", "flags"] > 3


def test_the_displacement_that_rbp_forces_on_lea_is_kept(portent):
    assert measure_form(portent, "lea rax, [rbp + 2*rcx]")["text"].endswith("+ 1]")


def test_a_form_that_is_timed_without_its_stack_pointer_says_so(portent):
    assert "in place of rsp" in str(measure_form(portent, "mov rbp, rsp")["notes"])


def latencies_of(portent, text):
    return {(one["from"], one["to"]): one["cycles"]
            for one in measure_form(portent, text)["latencies"]}


@pytest.mark.skipif("avx2" not in pathlib.Path("/proc/cpuinfo").read_text(), reason="needs AVX2")
def test_a_gather_needs_its_old_destination_later_than_its_indices(portent):
    latencies = latencies_of(portent, "vpgatherdd ymm0, [rdi + 4*ymm4], ymm3")
    assert latencies["ymm0", "ymm0"] < latencies["ymm4", "ymm0"]


def test_an_x87_sum_takes_as_long_if_it_pops(portent):
    assert latencies_of(portent, "faddp st(1), st")["st(1)", "st(1)"] == pytest.approx(
        latencies_of(portent, "fadd st(1), st")["st(1)", "st(1)"], rel=0.3)


def test_no_chain_runs_on_an_empty_x87_register(portent):
    assert latencies_of(portent, "fpatan") == {}


@pytest.mark.parametrize("text, is_independent", [("xor eax, eax", True), ("mov rax, rbx", False)])
def test_a_chain_of_under_a_cycle_says_whether_it_is_one(portent, text, is_independent):
    result = measure_form(portent, text)
    assert result["latencies"][0]["independent"] == is_independent or not result["quiet"]


def test_an_atomic_update_s_trip_through_memory_is_timed_apart_from_its_pace(portent):
    report = portent.json("instr", "lock xadd [rdi], rax", "--cpu", "skylake", "--measure",
                          "--verbose")
    result = report["instructions"][0]["measured"]
    cycles = {one["title"]: one["results"]["cycles"] for one in result["experiments"]}
    is_paced = cycles["Latency from memory to rax"] < 1.2 * result["throughput"]
    assert not is_paced or "Latency from memory to rax, lengthened" in cycles or not result["quiet"]


def test_a_false_dependency_is_sought_for_one_cycle_too(portent):
    report = portent.json("instr", "movsx eax, bx", "--cpu", "skylake", "--measure", "--verbose")
    result = report["instructions"][0]["measured"]
    titles = [one["title"] for one in result["experiments"]]
    assert "Its destination, slowly made" in titles or not result["quiet"]
    assert "false dependency" not in " ".join(result["notes"]) or not result["quiet"]


def test_the_chain_through_a_store_s_mask_keeps_it_full(portent):
    if "avx512f" not in pathlib.Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX-512")
    report = portent.json("instr", "vmovups [rdi]{k1}, zmm0", "--cpu", "skx", "--measure",
                          "--verbose")
    codes = [str(one["code"]) for one in report["instructions"][0]["measured"]["experiments"]
             if one["title"].startswith("Latency from k1")]
    assert codes and all(re.search(r"or r12d, -1.*kmovw k1", code, re.DOTALL) for code in codes)
