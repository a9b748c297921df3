"""One loop in every spelling. It chains two multiplications of 3 cycles each on Skylake."""
import pytest

ATT = """\
.L7:
\timulq\t(%rdi), %rax
\timulq\t%rdx, %rax
\tdecq\t%rcx
\tjne\t.L7
"""

SPELLINGS = {
    "crlf": ATT.replace("\n", "\r\n"),
    "cr": ATT.replace("\n", "\r"),
    "byte order mark": "\ufeff" + ATT,
    "upper case": ".TEXT\n.P2ALIGN 4\n" + ATT.upper(),
    "no-break spaces": ATT.replace("\t", "\u00a0"),
    "colours": ATT.replace("imulq", "\x1b[38;5;142mimulq\x1b[0m"),
    "title": "Hot loop (from the profile)\n\n" + ATT,
    "null in a comment": "\n" * 300 + "# \0\n" + ATT,
    "one line": "1: imulq (%rdi),%rax; imulq %rdx,%rax; decq %rcx; jne 1b",
    "a branch after a separator": "1: imulq (%rdi),%rax\nimulq %rdx,%rax\ndecq %rcx; jne 1b",
    "block comments": ATT.replace("%rdx,", "%rdx /* a;\"b */,") + "/* jmp .L7\n nop */\n",
    "bytes": ATT.replace("imulq\t%rdx, %rax", ".byte 0x48, 0x0f\n.byte 0xaf, 0xc2"),
    "macro": (".macro times x\nimulq \\x, %rax\n.endm\n"
              "top: times (%rdi); TIMES %rdx\ndecq %rcx\njne top\n"),
    "repetition": ("top:\n.irp r, rsi, rdx\nimulq %\\r, %rax\n.endr\n"
                   ".rept 1\ndecq %rcx\n.endr\njne top"),
    "intel with remarks": """\
; scales rax
again:
    imul rax, qword [rdi + 10h]   ; load and multiply
    imul rax, rdx                 ; inc counter below
    dec rcx
    jnz again
""",
    "intel with a remark that assembles": """\
again:
    imul rax, [rdi]
    imul rax, rdx
    dec rcx ; loop counter
    jnz again
""",
    "a remark among separators": "1: imul rax, [rdi]; imul rax, rdx\ndec rcx ; loop count\njnz 1b",
    "intel on one line": "1: imul rax, [rdi]; imul rax, rdx; dec rcx; jnz 1b",
    "gcc intel": """\
\t.intel_syntax noprefix
\tmov\tedi, OFFSET FLAT:.LC0
\tmovsx\trcx, esi
\tcall\t[QWORD PTR 8[rbx]]
.L7:
\timul\trax, QWORD PTR table[rip+8]
\timul\trax, QWORD PTR -8[rbp]
\tdec\trcx
\tjne\t.L7
""",
    "compiler explorer": """\
.LC0:
        .quad   vtable for Shape+16
long ns::scale<long, 2>(long*, long):
        mov     edi, OFFSET FLAT:std::cout
        call    std::vector<int, std::allocator<int> >::size() const
.L7:
        imul    rax, QWORD PTR ns::factor<long>[rip]
        imul    rax, QWORD PTR (anonymous namespace)::k[rip+8]
        dec     rcx
        jne     .L7
        jmp     main::{lambda(int)#1}::operator()(int) const
""",
    "rust": """\
<demo::Scale as core::ops::Fn<(u64,)>>::call::h01:
        call    qword ptr [rip + <alloc::vec::Vec<T,A> as core::ops::Drop>::drop::h23@GOTPCREL]
.LBB0_1:
        imul    rax, qword ptr [rip + <fn(u8) -> u8 as demo::Unit>::FACTOR]
        imul    rax, rdx
        dec     rcx
        jne     .LBB0_1
""",
    "compiler explorer's binary view": """\
scale(long, long*):
 mov    eax,0x1
 imul   rax,QWORD PTR [rsi]
 imul   rax,rdx
 dec    rcx
 jne    401115 <scale(long, long*)+0x5>
 ret
""",
    "compiler explorer's msvc": """\
__int64 factor DQ 01H DUP (?)
__int64 scale(__int64 *,int) PROC                 ; scale, COMDAT
        call    ??R<lambda_1>@?1??f@@YAXXZ@QEBA@H@Z
        call    double ext(double,int)
        vaddpd  zmm0, zmm1, zmm2 {rn-sae}
$LL4@scale:
        imul    rax, QWORD PTR __int64 factor
        imul    rax, QWORD PTR std::array<__int64 *,4> table[r8+rcx*8]
        dec     rcx
        jne     SHORT $LL4@scale
        ret     0
__int64 scale(__int64 *,int) ENDP                 ; scale
""",
    "otool": """\
a.o:
(__TEXT,__text) section
_scale:
0000000000000000\timulq\t_scale(%rdi), %rax
0000000000000004\timulq\t_factor(%rip), %rax
000000000000000c\tdecq\t%rcx
000000000000000f\tjne\t0x0
""",
    "perf annotate -n": """\
 Samples |\tSource code & Disassembly of a.out for cycles (354 samples)
         : 5    0000000000001140 <scale>:
     170 :   1140:   imul   (%rdi),%rax
     177 :   1144:   imul   %rdx,%rax
       7 :   1148:   dec    %rcx
       0 :   114b:   jne    1140 <scale>
""",
    "apple": """\
\t.section\t__TEXT,__text,regular,pure_instructions
\t.build_version macos, 14, 0
_scale:                                 ## @scale
""" + ATT.replace(".L7", "LBB0_1") + "\tretq\n.subsections_via_symbols\n",
    "mingw": ".def f; .scl 2; .type 32; .endef\n.seh_proc f\nf:\n" + ATT + ".seh_endproc\n",
    "msvc": """\
INCLUDELIB OLDNAMES
CONST\tSEGMENT
factor\tDQ\t03ff0000000000000r\t; 1
CONST\tENDS
_TEXT\tSEGMENT
k$ = 16
scale\tPROC\t\t\t\t\t; COMDAT
; File C:\\src\\scale.c
\tlea\tr8, OFFSET FLAT:?table@@3PAHA
\tnpad\t9
$LL4@scale:
; Line 5
  00010\t48 0f af 05 00
\t00 00 00\t imul\t rax, QWORD PTR factor
\timul\trax, QWORD PTR k$[rsp]
\tdec\trcx
\tjne\tSHORT $LL4@scale
\tret\t0
scale\tENDP
_TEXT\tENDS
END
""",
    "nasm": """\
[BITS 64]
default rel
%define total rax
section .data
factor: dq 3
section .text
global scale
scale:
    mov ecx, COUNT
    mov rsi, factor
    mov rdx, [fs:0x28]
    times 2 nop
.next
    imul total, qword [factor + 8]
    imul total, [rdi + COUNT*8]
    sub rcx, byte 1
    jnz short .next
    jmp finish wrt ..plt
COUNT equ 40h
""",
    "gdb": """\
(gdb) x/5i $pc
=> 0x555555555140 <scale+16>:\timul   (%rdi),%rax
   0x555555555144 <scale+20>:\timul   %rdx,%rax
   0x555555555148 <scale+24>:\tdec    %rcx
   0x55555555514b <scale+27>:\tjne    0x555555555140 <scale+16>
   0x55555555514d <scale+29>:\tret
""",
    "gdb with source and bytes": """\
Dump of assembler code for function scale:
4\t  for (; n; n--)
   0x0000000000001148 <+8>:\t48 ff c9\tdec    rcx
   0x000000000000114b <+11>:\t75 f3\tjne    0x1140 <scale>

5\t    x *= *p * k;
   0x0000000000001140 <+0>:\t48 0f af 07\timul   rax,QWORD PTR [rdi]
   0x0000000000001144 <+4>:\t48 0f af c2\timul   rax,rdx
End of assembler dump.
""",
    "lldb": """\
a.out`scale:
->  0x100003f40 <+0>:  imulq  (%rdi), %rax
    0x100003f44 <+4>:  imulq  %rdx, %rax
    0x100003f48 <+8>:  decq   %rcx
    0x100003f4b <+11>: jne    0x100003f40               ; <+0>
""",
    "dumpbin": """\
  0000000000000010: 48 0F AF 07        imul        rax,qword ptr [rdi]
  0000000000000014: 48 0F AF C2        imul        rax,rdx
  0000000000000018: 48 FF C9           dec         rcx
  000000000000001B: 75 F3              jne         0000000000000010
""",
    "dumpbin without bytes": """\
Microsoft (R) COFF/PE Dumper Version 14.38.33130.0

Dump of file k.obj

scale:
  0000000000000010: imul        rax,qword ptr [rdi]
  0000000000000014: imul        rax,rdx
  0000000000000018: dec         rcx
  000000000000001B: jne         0000000000000010
""",
    "perf annotate": """\
 Percent |\tSource code & Disassembly of a.out for cycles (354 samples)
---------------------------------------------------------------------
         : 5    0000000000001140 <scale>:
         : 5    x *= *p * k;
   48.10 :   1140:   imul   (%rdi),%rax
   50.00 :   1144:   imul   %rdx,%rax
    1.90 :   1148:   dec    %rcx
    0.00 :   114b:   jne    1140 <scale>
""",
    "perf's compact view": """\
Percent│      xor    %eax,%eax
       │    x *= *p * k;
 48.10 │10:┌─→imul   (%rdi),%rax
 50.00 │   │  imul   %rdx,%rax
       │   │  dec    %rcx
  1.90 │   └──jne    10
       │    ← ret
""",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_x86_spelling(portent, name):
    done = portent.run("-", "--cpu", "skylake", stdin=SPELLINGS[name])
    assert name == "title" or done.stderr == ""
    [region] = portent.regions(SPELLINGS[name], "skylake")
    assert (region["kind"], region["cycles"], len(region["instructions"])) == ("loop", 6, 4)


# Neoverse V2 adds floating-point numbers in 2 cycles (Arm's optimization guide).
@pytest.mark.parametrize("text", [
    ".arch armv8-a\n1: fadd z0.s, z0.s, z1.s // SVE\nfadd d0, d0, d1; subs x0, x0, 1\nbne 1b",
    "TOP:\nFADD V0.2D, V0.2D, V1.2D\n.inst 0x4e61d400\nSUBS X0, X0, #1\nB.NE TOP\n",
    "_f: ; @f\nadrp x8, _k@GOTPAGE\nldr x8, [x8, _k@GOTPAGEOFF]\nLBB0_1: ; Depth=1\n"
    "fadd.2d v0, v0, v1\nfadd.2d v0, v0, v1\nsubs x0, x0, #1\nb.ne LBB0_1\nret\n",
    "|f| PROC\n|$LL4@f|\nfadd d0,d0,d1\nfadd d0,d0,d1\nsubs x0,x0,#1\nbne |$LL4@f|\n"
    "ret\nENDP ; |f|\n",
    "  d0:\t1e612800 \tfadd\td0, d0, d1\n  d4:\t1e612800 \tfadd\td0, d0, d1\n"
    "  d8:\tf1000400 \tsubs\tx0, x0, #0x1\n  dc:\t54ffffa1 \tb.ne\td0 <f+0x10>  // b.any\n",
])
def test_aarch64_spelling(portent, text):
    [region] = portent.regions(text, "neoverse-v2")
    assert (region["kind"], region["cycles"], len(region["instructions"])) == ("loop", 4, 4)


OLD_LISTING = """a.out:     file format {}
Disassembly of section .text:
0000000000400500 <f>:
  400500:\t0f af c0             \timul   %eax,%eax
  400503:\tff cf                \tdec    %edi
  400505:\t74 05                \tje     40050c <f+0xc>
  400507:\te9 f4 ff ff ff       \tjmpq   400500 <f>
  40050c:\tc3                   \tretq
"""


def test_an_older_listing_gives_a_jump_a_suffix(portent):
    [region] = portent.regions(OLD_LISTING.format("elf64-x86-64"), "skylake")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


def test_a_listing_without_bytes_keeps_its_lengths(portent):
    # The move has three bytes of VEX prefix where two would do.
    text = ("Dump of assembler code for function f:\n"
            "   0x0000000000401000 <+0>:\tvmovdqa %ymm10,%ymm0\n"
            "   0x0000000000401005 <+5>:\tdec    %edi\n"
            "   0x0000000000401007 <+7>:\tjne    0x401000 <f>\n"
            "   0x0000000000401009 <+9>:\tret\n")
    [region] = portent.regions(text, "skylake")
    assert [len(each["hex"]) // 2 for each in region["instructions"]] == [5, 2, 2]


def test_the_bytes_of_a_32_bit_listing_are_refused(portent):
    done = portent.run("-", stdin=OLD_LISTING.format("elf32-i386"), status=1)
    assert "<stdin>:1: this is a listing of a 32-bit file" in done.stderr


def test_a_demangled_clone_is_a_function(portent):
    name = "f(int) [clone .cold]"
    text = f".type {name}, @function\n{name}:\nimul %rax, %rax\nret\n"
    assert portent.json("analyze", "-", "--cpu", "skylake", stdin=text)["warnings"] == []


def test_demangled_names_may_stand_in_directives(portent):
    name = "A<int, long> operator+<int>(A<int, long>, int)"
    text = (f".weak {name}\n.type {name}, @function\n{name}:\nimul %rax, %rax\nret\n"
            f".size {name}, .-{name}\nA::~A():\nret\n.set A::~A(),A::~A()\n")
    report = portent.json("analyze", "-", "--cpu", "skylake", stdin=text)
    assert (report["warnings"], len(report["regions"])) == ([], 2)


def test_a_paste_without_directives_has_strings_among_its_code(portent):
    text = ('.LC0:\n.string "ab"\nf:\n.L2:\nfadd d0, d0, d1\nsubs x1, x1, #1\nbne .L2\nret\n'
            '.LC1:\n.string "a"\ng:\nb f\n')
    assert portent.regions(text, "neoverse-v2")[0]["cycles"] == 2


def test_a_paste_without_directives_has_jump_tables_among_its_code(portent):
    text = ("f:\nadrp x3, .L5\nadd x3, x3, :lo12:.L5\n.L2:\nldrb w1, [x3,w2,uxtw]\nadr x4, .Lrtx5\n"
            "add x1, x4, w1, sxtb #2\nbr x1\n.Lrtx5:\n.L5:\n.byte (.L3 - .Lrtx5) / 4\n"
            ".byte (.L4 - .Lrtx5) / 4\n.L3:\nfadd d0, d0, d1\n.L4:\nfadd d0, d0, d1\n"
            "cbnz w5, .L2\nret\n")
    assert portent.regions(text, "neoverse-v2")[0]["cycles"] == 2 * 2


def test_data_of_a_paste_keeps_its_size(portent):
    text = 'mov x0, #(e - t)\nret\nt: .hword 1\ne: .hword 2\n'
    assert portent.regions(text, "neoverse-v2")[0]["instructions"][0]["hex"] == "400080d2"


@pytest.mark.parametrize("command", [["analyze"], ["loops", "--format", "json"]])
def test_an_included_file_is_not_overwritten(portent, tmp_path, command):
    included = tmp_path / "body.s"
    included.write_text("imul %rax, %rax\n")
    portent.run(*command, "-", "-I", tmp_path, "-o", included, stdin='.include "body.s"\n',
                status=2)
    assert included.read_text() == "imul %rax, %rax\n"


def test_a_macro_has_the_line_of_its_call_and_a_repeated_line_its_own(portent):
    text = (".macro twice r\nincq \\r\nincq \\r\n.endm\ntwice %rax\n.rept 2\nnegq %rbx\n"
            "twice %rcx\n.endr\n")
    [region] = portent.regions(text, "skylake")
    assert [each["line"] for each in region["instructions"]] == [5, 5, 7, 8, 8, 7, 8, 8]
    assert region["instructions"][0]["text"] == "incq %rax"


@pytest.mark.parametrize("text, cpu, code", [
    ("vaddpd zmm0,zmm8,zmm8{rn-sae}", "skx", "62d1bd1858c0"),
    ("vaddps ymm0,ymm1,DWORD BCST [rax]", "skx", "62f174385800"),
    ("vaddps %ymm9, %ymm1, %ymm2", "skx", "c4c17458d1"),
    ("vcvtps2pd zmm25{k4},DWORD BCST [rcx]", "skx", "62617c5c5a09"),
    ("vcvtpd2dq ymm1{k1},QWORD BCST [rax]", "skx", "62f1ff59e608"),
    ("uxtw x0, w1", "neoverse-v2", "e003012a"),
    ("uxtw z0.d, p0/m, z1.d", "neoverse-v2", "20a0d504"),
])
def test_text_gives_the_bytes_that_gnu_as_gives(portent, text, cpu, code):
    [written], [assembled] = portent.regions(text, cpu), portent.regions(code, cpu, "--hex")
    assert written["bounds"] == assembled["bounds"]


@pytest.mark.parametrize("tail, count", [
    ("rep movsb", 2), ("push 5", 2), ("rep prefix", 1), ("inc counter", 1), ("x = 5", 1),
    ("i = i + 1", 1), ("rax = rax + 1", 1)])
def test_an_instruction_after_a_separator_needs_no_register(portent, tail, count):
    [region] = portent.regions(f"mov ecx, 256; {tail}\n", "skylake")
    assert len(region["instructions"]) == count


def test_a_remark_that_would_assemble_is_left_out_with_a_warning(portent):
    report = portent.json("analyze", "-", "--cpu", "skx", stdin="sub rsp, 8 ; push 0\nnop\n")
    assert len(report["regions"][0]["instructions"]) == 2
    assert "starts a comment" in str(report["warnings"])


def test_a_typo_after_a_separator_is_not_taken_for_a_remark(portent):
    done = portent.run("-", "--cpu", "skylake", stdin="add rax, rbx; imull rax, rax", status=1)
    assert "imull rax, rax" in done.stderr


@pytest.mark.parametrize("tail, count, warning", [
    ("call helper", 3, "starts a comment"), ("cdqe", 4, "counts as code"),
    ("note: rax is the sum", 3, None),
])
def test_a_doubtful_semicolon_gets_a_warning(portent, tail, count, warning):
    text = f"top:\nadd rax, rbx ; {tail}\ndec rcx\njnz top\n"
    said = portent.run("-", "--cpu", "skylake", stdin=text).stderr
    assert "<stdin>:2:" in said and warning in said if warning else said == ""
    assert len(portent.regions(text, "skylake")[0]["instructions"]) == count


@pytest.mark.parametrize("text, count", [
    (".fill 8, 1, 0x90", 8), (".fill 2, 3, 0xc0ff48", 2), (".skip 3, 0x90\nincq %rax", 4),
    ("incq %rax\nret\n.fill 8, 4, 0x01020304", 2),
])
def test_a_fill_may_be_code(portent, text, count):
    [region] = portent.regions(text, "skylake")
    assert len(region["instructions"]) == count


def test_nasm_macros_are_refused(portent):
    done = portent.run("-", stdin="section .text\n%macro f 0\ninc rax\n%endmacro\n", status=1)
    assert "<stdin>:2: NASM's macros are not supported" in done.stderr


def test_a_listing_s_data_sections_are_not_code(portent):
    listing = ("Disassembly of section .text:\n\n0000000000000000 <f>:\n"
               "   0:\t48 0f af c0          \timul   %rax,%rax\n"
               "   4:\teb fa                \tjmp    0 <f>\n\n"
               "Disassembly of section .rodata:\n\n0000000000000000 <table>:\n"
               "   0:\t00 00                \tadd    %al,(%rax)\n"
               "   2:\t3f                   \t(bad)\n")
    assert [region["cycles"] for region in portent.regions(listing, "skylake")] == [3]


@pytest.mark.parametrize("body", [
    "addl größe(,%rbx,4), %eax\nmovl $größe, %ecx\ncall läuft@PLT\ndecl %ebx",
    ".intel_syntax noprefix\nadd eax, DWORD PTR größe[0+rbx*4]\nlea rcx, größe[rip]\n"
    "call läuft(int)\ndec ebx"])
def test_names_may_be_in_utf_8(portent, body):
    text = f".globl länge\n.type länge, @function\nlänge:\n1:\n{body}\njne 1b\nret\n"
    [region] = portent.regions(text + ".size länge, .-länge\n", "skylake", "--function", "länge")
    assert len(region["instructions"]) == 5 and "calls läuft" in str(region["warnings"])


def test_objdump_s_file_offsets_are_ignored(portent):
    listing = ("0000000000001000 <f> (File Offset: 0x1000):\n"
               "    1000:\t48 0f af c0 \timul   %rax,%rax\n"
               "    1004:\tff c9       \tdec    %ecx\n"
               "    1006:\t75 f8       \tjne    1000 <f> (File Offset: 0x1000)\n"
               "    1008:\tc3          \tret\n")
    [region] = portent.regions(listing, "skylake", "--function", "f")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


def test_file_offsets_may_stand_before_the_instruction(portent):
    listing = ("0000000000001000 <f> (File Offset: 0x40) imul   %rax,%rax\n"
               "0000000000001004 <f+0x4> (File Offset: 0x44) dec    %ecx\n"
               "0000000000001006 <f+0x6> (File Offset: 0x46) jne    0000000000001000 <f> "
               "(File Offset: 0x40)\n")
    [region] = portent.regions(listing, "skylake")
    assert (region["kind"], region["cycles"]) == ("loop", 3)


@pytest.mark.parametrize("function, name", [
    ("ns::V<int>::operator()(long) const", "operator()"),
    ("ns::V<int>::operator()(long) const", "ns::V<int>::operator()"),
    ("ns::V<int>::operator()(long) const", "ns::V::operator()"),
    ("V<int>::operator[](long)", "V::operator[]"),
    ("void apply_operator<float>(long)", "apply_operator"),
    ("V<int>::run(long) const &", "V::run"),
    ("ns::(anonymous namespace)::run(long)", "ns::run")])
def test_a_function_can_be_named_as_in_its_source(portent, function, name):
    text = function + ":\n1: imul %rax, %rax\ndec %ecx\njnz 1b\nret\n"
    assert portent.regions(text, "skylake", "--function", name)[0]["cycles"] == 3


@pytest.mark.parametrize("cpu, text", [
    ("neoverse-n1", "acc .req x0\nmul acc, acc, acc; mul acc, acc, acc"),
    ("neoverse-n1", ".set N, 8\nmul x0, x0, x0 ; add x0, x0, #N"),
    ("neoverse-n1", "1: subs x1, x1, 1; bne 1b"),
    ("skylake", "a = %rax\nb = %rbx\nimul a, b; imul b, a"),
    ("skylake", "/* This is free software; you can\n * share it; or not; as you like.\n */\n"
                "imul %rax, %rax; imul %rax, %rax"),
    ("skylake", "/*\n On entry rdi = src, rsi = dst, rdx = n, rcx = m\n*/\nimul %rax, %rax\nnop"),
    ("skylake", ".macro mix a, b\nadd %\\a, %\\b\n.endm\nmix rax, rbx\nmix rcx, rdx"),
    ("neoverse-n1", ".altmacro\n.macro ld n\nldr x\\n, [sp]\n.endm\n"
                    ".macro go i\nld %\\i\n.endm\ngo 1\nmul x0, x0, x0"),
    ("skylake", "addl $1, count ; addl $2, count"),
    ("skylake", "top:/* rdi = src,\n rsi = dst, rdx = n, rcx = m */\nimul %rax, %rax\nnop"),
    ("skylake", "top:  #see src/*.c\nadd rax, [rsi]\nimul rax, rax"),
])
def test_names_and_comments_do_not_change_how_code_is_read(portent, cpu, text):
    report = portent.json("analyze", "-", "--cpu", cpu, stdin=text + "\n")
    assert len(report["regions"][0]["instructions"]) == 2 and not report["warnings"]


@pytest.mark.parametrize("nops", [1, 24, 40])
def test_data_in_a_paste_without_sections_is_aligned(portent, nops):
    """Four loads on Skylake's two ports."""
    loads = "".join(f"vpand ymm{n}, ymm4, YMMWORD PTR .LC0[rip]\n" for n in range(4))
    text = (f"f:\n.L3:\n{loads}dec rdi\njne .L3\n" + "nop\n" * nops +
            "ret\n.LC0:\n.long 1, 1, 1, 1, 1, 1, 1, 1\n")
    assert portent.regions(text, "skylake")[0]["cycles"] == 2


def test_an_instruction_that_is_written_as_data_is_not_aligned(portent):
    [region] = portent.regions("top:\nnop\nmiddle:\n.long 0x01c08348\ndec %rdi\njnz top\n", "skx")
    assert len(region["instructions"]) == 4


@pytest.mark.parametrize("text, code", [
    ("LOCK ADD QWORD PTR [R14], RAX", "f0490106"), ("LOCK ADDQ %RAX, (%R14)", "f0490106"),
    ("REP MOVSB", "f3a4"), ("{evex} VADDPS XMM0, XMM1, XMM2", "62f1740858c2")])
def test_a_mnemonic_behind_a_prefix_may_be_in_capitals(portent, text, code):
    [region] = portent.regions(text, "icelake-server")
    assert [each["hex"] for each in region["instructions"]] == [code]


@pytest.mark.parametrize("text, code", [
    ("setne al\n", ["0f95c0"]), ("lodsb\ntest al, al\n", ["ac", "84c0"])])
def test_intel_syntax_shows_in_registers_that_aarch64_has_too(portent, text, code):
    assert [each["hex"] for each in portent.regions(text, "skylake")[0]["instructions"]] == code


APPLE = "fadd.4s v0, v0, v1 %% fmul.4s v2, v2, v1 ; fdiv.4s v0, v0, v3\n"


def test_apple_s_semicolon_starts_a_comment(portent):
    [region] = portent.regions(".build_version macos, 13, 0\n" + APPLE, "neoverse-v2")
    assert len(region["instructions"]) == 2
    done = portent.run("mca", "-mtriple=arm64-apple-macos", stdin=APPLE)
    assert "fmul" in done.stdout and "fdiv" not in done.stdout


def test_an_empty_operand_beside_a_shift_is_an_error(portent):
    done = portent.run("-", "--cpu", "skylake", stdin="inc rax\nadd , 1 << 3\n", status=1)
    assert "<stdin>:2" in done.stderr


def test_a_directive_for_apple_under_a_condition_makes_no_comments(portent):
    text = ".ifdef APPLE\n.section __TEXT,__text\n.endif\nmul x0, x0, x0 ; mul x0, x0, x0\n"
    assert len(portent.regions(text, "neoverse-v2")[0]["instructions"]) == 2
