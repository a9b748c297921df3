"""The other tools' command lines, read as the scripts that drive those tools read them."""
import json
import os
import re
import shutil
import subprocess

import pytest
import yaml
from known_loops import STORES, SUM

MCA_FLAGS = ["-mtriple=x86_64-linux-gnu", "-mcpu=generic", "-mcpu=skylake"]
REAL_MCA = shutil.which("llvm-mca-22")
needs_llvm_mca = pytest.mark.skipif(not REAL_MCA, reason="llvm-mca-22 is not installed")


def call_as(portent, tmp_path, name, *flags, stdin):
    os.symlink(portent.path, tmp_path / name)
    return subprocess.check_output([tmp_path / name, *flags], input=stdin, text=True)


def read_mca(text):
    summary = dict(re.findall(r"^(\w[\w ]+): +([\d.]+)$", text, re.M))
    resources = re.findall(r"^\[[\d.]+\] +- ([A-Za-z0-9]+)$", text, re.M)
    totals = text.split("Resource pressure per iteration:\n")[1].splitlines()[1].split()
    return {
        "summary": list(summary),
        "cycles": int(summary["Total Cycles"]) / int(summary["Iterations"]),
        "pressure": {name: float(total.replace("-", "0"))
                     for name, total in zip(resources, totals, strict=True)},
        "timeline": re.findall(r"^\[(\d+),(\d+)\] +[. ]*D=*e*E?-*R", text, re.M),
        "headings": re.findall(r"^([A-Z][\w ()]+):$", text, re.M),
    }


@needs_llvm_mca
def test_one_parser_reads_portent_and_llvm_mca(portent, tmp_path):
    flags = [*MCA_FLAGS, "--timeline", "--timeline-max-iterations=2"]
    ours = read_mca(call_as(portent, tmp_path, "llvm-mca-22", *flags, stdin=STORES))
    theirs = read_mca(subprocess.check_output([REAL_MCA, *flags], input=STORES, text=True))
    for part in ("summary", "timeline", "headings"):
        assert ours[part] == theirs[part] != []
    assert ours["cycles"] == ours["pressure"]["Port4"] == theirs["pressure"]["SKLPort4"] == 3


def shape(value):
    if isinstance(value, dict):
        return {key: shape(member) for key, member in value.items()}
    return [shape(value[0])] if isinstance(value, list) else isinstance(value, str)


@needs_llvm_mca
def test_mca_json_has_the_shape_of_llvm_mca(portent):
    flags = [*MCA_FLAGS, "-json", "-timeline", "-dispatch-stats"]
    theirs = subprocess.check_output([REAL_MCA, *flags], input=SUM, text=True)
    assert shape(json.loads(portent.run("mca", *flags, stdin=SUM).stdout)) == shape(
        json.loads(theirs))


def test_mca_names_regions_and_the_critical_sequence(portent):
    text = portent.run("mca", *MCA_FLAGS, "-all-views=false", "-bottleneck-analysis",
                       stdin=f"# LLVM-MCA-BEGIN sum\n{SUM}# LLVM-MCA-END\n").stdout
    assert "[0] Code Region - sum" in text and "Instruction Info" not in text
    assert "Data Dependencies:      [ 100.00% ]" in text
    assert re.search(r"\+----> 0\. +addsd.*REGISTER dependency: +xmm0", text)


def test_iaca_gives_the_lines_that_kerncraft_reads(portent, tmp_path):
    text = call_as(portent, tmp_path, "iaca2.3", "-64", "-arch", "SKL", "-", stdin=SUM)
    assert "\nBlock Throughput: 4.00 Cycles       Throughput Bottleneck: Dependency chains" in text
    names, cycles = (re.search(rf"^\| +{row} +\|(.*)\|$", text, re.M)[1].split("|")
                     for row in ("Port", "Cycles"))
    ports = {name.replace(" ", ""): cell.split() for name, cell in zip(names, cycles, strict=True)}
    assert list(ports) == ["0-DV", "1", "2-D", "3-D", "4", "5", "6", "7"]
    assert float(ports["2-D"][1]) + float(ports["3-D"][1]) == 1
    assert "\nTotal Num Of Uops: 4\n" in text


def test_iaca_reduced_output_has_the_throughput_on_line_4(portent):
    text = portent.run("iaca", "-reduceout", "-", stdin=STORES).stdout
    assert text.splitlines()[3].split()[2] == "3.00"


def test_osaca_gives_totals_recurrences_and_yaml(portent, tmp_path):
    lines = call_as(portent, tmp_path, "osaca", "--arch", "skx", "--lines", "1-5", "--yaml-out",
                    tmp_path / "y", "-", stdin=SUM + STORES.replace("top", "next")).splitlines()
    heading = lines.index("Loop-Carried Dependencies Analysis Report")
    assert lines[heading - 3].split()[-1] == "4.0"
    assert re.fullmatch(r" +2 \| +4\.0 \| addsd.*\| \[2\]", lines[heading + 2])
    document = yaml.safe_load((tmp_path / "y").read_text())
    assert [line["LineNumber"] for line in document["Kernel"]] == [2, 3, 4, 5]
    assert (document["Summary"]["LCD"], document["Target"]["Name"]) == (4, "SKX")
    assert list(document["Summary"]["PortPressure"]) == document["Target"]["Ports"]


@pytest.mark.parametrize("command, flag, status", [
    ("mca", "-dispatch=1", 1), ("mca", "-noalias=false", 1), ("mca", "-mtriple=riscv64", 1),
    ("mca", "-register-file-stats", 1), ("iaca", "-32", 1), ("iaca", "-no_interiteration", 1),
    ("nanobench", "-no_mem", 1), ("osaca", "--fixed", 2), ("osaca", "--insert-marker", 2)])
def test_a_flag_that_is_not_honoured_is_refused_by_name(portent, command, flag, status):
    done = portent.run(command, flag, "-", stdin=SUM, status=status)
    assert flag.split("=")[0] in done.stderr and "not supported" in done.stderr


AVX512 = "vaddps %zmm0, %zmm1, %zmm2\n"
MARKED = f"# LLVM-MCA-BEGIN\n{SUM}# LLVM-MCA-END\n"


@pytest.mark.parametrize("flag, refused, accepted", [
    ("-mattr=+bogus", SUM, None),
    ("-mattr=-avx2", SUM, None),
    ("-mattr=+avx2,-avx512f", None, AVX512),
    ("-skip-unsupported-instructions=any", "frob %rax\n" + SUM, SUM),
    ("-skip-unsupported-instructions=parse-failure", SUM + "frob %rax\n", "frob %rax\n" + MARKED)])
def test_mca_refuses_a_flag_only_where_it_would_matter(portent, flag, refused, accepted):
    if refused:
        done = portent.run("mca", *MCA_FLAGS, flag, "-mattr=+sse2", stdin=refused, status=1)
        assert f"{flag} is not supported" in done.stderr
    if accepted:
        portent.run("mca", *MCA_FLAGS, flag, stdin=accepted)


@pytest.mark.parametrize("cpu, feature, text", [
    ("skylake", "+avx512f", AVX512), ("generic", "+avx2", "vaddps %ymm0, %ymm1, %ymm2\n"),
    ("generic", "+sve2", "fadd z0.d, z1.d, z2.d\n"),
    ("generic", "+crypto", "aese v0.16b, v1.16b\n"),
    ("neoverse-n1", "+sve", "fadd z0.d, z1.d, z2.d\n")])
def test_mca_adds_a_feature_and_those_that_it_implies(portent, cpu, feature, text):
    assert "it lacks" in portent.run("mca", f"-mcpu={cpu}", stdin=text).stderr
    done = portent.run("mca", f"-mcpu={cpu}", f"-mattr={feature}", "-json", stdin=text)
    assert "it lacks" not in done.stderr
    assert json.loads(done.stdout)["TargetInfo"]["CPUName"] == cpu


@pytest.mark.parametrize("tool", [["mca", "-mcpu=skylake"], ["osaca", "--arch", "CSX"]])
def test_an_old_layout_says_that_there_are_other_paths(portent, tool):
    text = ("# OSACA-BEGIN\n1: testq %rdx, %rdx\njs 2f\nimulq %rax, %rax\n2: decq %rcx\njnz 1b\n"
            "# OSACA-END\n")
    assert "the slowest of 2 paths" in portent.run(*tool, "-", stdin=text).stderr


def test_mca_has_one_syntax_for_aarch64(portent):
    flags = ["mca", "-mtriple=aarch64", "-mcpu=neoverse-n1"]
    portent.run(*flags, "-output-asm-variant=0", stdin="add x0, x0, x1\n")
    done = portent.run(*flags, "-output-asm-variant=1", stdin="add x0, x0, x1\n", status=1)
    assert "-output-asm-variant=1 is not supported" in done.stderr


@pytest.mark.parametrize("comment, name", [
    ("# LLVM-MCA-LATENCY 40", "LLVM-MCA-LATENCY"), ("nop //LLVM-MCA-OTHER", "LLVM-MCA-OTHER")])
def test_mca_refuses_instruments_with_their_line(portent, comment, name):
    done = portent.run("mca", *MCA_FLAGS, stdin=f"# no LLVM-MCA-LATENCY here\n{comment}\n{SUM}",
                       status=1)
    assert f"<stdin>:2: {name} is not supported" in done.stderr


def test_mca_gives_an_unnamed_region_no_name(portent):
    assert portent.run("mca", *MCA_FLAGS, stdin=MARKED).stdout.startswith("\n[0] Code Region\n\n")
    document = json.loads(portent.run("mca", *MCA_FLAGS, "-json", stdin=MARKED).stdout)
    assert document["CodeRegions"][0]["Name"] == ""


@pytest.mark.parametrize("text, warned", [
    ("nop\n" * 100, False), ("nop\n" * 101, True),
    ("# OSACA-BEGIN\n" + "nop\n" * 101 + "# OSACA-END\n", False),
    ("".join(f".type {name},@function\n{name}:\nret\n" for name in "fg"), True)])
def test_osaca_warns_of_long_unmarked_code(portent, tmp_path, text, warned):
    done = portent.run("osaca", "--arch", "SKX", "--yaml-out", tmp_path / "y", "-", stdin=text)
    assert ("no markers" in done.stderr) == warned
    assert yaml.safe_load((tmp_path / "y").read_text())["Warnings"] == ["LengthWarning"] * warned


def test_both_of_nanobenchs_scripts_are_links(portent, tmp_path):
    for name in ("nanoBench.sh", "kernel-nanoBench.sh"):
        assert "-unroll_count" in call_as(portent, tmp_path, name, "--help", stdin="")


def test_sandy_bridge_has_iaca_s_port_numbers(portent):
    text = portent.run("iaca", "-arch", "SNB", "-", stdin="1: addq (%rdi), %rax\njmp 1b\n").stdout
    [heading] = [line for line in text.splitlines() if line.startswith("|  Port")]
    assert heading.replace(" ", "").startswith("|Port|0-DV|1|2-D|3-D|4|5|")


TWO_LOOPS = """# OSACA-BEGIN
one: add $4, %rdi
jne one
two: vdivpd %ymm0, %ymm1, %ymm1
dec %rcx
jne two
# OSACA-END
"""


def test_code_that_is_left_out_is_named(portent):
    notes = portent.run("osaca", "--arch", "SKX", "-", stdin=TWO_LOOPS).stderr
    assert "Left out as exit code: 3 instructions" in notes and "running once" not in notes


def test_several_reports_are_named(portent):
    text = "".join(f"# LLVM-MCA-BEGIN {name}\nnop\n# LLVM-MCA-END\n" for name in ("up", "down"))
    report = portent.run("iaca", "-", stdin=text).stdout
    assert re.findall("Region - (.*)", report) == ["up", "down"]
    report = portent.run("osaca", "--arch", "SKX", "-", stdin=text).stdout
    assert re.findall("Region: (.*)", report) == ["up", "down"]


def test_waits_are_averaged_over_rows_that_are_not_drawn(portent):
    report = portent.run("mca", "-mcpu=skylake", "-timeline", "-", stdin="divq %rcx\n").stdout
    assert "Truncated" in report and re.search(r"^0\. +10 ", report, re.MULTILINE)


def test_osaca_s_yaml_names_no_prefix_and_no_uop_that_takes_no_port(portent, tmp_path):
    code = "top: lock addq $1, (%rdi)\ndecq %rcx\njnz top\n"
    portent.run("osaca", "--arch", "hsw", "--yaml-out", tmp_path / "y", f"-o{tmp_path}/table", "-",
                stdin=code)
    kernel = yaml.safe_load((tmp_path / "y").read_text())["Kernel"]
    assert [line["Instruction"] for line in kernel] == ["addq", "decq", "jnz"]
    assert sorted(len(line["PortUops"]) for line in kernel[1:]) == [0, 1]
    assert "Predicted:" in (tmp_path / "table").read_text()
