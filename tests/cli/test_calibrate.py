"""Calibrations that resume from a journal, so that little is left to time."""
import fcntl
import json
import pathlib
import platform
import subprocess

import pytest

pytestmark = [pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host"),
              pytest.mark.usefixtures("little_patience")]
JOURNAL = pathlib.Path(__file__).with_name("calibration-v1.progress")
NO_JCC_ERRATUM = {"a branch on a boundary": 1, "a branch off the boundary": 1}
# Timed on Skylake-SP, for 32 bytes of code.
JCC_ERRATUM = {"a branch on a boundary": 2, "a branch off the boundary": 1, "3 NOPs, decoded": 2,
               "4 NOPs, decoded": 2, "5 NOPs, decoded": 2, "6 NOPs, decoded": 3,
               "a 16-bit immediate, decoded": 5}
# Such a core is tried for fusion in padded windows. These figures show none.
JCC_ERRATUM |= {f"{first} {place} jz in 32 bytes": 2 for place in ("beside", "apart from")
                for first in ("add r11, r14", "and r11, r14", "or r11, r14", "cmp r11, r13",
                              "sub r11, r13", "xor r11, r13", "test r11, r11", "inc r11",
                              "dec r11")}
FULL_ALUS = "loop of " + "; ".join(["test r13, r14"] * 6)


def resume_calibration(portent, tmp_path, only, base="llvm:znver4", more=NO_JCC_ERRATUM):
    """From a journal that says, among other things, that popcnt r64, r64 takes 9 cycles."""
    host = portent.json("analyze", "-", stdin="nop")["regions"][0]["cpu"]
    model = tmp_path / "core.toml"
    # With every figure of the core in the journal, a busy machine cannot stop the run.
    journal = JOURNAL.read_text() + ("loop of mov [r14], rax; mov rax, [r14]; not rax\t1.000\n"
                                     "loop of add word ptr [r14], ax\t7.400\n"
                                     "mov [r14], rax; mov rax, [r14 + r13]; imul rax, rax\t8.000\n"
                                     "imul rax, rax\t3.000\n"
                                     "movups [r14], xmm15; movups xmm15, [r14]; mulps xmm15, xmm15"
                                     "\t9.000\n"
                                     "mulps xmm15, xmm15\t4.000\n"
                                     "mov [r14], eax; mov rax, [r14]\t19.000\n"
                                     "mov [r14], ecx; mov rax, [r14]\t17.000\n"
                                     "add r12, [r14] among NOPs\t2.000\n"
                                     "add r12, r13 among NOPs\t2.000\n"
                                     "xor r11, r13 beside jz\t1.340\n"
                                     "xor r11, r13 apart from jz\t1.460\n")
    more = {"loads and stores": 1.5, "loads and indexed stores": 1.5, FULL_ALUS: 1,
            "fuses NOPs": 0} | more
    journal += "".join(f"{key}\t{fields}\n" for key, fields in more.items())
    pathlib.Path(f"{model}.progress").write_text(
        journal.replace("llvm:znver4", base, 1).replace("HOST", host))
    done = portent.run("calibrate", "-o", model, "--extends", base, "--only", only,
                       "--format", "json")
    return model, json.loads(done.stdout)


def test_calibrate_resumes_and_writes_a_model_that_loads(portent, tmp_path):
    model, report = resume_calibration(portent, tmp_path, "popcnt")
    assert report["forms_resumed"] == report["forms_measured"] == 6
    assert {"subject": "popcnt r64,r64", "quantity": "latency", "measured": 9, "model": 1} \
        in report["disagreements"]
    region = portent.json("analyze", "-", "--model", model, stdin="popcnt %rax, %rax")["regions"][0]
    assert region["cycles"] == 9
    assert not pathlib.Path(f"{model}.progress").exists()


def test_calibrate_lists_what_its_model_still_misses(portent, tmp_path):
    uncorrected = {"POPCNT32rr popcnt r32,r32": "-\t7.000\t-\t-"}
    _, report = resume_calibration(portent, tmp_path, "popcnt", more=NO_JCC_ERRATUM | uncorrected)
    latencies = [one for one in report["remaining_disagreements"] if one["quantity"] == "latency"]
    assert latencies == [
        {"subject": "popcnt r32,r32", "quantity": "latency", "measured": 7, "model": 1}]


def test_calibrate_measures_what_the_journal_lacks_or_keeps_it_for_later(portent, tmp_path):
    model, report = resume_calibration(portent, tmp_path, "popcnt,cqo")
    assert report["forms_measured"] + report["forms_disturbed"] == 7
    assert pathlib.Path(f"{model}.progress").exists() == (report["forms_disturbed"] > 0)


def test_calibrate_of_other_forms_keeps_an_interrupted_run_s_progress(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "cqo")
    report = portent.json("calibrate", "-o", model, "--extends", "llvm:znver4", "--only", "popcnt")
    assert report["forms_resumed"] == 6


def test_calibrate_models_loads_that_wait_for_a_narrower_store(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "popcnt")
    loop = "top: mov %ecx, (%rdi)\nmov (%rdi), %rax\ndec %edx\njnz top"
    region = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]
    assert region["cycles"] == pytest.approx(17, abs=0.1)


def test_calibrate_finds_that_a_load_shares_its_operation_s_slot(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "popcnt", "llvm:skylake")
    loop = "top: addps (%rdi), %xmm0\nmovups %xmm0, (%rsi)\njmp top"
    region = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]
    assert [one["fused_uops"] for one in region["instructions"]] == [1, 1, 1]


def port_bound(portent, model, body):
    loop = f".intel_syntax noprefix\ntop: {body} dec edx; jnz top"
    region = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]
    return region["bounds"]["ports"]


@pytest.mark.parametrize("plain, indexed", [(1.5, 1.5), (1.2, 1.5), (1, 1)])
def test_calibrate_finds_the_address_units_that_loads_and_stores_share(portent, tmp_path, plain,
                                                                       indexed):
    """The journal's core makes four loads or two stores a cycle, on 4, 5 or 6 units in all."""
    mixes = {"loads and stores": plain, "loads and indexed stores": indexed}
    model, _ = resume_calibration(portent, tmp_path, "popcnt", more=NO_JCC_ERRATUM | mixes)
    for index, cycles in (("", plain), ("+ rcx", indexed)):
        body = "mov eax, [rsi];" * 4 + f"mov [rdi {index}], ebx; mov [rdi {index} + 4], ebx;"
        assert port_bound(portent, model, body) == pytest.approx(cycles, abs=0.01)


def test_calibrate_keeps_the_cycle_of_a_scaled_index(portent, tmp_path):
    """The journal's core takes 4 cycles and 5, where LLVM's table for Zen 3 has 5 for both."""
    model, _ = resume_calibration(portent, tmp_path, "popcnt", "llvm:znver3")
    for scale, cycles in ((1, 4), (8, 5)):
        report = portent.json("-", "--model", model, stdin=f"movq (%rdi,%rax,{scale}), %rax\n")
        assert report["regions"][0]["cycles"] == cycles


def test_calibrate_gives_vector_loads_their_own_limit(portent, tmp_path):
    """The journal's core makes two vector loads a cycle, of any kind, beside two stores."""
    apart = {"loads and stores": 1, "loads and indexed stores": 1}
    model, _ = resume_calibration(portent, tmp_path, "popcnt", more=NO_JCC_ERRATUM | apart)
    loads = "movss xmm0, [rsi]; addss xmm1, [rsi]; movups xmm2, [rsi]; mulps xmm3, [rsi];"
    assert port_bound(portent, model, loads + "movups [rdi], xmm4;" * 4) == 2
    assert port_bound(portent, model, loads + "movups xmm4, [rsi];") == 2.5


@pytest.mark.parametrize("trip", [1, 7 / 6])
def test_calibrate_finds_whether_a_branch_takes_an_alu_s_turn(portent, tmp_path, trip):
    """The journal's core has six ALUs."""
    more = NO_JCC_ERRATUM | {FULL_ALUS: trip}
    model, _ = resume_calibration(portent, tmp_path, "popcnt", more=more)
    assert port_bound(portent, model, "test rax, rbx;" * 6) == pytest.approx(trip, abs=0.01)


@pytest.mark.parametrize("base, front_end, slow", [
    ("llvm:skylake", JCC_ERRATUM, True), ("skylake", NO_JCC_ERRATUM, False)])
def test_calibrate_tells_whether_the_jcc_erratum_applies(portent, tmp_path, base, front_end, slow):
    """From the decoders, 64 bytes are four fetches of 16."""
    model, _ = resume_calibration(portent, tmp_path, "popcnt", base, front_end)
    loop = "662e0f1f840000000000" * 6 + "ffc975c0"
    region = portent.json("analyze", "--hex", loop, "--model", model)["regions"][0]
    assert (region["bounds"]["front_end"] == 4) == slow


def test_calibrate_times_a_conversion_from_its_memory_operand(portent, tmp_path):
    """Its register is only merged into, in a cycle. No core converts in fewer than three."""
    model, _ = resume_calibration(portent, tmp_path, "vcvtsd2ss", "skylake")
    forms = "vcvtsd2ss xmm1, xmm2, [rax]; vmovsd xmm1, [rax]"
    report = portent.json("instr", forms, "--model", model)
    converted, loaded = (one["cpus"][0]["latency"] for one in report["instructions"])
    assert converted - loaded >= 2.5


def test_calibrate_lists_and_models_a_false_dependency(portent, tmp_path):
    waits = {"POPCNT64rr popcnt r64,r64": "-\t3.000\t1.000\tlatency = 3, false_dependency = true"}
    model, report = resume_calibration(portent, tmp_path, "popcnt", more=NO_JCC_ERRATUM | waits)
    assert {"subject": "popcnt r64,r64", "quantity": "false dependency", "measured": 3,
            "model": 0} in report["disagreements"]
    loop = "top: popcnt %rbx, %rax\ndec %edx\njnz top"
    assert portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]["cycles"] == 3


def test_calibrate_leaves_a_decoder_stall_out_of_an_instruction_s_cost(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "cmp")
    loop = "top: cmp $1000, %bx\ndec %edx\njnz top"
    assert portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]["cycles"] < 2.5


def test_calibrate_names_a_mnemonic_that_it_does_not_know(portent, tmp_path):
    done = portent.run("calibrate", "-o", tmp_path / "core.toml", "--only", "imul,vdvi*", status=1)
    assert "called vdvi*" in done.stderr


def test_calibrate_leaves_a_stranger_s_file_alone(portent, tmp_path):
    (tmp_path / "core.toml.progress").write_text("my notes\n")
    portent.run("calibrate", "-o", tmp_path / "core.toml", "--only", "cqo", status=1)
    assert (tmp_path / "core.toml.progress").read_text() == "my notes\n"


def test_calibrate_sets_another_base_s_progress_aside(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "cqo")
    progress = pathlib.Path(f"{model}.progress").read_text()
    done = subprocess.run([portent.path, "calibrate", "-o", model, "--extends", "llvm:znver3",
                           "--only", "cqo"], capture_output=True, text=True, timeout=120)
    assert "another job" in done.stderr
    assert [aside.read_text() for aside in tmp_path.glob("*progress-*")] == [progress]
    report = portent.json("calibrate", "-o", model, "--extends", "llvm:znver4", "--only", "popcnt")
    assert report["forms_resumed"] == 6


def test_calibrate_leaves_a_running_job_s_progress_alone(portent, tmp_path):
    with open(tmp_path / "m.toml.progress", "w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        done = portent.run("calibrate", "-o", tmp_path / "m.toml", "--only", "cqo", status=1)
    assert "still running" in done.stderr


def test_calibrate_resumes_from_a_journal_saved_on_windows(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "cqo")
    progress = pathlib.Path(f"{model}.progress")
    progress.write_bytes(b"\xef\xbb\xbf" + progress.read_bytes().replace(b"\n", b"\r\n"))
    report = portent.json("calibrate", "-o", model, "--extends", "llvm:znver4", "--only", "popcnt")
    assert report["forms_resumed"] == 6


def test_calibrate_finds_that_a_sine_is_not_pipelined(portent, tmp_path):
    # Agner Fog's tables give 50 cycles or more on every core.
    model, report = resume_calibration(portent, tmp_path, "fsin")
    loop = "1: fld %st(1)\nfsin\nfstp %st(0)\ndec %ecx\njnz 1b"
    cycles = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]["cycles"]
    assert cycles > 30 or report["forms_disturbed"] == 1


def test_calibrate_leaves_a_streaming_store_to_its_ports(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "movntps")
    loop = "1: movntps %xmm0, (%rdi)\nadd $16, %rdi\ndec %ecx\njnz 1b"
    assert portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]["cycles"] <= 2


def test_calibrate_keeps_a_divider_busy(portent, tmp_path):
    # Agner Fog's tables give 6 cycles or more on every core.
    model, report = resume_calibration(portent, tmp_path, "idiv", "llvm:icelake-server")
    loop = "1: mov (%rsi), %eax\ncltd\nidiv %edi\ndec %ecx\njnz 1b"
    cycles = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"][0]["cycles"]
    assert cycles > 5 or report["forms_disturbed"] > 0


@pytest.mark.parametrize("source", ["tests/fixtures/calibrated-v1.toml", "models/znver4.toml"])
def test_a_run_of_a_few_forms_keeps_the_model_that_it_replaces(portent, tmp_path, source):
    full = (portent.root / source).read_text()
    model, _ = resume_calibration(portent, tmp_path, "cqo")
    model.write_text(full)
    for _ in range(2):
        resume_calibration(portent, tmp_path, "cqo")
        assert pathlib.Path(f"{model}.full").read_text() == full


def test_a_kept_model_is_not_replaced_by_the_next(portent, tmp_path):
    model, _ = resume_calibration(portent, tmp_path, "cqo")
    for text in ("# first\n", "# second\n"):
        model.write_text(text)
        resume_calibration(portent, tmp_path, "cqo")
    assert pathlib.Path(f"{model}.full").read_text() == "# first\n"
    assert pathlib.Path(f"{model}.full2").read_text() == "# second\n"


def test_a_kept_model_stays_private(portent, tmp_path):
    model = tmp_path / "core.toml"
    model.write_text("# mine\n")
    model.chmod(0o600)
    resume_calibration(portent, tmp_path, "cqo")
    assert pathlib.Path(f"{model}.full").stat().st_mode & 0o777 == 0o600


def test_calibrate_does_not_count_the_schedulers_lost_turns_twice(portent, tmp_path):
    """Zen 5 runs such a lea every 0.49 cycles, where its six ALUs would allow 0.33."""
    rule = 'uops = "2*ALU0|ALU1|ALU2|ALU3|ALU4|ALU5 slow:0.49", slots = 2'
    model, _ = resume_calibration(portent, tmp_path, "lea", "znver5", NO_JCC_ERRATUM | {
        "LEA64r lea r64,m scaled three-part": f"-\t2.000\t0.490\t{rule}"})
    loop = "top:\n" + "lea 1(%rbx,%rcx,2), %rax\n" * 24 + "jmp top\n"
    [region] = portent.json("analyze", "-", "--model", model, stdin=loop)["regions"]
    assert region["cycles"] == pytest.approx(24 * 0.49, rel=0.1)
