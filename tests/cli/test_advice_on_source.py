"""Advice for loops as compilers make them. On Skylake an FP addition or maximum takes 4 cycles, and
a vector holds 256 bits."""
import json
import os

import pytest

from test_advice import about, advice, arm_loop, x86_loop


@pytest.fixture
def advised(portent, tmp_path):
    """The advice for the source's longest loop."""
    def compile_and_advise(source, compiler, flags, cpu="skylake"):
        (tmp_path / "k.c").write_text(source)
        done = portent.run(tmp_path / "k.c", "--cpu", cpu, "--format", "json", "--", *flags.split(),
                           env={**os.environ, "CC": compiler})
        loops = [each for each in json.loads(done.stdout)["regions"] if each["kind"] == "loop"]
        return advice(max(loops, key=lambda each: len(each["instructions"])))
    return compile_and_advise


@pytest.mark.parametrize("flags", ["-O2", "-O3 -march=skylake"])
@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_bound_that_a_store_may_change_is_named(advised, compiler, flags):
    item = advised("struct row { int n, *p; };"
                   "void f(struct row *r) { for (int i = 0; i < r->n; i++) r->p[i] += 3; }",
                   compiler, flags)["vectorize"]
    assert item["level"] == "gain" and "local variables" in item["change"]
    assert ("-O3" in item["change"]) == (flags == "-O2")


@pytest.mark.parametrize("compiler, body, key", [
    ("gcc", "o[2 * i] = (q[i] & 15) * d, o[2 * i + 1] = (q[i] >> 4) * d", "vectorize"),
    ("clang-22", "o[i] = q[i] * d", "widen")])
def test_a_packed_pair_is_no_vector_loop(advised, compiler, body, key):
    items = advised("void f(float *restrict o, unsigned char *q, float d, int n) {"
                    f"for (int i = 0; i < n; i++) {body}; }}", compiler, "-O2")
    assert ("-O3" in items[key]["change"]) == (key == "vectorize")


def test_a_minimum_by_branches_is_a_recurrence_with_too_many_paths_too(advised):
    assert "vectorize" not in advised(
        "void f(int *restrict c, int *p, char *b, char a, int n) { for (int j = 1; j <= n; j++) {"
        "int x = p[j] + 1, y = c[j - 1] + 1, z = p[j - 1] + (a != b[j - 1]);"
        "x = x < y ? x : y; c[j] = x < z ? x : z; } }", "clang-22", "-O2")


@pytest.mark.parametrize("source, title", [
    ("int f(float *x, int n) { int k = 0; for (int i = 1; i < n; i++) if (x[i] > x[k]) k = i;"
     "return k; }", "Keep the best value beside its index"),
    ("float f(float *x, int n) { float s = 0; for (int i = 0; i < n; i++) s += x[i] * 0.3;"
     "return s; }", "Keep the running value in one type")])
def test_a_chain_shrinks_to_its_one_operation(advised, source, title):
    [item] = advised(source, "gcc", "-O2").values()
    assert (item["title"], item["cycles"]) == (title, about(4, rel=0.03))


@pytest.mark.parametrize("body, key", [
    (["shr rsi, 1", "lea rcx, [rdi+rsi*4]", "cmp [rcx], edx", "cmovl rdi, rcx"], "pointer_chase"),
    (["mov rcx, [rdi+rcx*8]", "test rcx, rcx", "cmovs rcx, rax"], "pointer_chase"),
    (["roundsd xmm0, xmm0, 9", "mulsd xmm0, [rdi+rax]"] * 2, "serial_chain")],
    ids=["search", "list that starts anew", "floor"])
def test_other_chains_can_only_be_interleaved(portent, body, key):
    change = advice(portent.regions(x86_loop(*body), "skylake")[0])[key]["change"]
    assert "in one loop" in change


def test_an_index_that_a_branch_sets_has_no_stride(portent):
    text = x86_loop("mov ecx, [rdi+rax*4]", "cmp ecx, [rsi+rdx*4]", "jle skip", "mov rdx, rax",
                    *["imul r8, r8"] * 3, "skip:", "cmp ecx, [rdi+rax*4+4]", step=2)
    assert "layout" not in advice(portent.regions(text, "skylake")[0])


def test_a_strided_vector_loop_is_no_packed_pair(portent):
    text = x86_loop("movsd xmm0, [rdi]", "movhpd xmm0, [rdi+rsi]", "add rdi, rdx",
                    "sqrtpd xmm0, xmm0", "addpd xmm1, xmm0")
    assert "vectorize" not in advice(portent.regions(text, "znver4")[0])


def test_a_long_list_of_flags_is_read_to_its_end(advised):
    assert "-O3" not in advised(
        "struct row { int n, *p; };"
        "void f(struct row *r) { for (int i = 0; i < r->n; i++) r->p[i] += 3; }",
        "gcc", "-march=native -O3")["vectorize"]["change"]


@pytest.mark.parametrize("chosen, is_sum", [("xmm2", True), ("xmm1", False)])
def test_a_masked_move_can_choose_between_totals(portent, chosen, is_sum):
    total = "xmm0" if is_sum else "xmm2"
    text = x86_loop("vmovsd xmm1, [rdi+rax]", "vaddsd xmm2, xmm0, xmm1", "vcmpltsd k1, xmm3, xmm1",
                    f"vmovsd {total} {{k1}}, {total}, {chosen}", f"vmovapd xmm0, {total}")
    assert ("accumulators" in advice(portent.regions(text, "znver4")[0])) == is_sum


@pytest.mark.parametrize("step, is_strided", [
    (["vpaddq ymm2, ymm2, ymm7"], True), (["vpaddq ymm2, ymm2, [rsi+rax]"], False),
    (["vpmullq ymm2, ymm2, ymm7"], False),
    (["vpaddq ymm4, ymm4, ymm7", "vpsrlq ymm2, ymm4, 2"], False)])
def test_a_scatter_by_a_vector_of_counters_is_strided(portent, step, is_strided):
    text = x86_loop("vpsllq ymm3, ymm2, 5", "kxnorw k1, k0, k0",
                    "vscatterqps [rdi+ymm3] {k1}, xmm5", *step)
    assert ("layout" in advice(portent.regions(text, "sapphirerapids")[0])) == is_strided


def test_a_narrowing_conversion_is_as_wide_as_its_load(portent):
    text = x86_loop("vcvtpd2ps ymm0, zmmword ptr [rsi+rax*2]", "vmovups [rdi+rax], ymm0", step=32)
    assert "widen" not in advice(portent.regions(text, "znver4")[0])


def test_sve_can_multiply_64_bit_lanes_for_a_division(portent):
    text = arm_loop("ld1d z0.d, p0/z, [x0, x9, lsl 3]", "udiv z0.d, p1/m, z0.d, z1.d",
                    "st1d z0.d, p0, [x0, x9, lsl 3]")
    assert "reciprocal" in advice(portent.regions(text, "neoverse-v2")[0])


@pytest.mark.parametrize("callee, words", [
    ("_Znwm", "`reserve`"), ("malloc", "before the loop"), ("cabsf", "-ffast-math"),
    ("toupper", "less often"), ("free", "less often")])
def test_a_library_s_function_has_a_remedy_of_its_own(portent, callee, words):
    change = advice(portent.regions(x86_loop(f"call {callee}"), "skylake")[0])["call"]["change"]
    assert words in change and "-flto" not in change


@pytest.mark.parametrize("divisor, level", [("a[2]", "potential"), ("d", "gain")])
def test_a_divisor_that_a_store_may_change(advised, divisor, level):
    item = advised("void f(double *a, double d, long n) { for (long i = 0; i < n; i++)"
                   f"a[i] /= {divisor}; }}", "gcc", "-O2")["reciprocal"]
    assert item["level"] == level
    assert ("no store" in item["change"]) == (level == "potential")


@pytest.mark.parametrize("flags, is_advised", [("-O2", True), ("-O2 -march=skylake", False)])
def test_rounding_by_way_of_an_integer_needs_a_target(advised, flags, is_advised):
    items = advised("void f(double *restrict a, double *b, long n) {"
                    "for (long i = 0; i < n; i++) a[i] = __builtin_floor(b[i]); }", "gcc", flags)
    assert ("target" in items) == is_advised


def test_guarded_stores_are_contiguous_on_a_path_that_skips_one(portent):
    # The division makes the path without the second store the slowest.
    text = x86_loop("mov [rdi+rax], ecx", "cmp dword ptr [rsi], 0", "je other",
                    "mov [rdi+rax+4], ecx", "jmp next", "other: divsd xmm0, xmm1", "next:")
    accesses = portent.regions(text, "skylake")[0]["metrics"]["accesses"]
    assert [each["kind"] for each in accesses] == ["contiguous", "fixed"]


@pytest.mark.parametrize("before, kind", [
    ("push %rbp; mov %rdi, %rbp", "fixed"), ("push %rbp; mov %rsp, %rbp", "stack"), ("", "stack"),
    ("mov %rsp, %rax; push %rbp; lea -95(%rax), %rbp", "stack")])
def test_the_frame_pointer_s_register_may_hold_another_pointer(portent, before, kind):
    text = f"f: {before}\n1: addq $4, 8(%rbp)\ndec %esi\njnz 1b\npop %rbp\nret\n"
    [access] = portent.regions(text, "skylake")[0]["metrics"]["accesses"]
    assert access["kind"] == kind


def test_fields_that_no_path_stores_together_are_strided(portent):
    text = x86_loop("cmp dword ptr [rsi], 0", "je other", "mov [rdi+rax], ecx", "jmp next",
                    "other: mov [rdi+rax+4], ecx", "next:")
    accesses = portent.regions(text, "skylake")[0]["metrics"]["accesses"]
    assert [each["kind"] for each in accesses] == ["fixed", "strided"]


def test_an_integer_that_is_needed_anyway_is_no_rounding(advised):
    assert "target" not in advised(
        "void f(float *restrict o, float *x, float *t, long n) { for (long i = 0; i < n; i++) {"
        "int k = x[i]; o[i] = t[k] * (x[i] - k); } }", "gcc", "-O2")


@pytest.fixture
def fortran(portent, tmp_path):
    def first_loop_s_advice(declaration, statement, flags, name="k.f90"):
        lines = ["subroutine k(a, b, n)", f"{declaration} a(n), b(n)", statement, "end"]
        (tmp_path / name).write_text("".join(f"      {line}\n" for line in lines))
        done = portent.run(tmp_path / name, "--cpu", "skylake", "--format", "json", "--",
                           *flags.split())
        return advice(json.loads(done.stdout)["regions"][0])
    return first_loop_s_advice


@pytest.mark.parametrize("flags", ["-O2", "-O2 -march=skylake"])
def test_gcc_needs_o3_for_more_than_one_complex_number(fortran, flags):
    item = fortran("complex(8)", "a = a * b", flags)["widen"]
    assert "-O3" in item["change"] and "had the flags" not in item["evidence"]


def test_gfortran_calls_vector_functions_without_fast_math(fortran):
    scalar = fortran("real(8)", "a = exp(b)", "-O2", "k.f77")["call"]["change"]
    assert "With -O3, " in scalar
    assert "-ffast-math" in fortran("real(8)", "a(1) = maxval(exp(b))", "-O3")["call"]["change"]
    vector = fortran("real(8)", "a = exp(b)", "-O3")["call"]
    assert "prevent" not in vector["evidence"] and "-march=skylake" in vector["change"]


@pytest.mark.parametrize("text, cpu, retries", [
    ("top: lea (%rax,%rsi), %rdx; lock cmpxchg %rdx, (%rdi); jne top", "skylake", True),
    ("top: lea (%rax,%rsi), %rdx; lock cmpxchg %rdx, (%rdi); dec %ecx; jne top", "skylake", False),
    ("top: xor %eax, %eax; lock cmpxchg %rdx, (%rdi); jne top", "skylake", False),
    ("top: inc %rdx; lock cmpxchg %rdx, (%rdi); mov (%rsi), %rsi; test %rsi, %rsi; jne top",
     "skylake", False),
    ("top: ldxr x1, [x0]; add x1, x1, x2; stxr w3, x1, [x0]; cbnz w3, top", "N1", True)])
def test_a_retry_is_told_from_a_loop_that_works(portent, text, cpu, retries):
    [region] = portent.regions(text.replace("; ", "\n"), cpu)
    assert (list(advice(region)) == ["retry"]) == retries
