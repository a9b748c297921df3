"""NASM text gives the bytes that NASM 2.16 gives, or an error."""
import pytest

HEAD = """\
bits 64
%define SUM 1+2
struc point
.x resd 1
.y resq 2
endstruc
section .data
message db "a;b", 0
        times 2 dd 1.0
length equ $ - message
section .text
"""
TAIL = "\nLATER equ LAST * 2\nLAST equ 5\n"


@pytest.mark.parametrize("line, code", [
    ("lea rax, [(rax+1)*8]", "488d04c508000000"),
    ("lea rax, [rax*3]", "488d0440"),
    ("fsub to st2", "dcea"),
    ("fcmovb st1", "dac1"),
    ("pinsrb xmm1, al, 1", "660f3a20c801"),
    ("vpbroadcastw zmm1, si", "62f27d487bce"),
    ("lea rax, [rbx*2+8]", "488d441b08"),
    ("lea rax, [rbx*1+rax]", "488d0418"),
    ("lea rax, [rax+rsp]", "488d0404"),
    ("mov eax, [dword rax]", "8b8000000000"),
    ("mov ebx, 010", "bb0a000000"),
    ("mov eax, $0ff", "b8ff000000"),
    ("mov al, 1010_1010b", "b0aa"),
    ("mov eax, 0q17", "b80f000000"),
    ("mov eax, 0b1h", "b8b1000000"),
    ("mov ecx, 7 // 2", "b903000000"),
    ("mov eax, -8 >> 60", "b80f000000"),
    ("mov eax, 1 + 2 << 3", "b818000000"),
    ("mov eax, 1 | 2 & 4", "b801000000"),
    ("mov eax, __float32__(1.5)", "b80000c03f"),
    ("cmp al, 'a'", "3c61"),
    ("cmp al, ','", "3c2c"),
    ("mov eax, `;\\n`", "b83b0a0000"),
    ("mov eax, SUM * 3", "b807000000"),
    ("mov eax, length", "b80c000000"),
    ("mov eax, point.y + point_size", "b818000000"),
    ("mov eax, LATER", "b80a000000"),
    ("mov rax, 1", "b801000000"),
    ("mov rax, strict qword 1", "48b80100000000000000"),
    ("mov [rdi], dword 1", "c70701000000"),
    ("vaddpd ymm0, [rdi]", "c5fd5807"),
    ("vpslld ymm0, 3", "c5fd72f003"),
    ("vmovaps ymm0, ymm8", "c4c17c28c0"),
    ("o16 nop", "6690"),
    ("start add eax, 1", "83c001"),
    ("again\ndec eax\njnz again", "ffc875fc"),
    ("dec eax\njnz $-2", "ffc875fc"),
    ("times 1 + 2 nop", "909090"),
    ("inc eax\nalign 4\ninc eax", "ffc09090ffc0"),
])
def test_bytes(portent, line, code):
    [region] = portent.regions(HEAD + line + TAIL, "skx")
    assert "".join(each["hex"] for each in region["instructions"]) == code


@pytest.mark.parametrize("line", [
    "mov eax, 1 ? 2 : 3", "mov eax, 1 2", "mov eax, 1.5", "mov eax, 09q", "mov eax, 1 // 0",
    "mov eax, 'abc", "mov eax, __LINE__", "add eax, strict dword 1", "o16 add eax, 1",
    "lea rax, [rax*rbx]", "lea rax, [rax-rbx]", "lea rax, [rax*7]", "mov eax, message * 2",
    "mov eax, " + "(" * 999, "mov eax, LOOPED\nLOOPED equ LOOPED", "rett", "resb 4",
])
def test_what_is_not_supported_is_an_error_of_its_line(portent, line):
    done = portent.run("-", "--cpu", "skx", stdin=HEAD + line + TAIL, status=1)
    assert f"<stdin>:{len(HEAD.splitlines()) + 1}:" in done.stderr


def test_defines_cannot_grow_without_bound(portent):
    text = "".join(f"%define a{i + 1} a{i}+a{i}\n" for i in range(50)) + "mov eax, a50\n"
    assert "<stdin>:51:" in portent.run("-", stdin=text, status=1).stderr


@pytest.mark.parametrize("body, code", [
    ("%assign i 1\n%rep 2\nadd eax, i\n%assign i i*2\n%endrep", "83c001" "83c002"),
    ("%assign i 1\n%rep 2\n%rep i\nadd eax, i\n%endrep\n%assign i i+1\n%endrep",
     "83c001" "83c002" "83c002"),
    ("%assign i 1\n%rep 0\n%assign i 7\n%endrep\nadd eax, i", "83c001"),
    ("add eax, \\\n  1", "83c001"),
])
def test_lines_that_are_replayed_or_joined(portent, body, code):
    [region] = portent.regions(HEAD + body + TAIL, "skx")
    assert "".join(each["hex"] for each in region["instructions"]) == code


def test_a_replay_cannot_grow_without_bound(portent):
    text = "bits 64\n%rep 1000000\n%rep 1000000\n%assign i 1\n%endrep\n%endrep\nnop\n"
    assert "past the limit" in portent.run("-", stdin=text, status=1).stderr


def test_align_and_struc_as_the_preprocessor_writes_them(portent):
    count = "(((16) - (($-$$) % (16))) % (16))"
    text = ("[absolute 0]\npoint:\n.x: resd 1\n[sectalign 16]\n[warning push]\n"
            f"resb {count}\n[warning pop]\n.y resb 1\n[section .text]\n"
            f"f: xor eax, eax\n[sectalign 16]\ntimes {count} nop\n"
            ".top: add al, [rdi+point.y]\njnz .top\n")
    assert portent.run("-", stdin=text).stderr == ""
    first = portent.regions(text, "skylake")[0]["instructions"][0]
    assert (first["address"], first["hex"]) == (16, "024710")


def test_a_local_label_in_each_function_marks_a_paste_as_nasm(portent):
    text = "".join(f"{name}:\n.loop:\ndec edx\njnz .loop\nret\n" for name in "fg")
    assert [each["kind"] for each in portent.regions(text, "skylake")] == ["loop", "loop"]


def test_a_directive_that_needs_brackets_is_free_as_a_name(portent):
    [region] = portent.regions("[list -]\nlist equ 8\nadd al, list\n", "skylake")
    assert [each["hex"] for each in region["instructions"]] == ["0408"]


@pytest.mark.parametrize("before, after", [("section .data\nc1: dd 19\nsection .text\n", ""),
                                           ("add edx, ebx\n" * 110, "mov eax, [rel k]\n")],
                         ids=["label-like-an-address", "late-sign"])
def test_nasm_is_recognised(portent, before, after):
    text = f"{before}top: imul eax, eax\ndec ecx\njnz top\n{after}"
    result = portent.json("-", "--cpu", "skylake", stdin=text)
    assert ([each["cycles"] for each in result["regions"]], result["warnings"]) == ([3], [])
