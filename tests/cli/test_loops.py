"""`portent loops`. On Skylake imul takes 3 cycles, an FP add 4, and two loads run at once."""
import subprocess

import pytest

CODE = """
    .type nest, @function
nest:
    mov (%rdi), %rax
    movups (%rsi), %xmm1
    mov %eax, (%rdx)
.Louter:
    mov %r8, %rcx
.Lproduct:
    imul %rax, %rax
    dec %rcx
    jnz .Lproduct
.Lsum:
    vaddps (%rdi), %ymm0, %ymm0
    add $32, %rdi
    cmp %rdi, %rsi
    jne .Lsum
    dec %r9
    jnz .Louter
    ret
    nop
    nop
    .size nest, . - nest
    .type _Z5loadsPi, @function
_Z5loadsPi:
.Lloads:
    .rept 10
    mov (%rdi), %eax
    .endr
    dec %rsi
    jnz .Lloads
    ret
    .size _Z5loadsPi, . - _Z5loadsPi
    .type flat, @function
flat:
    ret
"""

INLINED = """static inline double sum(const double* a, int n) {
  double s = 0;
  for (int i = 0; i < n; ++i)
    s += a[i];
  return s;
}
double total(const double* a, int n) {
  return 2 * sum(a, n);
}
"""


def survey(portent, *flags, code=CODE, cpu="skylake"):
    return portent.json("loops", "-", "--cpu", cpu, *flags, stdin=code)["functions"]


def innermost_ids(functions):
    return [loop["id"] for each in functions for loop in each["loops"] if loop["innermost"]]


def test_forest_and_predictions(portent):
    nest, loads, flat = survey(portent)
    assert (nest["name"], loads["name"], flat["loops"]) == ("nest", "loads(int*)", [])
    keys = ["id", "parent", "cycles", "bottleneck", "vector_bits"]
    assert [[loop[key] for key in keys] for loop in nest["loops"] + loads["loops"]] == [
        ["nest:1", None, None, None, 0],
        ["nest:2", "nest:1", 3, "dependencies", 0],
        ["nest:3", "nest:1", 4, "dependencies", 256],
        ["_Z5loadsPi:1", None, 5, "ports", 0]]


def test_code_outside_loops_leaves_out_padding(portent):
    outside = survey(portent)[0]["outside_loops"]
    # ret loads 8 bytes.
    assert (outside["instructions"], outside["bytes_loaded"], outside["bytes_stored"]) == (4, 32, 4)


def test_ids_lead_to_the_same_cycles_in_analyze(portent):
    for loop in survey(portent)[0]["loops"][1:]:
        assert portent.regions(CODE, "skylake", "--loop", loop["id"])[0]["cycles"] == loop["cycles"]


@pytest.mark.parametrize("flags, ids", [
    ("--sort cycles", ["_Z5loadsPi:1", "nest:3", "nest:2"]),
    ("--sort width --top 1", ["nest:3"]),
    ("--top 1", ["_Z5loadsPi:1"]),
    ("--bottleneck dependencies", ["nest:2", "nest:3"]),
    ("--min-cycles 3.5 --max-cycles 4", ["nest:3"]),
    ("--max-width 0", ["nest:2", "_Z5loadsPi:1"]),
    ("--min-width 512", []),
    ("--function loads", ["_Z5loadsPi:1"]),
])
def test_sorts_and_filters(portent, flags, ids):
    assert innermost_ids(survey(portent, *flags.split())) == ids


def test_filtered_loop_keeps_its_parent(portent):
    (nest,) = survey(portent, "--min-width", "256")
    assert [loop["id"] for loop in nest["loops"]] == ["nest:1", "nest:3"]


def test_threads_change_nothing(portent):
    assert survey(portent, "--jobs", "1") == survey(portent, "--jobs", "3")


def test_text_shows_the_tree(portent):
    text = portent.run("loops", "-", "--cpu", "skylake", stdin=CODE).stdout
    assert "\n  nest:1 " in text and "\n    nest:2 " in text
    assert "4 loops (3 innermost) in 3 functions" in text


def test_long_names_keep_what_tells_them_apart(portent):
    name = "_ZN10a_rather_x12long_scope_y6MatrixIdE8multiplyERKS2_S4_"
    text = portent.run("loops", "-", "--cpu", "skylake", "--top", "1",
                       stdin=CODE.replace("_Z5loadsPi", name)).stdout
    assert " Matrix::multiply:1 " in text


def test_irreducible_aarch64_loop_is_flagged(portent):
    code = "f:\n cbz x0, 2f\n1: add x1, x1, #1\n2: subs x2, x2, #1\n b.ne 1b\n ret\n"
    assert survey(portent, code=code, cpu="V2")[0]["loops"][0]["irreducible"]


def test_bad_line_costs_only_its_own_loop(portent):
    nest = survey(portent, code=CODE.replace("imul %rax, %rax", "frobnicate"))[0]
    assert "frobnicate" in nest["loops"][1]["error"] and nest["loops"][1]["cycles"] is None
    assert nest["loops"][2]["cycles"] == 4


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_inlined_source_from_a_separate_debug_file(portent, tmp_path, dwarf):
    (tmp_path / "sum.c").write_text(INLINED)
    for command in (["gcc", "-O1", dwarf, "-shared", "-fPIC", "sum.c", "-o", "sum.so"],
                    ["objcopy", "--only-keep-debug", "sum.so", "sum.debug"],
                    ["objcopy", "--strip-all", "--add-gnu-debuglink=sum.debug", "sum.so"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    (total,) = portent.json("loops", tmp_path / "sum.so", "--function", "total")["functions"]
    (loop,) = total["loops"]
    assert (loop["source"]["first_line"], loop["source"]["last_line"]) == (3, 4)
    assert [each["function"] for each in loop["inlined"]] == ["sum", "total"]
    assert loop["inlined"][1]["line"] == 8


@pytest.mark.parametrize("flags", ["--min-cycles x", "--sort size", "--cpu skylake,znver4"])
def test_bad_usage(portent, flags):
    portent.run("loops", "-", *flags.split(), stdin=CODE, status=2)


def test_says_that_a_debug_file_holds_no_code(portent, tmp_path):
    (tmp_path / "app.c").write_text("int main(void) { return 0; }\n")
    subprocess.run(["gcc", "-g", "app.c", "-o", "app"], cwd=tmp_path, check=True)
    subprocess.run(["objcopy", "--only-keep-debug", "app", "app.debug"], cwd=tmp_path, check=True)
    assert [("holds no code" in portent.run("loops", tmp_path / name, "--cpu", "skylake").stdout)
            for name in ("app", "app.debug")] == [False, True]


def test_one_handler_of_a_threaded_interpreter_says_so(portent, tmp_path):
    (tmp_path / "vm.c").write_text("""
        long run(const unsigned char *code, long *stack) {
          static void *handlers[] = {&&add, &&multiply, &&divide, &&stop};
          long value = 0;
          goto *handlers[*code++];
          add: value += *stack--; goto *handlers[*code++];
          multiply: value *= *stack--; goto *handlers[*code++];
          divide: value /= *stack--; goto *handlers[*code++];
          stop: return value;
        }""")
    subprocess.run(["gcc", "-O2", "-c", "vm.c"], cwd=tmp_path, check=True)
    assert "one of 4 handlers" in portent.run("analyze", tmp_path / "vm.o").stderr


def test_the_call_that_sets_errno_leaves_an_inlined_loop_its_lines(portent, tmp_path):
    (tmp_path / "n.c").write_text(
        "static inline double norm(const double *v, int n) { double s = 0;\n"
        "  for (int i = 0; i < n; i++)\n    s += __builtin_sqrt(v[i]);\n  return s; }\n"
        "double outer(const double *v, int n, int m) { double t = 0;\n"
        "  for (int j = 0; j < m; j++)\n    t += norm(v + j, n) * j;\n  return t; }\n")
    subprocess.run(["gcc", "-O2", "-g", "-c", "n.c"], cwd=tmp_path, check=True)
    assert "n.c:2-3 in norm" in portent.run("loops", tmp_path / "n.o", "--cpu", "skylake").stdout


@pytest.mark.parametrize("link", [["-shared"], ["-shared", "-Wl,-z,rel"], ["-static", "-e", "f"]])
@pytest.mark.parametrize("end, loops", [("ud2", 0), ("ret", 1)])
def test_a_call_through_the_offset_table_is_followed(portent, tmp_path, link, end, loops):
    (tmp_path / "k.s").write_text(
        ".globl f\n.type f, @function\nf: test %edi, %edi\nje 2f\n1: call *give_up@GOTPCREL(%rip)\n"
        "2: dec %esi\njne 1b\nret\n.size f, . - f\n"
        f".type give_up, @function\ngive_up: push %rax\n{end}\n.size give_up, . - give_up\n")
    subprocess.run(["clang-22", "--target=x86_64-linux-gnu", "-nostdlib", "-fuse-ld=lld", *link,
                    "-Wl,--no-relax", "k.s", "-o", "k"], cwd=tmp_path, check=True)
    survey = portent.json("loops", tmp_path / "k", "--cpu", "skylake", "--all", "--function", "f")
    assert len(survey["functions"][0]["loops"]) == loops


def test_the_trap_of_a_retpoline_is_no_loop(portent):
    thunk = "thunk:\ncall 2f\n1: pause\nlfence\njmp 1b\n2: mov %r11, (%rsp)\nret\n"
    survey = portent.json("loops", "-", "--cpu", "skylake", "--all", stdin=thunk)
    assert survey["functions"][0]["loops"] == []


def test_a_windows_handler_s_data_is_no_code(portent):
    def address(data):
        text = (f".text\nf: ret\n.seh_handlerdata\n{data}.text\n"
                ".globl g\ng: dec %ecx\njnz g\nret\n")
        region = portent.regions(text, "skylake", "--function", "g")[0]
        return region["instructions"][0]["address"]
    assert address(".long 7\n") == address("") == 1


@pytest.mark.parametrize("entry", ["top", "middle"])
def test_a_tail_that_jumps_back_lies_around_its_loop(portent, entry):
    text = ("f: xor %eax, %eax; top: imul %rcx, %rcx; middle: imul %rcx, %rcx; add $16, %rax; "
            "cmp %rdi, %rax; jle top; cmp %rsi, %rax; je end; mov %rdi, %rax; imul %rcx, %rcx; "
            f"jmp {entry}; end: ret\n")
    [region] = portent.regions(text.replace("; ", "\n"), "skylake")
    assert (region["cycles"], len(region["instructions"])) == (6, 5)


def test_an_inner_loop_may_leave_straight_for_the_outer_one_s_top(portent):
    text = ("f: nop; outer: xor %eax, %eax; inner: inc %rax; cmp %rdi, %rax; jge outer; "
            "imul %rcx, %rcx; jmp inner\n")
    assert [each["cycles"] for each in portent.regions(text.replace("; ", "\n"), "skylake")] == [3]


def test_a_branch_over_many_functions_does_not_join_them(portent, tmp_path):
    kernels = ".p2align 4\ninc %eax\n1: dec %ecx\njnz 1b\nret\n" * 10
    text = f".globl _start\n_start: first: ret\n{kernels}.p2align 4\njle first\nret\n"
    subprocess.run(["gcc", "-nostdlib", "-static", "-s", "-xassembler", "-", "-o", tmp_path / "k"],
                   input=text, text=True, check=True)
    functions = portent.json("loops", tmp_path / "k", "--cpu", "skylake")["functions"]
    assert [len(each["loops"]) for each in functions if each["loops"]] == [1] * 10


@pytest.mark.parametrize("test", ["test $1, %al; jne top", "cmp %rsi, %rax; jl top"])
def test_a_continue_on_the_counter_is_a_path_of_its_loop(portent, test):
    text = f"f: nop; top: inc %rax; {test}; imul %rcx, %rcx; cmp %rdi, %rax; jl top; ret\n"
    assert [each["cycles"] for each in portent.regions(text.replace("; ", "\n"), "skylake")] == [3]


def test_two_loops_with_one_top_have_one_entry(portent):
    text = ("f: nop; top: imul %rcx, %rcx; dec %eax; jnz top; mov $8, %eax; dec %edx; jnz top; "
            "ret\n")
    [function] = portent.json("loops", "-", "--cpu", "skylake",
                              stdin=text.replace("; ", "\n"))["functions"]
    assert [(each["depth"], each["address"], each["irreducible"]) for each in function["loops"]
            ] == [(1, 1, False), (2, 1, False)]


@pytest.mark.parametrize("rest, cycles", [
    ("sub %rsi, %rax; imul %rdx, %rdx; imul %rdx, %rdx; dec %r8; jnz top", [3]),
    ("add %rsi, %rdi; imul %rdx, %rdx; imul %rdx, %rdx; dec %r8; jnz top", [3]),
    ("dec %r8; jnz 1f; ret; 1: xor %eax, %eax; imul %rcx, %rcx; jmp top", [3]),
    ("1: imul %rdx, %rdx; imul %rdx, %rdx; dec %r9; jnz 1b; xor %eax, %eax; dec %r8; jnz top",
     [3, 6]),
    ("imul %rcx, %rcx; dec %r8; jnz top; xor %eax, %eax", [6]),
    ("imul %rcx, %rcx; jmp top", [6]),
], ids=["rewound", "new bound", "behind a branch", "sibling", "result", "no test"])
def test_only_a_count_that_starts_anew_makes_a_nest(portent, rest, cycles):
    text = f"f: nop; top: imul %rcx, %rcx; inc %rax; cmp %rdi, %rax; jl top; {rest}; ret\n"
    regions = portent.regions(text.replace("; ", "\n"), "skylake")
    assert [each["cycles"] for each in regions] == cycles


@pytest.mark.parametrize("bound, change, cycles", [
    ("(%rdi)", "addq $8, (%rdi)", 3), ("(%rdi,%rax,8)", "add $8, %rdi", 6)])
def test_only_a_fixed_place_holds_a_bound(portent, bound, change, cycles):
    text = (f"f: nop; top: imul %rcx, %rcx; inc %rax; cmp {bound}, %rax; jl top; {change}; "
            "imul %rcx, %rcx; jmp top\n")
    [region] = portent.regions(text.replace("; ", "\n"), "skylake")
    assert region["cycles"] == cycles
