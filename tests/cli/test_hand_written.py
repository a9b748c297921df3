"""Layouts of hand-written assembly. On Skylake an `imul` takes 3 cycles."""
import re

import pytest

LOOP = "{0}: imul %rax, %rax; dec %ecx; jnz {0}; ret\n"
MASK = ".byte 15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0\n"
IMUL = ".byte 0x48,0x0f,0xaf,0xc0\n"


def found(portent, text, *flags):
    """The kind and cycles of each region, where nothing is warned of."""
    report = portent.json("analyze", "-", "--cpu", "skylake", *flags, stdin=text)
    assert report["warnings"] == []
    return [(each["kind"], round(each["cycles"])) for each in report["regions"]]


@pytest.mark.parametrize("table", [
    MASK, ".Lmask: " + MASK, "mask: " + MASK + ".p2align 4\n", ".Lzeros: .byte 0,0,0,0\n.long 1\n",
    ".Lone: .byte 1,0,0,0\n.p2align 4\n", ".Lname: .byte 65,66,62,0\n.p2align 4\n",
    "L$end_of_f:\n.p2align 6\nL$mask: " + MASK])
def test_a_table_of_bytes_between_functions_is_no_code(portent, table):
    text = "f:\n" + LOOP.format(".L1") + table + "g:\n" + LOOP.format(".L2")
    assert found(portent, text) == [("loop", 3)] * 2


def test_bytes_that_only_a_later_branch_leads_to_are_code(portent):
    text = f"f: jmp .Lenter\n.Ltop: {IMUL}.p2align 3\n.Lenter: {IMUL}dec %ecx; jnz .Ltop; ret\n"
    assert found(portent, text) == [("loop", 6)]
    wrong = text.replace(IMUL, ".byte 0x06\n", 1)
    assert "not an x86-64" in portent.run("-", "--cpu", "skylake", stdin=wrong, status=1).stderr


@pytest.mark.parametrize("label", [".L1", "top"])
def test_bytes_may_lead_to_code_through_its_alignment(portent, label):
    text = f"f: ret\ng: {IMUL}.p2align 4\n" + LOOP.format(label)
    assert found(portent, text, "--function", "g") == [("loop", 3)]


def test_other_data_is_code_if_a_later_branch_leads_to_it(portent):
    text = f"jmp .Lenter\n.Ltop: .long 0xc0af0f48\n.Lenter: {IMUL}dec %ecx; jnz .Ltop; ret\n"
    assert found(portent, text) == [("loop", 6)]


@pytest.mark.parametrize("banner", ["", '.asciz "by someone"'])
def test_a_function_may_be_all_bytes(portent, banner):
    text = "f:\n" + LOOP.format(".L1") + "g: " + IMUL + ".byte 0xc3\n" + banner
    assert [kind for kind, _ in found(portent, text)] == ["loop", "block"]


def test_a_loop_may_be_all_bytes(portent):
    text = "f: ret\ng: " + IMUL + ".byte 0x75,0xfa\n"
    assert found(portent, text)[-1] == ("loop", 3)


def test_bytes_that_code_runs_into_are_code_under_a_label_too(portent):
    done = portent.run("mca", "-mcpu=skylake", "-iterations=10", stdin="nop\nlast: " + IMUL)
    assert re.search(r"Instructions: +20\b", done.stdout)


def test_a_function_s_type_needs_no_comma(portent):
    text = "f: dec %ecx; js g; ret\n.type g STT_FUNC\ng:\n" + LOOP.format(".L1")
    assert found(portent, text, "--function", "g") == [("loop", 3)]
    assert found(portent, text, "--function", "f")[0][0] == "block"


@pytest.mark.parametrize("head, tail", [
    ("v0 = %rax\n", ""), (".set v0, %rax\n", ""), ("bits 64\n%define v0 rax\n", ""),
    ("v0 equ rax\n.code\nf PROC\n", "f ENDP\n")])
def test_an_x86_register_may_get_the_name_of_one_of_arm_s(portent, head, tail):
    text = head + "top:\n" + "imul v0, v0\n" * 2 + "jmp top\n" + tail
    assert found(portent, text) == [("loop", 6)]


@pytest.mark.parametrize("skipped", ['.section .note.GNU-stack,"",@progbits', ".code32"])
@pytest.mark.parametrize("around", [".ifdef OTHER\n{}\n.endif\n", ".macro unused\n{}\n.endm\n"])
def test_a_directive_that_is_skipped_changes_nothing(portent, around, skipped):
    assert found(portent, ".text\n" + around.format(skipped) + LOOP.format("top")) == [("loop", 3)]


NASM_LOOP = "f:\n.top: imul rax, rax\n{}\ndec ecx\njnz .top\nret\n"


@pytest.mark.parametrize("head, middle, cycles", [
    ("[section .rodata]\nk: dq 1\n__SECT__", "", 3),
    ("section .hot progbits EXEC\nsection .data\nsection .hot", "", 3),
    ("section .rodata.decode\nk: resb 4\nsection .text", "", 3),
    ("", "jz .rare\n.back:\nsection .text.cold\n.rare: jmp .back\nsection .text\nimul rax, rax", 6),
    ("", "%rep 2\njz $+2\nimul rax, rax\n%endrep", 9),
    ("%assign i 8\n%define m8 rax", "imul r %+ i, rax\nimul rax, r%[i]\nimul m %+ i, rax", 12)])
def test_nasm_s_sections_and_pasted_names(portent, head, middle, cycles):
    text = f"bits 64\n{head}\n" + NASM_LOOP.format(middle)
    assert found(portent, text, "--function", "f") == [("loop", cycles)]


def test_nasm_s_code_among_data_is_not_dropped_in_silence(portent):
    text = "bits 64\n" + NASM_LOOP.format("") + "section .data\nadd eax, 1\n"
    assert "<stdin>:9: code in a section of data" in portent.run("-", stdin=text).stderr
    only = "bits 64\nsection .data\nadd eax, 1\n"
    assert "<stdin>:3: code in a section of data" in portent.run("-", stdin=only, status=1).stderr


def test_a_local_label_of_perlasm_starts_no_function(portent):
    text = "bits 64\nf: jmp $L$top\nalign 16\n$L$top: imul rax, rax\njnz $L$top\nret\n"
    assert [each["id"] for each in portent.regions(text, "skylake")] == ["f:1"]


@pytest.mark.parametrize("head, body", [
    ("a0 textequ <rax>", "top: imul a0, a0"),
    ("x$ = 8", "top: imul rax, rax\nIF 0\nimul rax, rax\nENDIF"),
    ("", "EVEN\ntop:imul rax, rax")])
def test_masm_as_people_write_it(portent, head, body):
    text = f"{head}\n.code\nf PROC\n{body}\njnz top\nret\nf ENDP\nEND\nlater: jmp later\n"
    assert found(portent, text) == [("loop", 3)]


def test_a_procedure_after_masm_s_end_is_not_dropped_in_silence(portent):
    module = ".code\nf PROC\nret\nf ENDP\nEND\n"
    assert "<stdin>:7: all that follows END" in portent.run("-", stdin=2 * module).stderr


IMUL_BY_LINES = ".byte 0x48\n.byte 0x0f\n.byte 0xaf\n.byte 0xc0"


@pytest.mark.parametrize("imul", [".long 0xc0af0f48", ".short 0x0f48, 0xc0af", IMUL_BY_LINES])
def test_an_instruction_written_as_data_may_come_first(portent, imul):
    assert found(portent, f"top: {imul}\n.Lnext: dec %rdi\njnz top\n") == [("loop", 3)]
    [region] = portent.regions(f"f: ret\ng: {imul}\nadd %rax, %rax\nret\n", "skylake",
                               "--function", "g")
    assert [each["hex"] for each in region["instructions"]] == ["480fafc0", "4801c0", "c3"]
    done = portent.run("mca", "-mcpu=skylake", "-iterations=1",
                       stdin=f"nop\nmiddle: {imul}\nlast: nop\n")
    assert "Instructions:      3" in done.stdout


@pytest.mark.parametrize("end", ["call abort", ".size f, .-f", '.section .text.b, "ax"'])
def test_a_table_behind_code_that_does_not_go_on(portent, end):
    text = (f".type f, @function\nf: imul %rax, %rax\njnz f\n{end}\n.Lmask: .byte 7, 6, 5, 4\n"
            ".type g, @function\ng: ret\n")
    assert found(portent, text) == [("loop", 3), ("block", 1)]


@pytest.mark.parametrize("text, cpu", [
    ("ones: .quad 0x0101010101010101\nimul ones(%rip), %rax\n", "skylake"),
    ("k: .long 0xc0af0f48\nimul k(%rip), %eax\n", "skylake"),
    ("k: .word 0x12345678\nldr w1, k\n", "neoverse-v2")])
def test_a_constant_above_the_code_is_none(portent, text, cpu):
    [region] = portent.regions(text, cpu)
    assert len(region["instructions"]) == 1
