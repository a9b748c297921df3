"""Listings that were edited, or come from perf with other columns, must lose no code unnoticed."""
import pytest

# From objdump -d.
ROWS = [
    ("1190", "f2 0f 10 07", "movsd  (%rdi),%xmm0"),
    ("1194", "48 83 c7 08", "add    $0x8,%rdi"),
    ("1198", "f2 0f 59 c0", "mulsd  %xmm0,%xmm0"),
    ("119c", "f2 0f 58 c8", "addsd  %xmm0,%xmm1"),
    ("11a0", "48 39 c7", "cmp    %rax,%rdi"),
    ("11a3", "75 eb", "jne    1190 <sum>"),
]
CODE = [code.replace(" ", "") for _, code, _ in ROWS]


def objdump(with_bytes):
    return ["0000000000001190 <sum>:"] + [
        f"    {address}:\t{code + chr(9) if with_bytes else ''}{text}"
        for address, code, text in ROWS]


def warnings_of(portent, lines, cpu="skylake"):
    return portent.run("-", "--cpu", cpu, stdin="\n".join(lines) + "\n").stderr


def code_of(portent, lines):
    assert warnings_of(portent, lines) == ""
    [region] = portent.regions("\n".join(lines) + "\n", "skylake")
    return [each["hex"] for each in region["instructions"]]


@pytest.mark.parametrize("with_bytes", [False, True])
@pytest.mark.parametrize("column", ["4", "48", "194500000", "12     34", "98,61", "0,85   0,73"])
def test_the_columns_of_perf_stdio2(portent, column, with_bytes):
    lines = ["Samples", "            0000000000001190 <sum>:", "            s += p[i] * p[i];"]
    for address, code, text in ROWS:
        label = "0:" if address == "1190" else ""
        text = "↑ jne    0" if text.startswith("jne") else text
        lines.append(f"{column:>6}  {label:6}{code if with_bytes else '':24}{text}")
    assert code_of(portent, lines) == CODE


def test_counts_before_bytes_with_no_arrows(portent):
    lines = ["Samples", f"{'':12}0000000000001190 <sum>:"]
    lines += [f"{48:6}{'':8}{code:24}{text}" for _, code, text in ROWS]
    assert code_of(portent, lines) == CODE


def test_decimal_commas_in_perf_stdio(portent):
    assert code_of(portent, [f"   16,67 :   {at}:   {text}" for at, _, text in ROWS]) == CODE


@pytest.mark.parametrize("with_bytes", [False, True])
@pytest.mark.parametrize("sign", ["--> ", "* ", "→"])
def test_a_row_behind_a_sign(portent, sign, with_bytes):
    lines = objdump(with_bytes)
    lines[5] = sign + lines[5].strip()
    assert "<stdin>:6: this line is not laid out" in warnings_of(portent, lines)


@pytest.mark.parametrize("with_bytes", [False, True])
def test_an_added_line(portent, with_bytes):
    lines = objdump(with_bytes)
    lines.insert(5, "        mulsd  %xmm1,%xmm1")
    assert "<stdin>:6: this line is not laid out" in warnings_of(portent, lines)


@pytest.mark.parametrize("with_bytes", [False, True])
def test_a_deleted_row(portent, with_bytes):
    lines = objdump(with_bytes)
    del lines[4]
    assert "<stdin>:5: by the addresses, code is missing" in warnings_of(portent, lines)
    lines.insert(4, "\t...")
    assert warnings_of(portent, lines) == ""


def test_source_in_assembly_language_is_not_taken_for_added_lines(portent):
    heading, *rows = objdump(True)
    mixed = [line for row, (_, _, text) in zip(rows, ROWS) for line in ("\t" + text, row)]
    assert code_of(portent, [heading] + mixed) == CODE


@pytest.mark.parametrize("with_bytes", [False, True])
def test_source_with_macros_labels_and_comments(portent, with_bytes):
    heading, *rows = objdump(with_bytes)
    lines = [heading, "\tround", *rows[:2], "10:\tmulsd %xmm0,%xmm0", rows[2], "/* 119a: a sum */",
             rows[3], "\tcmp %rax,%rdi", rows[4], "\tjne 1b", rows[5]]
    assert code_of(portent, lines) == CODE
    del lines[6]
    assert code_of(portent, lines) == CODE


def test_a_numbered_comment_is_no_row(portent):
    lines = objdump(True)
    lines.insert(4, "   * 119a: add it to the sum")
    assert code_of(portent, lines) == CODE


def test_text_that_is_not_that_of_the_bytes(portent):
    lines = [line.replace("addsd", "divsd") for line in objdump(True)]
    assert "<stdin>:5: this row is analysed as its bytes say, as addsd" in warnings_of(
        portent, lines)


def test_an_alias_agrees_with_its_bytes(portent):
    assert code_of(portent, ["0000000000001000 <f>:", "1000:\t48 98\tcltq",
                             "1002:\t0f b6 07\tmovzbl (%rdi),%eax", "1005:\t48 d1 e0\tsal %rax"]
                   ) == ["4898", "0fb607", "48d1e0"]


def test_one_name_may_stand_for_two_opcodes(portent):
    lines = ["0000000000001000 <f>:", "1000:\t62 f3 7d 48 3f c2 00\tvpcmpeqb %zmm2,%zmm0,%k0"]
    assert warnings_of(portent, lines, "icelake-server") == ""


def test_an_edited_aarch64_listing(portent):
    warnings = warnings_of(portent, ["0000000000001000 <f>:", "1000:\t8b020020\tmul x0, x1, x2",
                                     "1008:\t8b020020\tadd x0, x1, x2"], "neoverse-v2")
    assert "<stdin>:2: this row is analysed as its bytes say" in warnings
    assert "<stdin>:3: by the addresses" in warnings


def test_source_that_starts_like_a_byte_is_no_row(portent):
    lines = ["Percent", f"{'':12}0000000000001190 <sum>:", f"{'':12}c0 + c1 * x[i] +"]
    lines += [f"{'1.12':>6}  {'' if n else '0:':6}{text}" for n, (*_, text) in enumerate(ROWS[:-1])]
    lines += [f"{'':12}↑ jne    0"]
    assert code_of(portent, lines) == CODE


def test_a_label_in_inline_assembly_is_no_row(portent):
    lines = ["0000000000000000 <f>:", '    "1: dec %0\\n\\t"', "   0:\tff c9\tdec    %ecx",
             "   2:\t75 fc\tjne    0 <f>"]
    assert code_of(portent, lines) == ["ffc9", "75fc"]


def test_a_byte_dc_is_not_arm_s_mnemonic(portent):
    lines = ["0000000000000000 <f>:", "   0: 41 0f 58 dc  \taddps\txmm3, xmm12",
             "   4: ff c9  \tdec\tecx", "   6: 75 f8  \tjne\t0x0 <f>"]
    assert code_of(portent, lines) == ["410f58dc", "ffc9", "75f8"]


def test_a_relocation_of_zeros_that_are_left_out_is_not_the_branch_s(portent):
    text = ("0000000000000000 <f>:\n   0:\t91000400 \tadd\tx0, x0, #0x1\n"
            "   4:\t17ffffff \tb\t0 <f>\n\t...\n\t\t\t8: R_AARCH64_ABS64\ttable\n")
    assert [region["kind"] for region in portent.regions(text, "neoverse-v2")] == ["loop"]


def test_labelled_source_in_a_listing_without_addresses(portent):
    lines = ["s.o:     file format elf64-x86-64", "Disassembly of section .text:", "<f>:", "f:",
             " xor %eax,%eax", "\t31 c0   \txor    %eax,%eax",
             "1: add (%rdi),%rax", "\t48 03 07\tadd    (%rdi),%rax",
             " dec %esi", "\tff ce   \tdec    %esi", " jnz 1b", "\t75 f9   \tjne    <f+0x2>"]
    [region] = portent.regions("\n".join(lines) + "\n", "skylake")
    assert [each["hex"] for each in region["instructions"]] == ["480307", "ffce", "75f9"]


@pytest.mark.parametrize("code", ["3e 75 ea\t", ""])
def test_a_branch_with_a_hint_closes_its_loop(portent, code):
    lines = objdump(bool(code))[:-1] + [f"    11a3:\t{code}jne,pt 1190 <sum>",
                                        f"    11a6:\t{'c3' + chr(9) if code else ''}ret"]
    *body, branch = code_of(portent, lines)
    assert body == CODE[:-1] and branch[2:] == "75ea"


@pytest.mark.parametrize("name", [
    "sum(std::vector<double, std::allocator<double> > const&)",
    "Box<double>::sum() const",
    "std::ostream& operator<< <double>(std::ostream&, Box<Box<double> > const&)",
    "Box<double>::operator->()",
    "linear_operator<Box<int> >::apply()",
    "<Box as core::iter::Sum<fn() -> f64>>::sum"])
def test_a_template_s_name_before_each_row(portent, name):
    """As objdump -dC --prefix-addresses prints it."""
    lines = ["Disassembly of section .text:"]
    for address, _, text in ROWS:
        offset = int(address, 16) - 0x1190
        place = f"<{name}+{offset:#x}>" if offset else f"<{name}>"
        lines.append(f"{address:0>16} {place} {text.replace('<sum>', f'<{name}>')}")
    assert code_of(portent, lines) == CODE


@pytest.mark.parametrize("with_bytes", [False, True])
@pytest.mark.parametrize("bars", ["| | v ^ ", "v v", "^", "┃ ┻"])
def test_the_bars_of_llvm_objdump_s_variables(portent, bars, with_bytes):
    heading, *rows = objdump(with_bytes)
    lines = [heading] + [f"{row:70}{bars}" for row in rows[:-1]] + [rows[-1] + bars]
    assert code_of(portent, lines) == CODE


def test_a_long_table_of_symbols_before_the_code(portent):
    lines = ["sum.so:     file format elf64-x86-64", "SYMBOL TABLE:"]
    lines += [f"{0x2000 + i:016x} g     O .data\t0000000000000001 v{i}" for i in range(500)]
    assert code_of(portent, lines + ["Disassembly of section .text:"] + objdump(True)) == CODE


@pytest.mark.parametrize("before, after", [
    ("│B+>", "   │"), ("│  >", ""), ("b- ", ""), ("   ", "   ;*dadd {reexecute=0}"),
    ("--Type <RET> for more, q to quit, c to continue without paging--c   ", "")])
def test_a_row_with_a_debugger_s_marks_is_kept(portent, before, after):
    lines = [f"   0x{address} <sum+{int(address, 16) - 0x1190}>:\t{text.replace('1190', '0x1190')}"
             for address, _, text in ROWS]
    lines[2] = before + lines[2].strip() + after
    assert code_of(portent, lines) == CODE


@pytest.mark.parametrize("command", ["analyze", "loops"])
@pytest.mark.parametrize("row", ["00007FF61A2B1002  add  eax,dword ptr [rcx+10h]",
                                 "00007ff6`1a2b1000 33c0   xor  eax,eax"])
def test_an_unknown_layout_is_refused_as_one(portent, command, row):
    assert ":1: this looks like a listing" in portent.run(command, "-", stdin=row, status=1).stderr


def test_a_line_of_source_is_no_row_behind_a_breakpoint(portent):
    lines = objdump(True)
    lines.insert(3, "    b - 0x20 < 5 && h > 3);")
    assert code_of(portent, lines) == CODE


@pytest.mark.parametrize("margin", [" ", ""])
def test_a_bare_listing_is_known_by_a_branch_to_a_function_s_start(portent, margin):
    assert code_of(portent, ["sum:"] + [margin + text for _, _, text in ROWS])[:-1] == CODE[:-1]


@pytest.mark.parametrize("branch", ["b.ne 400 <f>  // b.any", "cbnz x0, 400 <f>"])
def test_a_bare_aarch64_listing_is_known_by_its_branch(portent, branch):
    [region] = portent.regions(f"f:\n subs x0, x0, #0x1\n {branch}\n", "neoverse-n1")
    assert (region["kind"], len(region["instructions"])) == ("loop", 2)


@pytest.mark.parametrize("first, later", [("", "top: addq $1, %rax"), ("top: addq $1, %rax ", "")])
def test_a_listing_in_a_comment_does_not_make_assembly_one(portent, first, later):
    lines = [first + "/* was:", " jne 401110 <f+0x2>", "*/", later, "jne top"]
    assert code_of(portent, lines) == ["4883c001", "75fa"]


@pytest.mark.parametrize("heading", ["f:", "<f>:", "0000000000401110 <f>:", "My loop\nf:"])
def test_a_bare_listing_at_the_margin_keeps_rows_without_operands(portent, heading):
    lines = [heading, "cwtd", "fsqrt  # x", "repz stc", "xlat", "dec %rdi", "jne 401110 <f>"]
    assert code_of(portent, lines + ["50 iterations", "thanks"])[:-1] == [
        "6699", "d9fa", "f3f9", "d7", "48ffcf"]


def test_a_bare_listing_at_the_margin_may_have_bytes(portent):
    lines = ["Disassembly of section .text:", "<f>:", "48 ff cf \tdec %rdi", "75 fb \tjne <f+0x0>",
             "c3 \tret"]
    assert code_of(portent, lines) == ["48ffcf", "75fb"]


@pytest.mark.parametrize("first, last", [
    ("int f() { /* sum of", ""), ("$ objdump -S b/*.o", "/**/")])
def test_a_comment_that_never_began_or_ends_hides_no_listing(portent, first, last):
    lines = [first, " 10:\t48 ff cf \tdec %rdi", " 13:\t75 fb \tjne 10 <f>", last]
    assert code_of(portent, lines) == ["48ffcf", "75fb"]


def test_a_bare_listing_is_known_by_a_relocation(portent):
    lines = ["get:", " mov    eax,DWORD PTR [rip+0x0]", "    R_X86_64_PC32 count-0x4", " ret"]
    assert code_of(portent, lines)[0].startswith("8b05")


@pytest.mark.parametrize("branch, code", [("call", "ff15"), ("jmp", "ff25")])
def test_a_symbolized_branch_through_memory(portent, branch, code):
    lines = ["0000000000001020 <f>:", "    1020:\tmov\teax, ebx",
             f"    1022:\t{branch}\tqword ptr  <table+0x10>"]
    [region] = portent.regions("\n".join(lines) + "\n", "skylake")
    assert region["instructions"][1]["hex"].startswith(code)


def test_bytes_make_a_row_at_the_start_of_a_listing_at_the_margin(portent):
    lines = ["<f>:", "66 99                \tcwtd", "48 ff cf             \tdec %rdi",
             "75 f9                \tjne <f>"]
    assert code_of(portent, ["dump.o:     file format elf64-x86-64", *lines]) == [
        "6699", "48ffcf", "75f9"]


def test_prose_in_lower_case_may_part_two_bare_listings(portent):
    rows = ["dec %rdi", "jne 401110 <f>", "ret"]
    lines = ["f:", *rows, "and after the change", "g:", *[row.replace("f>", "g>") for row in rows],
             "lock contention"]
    assert len(portent.regions("\n".join(lines) + "\n", "skylake")) == 2


def test_dumpbin_wraps_its_bytes_and_starts_each_function_at_0(portent):
    def function(name):
        return (f"{name}:\n"
                "  0000000000000000: 48 81 C1 00 01 00  add         rcx,100h\n"
                "                    00\n"
                "  0000000000000007: 48 0F AF C8        imul        rcx,rax\n"
                "  000000000000000B: 75 F3              jne         0000000000000000\n\n")
    text = function("f") + function("g") + "  Summary\n\n          1A .text$mn\n"
    result = portent.json("-", "--cpu", "skylake", stdin=text)
    assert [(each["id"], each["cycles"]) for each in result["regions"]] == [("f:1", 4), ("g:1", 4)]
    assert result["warnings"] == []


def test_lldb_shows_an_aarch64_instruction_as_a_number(portent):
    text = ("a.out`f:\n    0x100003f60 <+0>:  0x9b007c00   mul    x0, x0, x0\n"
            "    0x100003f64 <+4>:  0x17ffffff   b      0x100003f60    ; <+0>\n")
    assert [each["cycles"] for each in portent.regions(text, "neoverse-v2")] == [2]


@pytest.mark.parametrize("top, skip", [("$LL4@f", "$LN2@f"), ("top", "skip")])
def test_dumpbin_shows_labels_like_functions(portent, top, skip):
    lines = ["operator new:", "xor eax,eax", f"{top}:", f"jb {skip}", "imul rax,rax", f"{skip}:",
             f"jne {top}", "ret", "g:", "ret"]
    addresses = iter([0, 2, 4, 8, 10, 11])
    text = "".join(f"{line}\n" if line.endswith(":") else f"  {next(addresses):016X}: {line}\n"
                   for line in lines)
    regions = portent.regions(text, "skylake")
    assert [(each["function"], each["kind"]) for each in regions] == [
        ("operator new", "loop"), ("g", "block")]
    assert regions[0]["cycles"] == 3


@pytest.mark.parametrize("before", [
    ["ud2"], ["rep ret"], ["jmp elsewhere"], ["jne g", "ret", "int 3"]], ids=str)
def test_a_function_of_dumpbin_may_start_with_its_loop(portent, before):
    def rows(start, lines):
        return "".join(f"  {start + 4 * i:016X}: {line}\n" for i, line in enumerate(lines))
    text = ("Dump of file a.exe\n" + "  1 machine\n  Executable\n" * 150 + "f:\n" + rows(0, before)
            + "g:\n" + rows(4 * len(before), ["imul rax,rax", "jne g", "ret"]))
    [region] = portent.regions(text, "skylake", "--function", "g")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


def test_dumpbin_s_listing_of_a_32_bit_file_is_refused(portent):
    text = ("Dump of file a.obj\n\n_g:\n  00000000: 49                 dec         ecx\n"
            "  00000001: 75 FD              jne         00000000\n")
    assert "32-bit" in portent.run("-", stdin=text, status=1).stderr


@pytest.mark.parametrize("way", [["jno okay", "int 29h", "int 3"], ["jmp okay", "ud2"]], ids=str)
def test_no_function_of_dumpbin_starts_within_a_loop(portent, way):
    lines = ["f:", "nop", "top:", *way, "okay:", "imul rax,rax", "jne top", "ret"]
    addresses = iter(range(0, 64, 4))
    text = "".join(f"{line}\n" if line.endswith(":") else f"  {next(addresses):016X}: {line}\n"
                   for line in lines)
    assert [each["id"] for each in portent.regions(text, "skylake")] == ["f:1"]


def test_a_shared_exit_joins_no_functions_of_dumpbin(portent):
    lines = ["f:", "nop", "done:", "ret", "int 3", "g:", "imul rax,rax", "jne g", "jmp done"]
    addresses = iter(range(0, 64, 4))
    text = "".join(f"{line}\n" if line.endswith(":") else f"  {next(addresses):016X}: {line}\n"
                   for line in lines)
    assert [each["id"] for each in portent.regions(text, "skylake", "--function", "g")] == ["g:1"]
