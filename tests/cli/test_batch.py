import json
import csv
import io

import pytest
from known_loops import IMUL_HEX

TWICE = IMUL_HEX * 2


def batch(portent, text, *flags):
    done = portent.run("batch", "-", "--cpu", "skylake", *flags, stdin=text)
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.mark.parametrize("text", [
    f"hex\n{IMUL_HEX}\n{TWICE}",
    f"\ufeffhex,note\r\n{IMUL_HEX},a\r\n{TWICE},b\r\n",
    f"hex\r{IMUL_HEX}\r{TWICE}\r",
    f"sep=;\nTime; HEX \n1,5; {IMUL_HEX.upper()} \n;\n\n2,5;{TWICE}\n",
    f"Blocks in hex, from a run\n\nname\thex\na\t{IMUL_HEX}\nname\thex\nb\t{TWICE}\n",
    f'"note","hex"\n"two\nlines, ""quoted""","{IMUL_HEX}"\n"stray,{TWICE}\n',
    f"Hex,,\n,,\nname,hex,x\na,{IMUL_HEX}\nb,{TWICE}\n",
    f"Blocks, hex, Skylake;;\nname;hex;x\na;{IMUL_HEX}\nb;{TWICE}\n",
    f"hex,format\n{IMUL_HEX},hex\n{TWICE},hex\n",
    f"hex\n0x48, 0x0f, 0xaf, 0xc0\n{TWICE}\n",
])
def test_reads_csv_as_people_save_it(portent, text):
    assert [row["cycles"] for row in batch(portent, text)] == ["3.00", "6.00"]


def test_a_spreadsheet_s_guards_for_text_are_read(portent):
    text = f'hex\n="{IMUL_HEX}"\n"=""{IMUL_HEX}"""\n\'{IMUL_HEX}\n'
    rows = batch(portent, text.replace("hex", '="hex"'))
    assert [row["cycles"] for row in rows] == ["3.00"] * 3
    assert rows[0]["hex"] == rows[1]["hex"]
    assert batch(portent, f"hex\n{rows[0]['hex']}\n")[0]["cycles"] == "3.00"


def test_a_first_row_of_letters_is_not_taken_for_the_header(portent):
    rows = batch(portent, "hex,format\nffcf,hex\n90,hex\n")
    assert [row["hex"] for row in rows] == ["ffcf", "90"]


def test_a_bad_row_gets_an_error_and_the_run_goes_on(portent):
    rows = batch(portent, f'hex,n\n=1+2,a\n,b\n480f,c\n48,0f,af,c0,d\n{IMUL_HEX},e\n')
    assert [row["cycles"] for row in rows] == ["", "", "", "", "3.00"]
    assert [row["error"][:6] for row in rows] == ["line 2", "line 3", "line 4", "line 5", ""]
    assert rows[0]["hex"] == "'=1+2"


@pytest.mark.parametrize("text, cause", [
    ("", "hex"), ("code\n90\n", "hex"), ("hex,HEX\n", "2 columns"), ("h\0e\0x\0", "UTF-8")])
def test_a_file_without_one_hex_column_is_refused(portent, text, cause):
    assert cause in portent.run("batch", "-", stdin=text, status=1).stderr


def test_threads_keep_the_order(portent):
    blocks = [IMUL_HEX * (1 + number * number % 7) for number in range(800)]
    rows = batch(portent, "hex\n" + "\n".join(blocks), "--jobs", 4)
    assert [(row["hex"], float(row["cycles"])) for row in rows] == [
        (block, 3 * len(block) / len(IMUL_HEX)) for block in blocks]


def test_gives_the_numbers_of_analyze(portent):
    block = "4801d8488b0f4889064829ca49ffcf75ef"
    [row] = portent.json("batch", "-", "--cpu", "znver4", stdin=f"hex\n{block}")["rows"]
    [region] = portent.json("--hex", block, "--cpu", "znver4")["regions"]
    assert (row["cycles"], row["bottleneck"]) == (region["cycles"], region["bottleneck"])


def test_several_cores_add_a_column(portent):
    rows = batch(portent, f"hex\n{IMUL_HEX}\n", "--cpu", "HSW,ZEN4")
    assert [row["cpu"] for row in rows] == ["haswell", "znver4"]


def test_counts_the_rows_that_the_core_cannot_run(portent):
    done = portent.run("batch", "-", "--cpu", "haswell", stdin="hex\n90\n62f1f54858c2\n")
    assert "1 row used an extension that the core lacks, the first on line 3" in done.stderr


@pytest.mark.parametrize("code, cause", [
    ("0f05", "syscall may wait"), ("90e800000000", "calls"), ("f3a4", "count in rcx"),
    ("660fe707", "bypass the caches"), ("f3a475fc48f7f175fb", "count in rcx"),
    ("bb6f0000006467904801d8", "no end marker")])
def test_a_row_has_the_warnings_of_analyze(portent, code, cause):
    done = portent.run("batch", "-", "--cpu", "skylake", "--format", "json",
                       stdin=f"hex\n90\n{code}\n")
    plain, warned = json.loads(done.stdout)["rows"]
    assert plain["warnings"] == [] and cause in warned["warnings"][0]
    assert "1 row got a warning, the first on line 3" in done.stderr


@pytest.mark.parametrize("text, is_warned", [
    ("asm,hex\nadd eax, 1000,05e8030000\n", True), ("hex,asm\n05e8030000,add eax, 1000\n", False),
    ('asm,hex\n"add eax, 1000",05e8030000\n', False)])
def test_a_separator_in_an_earlier_field_gets_a_warning(portent, text, is_warned):
    done = portent.run("batch", "-", "--cpu", "skylake", stdin=text)
    assert ("more fields than the header, the first on line 2" in done.stderr) == is_warned


@pytest.mark.parametrize("text, warning", [
    ('name,hex,note\nb,4801d8,"\nc,4829d8,"\nd,90,x\n', "look like rows, the first on line 2"),
    ('name,hex,note\nb,4801d8,"two\nlines"\n', None),
    ('asm,hex\n"add rax, rbx\nret",4801d8c3\n', None),
    ('hex\n"4801d8,480fafc0"\n48 01 d8; 48 0f af c0\n', None),
    ("hex\n480fafc0,90\n", "unequal length"),
    ("hex\n48,0f,af,c0\n0x48, 0x1, 0xd8\n", None)])
def test_rows_or_fields_that_run_together_get_a_warning(portent, text, warning):
    stderr = portent.run("batch", "-", "--cpu", "skylake", stdin=text).stderr
    assert warning in stderr if warning else "the first on" not in stderr
