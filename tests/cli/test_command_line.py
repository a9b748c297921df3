"""What all commands share: flags, exit statuses, output files and colour."""
import json
import os
import pty
import subprocess

import pytest
from known_loops import SUM


def test_a_file_alone_means_analyze_and_the_last_flag_wins(portent):
    done = portent.run("-", "--cpu", "nonesuch", "--format", "text", "--cpu", "SKL",
                       "--format=JSON", stdin=SUM)
    assert [region["cpu"] for region in json.loads(done.stdout)["regions"]] == ["skylake"]


@pytest.mark.parametrize("arguments, named", [
    (["-", "--frobnicate"], "--frobnicate"),
    (["-", "--format", "xml"], "xml"),
    (["-", "--align", "64"], "--align"),
    (["-", "--cpu", "pentium9"], "pentium9"),
    (["-", "other.s"], "other.s"),
    (["analyze"], "FILE"),
    (["analyse", "k.s"], "analyse"),
    (["diff", "a", "b", "--fail-above", "much"], "much"),
])
def test_bad_usage_exits_with_2_and_names_the_cause(portent, arguments, named):
    assert named in portent.run(*arguments, stdin=SUM, status=2).stderr


def test_a_failed_run_leaves_the_output_file_whole(portent, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    portent.run("-", "-o", output, stdin="frobnicate %rax\n", status=1)
    portent.run("batch", "-", "-o", output, stdin="hex\n90\n" + "9" * 2**21, status=1)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("out.csv", "earlier")]


@pytest.mark.parametrize("bad", ["missing/out", "/dev/full", ".", "x" * 300])
@pytest.mark.parametrize("command, flags", [
    ("analyze", ["--graph", "--trace", "-o"]), ("iaca", ["-trace", "-graph", "-o"]),
    ("osaca", ["--export-graph", "-o", "--yaml-out"])])
def test_no_output_is_replaced_unless_all_can_be(portent, tmp_path, command, flags, bad):
    (tmp_path / "kept").write_text("earlier")
    portent.run(command, "-", flags[0], "kept", flags[1], "new", flags[2], bad, stdin=SUM,
                cwd=tmp_path, status=1)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept", "earlier")]


@pytest.mark.parametrize("line, status", [
    ("k.s -o k.s", 2), ("k.s --graph ./k.s", 2), ("k.s --trace link", 2), ("link -o k.s", 2),
    ("- -o k.s", 2), ("cpus.s --model k.s -o k.s", 2), ("k.s --graph new --trace ./new", 2),
    ("k.s --graph dangling -o new", 2), ("batch k.s -o k.s", 2), ("loops k.s -o k.s", 2),
    ("diff other.s k.s -o k.s", 2), ("measure k.s -o k.s", 2), ("mca k.s -o k.s", 1),
    ("iaca k.s -graph k.s", 1), ("osaca k.s --yaml-out k.s", 2),
    ("osaca k.s --export-graph . -o osaca_dg.dot", 2)])
def test_an_output_is_neither_an_input_nor_another_output(portent, tmp_path, line, status):
    (tmp_path / "k.s").write_text(SUM)
    (tmp_path / "link").symlink_to("k.s")
    (tmp_path / "dangling").symlink_to("new")
    with open(tmp_path / "k.s") as source:
        done = subprocess.run([portent.path, *line.split()], stdin=source,
                              cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and "is the same file as" in done.stderr
    assert (tmp_path / "k.s").read_text() == SUM and not (tmp_path / "new").exists()


def test_outputs_may_share_a_device(portent):
    done = portent.run("-", "--graph", "-", "--trace", "/dev/null", "-o", "/dev/null", stdin=SUM)
    assert "digraph" in done.stdout


def test_a_full_disk_is_an_error(portent):
    assert "No space" in portent.run("cpus", "-o", "/dev/full", status=1).stderr


def test_the_output_name_chooses_the_format(portent, tmp_path):
    portent.run("cpus", "-o", tmp_path / "cpus.json")
    assert json.loads((tmp_path / "cpus.json").read_text())["schema"] == 1


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_is_for_terminals(portent, no_color, coloured):
    reader, terminal = pty.openpty()
    subprocess.run([portent.path, "-", "--cpu", "SKL", "--summary"], input=SUM, text=True,
                   stdout=terminal, env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color},
                   check=True)
    assert (b"\033[" in os.read(reader, 4096)) == coloured
    assert "\033" not in portent.run("-", stdin=SUM).stdout


def test_help_and_the_manual_page_cover_the_flags(portent):
    assert "batch" in portent.run("--help").stdout
    assert "--fail-above" in portent.run("diff", "--help").stdout
    assert r"\-\-fail\-above" in portent.run("generate", "man").stdout


@pytest.mark.parametrize("typed, completed", [
    ("bat", "batch"), ("diff --fail", "--fail-above"), ("k.s --mode un", "unrolled"),
    ("--cpu hasw", "haswell"), ("--cpu skylake,hasw", "skylake,haswell"), ("--format = j", "json"),
    ("calibrate --extends ZEN4", "ZEN4"), ("mca -mcpu = hasw", "haswell"),
    ("mca -bottl", "-bottleneck-analysis"), ("iaca -arch hasw", "haswell"), ("diff -fail", ""),
    ("mca -x86-asm-syntax = i", "intel"), ("nanobench --unr", "--unroll_count"),
    ("--mode =", "loop unrolled"), ("generate m", "man"), ("record -- app --cpu hasw", "")])
def test_bash_completes(portent, typed, completed):
    script = portent.run("generate", "bash").stdout + (
        f"COMP_WORDS=(portent {typed}); COMP_CWORD={len(typed.split())}\n"
        "_portent_complete; echo ${COMPREPLY[*]}")
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == completed


@pytest.mark.parametrize("flag, first, last", [
    ("--function", "f", "g"), ("--cpu", "haswell", "skylake"), ("--lines", "2", "3")])
def test_a_choice_that_a_later_flag_replaces_gets_a_warning(portent, flag, first, last):
    code = ".globl f, g\nf: ret\ng: ret\n"
    twice = portent.run("-", flag, first, flag, last, stdin=code)
    assert f"only the last {flag} counts" in twice.stderr
    once = portent.run("-", flag, last, stdin=code)
    assert (once.stdout, once.stderr) == (twice.stdout, "")


@pytest.mark.parametrize("words, status, hint", [
    ("- --timeline-iterations 7", 0, "no effect without --timeline"),
    ("- --summary --timeline", 0, "--summary leaves out"),
    ("- --summary --format json", 0, "only the text"), ("instr nop --verbose", 0, "no effect"),
    ("--cpu skylake diff a b", 2, "comes before its flags: portent diff")])
def test_a_flag_that_cannot_act_is_named(portent, words, status, hint):
    assert hint in portent.run(*words.split(), stdin="add %rax, %rbx\n", status=status).stderr


@pytest.mark.parametrize("flag", ["--function", "--loop", "--graph", "--output"])
def test_an_empty_choice_or_file_name_gets_a_warning(portent, flag):
    assert f"{flag} is empty" in portent.run("-", "--cpu", "SKL", flag, "", stdin=SUM).stderr
