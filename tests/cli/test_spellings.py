"""Spellings that other assemblers take and LLVM does not. The bytes are those assemblers'."""
import pytest


def code_of(portent, text, cpu):
    [region] = portent.regions(text, cpu)
    return [each["hex"] for each in region["instructions"]]


@pytest.mark.parametrize("line, code", [
    ("movi v1.16b, 0xffffffffffffffc8", "01e5064f"),
    ("fmla v0.4s, v1.4s, v2.4s[0]", "2010824f"),
    ("add x0, x1, x2, sxtw 2", "20c8228b"),
    ("fcmp s0, #0", "0820201e"),
    ("incb x0, all, mul 3", "e0e33204"),
    ("mov ip0, ip1", "f00311aa"),
    ("ld1b z0.b, p0/z, [x0, #0]", "00a000a4"),
])
def test_gnu_as_for_aarch64(portent, line, code):
    assert code_of(portent, line + "\n", "neoverse-v2") == [code]


def test_llvm_otool_has_a_heading_of_its_own(portent):
    text = "a.o:\nContents of (__TEXT,__text) section\n_f:\n0000000000000000\tadd\tx0, x0, #0x1\n"
    assert code_of(portent, text, "neoverse-v2") == ["00040091"]


@pytest.mark.parametrize("here", [".", "$"])
def test_a_branch_from_its_own_address_in_intel_syntax(portent, here):
    text = f".intel_syntax noprefix\njz {here}+2\nadd rax, rbx\n"
    assert code_of(portent, text, "skylake") == ["7400", "4801d8"]


def test_a_few_bytes_of_machine_code_are_not_taken_for_text(portent, tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes.fromhex("480fafc0"))
    assert "give --raw" in portent.run(tmp_path / "a.bin", status=1).stderr


def test_a_fill_of_nops_takes_long_ones(portent):
    assert code_of(portent, "1: incq %rax\n.p2align 3, 0x90\njnz 1b\n", "skylake") == [
        "48ffc0", "0f1f440000", "75f6"]


def test_symbols_of_other_directives_are_not_left_undefined(portent):
    assert code_of(portent, ".eqv OFF, 8\nmovq OFF(%rdi), %rax\n", "skylake") == ["488b4708"]
    assert "<stdin>:1: .struct" in portent.run("-", stdin=".struct 0\na:\nnop\n", status=1).stderr


@pytest.mark.parametrize("line, code", [
    ("movsxd %eax, %rax", "4863c0"), ("movzxb (%rdi), %eax", "0fb607"),
    ("movsxw (%rdi), %r8", "4c0fbf07"), ("movsxb (%rdi), %r9w", "66440fbe0f")])
def test_intel_s_names_for_extensions_in_att_syntax(portent, line, code):
    assert code_of(portent, line + "\n", "skylake") == [code]


@pytest.mark.parametrize("text, code", [
    ("mov eax, [rdi+8*(rax+1)]", "8b44c708"),
    ("mov eax, [rdi+(rax-1)*8]", "8b44c7f8"),
    ("mov eax, [rdi+N*(rax+1)]", "8b444702"),
    ("mov eax, [rdi+rax*4*2]", "8b04c7"),
    ("mov eax, [rdi+rax*N*2]", "8b0487"),
    ("mov eax, [rdi+rax*(4*2)]", "8b04c7"),
    ("mov eax, [rdi+2*4*rax]", "8b04c7"),
    ("mov eax, [rdi+(rax*4+8)]", "8b448708"),
    ("mov eax, 1<<2+1", "b805000000"),
    ("mov eax, 1|2&2", "b802000000"),
    ("mov eax, [rdi+1<<4]", "8b4710"),
    ("mov eax, [rdi+(rax-'0')*4]", "8b848740ffffff"),
    ("mov eax, [rdi+rax*(2*2)+'a']", "8b448761"),
    ("mov eax, [rdi+8*(rax+(3 and 1))]", "8b44c708"),
    ("mov eax, [rdi+rax*(8 mod 6)]", "8b0447"),
    ("mov eax, [rdi+4*(rax+not 1)]", "8b4487f8"),
    ("mov eax, 1 or 2+1", "b804000000"),
    ("mov eax, [rdi-S]\n.set S, 256", "8b8700ffffff"),
    ("mov eax, [rdi+S*4]\n.set S, 256", "8b8700040000"),
    ("mov eax, -S*2\n.set S, 4", "b8f8ffffff"),
    (".irp k, 1, 2\nmov eax, [rdi+2*\\k*(rax+\\k)]\n.endr", "8b4447028b448708"),
    ("vaddps zmm0, zmm1, dword bcst [rdi]", "62f174585807"),
    ("VCVTPS2PD ZMM0, Dword Bcst [RDI]", "62f17c585a07"),
    ("mov eax, [fs:40]", "648b042528000000"),
    ("mov eax, [rdi]+4", "8b4704"),
    ("lea ecx, [rax+rbx+0xd76aa478]", "8d8c1878a46ad7"),
])
def test_operands_in_intel_syntax(portent, text, code):
    text = f".intel_syntax noprefix\n.set N, 2\n{text}\n"
    assert "".join(code_of(portent, text, "icelake-server")) == code


@pytest.mark.parametrize("text, code", [
    ("lea 0xd76aa478(%rax,%rbx), %ecx", "8d8c1878a46ad7"),
    ("movzx (%rdi), %eax", "0fb607"),
    ("movsx (%rdi), %rax", "480fbe07"),
    ("cmp $'0, %al", "3c30"),
    ("cmp $'a-'A, %al", "3c20"),
    (".irp r %rax %rbx\ninc \\r\n.endr", "48ffc048ffc3"),
])
def test_operands_in_att_syntax(portent, text, code):
    assert "".join(code_of(portent, text + "\n", "skylake")) == code


@pytest.mark.parametrize("text, code", [
    ("eor w0, w1, w2, ror (32-7)", "2064c24a"),
    ("add x0, x1, w2, uxtw N", "2048228b"),
    ("ldr w0, [x1, x2, lsl N]", "207862b8"),
    (".macro m n\neor w0, w1, w2, ror (32-\\n)\n.endm\nm 7", "2064c24a"),
    ("add x0, x0, #X\n.set X, 16", "00400091"),
    ("fmov s0, #0x3f800000", "00102e1e"),
    ("fmov v0.2d, #0x3ff0000000000000", "00f6036f"),
])
def test_immediates_for_aarch64(portent, text, code):
    assert code_of(portent, f".set N, 2\n{text}\n", "neoverse-v2") == [code]


@pytest.mark.parametrize("text, line", [
    ("mov eax, [rdi-2*rax]", 2), ("mov eax, [rdi+(rax<<2)]", 2), ("mov eax, [rdi+rax*3*2]", 2),
    ("mov eax, [rdi+4*(rax+offset t)]", 2),
    (".macro m r\nmov eax, [rdi+8*(\\r+1)]\n.endm\nm rax", 5)])
def test_an_address_that_would_be_misread_is_refused(portent, text, line):
    done = portent.run("-", stdin=f".intel_syntax noprefix\n{text}\n", status=1)
    assert f"<stdin>:{line}: " in done.stderr


def test_an_error_after_layout_has_the_line_of_the_macro_s_call(portent):
    text = ".macro m x\nmov \\x+(%rdi), %eax\n.endm\nm 8\n"
    assert "<stdin>:4: " in portent.run("-", stdin=text, status=1).stderr


@pytest.mark.parametrize("text, warns", [
    ("#ifdef SLOW\ndivsd %xmm1, %xmm0\n#else\nmulsd %xmm1, %xmm0\n#endif\n", True),
    ("# if 0\nincq %rax\n# endif\n", True),
    ("# if it is zero\nincq %rax\n# else go on\n", False)])
def test_conditions_of_the_c_preprocessor(portent, text, warns):
    warnings = portent.run("-", "--cpu", "skylake", stdin=text).stderr
    assert ("<stdin>:1: the C preprocessor is not run" in warnings) == warns


@pytest.mark.parametrize("text, name", [
    ("add rax, imm8", "imm8"), ("imul rax, eex", "eex"), ("vaddps ymm0, ymm1, ymm32", "ymm32"),
    ("addq rax, %rbx", "rax")])
def test_a_mistyped_register_gets_a_warning(portent, text, name):
    for done in portent.run("instr", text), portent.run("-", "--cpu", "skylake", stdin=text):
        assert f"'{name}' is not a register" in done.stderr


@pytest.mark.parametrize("text", [
    "add rax, QWORD PTR total", "add rax, total[rip]", "mov eax, OFFSET FLAT:total",
    ".extern total\nadd rax, total", "addq total, %rax", '.file "a.c"\naddq rax, %rbx'])
def test_a_global_variable_gets_no_warning(portent, text):
    assert portent.run("-", "--cpu", "skylake", stdin=text + "\n").stderr == ""


@pytest.mark.parametrize("line, start", [
    ("call [QWORD PTR g(int)@GOTPCREL[rip]]", "ff15"), ("lea rax, g(int)[rip]", "488d05"),
    ("lea rax, [rip + g(int)]", "488d05"), ("mov edi, OFFSET FLAT:g(int)", "bf"),
    ("leaq g(int)(%rip), %rax", "488d05")])
def test_a_demangled_name_with_no_scope(portent, line, start):
    assert code_of(portent, line + "\n", "skylake")[0].startswith(start)


def test_a_register_without_its_sign_is_no_parameter(portent):
    assert "<stdin>:1: " in portent.run("-", stdin="movq table(rdi), %rax\n", status=1).stderr


@pytest.mark.parametrize("hint, code", [("pt", "3e75fb"), ("pn", "2e75fb")])
def test_a_branch_hint(portent, hint, code):
    assert code_of(portent, f"1: dec %ecx\njnz,{hint} 1b\n", "skylake") == ["ffc9", code]


def test_gcc_s_older_way_to_thread_local_data_on_aarch64(portent):
    """From -mtls-dialect=trad."""
    text = "adrp x0, :tlsgd:t\nadd x0, x0, :tlsgd_lo12:t\nldr x1, [x0]\n"
    [region] = portent.regions(text, "neoverse-v2")
    assert [each["text"].split()[0] for each in region["instructions"]] == ["adrp", "add", "ldr"]
