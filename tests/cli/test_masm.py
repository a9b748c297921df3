"""Hand-written MASM. The bytes follow from the rules of Microsoft's reference."""
import pytest

from test_spellings import code_of

MASM = """\
COMMENT ! Nothing here is code:
  add rax, rax !
source EQU <rbx>
total TEXTEQU <rax>
.data
count QWORD 1
.code
f PROC
{}
f ENDP
END
"""


@pytest.mark.parametrize("line, start", [
    ("mov total, source", "4889d8"), ("mov eax, 101b", "b805000000"), ("inc count", "48ff05"),
    ("shl count, cl", "48d325")])
def test_masm(portent, line, start):
    [code] = code_of(portent, MASM.format(line), "skylake")
    assert code.startswith(start)


def test_a_masm_comment_must_end(portent):
    done = portent.run("-", stdin=".code\nf PROC\nret\nCOMMENT !\nf ENDP\n", status=1)
    assert "never closed" in done.stderr


@pytest.mark.parametrize("line, code", [
    ("mov eax, [rdi+8*(rax+1)]", "8b44c708"),
    ("vaddps zmm0, zmm1, REAL4 BCST [rdi]", "62f174585807")])
def test_operands_in_masm(portent, line, code):
    assert code_of(portent, MASM.format(line), "icelake-server") == [code]


@pytest.mark.parametrize("before, operand, value", [
    ("", "010", 10), ("", "17o", 15), ("", "10t + 101y", 15), ("", "1 or 2 and 4", 1),
    ("", "7 mod 4", 3), ("", "not 0 and 3 + 4", 7), ("", "(2 gt 1) and 9", 9),
    ("", "'0' + 1", 0x31), ("", "','", 0x2c), ("K='a'", "K", 0x61),
    ("if 1\nif(0)\nendif\nN = 1\nelse\nN = 2\nendif", "N", 1),
    ("", "1 + \\\n2", 3), ("N = 4+4", "N*2", 16), ("N equ 1+2", "n*3", 9),
    ("N textequ <1+2>", "N*3", 7), ("N = 1\nN = N+1", "N", 2), ("", "LATER", 5),
    ("IFNDEF LINUX\nN = 1\nELSE\nN = 2\nENDIF", "N", 1),
    ("K = 2\nif K eq 1\nN = 1\nelseif K eq 2\nN = 2\nelse\nN = 3\nendif", "N", 2),
    ("if 0\nif 1\nN = 1\nelse\nN = 2\nendif\nelse\nN = 3\nendif", "N", 3),
    ("N = 1\nunused MACRO\nREPT 2\nENDM\nN = 2\nENDM", "N", 1),
    ("option casemap:none\nn = 1\nN = 2", "n", 1)])
def test_constants(portent, before, operand, value):
    text = f"{before}\n.code\nf PROC\nmov al, {operand}\nf ENDP\nLATER equ 5\n"
    assert code_of(portent, text, "skylake") == [f"b0{value:02x}"]
    assert portent.run("-", stdin=text).stderr == ""


@pytest.mark.parametrize("label, target", [
    ("Again:", "again"), ("again LABEL NEAR", "again"), ("again:", "near ptr again")])
def test_each_procedure_finds_its_own_label(portent, label, target):
    text = ".code\n" + "".join(f"{name} PROC\n{label}\ndec edx\njnz {target}\nret\n{name} ENDP\n"
                               for name in "fg")
    assert [each["kind"] for each in portent.regions(text, "skylake")] == ["loop", "loop"]


def test_a_call_of_a_variable_goes_through_it(portent):
    assert code_of(portent, MASM.format("call count"), "skylake")[0].startswith("ff15")


@pytest.mark.parametrize("body, cause", [
    (".repeat\ndec edx\n.until zero?", ":9: this directive"), (".radix 16", ":9: only a radix"),
    ("REPT 2\nnop\nENDM", ":9: MASM's macros"), ("m MACRO\nnop\nENDM\nM", ":12: MASM's macros"),
    ("if 0", "an IF is never closed")])
def test_what_would_be_misread_is_refused(portent, body, cause):
    assert cause in portent.run("-", stdin=MASM.format(body), status=1).stderr


@pytest.mark.parametrize("body, doubt", [
    ("add rax, rxc", "'rxc' is not a register"), (".model flat\nnop", "32-bit code"),
    ("include k.inc\nifdef WIDE\nnop\nendif\nnop", ":10: this condition is not known")])
def test_a_guess_gets_a_warning(portent, body, doubt):
    assert doubt in portent.run("-", stdin=MASM.format(body)).stderr


def test_declarations_of_other_types_are_no_stray_names(portent):
    text = ("extern c w:qword\n.data\nnode STRUCT\nnext dq ?\nnode ENDS\nfirst node <>\n.code\n"
            "f PROC\nnext: lea rax, first\nadd rax, w\njnz next\nf ENDP\n")
    assert portent.run("-", stdin=text).stderr == ""
    assert code_of(portent, text, "skylake")[-1] == "75f0"


@pytest.mark.parametrize("name", ["repeat", "If", "macro", "N"])
def test_a_compiler_s_names_are_not_reserved_and_keep_their_case(portent, name):
    text = (f"PUBLIC {name}\n{name} DD 01H\nn DD 02H\nf PROC ; COMDAT\n"
            f"imul eax, DWORD PTR {name}, 77\nmov DWORD PTR n, eax\nf ENDP\n")
    [region] = portent.regions(text, "skylake")
    assert len(region["instructions"]) == 2 and region["recurrences"] == []


@pytest.mark.parametrize("line, gnu", [
    ("ldr w8,[x12,w10 uxtw #2]", "ldr w8, [x12, w10, uxtw #2]"),
    ("ldr x8,[xpr,#0x60]", "ldr x8, [x18, #0x60]"), ("ldr x9,[x8,g]", "ldr x9, [x8, :lo12:g]"),
    ("add x0,x8,|int t<1,2>|", "add x0, x8, :lo12:t"), ("add x0,x8,lr", "add x0, x8, x30"),
    ("cseleq x1,x2,xzr", "csel x1, x2, xzr, eq"), ("csetlo w0", "cset w0, lo")])
def test_msvc_s_operands_for_aarch64(portent, line, gnu):
    assert (code_of(portent, f"|f| PROC\n\t{line}\n\tENDP\n", "neoverse-n1") ==
            code_of(portent, gnu + "\n", "neoverse-n1"))


def test_msvc_s_jump_table_is_followed(portent):
    text = """f PROC
$LN2@f:
movzx eax, BYTE PTR [r9]
cmp eax, 1
ja $LN5@f
lea rcx, OFFSET FLAT:__ImageBase
mov eax, DWORD PTR $LN6@f[rcx+rax*4]
add rax, rcx
jmp rax
$LN3@f:
mov r8d, 1
$LN4@f:
imul r8, r8
jmp $LN2@f
$LN5@f:
fatret 0
$LN6@f:
DD $LN3@f
DD $LN4@f
f ENDP
"""
    [region] = portent.regions(text, "skylake")
    # The second case alone keeps the chain of products, of 3 cycles each.
    assert len(region["paths"]) == 2 and region["bounds"]["dependencies"] == 3


@pytest.mark.parametrize("data, function, cpu", [
    ("__xmm@01 DB 00H, 01H\n DB 0f0H, 'A'\nt ORG $+1\nu DD 01H\n DD imagerel t",
     "f PROC\nmovsdx xmm0, QWORD PTR t\nf ENDP", "skylake"),
    ("\tCOMMON |t|, 0x8",
     "|int f(int)| PROC\n\tret\n|c| DCFD 1.5\n\tDCB 0x0\n\tENDP", "neoverse-n1")])
def test_the_data_of_a_paste_is_no_code(portent, data, function, cpu):
    text = f"{data}\n{function}\n"
    assert portent.run("-", "--cpu", cpu, stdin=text).stderr == ""
    assert len(code_of(portent, text, cpu)) == 1


@pytest.mark.parametrize("lines, start", [
    ("n$ = 8\ndb 48h, 0Fh, 0AFh, 0C0h", "480fafc0"), ("imul rax, DCB", "480faf05"),
    ("patch DD 90h\nDB 48h, 0Fh, 0AFh, 0C0h", "480fafc0"),
    ("  00000\t48 05 00 00 00\n\tdb\t\t add rax, -620756992", "4805000000db")])
def test_what_looks_like_data_in_a_procedure_is_kept(portent, lines, start):
    code = code_of(portent, MASM.format(lines + "\nnop"), "skylake")
    assert len(code) == 2 and code[0].startswith(start)


@pytest.mark.parametrize("line, code", [
    ("mov al, LOW 1234h", "b034"), ("mov al, high 1234h", "b012"),
    ("mov eax, HIGHWORD 12345678h", "b834120000"), ('mov eax, "abcd"', "b864636261"),
    ("mov ax, 'ab'", "66b86261"), ("op db 66h, 0fh, 38h, 0dch, 0c1h", "660f38dcc1"),
    ("c0: db 66h, 0fh, 38h, 0dch, 0c1h", "660f38dcc1"),
    ("_DATA SEGMENT\nk dd 1\n_DATA ENDS\ncqo", "4899")])
def test_masm_s_constants_and_bytes(portent, line, code):
    assert code_of(portent, MASM.format(f"nop\n{line}"), "skylake") == ["90", code]


@pytest.mark.parametrize("operand", ["[((count+4))]", "[4+count]", "(count+4)", "[-4+count]"])
def test_a_symbol_may_stand_anywhere_in_an_address(portent, operand):
    [code] = code_of(portent, MASM.format(f"mov eax, DWORD PTR {operand}"), "skylake")
    assert code.startswith("8b05")


def test_a_branch_may_count_from_its_own_address(portent):
    [region] = portent.regions(MASM.format("imul eax, eax\ndec ecx\njnz $-5"), "skylake")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


def test_a_procedure_saves_the_registers_that_it_uses(portent):
    text = ".code\nf PROC USES rbx rsi\nret\nf ENDP\nEND\n"
    assert code_of(portent, text, "skylake") == ["53", "56", "5e", "5b", "c3"]


def test_a_named_string_in_a_procedure_is_data(portent):
    assert code_of(portent, MASM.format("ret\nmsg db 'Hi there', 0"), "skylake") == ["c3"]


def test_without_prologues_no_register_is_saved(portent):
    text = "OPTION PROLOGUE:NONE\n.code\nf PROC USES rbx\nret\nf ENDP\nEND\n"
    assert code_of(portent, text, "skylake") == ["c3"]
