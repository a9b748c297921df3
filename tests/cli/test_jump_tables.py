"""Where a switch's table ends if no range check says so, and which calls end a path."""
import json
import subprocess

import pytest

AARCH64 = "--target=aarch64-linux-gnu"
STEPS = ["+= 3", "= ~s", "= s * s + i", "+= i * i", "= (s >> 3) + i", "|= i", "^= i", "-= i",
         "*= 7", "&= i * 3", "<<= 2", "/= i", "%= i"]


def loops_of(portent, path, cpu, source, *command):
    """Each function's loops, as the paths of each or "irreducible"."""
    subprocess.run([*command, "-xc", "-", "-o", path], input=source, text=True, check=True)
    return {each["symbol"]: ["irreducible" if loop["irreducible"] else loop["paths"]
                             for loop in each["loops"]]
            for each in portent.json("loops", path, "--cpu", cpu, "--all")["functions"]}


def switch_in_loop(name, steps):
    cases = "".join(f"case {n}: s {step}; break;" for n, step in enumerate(steps))
    return (f"int {name}(unsigned *p, int n) {{ int s = 1; for (int i = 0; i < n; i++) "
            f"switch (p[i]) {{ {cases} default: __builtin_unreachable(); }} return s; }}\n")


@pytest.mark.parametrize("first, second", [("", ""), ("", "__attribute__((section(\".a\")))"),
                                           ("__attribute__((section(\".z\")))", "")])
@pytest.mark.parametrize("flags", [f"{AARCH64} -c", f"{AARCH64} -shared -nostdlib -fuse-ld=lld"])
def test_a_table_ends_at_that_of_a_function_anywhere(portent, tmp_path, flags, first, second):
    source = first + switch_in_loop("f", STEPS) + second + switch_in_loop("g", STEPS[:2:-1])
    assert loops_of(portent, tmp_path / "k", "neoverse-n1", source, "clang-22", "-O2",
                    *flags.split()) == {"f": [13], "g": [10]}


@pytest.mark.parametrize("target", ["arm64-apple-macos11", "aarch64-pc-windows-msvc"])
def test_a_table_ends_where_the_next_begins_on_other_systems(portent, tmp_path, target):
    source = switch_in_loop("f", STEPS) + switch_in_loop("g", STEPS[:2:-1])
    assert list(loops_of(portent, tmp_path / "k", "neoverse-n1", source, "clang-22", "-O2", "-c",
                         f"--target={target}").values()) == [[13], [10]]


@pytest.mark.parametrize("compiler", ["gcc -fPIC", "gcc -fno-pic", "clang-22 -fno-pic"])
def test_a_table_ends_at_the_next_of_its_function(portent, tmp_path, compiler):
    def cases(count, sign):
        return "".join(f"case {n}: v[{n}] = x {sign} {n + 3}; break;" for n in range(count))
    source = f"""extern volatile int v[64]; int g(int);
        int f(unsigned char *p, int n, int b, int x) {{
          switch (b & 7) {{ {cases(8, "^")} }}
          x = g(x);
          for (int i = 0; i < n; i++) switch (p[i]) {{ {cases(6, "+")} }}
          return g(x) + 1; }}"""
    assert loops_of(portent, tmp_path / "k", "skylake", source, *compiler.split(), "-O2",
                    "-c") == {"f": [6 + 1]}


def test_a_pointer_into_a_table_of_labels_does_not_end_it(portent, tmp_path):
    source = """volatile int v[4]; void *const *kept;
        int f(unsigned char *p, int x) {
          static void *const labels[] = {&&stop, &&leave, &&store};
          kept = labels + 2;
          for (;;) { goto *labels[*p++]; store: v[0] = x; }
          stop: return x;
          leave: return v[3]; }"""
    assert loops_of(portent, tmp_path / "k", "neoverse-n1", source, "clang-22", AARCH64, "-O2",
                    "-c") == {"f": [1]}


@pytest.mark.parametrize("callee, loops", [("abort", 0), ("__asan_report_load8", 0),
                                           ("__asan_report_present", 1), ("g", 1)])
@pytest.mark.parametrize("cpu, text", [
    ("skylake", "f: test %edi, %edi\nje 2f\n1: mov {}@GOTPCREL(%rip), %rax\ncall *%rax\n"
                "2: dec %ebx\njne 1b\nret\n"),
    ("neoverse-n1", "f: cbz w0, 2f\n1: adrp x1, :got:{0}\nldr x1, [x1, :got_lo12:{0}]\nblr x1\n"
                    "2: cbnz w19, 1b\nret\n")])
def test_a_callee_in_a_register_may_end_a_path(portent, cpu, text, callee, loops):
    survey = portent.json("loops", "-", "--cpu", cpu, "--all", stdin=text.format(callee))
    assert len(survey["functions"][0]["loops"]) == loops


@pytest.mark.parametrize("flags", ["-shared -fPIC", "-static -fno-pic -nostdlib -e f"])
def test_a_stripped_table_of_labels_may_be_indexed_from_its_middle(portent, tmp_path, flags):
    source = """int f(unsigned char *p, int x) {
          static void *const labels[] = {&&stop, &&stop, &&step};
          goto *labels[*p++ + 1L];
          step: x = x * x + 1; goto *labels[*p++];
          stop: return x; }"""
    found = loops_of(portent, tmp_path / "k", "skylake", source, "gcc", "-O2", "-s", *flags.split())
    assert [1] in found.values()


THREADED = """int run(unsigned char *p) { static void *t[] = {&&square, &&add, &&done};
int a = 1; goto *t[*p++]; square: a *= a; goto *t[*p++]; add: a += 3; goto *t[*p++];
done: return a; }
"""


@pytest.mark.parametrize("arch, cpu", [("arm64", "neoverse-n1"), ("x86_64", "skylake")])
def test_a_linked_mach_o_file_has_the_loops_of_its_object(portent, tmp_path, arch, cpu):
    def loops(name, *flags):
        return loops_of(portent, tmp_path / name, cpu, THREADED + switch_in_loop("f", STEPS),
                        "clang-22", f"--target={arch}-apple-macos13", "-O2", *flags)
    unlinked = loops("k.o", "-c")
    assert unlinked["_run"] and unlinked["_f"]
    assert "may be missing" not in portent.run("loops", tmp_path / "k.o", "--cpu", cpu).stdout
    assert loops("k", "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-fixup_chains") == unlinked


def test_a_switch_whose_jump_is_copied_before_its_loop_keeps_every_case(portent):
    text = """f: jmp *.Lcases(,%rdx,8)
        .Lslow: imul %rax, %rax; imul %rax, %rax; jmp .Lnext
        .Lquick: inc %rax
        .Lnext: inc %rdi; cmp %rdi, %rsi; je .Ldone
        movzbl (%rdi), %edx; jmp *.Lcases(,%rdx,8)
        .Ldone: ret
        .section .rodata; .Lcases: .quad .Lslow, .Lquick"""
    [loop] = portent.json("loops", "-", "--cpu", "skylake", stdin=text)["functions"][0]["loops"]
    assert (loop["paths"], loop["cycles"]) == (2, pytest.approx(2 * 3, rel=0.05))


FALSE_LOOP = """.globl {0}f; {0}f: test %edi, %edi; jns 2f
    1: call {1}
    2: dec %esi; js 1b; ret
"""


@pytest.mark.parametrize("flags", ["", "-Wl,-z,ibtplt"])
@pytest.mark.parametrize("body, loops", [
    ("call abort@PLT", []), ("jmp 4f; 3: call abort@PLT; 4: inc %eax; jmp 3b", []),
    ("ret", ["irreducible"])])
def test_a_library_may_call_its_own_dead_end_through_a_stub(portent, tmp_path, flags, body, loops):
    text = FALSE_LOOP.format("", "die@PLT") + f".globl die; die: {body}; .size die, .-die\n"
    source = "asm(" + json.dumps(text) + ");"
    found = loops_of(portent, tmp_path / "k", "skylake", source, "gcc", "-shared", *flags.split())
    assert found["f"] == loops


def test_mach_o_stubs_have_their_names(portent, tmp_path):
    source = "asm(" + json.dumps(FALSE_LOOP.format("_", "_abort")) + ");"
    assert loops_of(portent, tmp_path / "k", "skylake", source, "clang-22", "-shared", "-nostdlib",
                    "--target=x86_64-apple-macos13", "-fuse-ld=lld",
                    "-Wl,-undefined,dynamic_lookup,-fixup_chains") == {"_f": []}


def test_a_function_is_not_named_by_its_local_alias(portent, tmp_path):
    source = "int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }"
    assert list(loops_of(portent, tmp_path / "k", "skylake", source, "gcc", "-Os", "-fPIC",
                         "-fno-semantic-interposition", "-c")) == ["f"]


@pytest.mark.parametrize("second_table, loops", [("0x2000", 1), ("0x3000", 0)])
def test_in_a_listing_jumps_through_one_table_share_its_cases(portent, second_table, loops):
    text = ("0000000000001000 <f>:\n 1000: jmp *0x2000(,%rax,8)\n 1007: imul %rcx,%rcx\n"
            f" 100b: jmp *{second_table}(,%rax,8)\n")
    assert [each["kind"] for each in portent.regions(text, "skylake")].count("loop") == loops
