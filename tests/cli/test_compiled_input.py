"""Real compilers' text and objects, and the listings made from them, give the same loops."""
import json
import os
import platform
import random
import shutil
import subprocess

import pytest

SOURCE = """\
extern float weights[];
float weigh(long n, const float *x) {
  float s = 0;
  for (long i = 0; i < n; i++) s += x[i] * weights[i & 7];
  return s;
}
int run(const char *p, int a) {
  for (;;) switch (*p++) {
    case 0: a++; break;
    case 1: a *= a; break;
    case 2: a -= 7; /* falls through */
    case 3: a ^= 5; break;
    case 4: a >>= 1; break;
    case 5: a /= p[1]; break;
    case 6: return a;
  }
}
void scale(long n, int *restrict y, const int *restrict x) {
  for (long i = 0; i < n; i++) y[i] = 3 * x[i] + y[i];
}
"""


def tool(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "k.c"
    path.write_text(SOURCE)
    return path


def build(source, compiler, kind, name):
    tool(*compiler.split(), kind, source, "-o", source.parent / name)
    return source.parent / name


def loops(portent, path, cpu="skylake", *flags):
    return [(region["function"].lstrip("_"), region["cycles"], len(region["instructions"]))
            for region in portent.json(path, "--cpu", cpu, *flags)["regions"]
            if region["kind"] == "loop"]


@pytest.mark.parametrize("compiler, cpu", [
    ("gcc -O2 -g", "skylake"),
    ("gcc -O3 -g -march=haswell -masm=intel -fno-pie", "skylake"),
    ("clang-22 -O3 -g -march=haswell -ffunction-sections", "skylake"),
    ("aarch64-linux-gnu-gcc -O3 -g", "neoverse-v2"),
    ("clang-22 -O1 --target=x86_64-apple-macos", "skylake"),
    ("clang-22 -O1 --target=arm64-apple-macos", "neoverse-v2"),
    ("clang-22 -O1 --target=x86_64-pc-windows-msvc", "skylake"),
    ("clang-22 -O1 --target=aarch64-pc-windows-msvc", "neoverse-v2"),
])
def test_text_and_object_agree(portent, source, compiler, cpu):
    from_text = loops(portent, build(source, compiler, "-S", "k.s"), cpu)
    assert {name for name, _, _ in from_text} == {"weigh", "run", "scale"}
    assert from_text == loops(portent, build(source, compiler, "-c", "k.o"), cpu)


@pytest.mark.parametrize("compiler, cpu, dumpers", [
    ("gcc -O2 -g", "skylake", ["objdump -dr", "objdump -dSl -Mintel --no-show-raw-insn",
                               "llvm-objdump-22 -d --no-show-raw-insn --symbolize-operands"]),
    ("aarch64-linux-gnu-gcc -O2 -g", "neoverse-v2",
     ["aarch64-linux-gnu-objdump -d --no-show-raw-insn", "llvm-objdump-22 -dS"]),
])
def test_listings_agree_with_their_object(portent, source, compiler, cpu, dumpers):
    obj = build(source, compiler + " -fno-jump-tables", "-c", "k.o")
    expected = loops(portent, obj, cpu)
    for dumper in dumpers:
        listing = source.parent / "k.txt"
        listing.write_text(tool(*dumper.split(), obj))
        assert loops(portent, listing, cpu) == expected, dumper


@pytest.mark.parametrize("compiler, kind", [
    ("gcc -O2 -g", "-S"), ("gcc -O2 -gdwarf-4", "-c"),
    ("clang-22 -O1 -g -ffunction-sections", "-c"), ("gcc -O2 -g -fPIC", "-shared"),
    ("gcc -O2 -g -ffunction-sections", "-c"),
])
def test_source_lines(portent, source, compiler, kind):
    report = portent.run(build(source, compiler, kind, "out"), "--cpu", "skylake", "--function",
                         "scale").stdout
    assert "k.c:19" in report


def test_archives_and_stripped_libraries(portent, source, tmp_path):
    obj = build(source, "gcc -O2 -fPIC -falign-functions=64", "-c", "k.o")
    expected = loops(portent, obj)
    tool("ar", "qc", tmp_path / "k.a", obj, obj)
    assert loops(portent, tmp_path / "k.a") == expected * 2
    script = tmp_path / "hide"
    script.write_text("{ local: *; };")
    tool("gcc", "-shared", "-s", f"-Wl,--version-script={script}", obj, "-o", tmp_path / "k.so")
    stripped = loops(portent, tmp_path / "k.so")
    assert [each[1:] for each in stripped] == [each[1:] for each in expected]
    assert all(name.startswith("sub_") for name, _, _ in stripped)


def test_a_windows_library(portent, source, tmp_path):
    if not shutil.which("lld-link-22"):
        pytest.skip("needs lld-22")
    source.write_text(SOURCE + "float weights[8]; int _fltused;")
    obj = build(source, "clang-22 -O1 --target=x86_64-pc-windows-msvc", "-c", "k.obj")
    tool("lld-link-22", "/dll", "/noentry", "/export:weigh", "/export:run", "/export:scale",
         f"/out:{tmp_path}/k.dll", obj)
    assert loops(portent, tmp_path / "k.dll") == loops(portent, obj)


def test_a_jump_to_the_next_instruction_ends_no_windows_function(portent, tmp_path):
    if not shutil.which("lld-link-22"):
        pytest.skip("needs lld-22")
    text = tmp_path / "k.s"
    text.write_text(".globl f\nf: .fill 14, 1, 0x90\njmp 1f\n1: dec %ecx\njnz 1b\nret\n")
    obj = build(text, "clang-22 --target=x86_64-pc-windows-msvc", "-c", "k.obj")
    tool("lld-link-22", "/dll", "/noentry", "/export:f", f"/out:{tmp_path}/k.dll", obj)
    result = portent.json(tmp_path / "k.dll", "--cpu", "skylake", "--function", "f")
    assert [each["id"] for each in result["regions"]] == ["f:1"]


def test_a_separate_debug_file_is_found(portent, source, tmp_path):
    library = build(source, "gcc -O2 -g -fPIC", "-shared", "k.so")
    tool("objcopy", "--only-keep-debug", library, tmp_path / "k.debug")
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/k.debug", library)
    assert "k.c:19" in portent.run(library, "--cpu", "skylake", "--function", "scale").stdout


def test_damaged_objects_give_an_error(portent, source, tmp_path):
    whole = build(source, "gcc -O2", "-c", "k.o").read_bytes()
    for size in (5, 63, 200, len(whole) - 1):
        (tmp_path / "cut.o").write_bytes(whole[:size])
        done = portent.run(tmp_path / "cut.o", status=1)
        assert "cut.o: cannot read this object file" in done.stderr
    assert "only x86-64 and AArch64" in portent.run(
        build(source, "clang-22 --target=riscv64", "-c", "other.o"), status=1).stderr


def test_data_in_one_loop_does_not_hide_the_other_functions(portent, tmp_path):
    body = ".type {0}, @function\n{0}:\n1: dec %ecx\njz 2f\n{1}\njmp 1b\n2: ret\n.size {0}, .-{0}\n"
    table = "js 3f\n.byte 0x0f, 0x04\n3:"
    source = tmp_path / "k.s"
    source.write_text(body.format("good", "nop") + body.format("table", "nop\n" + table))
    path = build(source, "gcc", "-c", "k.o")
    report = portent.json("analyze", path, "--cpu", "skylake")
    assert "good:1" in [region["id"] for region in report["regions"]]


def test_damaged_tables_do_not_crash(portent, source, tmp_path):
    path = build(source, "gcc -O2 -g", "-c", "k.o")
    whole, expected = path.read_bytes(), loops(portent, path)
    headers = range(int.from_bytes(whole[0x28:0x30], "little"), len(whole), 64)
    relocations = next(at for at in headers if whole[at + 4] == 4)
    path.write_bytes(whole[:relocations + 56] + bytes(8) + whole[relocations + 64:])
    assert "cannot read this object file" in portent.run(path, status=1).stderr

    path.write_bytes(whole)
    entries = tmp_path / "entries"
    tool("objcopy", f"--dump-section=.debug_info={entries}", path)
    data = entries.read_bytes()
    path.write_bytes(whole.replace(data, data[:len(data) // 2].ljust(len(data), b"\x7f")))
    assert loops(portent, path) == expected
    path.write_bytes(whole.replace(data, data[:12].ljust(len(data), b"\x7f")))
    assert loops(portent, path) == expected
    # The line table's folders are paths (1) of the form line_strp (0x1f); 0x7e is no form.
    assert b"\x01\x01\x1f" in whole
    path.write_bytes(whole.replace(b"\x01\x01\x1f", b"\x01\x01\x7e"))
    assert loops(portent, path) == expected


def test_bytes_with_no_header(portent, tmp_path):
    # imul rax, rax; dec rcx; jnz back: 3 cycles on Skylake.
    code = bytes.fromhex("480fafc0 48ffc9 75f7")
    marked = bytes.fromhex("ffff bb6f000000646790") + code + bytes.fromhex("bbde000000646790 ff")
    (tmp_path / "marked").write_bytes(marked)
    (tmp_path / "bare").write_bytes(code)
    assert loops(portent, tmp_path / "marked") == [("", 3, 3)]
    assert loops(portent, tmp_path / "bare", "skylake", "--raw") == [("", 3, 3)]


def test_source_goes_through_the_users_compiler(portent, source, tmp_path):
    odd = source.rename(tmp_path / "a b;$(c).c")
    environment = {**os.environ, "CC": "clang-22 -fno-unroll-loops"}
    report = portent.run(odd, "--cpu", "skylake", "--function", "scale", "--", "-O3", "-mavx2",
                         env=environment).stdout
    assert "ymm" in report and "a b;$(c).c:19" in report
    failed = portent.run(odd, env={**os.environ, "CC": "no-such-compiler"}, status=1)
    assert "cannot run the compiler 'no-such-compiler'" in failed.stderr
    odd.write_text("int f( {")
    assert "the compiler failed" in portent.run(odd, status=1).stderr


def test_jumps_are_as_long_as_gnu_as_makes_them(portent, tmp_path):
    """Their lengths depend on the padding between them, and decide the alignment of later code."""
    chance = random.Random(2)
    text = ""
    for i in range(600):
        target = min(599, max(0, i + chance.randint(-11, 11)))
        # A loop given as bytes is shown with its address.
        text += (".p2align 4,,10\n.p2align 3\n" * (chance.random() < 0.3) + f".L{i}:\n"
                 + "incq %rax\n" * chance.randrange(7) + f"jne .L{target}\n.byte 0x75, 0xfe\n")
    (tmp_path / "k.s").write_text(text)
    tool("as", tmp_path / "k.s", "-o", tmp_path / "k.o")
    from_text, from_object = (
        [region["instructions"][0]["text"].split()[:2]
         for region in portent.json(tmp_path / name, "--cpu", "skylake")["regions"]
         if len(region["instructions"]) == 1 and ".L" not in region["instructions"][0]["text"]]
        for name in ("k.s", "k.o"))
    assert len(from_text) > 500
    assert all(each in from_object for each in from_text)


def test_static_functions_of_one_name_have_their_own_loop_ids(portent, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.s").write_text(".type w, @function\nw: dec %rdi\njnz w\nret\n")
    library = tmp_path / "two.so"
    tool("gcc", "-shared", "-nostdlib", tmp_path / "a.s", tmp_path / "b.s", "-o", library)
    functions = portent.json("loops", library)["functions"]
    assert [loop["id"] for each in functions for loop in each["loops"]] == ["w#1:1", "w#2:1"]
    assert [each["id"] for each in portent.json(library, "--loop", "w#2:1")["regions"]] == ["w#2:1"]
    [region] = portent.json(library, "--function", "w#1")["regions"]
    assert region["id"] == "w#1:1"


def test_32_bit_code_gets_a_warning(portent):
    text = "top:\naddl (%eax), %edx\naddl $4, %eax\ncmpl %ecx, %eax\njne top\n"
    assert "32-bit code" in str(portent.regions(text, "skylake")[0]["warnings"])


def test_markers_inside_a_loop_get_a_warning(portent):
    text = ("top:\n# LLVM-MCA-BEGIN\nincl (%rdi)\n# LLVM-MCA-END\n"
            "addq $4, %rdi\ndecl %esi\njnz top\n")
    assert "only part of a loop" in str(portent.regions(text, "skylake")[0]["warnings"])


def test_a_build_s_dependency_flags_write_no_file(portent, source):
    portent.run(source.name, "--cpu", "skylake", "--", "-MMD", "-MT", "k.o", "-MF", "k.d", "-O1",
                "-Wp,-MMD,other.d", cwd=source.parent)
    assert os.listdir(source.parent) == [source.name]


def test_a_linker_script_under_a_library_s_name_is_named(portent, tmp_path):
    script = tmp_path / "libm.so"
    script.write_text("/* GNU ld script */\nGROUP ( libm.so.6 )\n")
    assert "linker script" in portent.run(script, "--cpu", "skylake", status=1).stderr


def test_calls_through_tracked_stubs_are_named(portent, tmp_path):
    source = tmp_path / "k.c"
    source.write_text("int rand(void); int main(void) { while (rand()) continue; }")
    program = build(source, "gcc -O1 -fcf-protection", "-Wl,-z,ibtplt", "k")
    assert "calls rand" in portent.run(program, "--function", "main", "--cpu", "skylake").stderr


def test_preprocessed_assembly_keeps_its_lines(portent, tmp_path):
    (tmp_path / "k.h").write_text("#define TWICE(r) imul r, r; imul r, r\n" + "\n" * 20 + "nop\n")
    source = tmp_path / "k.S"
    source.write_text('#include "k.h"\n' + "\n" * 12 + "1: TWICE(%rax)\ndec %rdi\njnz 1b\n")
    [region] = portent.json("analyze", source, "--cpu", "skylake")["regions"]
    assert [each["line"] for each in region["instructions"]] == [14, 14, 15, 16]
    source.write_text("#define N 3\nnop\nbogus %rax\n")
    assert "k.S:3:" in portent.run(source, "--cpu", "skylake", status=1).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a compiler for another ISA")
@pytest.mark.parametrize("outside, status", [("", 1), ("mul x0, x0, x0", 0)])
def test_another_isa_s_macros_are_not_missed_in_silence(portent, tmp_path, monkeypatch, outside,
                                                        status):
    monkeypatch.delenv("CC", raising=False)
    (tmp_path / "k.S").write_text(f"#ifdef __aarch64__\nmul x0, x0, x0\n#endif\n{outside}\n")
    done = portent.run(tmp_path / "k.S", "--cpu", "neoverse-n1", "--format", "json", status=status)
    assert "set CC" in done.stderr


def test_a_bad_line_of_preprocessed_assembly_costs_only_its_function(portent, tmp_path):
    (tmp_path / "k.S").write_text("#define FUNCTION(f) .type f, @function; f:\n"
                                  "FUNCTION(good) nop; ret\nFUNCTION(bad) bogus %rax; ret\n")
    report = portent.json("analyze", tmp_path / "k.S", "--cpu", "skylake")
    assert [each["function"] for each in report["regions"]] == ["good"]
    assert "k.S:3:" in report["warnings"][0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for x86-64")
@pytest.mark.parametrize("syntax, flags", [("intel", []), ("att", ["-masm=intel"])])
def test_source_is_shown_in_the_syntax_asked_for(portent, source, syntax, flags):
    report = json.loads(portent.run(source, "--cpu", "skylake", "--function", "weigh", "--syntax",
                                    syntax, "--format", "json", "--", "-O2", *flags).stdout)
    texts = [each["text"] for each in report["regions"][0]["instructions"] if "xmm" in each["text"]]
    assert texts and all(("%xmm" in text) == (syntax == "att") for text in texts)
