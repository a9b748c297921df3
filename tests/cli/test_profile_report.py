"""`portent report` on stored recordings. Their figures are arithmetic on 1000 samples of 1 ms."""
import pathlib
import shutil
import subprocess

import pytest

RECORDINGS = pathlib.Path(__file__).parent / "recordings"
VERSION_1 = RECORDINGS / "version-1"


def link_app(folder, build_id="0123456789abcdef", source=RECORDINGS / "app.s"):
    subprocess.run(["as", source, "-o", folder / "app.o"], check=True)
    subprocess.run(["ld", folder / "app.o", "-o", folder / "app", "-Ttext=0x401000",
                    "-z", "separate-code", "-z", "max-page-size=4096",
                    f"--build-id=0x{build_id}"], check=True)
    return folder


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    return link_app(tmp_path_factory.mktemp("binaries"))


@pytest.fixture(scope="module")
def report(portent, binaries):
    return portent.json("report", VERSION_1, "--binaries", binaries)


@pytest.fixture
def report_on(portent, binaries, tmp_path):
    """The report on one rank's recording with these lines as its body."""
    def run(*lines, user=0):
        (tmp_path / "a.recording").write_text("\n".join([
            "portent-recording 1", "core skylake", "event cpu-clock 1000000 0",
            "module 0 0123456789abcdef 0 0 /build/app", *lines, f"end 0 {user} 0", ""]))
        return portent.json("report", tmp_path, "--binaries", binaries)
    return run


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "copy")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def loops(report):
    return {loop["id"]: loop for loop in report["loops"]}


def functions(report):
    return {function["name"]: function for function in report["functions"]}


def test_merges_the_ranks(report):
    assert (report["schema"], report["samples"], report["cpu"]) == (1, 1000, "skylake")
    assert report["command"] == ["./app", "two\nlines"]
    assert report["warnings"] == []
    assert [(each["name"], each["coverage"]) for each in report["functions"]] == [
        ("nest", 46), ("chase", 30), ("branchy", 20), ("[unknown]", 4)]


def test_time_with_and_without_inner_loops(report):
    outer, inner = loops(report)["nest:1"], loops(report)["nest:2"]
    assert functions(report)["nest"]["own_coverage"] == 2
    assert (outer["coverage"], outer["own_coverage"], outer["parent"]) == (44, 4, None)
    assert (inner["coverage"], inner["seconds"], inner["parent"]) == (40, 0.4, "nest:1")
    # Skylake's addsd takes 4 cycles.
    assert (outer["cycles"], inner["cycles"], inner["hot_path_cycles"]) == (None, 4, 4)


def test_spread_over_threads_and_ranks(report):
    assert loops(report)["nest:2"]["threads"] == pytest.approx(
        dict(count=3, min=0.1, p10=0.1, p25=0.1, median=0.1, mean=0.1333, p75=0.15, p90=0.18,
             max=0.2))
    ranks = functions(report)["chase"]["ranks"]
    assert (ranks["min"], ranks["median"], ranks["max"]) == (0, 0.15, 0.3)


def test_hot_path_avoids_a_rare_block(report):
    # One imul of 3 cycles, or three.
    loop = loops(report)["branchy:1"]
    assert (loop["cycles"], loop["hot_path_cycles"]) == (9, 3)


def test_hot_path_takes_a_block_whose_samples_land_behind_it(report_on):
    report = report_on("stack 0 0+1084 -", "stack 1 0+108c -", "stack 2 0+1090 -",
                       "samples 1 1 0*100 1*100 2*100")
    assert loops(report)["branchy:1"]["hot_path_cycles"] == 9


def test_hot_path_takes_a_block_of_one_slow_instruction(report_on):
    report = report_on("stack 0 0+1188 -", "stack 1 0+1180 -", "samples 1 1 0*400 1*100")
    path = loops(report)["checked:1"]["hot_path"]["instructions"]
    assert any("sqrtsd" in instruction["text"] for instruction in path)


@pytest.mark.parametrize("behind_root, is_rare", [(150, True), (900, False)])
def test_a_note_names_a_block_that_is_slow_but_rare(report_on, behind_root, is_rare):
    # Skylake starts a root every 6 cycles, and the other blocks take about one.
    report = report_on("stack 0 0+1188 -", "stack 1 0+1182 -",
                       f"samples 1 1 0*{behind_root} 1*140")
    assert ("in few of its" in str(loops(report)["checked:1"]["hot_path"]["notes"])) == is_rare


@pytest.mark.parametrize("callee, in_callee, is_taken", [
    ("11e0", 50, True), ("11e0", 5, False), ("1044", 50, False)], ids=["often", "seldom", "long"])
def test_hot_path_takes_a_call_by_the_samples_below_it(report_on, callee, in_callee, is_taken):
    report = report_on("stack 0 0+11c0 -", f"stack 1 0+{callee} 0+11c6",
                       f"samples 1 1 0*100 1*{in_callee}")
    path = loops(report)["calling:1"]["hot_path"]["instructions"]
    assert any(instruction["text"].startswith("call") for instruction in path) == is_taken


def test_outer_loop_that_is_busy_itself_is_analysed(report_on):
    report = report_on("stack 0 0+104d -", "stack 1 0+1049 -", "samples 1 1 0*90 1*10")
    outer = loops(report)["nest:1"]
    assert (outer["cycles"], outer["hot_path_cycles"]) == (None, 4)
    assert "running once" in outer["hot_path"]["notes"][0]


@pytest.mark.parametrize("inner, note", [("1*70", "running once"), ("", "passes by")])
def test_an_inner_loop_that_can_be_skipped_is_entered_if_it_drew_samples(portent, tmp_path, inner,
                                                                         note):
    # The multiplication is at 5, the decrement after it at 9, and the outer loop's branch at 15.
    (tmp_path / "rows.s").write_text(
        ".globl _start\n_start: test %ecx, %ecx\njle 2f\nnop\n1: imul %rax, %rax\ndec %edx\n"
        "jne 1b\n2: dec %esi\njne _start\nret\n")
    link_app(tmp_path, source=tmp_path / "rows.s")
    (tmp_path / "a.recording").write_text(
        "portent-recording 1\ncore skylake\nevent cpu-clock 1000000 0\n"
        "module 0 0123456789abcdef 0 0 /build/app\nstack 0 0+100f -\nstack 1 0+1009 -\n"
        f"samples 1 1 0*30 {inner}\nend 0 0 0\n")
    outer = loops(portent.json("report", tmp_path, "--binaries", tmp_path))["_start:1"]
    assert note in outer["hot_path"]["notes"][0]


def test_a_rank_that_crashed_and_uneven_work_are_named(portent, binaries, tmp_path):
    for rank, (place, status) in enumerate([("1049", 0), ("1000", 134)]):
        (tmp_path / f"{rank}.recording").write_text(
            f"portent-recording 1\ncore skylake\nrank {rank} 2\nevent cpu-clock 1000000 0\n"
            f"module 0 0123456789abcdef 0 0 /build/app\nstack 0 0+{place} -\nsamples 1 1 0*100\n"
            f"end {status} 0 0\n")
    report = portent.json("report", tmp_path, "--all-runs", "--binaries", binaries)
    assert "1 of the 2 ranks ended" in str(report["warnings"])
    assert "unequal times" in str(report["notes"])


def test_gains_follow_amdahls_law(report):
    loop = loops(report)["nest:2"]
    assert loop["advice"] and loop["run_speedup_upper_bound"] > 1
    speedup = next(each["speedup"] for each in loop["advice"] if each["speedup"])
    assert loop["run_speedup_upper_bound"] == pytest.approx(1 / (0.6 + 0.4 / speedup), abs=0.01)
    assert report["speedup_upper_bounds"]["top_advice"] >= loop["run_speedup_upper_bound"]


def test_miss_counter_flags_a_loop(report):
    # 45 * 100,000 misses in 300 * 3,000,000 cycles.
    assert "5 times in 1000 cycles" in loops(report)["chase:1"]["waiting_on_memory"]["evidence"]
    assert loops(report)["nest:2"]["waiting_on_memory"] is None


@pytest.mark.parametrize("address_bits, waits", [(26, True), (12, False)])
def test_samples_behind_a_load_flag_it_only_beyond_the_cache(report_on, address_bits, waits):
    report = report_on("stack 0 0+10c3 -", "samples 1 1 0*101",
                       f"motion 0+10c3 100 0*{100 * address_bits}")
    flag = loops(report)["chase:1"]["waiting_on_memory"]
    assert (flag and flag["loads"]) == ([0x4010c0] if waits else None)


def test_samples_behind_a_prefetch_flag_it_too(report_on):
    report = report_on("stack 0 0+1103 -", "samples 1 1 0*101", "motion 0+1103 100 0*2600")
    assert loops(report)["ahead:1"]["waiting_on_memory"]["loads"] == [0x401100]


@pytest.mark.parametrize("samples, warns", [(50, True), (250, True), (950, False)])
def test_warns_of_time_that_no_sample_covers(portent, report_on, tmp_path, samples, warns):
    report = report_on("stack 0 0+1049 -", f"samples 1 1 0*{samples}", user=10**9)
    assert (report["seconds"], report["user_seconds"]) == (samples / 1000, 1)
    assert ["-F 10000" in each and "run longer" not in each
            for each in report["warnings"]] == [True] * warns
    assert "1.00 s in user mode" in " ".join(
        portent.run("report", tmp_path, "--cpu", "skylake").stdout.split())


def test_functions_of_one_name_are_told_apart_by_module(portent, binaries, report_on, tmp_path):
    twin = shutil.copy(binaries / "app", tmp_path / "twin")
    report_on(f"module 1 0123456789abcdef 0 0 {twin}", "stack 0 0+1049 -", "stack 1 1+1049 -",
              "samples 1 1 0*200 1*100")
    text = portent.run("report", tmp_path, "--binaries", binaries).stdout
    gains = text[:text.index("Functions and loops")]
    assert "nest:2 (app)" in gains and "nest:2 (twin)" in gains


def test_copies_of_one_program_are_merged(binaries, report_on):
    report = report_on(f"module 1 0123456789abcdef 0 0 {binaries}/app", "stack 0 0+1049 -",
                       "stack 1 1+1049 -", "samples 1 1 0*200", "samples 2 2 1*100")
    assert [(each["name"], each["samples"]) for each in report["functions"]] == [("nest", 300)]


def test_the_copy_with_symbols_names_the_functions(portent, binaries, tmp_path):
    subprocess.run(["strip", binaries / "app", "-o", tmp_path / "app"], check=True)
    (tmp_path / "a.recording").write_text("\n".join([
        "portent-recording 1", "core skylake", "event cpu-clock 1000000 0",
        f"module 0 0123456789abcdef 0 0 {tmp_path}/app",
        f"module 1 0123456789abcdef 0 0 {binaries}/app",
        "stack 0 0+1049 -", "samples 1 1 0*200", "end 0 0 0", ""]))
    assert list(functions(portent.json("report", tmp_path))) == ["nest"]


def test_a_copy_of_another_build_is_named(portent, tmp_path):
    done = portent.run("report", VERSION_1, "--binaries", link_app(tmp_path, build_id="abcd"))
    assert f"{tmp_path}/app is another build" in " ".join((done.stdout + done.stderr).split())


def test_the_samples_of_a_rep_stay_on_it(portent, binaries, report_on, tmp_path):
    report_on("stack 0 0+120a -", "samples 1 1 0*100")
    text = portent.run("report", tmp_path, "--binaries", binaries).stdout
    [row] = text[text.index("pile up"):].splitlines()[2:]
    assert "100.0%" in row and "rep" in row


def test_no_caller_is_read_from_the_locals_of_a_function(report_on):
    report = report_on("stack 0 0+120a 0+1225", "stack 1 0+1200 0+1225", "samples 1 1 0*90 1*10")
    assert [(each["chain"], each["samples"]) for each in functions(report)["copying"]["callers"]
            ] == [(["copier"], 10)]


def test_callers_of_a_leaf_without_a_frame(report):
    assert [(each["chain"], each["samples"]) for each in functions(report)["nest"]["callers"]] == [
        (["main", "_start"], 460)]


@pytest.mark.parametrize("stack", ["0+1049 - 0+1005", "0+1049 0+101e", "0+1049 0+1010"],
                         ids=["skips-main", "calls-another", "follows-no-call"])
def test_callers_that_the_code_rules_out_are_dropped(report_on, stack):
    assert functions(report_on(f"stack 0 {stack}", "samples 1 1 0*9"))["nest"]["callers"] == []


def test_text_leads_from_the_run_to_the_analysis(portent, binaries):
    text = portent.run("report", VERSION_1, "--binaries", binaries).stdout
    parts = ["upper bounds", "Functions and loops", "Seconds in each rank",
             "Seconds in each thread", "main < _start", "Loop nest:2", "4.00 cycles per iteration"]
    assert sorted(parts, key=text.index) == parts
    assert max(map(len, text.splitlines())) <= 100


def test_rebuilt_binary_is_not_used(portent, copy, tmp_path):
    link_app(tmp_path, build_id="fedcba9876543210")
    for path in copy.iterdir():
        edit(path, "/build/app", str(tmp_path / "app"))
    report = portent.json("report", copy)
    assert report["loops"] == []
    assert "rebuilt" in report["warnings"][0] and "build id" in report["warnings"][0]


@pytest.mark.parametrize("last, samples", [("samples 100 100 0*40 3*1", 520), ("portent-rec", 400)])
def test_recording_cut_in_a_line_opens(portent, binaries, copy, last, samples):
    text = (copy / "rank0.recording").read_text()
    (copy / "rank0.recording").write_text(text[:text.index(last) + len(last)])
    report = portent.json("report", copy, "--binaries", binaries)
    assert report["samples"] == samples
    assert "cut short" in report["warnings"][0]


def test_windows_line_ends_change_nothing(portent, binaries, copy, report):
    for path in copy.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert portent.json("report", copy, "--binaries", binaries) == report


def test_only_the_newest_run_counts(portent, binaries, copy):
    edit(copy / "rank0.recording", "job 4711", "job 4710")
    report = portent.json("report", copy, "--binaries", binaries)
    assert report["samples"] == 400 and "2 ranks" in report["warnings"][0]
    assert portent.json("report", copy, "--all-runs")["samples"] == 1000


@pytest.mark.parametrize("old, new, message", [
    ("portent-recording 1", "portent-recording 2", "version 2"),
    ("portent-recording 1", "PERFILE2", "not a recording"),
    ("0*100 1*300", "0*100 2*300", "rank1.recording:14:"),
    ("stack 0 1+1049", "stack 0 7+1049", "rank1.recording:12:"),
    ("7*5000", "32*5000", "rank1.recording:16:"),
])
def test_damage_is_named(portent, copy, old, new, message):
    edit(copy / "rank1.recording", old, new)
    assert message in portent.run("report", copy / "rank1.recording", status=1).stderr


def test_folder_without_a_recording(portent, tmp_path):
    assert "no recording" in portent.run("report", tmp_path, status=1).stderr


def test_a_rare_path_can_rule_out_vectors(report_on):
    report = report_on("stack 0 0+1143 -", "stack 1 0+1154 -", "samples 1 1 0*200 1*200")
    loop = loops(report)["guarded:1"]
    assert loop["hot_path_cycles"] < loop["cycles"]
    assert loop["what_if"]["fully_vectorized"] is None


def test_the_report_does_not_replace_the_profiled_program(portent, tmp_path):
    app = link_app(tmp_path) / "app"
    before = app.read_bytes()
    done = portent.run("report", VERSION_1, "--binaries", tmp_path, "-o", app, status=2)
    assert "profiled" in done.stderr and app.read_bytes() == before


def test_the_report_does_not_replace_the_profiled_source(portent, tmp_path):
    source = tmp_path / "app.c"
    source.write_text("int main;")
    with_lines = tmp_path / "app.s"
    with_lines.write_text(f'.file 1 "{source}"\n.loc 1 1\n' + (RECORDINGS / "app.s").read_text())
    link_app(tmp_path, source=with_lines)
    done = portent.run("report", VERSION_1, "--binaries", tmp_path, "-o", source, status=2)
    assert "profiled source" in done.stderr and source.read_text() == "int main;"


def write_recording(path, *lines, period=1_000_000, place="1049", samples=100):
    path.write_text("\n".join([
        "portent-recording 1", "core skylake", *lines, f"event cpu-clock {period} 0",
        "module 0 0123456789abcdef 0 0 /build/app", f"stack 0 0+{place} -",
        f"samples 1 1 0*{samples}", "end 0 0 0", ""]))


def test_runs_at_different_rates_count_by_their_time(portent, binaries, tmp_path):
    write_recording(tmp_path / "a.recording", period=30_000_000)
    write_recording(tmp_path / "b.recording", place="10c3", samples=1000)
    report = portent.json("report", tmp_path, "--all-runs", "--binaries", binaries)
    assert [(each["name"], each["coverage"]) for each in report["functions"]] == [
        ("nest", 75), ("chase", 25)]
    assert "unequal" not in str(report["notes"])


@pytest.mark.parametrize("job, second", [([], 101), (["job 5"], 101), (["job 5"], 99)])
def test_a_rank_of_an_earlier_run_does_not_fill_a_gap(portent, binaries, tmp_path, job, second):
    for name, started, rank in [("a", 100, 0), ("b", second, 1), ("c", 900, 0)]:
        write_recording(tmp_path / f"{name}.recording", f"started {started}", f"rank {rank} 2",
                        *job)
    report = portent.json("report", tmp_path, "--binaries", binaries)
    assert report["samples"] == 100 and "only 1" in report["warnings"][0]


def test_one_damaged_rank_leaves_the_others(portent, binaries, copy):
    edit(copy / "rank1.recording", "0*100 1*300", "0*100 2*300")
    report = portent.json("report", copy, "--binaries", binaries)
    assert report["samples"] == 600 and "rank1.recording:14:" in report["warnings"][0]


@pytest.mark.parametrize("flag", ["--only-keep-debug", "--strip-all"])
def test_a_poorer_copy_does_not_hide_the_original(portent, binaries, copy, tmp_path, flag):
    subprocess.run(["objcopy", flag, binaries / "app", tmp_path / "app"], check=True)
    for path in copy.iterdir():
        edit(path, "/build/app", str(binaries / "app"))
    assert "nest" in functions(portent.json("report", copy, "--binaries", tmp_path))


def test_a_file_that_was_deleted_while_it_ran_is_found_by_its_name(portent, binaries, copy):
    for path in copy.iterdir():
        edit(path, "/build/app", "/build/app (deleted)")
    assert "nest" in functions(portent.json("report", copy, "--binaries", binaries))


def report_on_loop(portent, folder, body, *lines):
    """Of a loop at the start of the file, with the samples behind its first two bytes."""
    (folder / "a.s").write_text(f".globl _start\n.type _start, @function\n_start:\n{body}\n"
                                "dec %edi\njnz _start\nret\n.size _start, . - _start\n")
    write_recording(folder / "a.recording", place="1002", samples=101)
    edit(folder / "a.recording", "end 0", "\n".join([*lines, "end 0"]))
    return portent.json("report", folder, "--binaries", link_app(folder, source=folder / "a.s"))


def test_a_spin_wait_is_no_work_to_save(portent, tmp_path):
    report = report_on_loop(portent, tmp_path, "pause")
    assert report["loops"][0]["spin_wait"] and "spin" in str(report["notes"])
    assert set(report["speedup_upper_bounds"].values()) == {1}


def test_samples_behind_a_store_flag_it(portent, tmp_path):
    report = report_on_loop(portent, tmp_path, "mov %ecx, (%rax); imul %rsi, %rax",
                            "motion 0+1002 100 0*2600")
    assert report["loops"][0]["waiting_on_memory"]["loads"] == [0x401000]


@pytest.mark.parametrize("address_bits, waits", [(26, True), (18, False)])
def test_slow_streams_count_together_if_they_come_from_memory(portent, tmp_path, address_bits,
                                                              waits):
    """Three streams of 8 bytes in the 3 cycles of a product: 8 bytes a cycle."""
    body = ("mov (%rax), %ecx; add (%rbx), %ecx; add (%rdx), %ecx; imul %rsi, %rsi; "
            "add $8, %rax; add $8, %rbx; add $8, %rdx")
    report = report_on_loop(portent, tmp_path, body, f"motion 0+1002 100 0*{100 * address_bits}")
    assert bool(report["loops"][0]["waiting_on_memory"]) == waits


@pytest.mark.parametrize("others, elapsed_ms, is_named", [
    ("samples 1 2 1*50", 100, True),
    ("samples 1 2 1*50", 150, False),
    ("samples 1 2 0*100\nsamples 1 3 1*1", 100, False),
], ids=["side by side", "one after the other", "even, with a main thread that waits"])
def test_uneven_threads_are_named(portent, binaries, tmp_path, others, elapsed_ms, is_named):
    write_recording(tmp_path / "a.recording")
    edit(tmp_path / "a.recording", "end 0",
         f"stack 1 0+10c3 -\n{others}\nclock {elapsed_ms}000000 0\nend 0")
    report = portent.json("report", tmp_path, "--binaries", binaries)
    assert ("The threads spend unequal times" in str(report["notes"])) == is_named


def test_a_dominant_loop_with_no_gain_has_a_row(portent, binaries, tmp_path):
    write_recording(tmp_path / "a.recording", samples=10)
    edit(tmp_path / "a.recording", "end 0", "stack 1 0+10c3 -\nsamples 1 1 1*90\nend 0")
    text = portent.run("report", tmp_path, "--binaries", binaries).stdout
    assert "chase:1" in text.split("Functions and loops")[0]


OPTIONAL_STORE = "jle 1f; mov %ecx, (%rax); 1: add $4, %rax"


def test_a_block_that_most_samples_are_about_to_run_is_on_the_hot_path(portent, tmp_path):
    [loop] = report_on_loop(portent, tmp_path, OPTIONAL_STORE, "stack 1 0+1004 -",
                            "stack 2 0+1008 -", "samples 1 1 1*20 2*30")["loops"]
    assert len(loop["hot_path"]["instructions"]) == 5


def test_a_short_block_with_no_samples_is_not_ruled_out(portent, tmp_path):
    [loop] = report_on_loop(portent, tmp_path, "test %ecx, %ecx; " + OPTIONAL_STORE)["loops"]
    assert "may have run" in str(loop["hot_path"]["notes"])


@pytest.mark.parametrize("index_bits, waits", [(22, True), (9, False)])
def test_an_index_that_its_load_overwrites_is_seen_before_it(portent, tmp_path, index_bits, waits):
    """The load is at 1004, and the instruction behind it at 1007."""
    [loop] = report_on_loop(
        portent, tmp_path, "mov %ecx, %eax; and %esi, %eax; mov (%rbx,%rax,4), %eax; inc %ecx",
        "stack 1 0+1007 -", "stack 2 0+1004 -", "samples 1 1 1*900 2*3",
        f"motion 0+1004 2 0*{2 * index_bits}")["loops"]
    assert bool(loop["waiting_on_memory"]) == waits


@pytest.mark.parametrize("mask, waits", [(255, False), (2 ** 24 - 1, True)])
def test_a_masked_index_ranges_no_further_than_its_mask(portent, tmp_path, mask, waits):
    """The table's load ends at 100a."""
    body = f"mov (%rdx), %eax; and ${mask}, %eax; mov (%rbx,%rax,4), %eax; add $4, %rdx"
    [loop] = report_on_loop(portent, tmp_path, body, "stack 1 0+100a -", "samples 1 1 1*900",
                            "motion 0+100a 100 2*2200")["loops"]
    assert bool(loop["waiting_on_memory"]) == waits


@pytest.mark.parametrize("index_bits, waits", [(13, True), (9, False)], ids=["rows", "arrays"])
def test_long_rows_stream_though_their_index_restarts(portent, tmp_path, index_bits, waits):
    """Three streams of 8 bytes in 3 cycles; the first load ends at 1003."""
    body = ("mov (%rax,%rbp), %ecx; add (%rbx,%rbp), %ecx; add (%rdx,%rbp), %ecx; "
            "imul %rsi, %rsi; add $8, %rbp")
    [loop] = report_on_loop(portent, tmp_path, body, "stack 1 0+1003 -", "samples 1 1 1*900",
                            f"motion 0+1003 100 0*2400 5*{100 * index_bits}")["loops"]
    assert bool(loop["waiting_on_memory"]) == waits


@pytest.mark.parametrize("status", [1, 255])
def test_a_failed_run_is_named(portent, binaries, tmp_path, status):
    write_recording(tmp_path / "a.recording")
    edit(tmp_path / "a.recording", "end 0", f"end {status}")
    notes = portent.json("report", tmp_path, "--binaries", binaries)["notes"]
    assert f"The program exited with status {status}." in notes


def test_the_rank_that_failed_comes_before_those_killed_for_it(portent, tmp_path):
    for rank, (program, status) in enumerate([("a", 143), ("b", 134), ("b", 143)]):
        (tmp_path / f"{rank}.recording").write_text(
            f"portent-recording 1\nargument {program}\nrank {rank} 3\nevent cpu-clock 1000000 0\n"
            f"end {status} 0 0\n")
    report = portent.json("report", tmp_path, "--all-runs")
    assert "(134 on rank 1; 143 on rank 0 and 1 more)" in str(report["warnings"])
    assert "of 2 programs" in str(report["notes"])
