"""`diff` on what a compiler makes of one source file, without and with -DNEW."""
import json
import platform
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for x86-64")

HELPER_USED_TWICE = """
static inline void scale(long n, float *a, float *b) {
  for (long i = 1; i < n; i++) a[i] = b[i - 1] * 3;
}
void f(long n, float *restrict a, float *restrict b, float *restrict c, float *restrict d) {
  scale(n, a, b);
#ifdef NEW
  scale(n, c, c);
#else
  scale(n, c, d);
#endif
}
"""
NO_LONGER_INLINED = """
#ifdef NEW
// This moves the loop to another line.
__attribute__((noinline))
#endif
static long helper(long n, long *p) {
  long sum = 0;
#ifdef NEW
  for (long i = 0; i < n; i++) sum += p[i] / (i + 1);
#else
  for (long i = 0; i < n; i++) sum += p[i];
#endif
  return sum;
}
long outer(long n, long *p) { return helper(n, p) + 1; }
"""


@pytest.fixture(params=["gcc", "clang-22"])
def gate(request, portent, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")

    def run(source, *flags, status):
        (tmp_path / "k.c").write_text(source)
        for name in ("OLD", "NEW"):
            subprocess.run([request.param, "-O3", "-march=x86-64-v3", f"-D{name}", *flags, "k.c",
                            "-o", name], cwd=tmp_path, check=True)
        return portent.run("diff", "OLD", "NEW", "--cpu", "skylake", "--align", "0", "--format",
                           "json", "--fail-above", "5%", cwd=tmp_path, status=status)
    return run


def test_each_call_of_an_inlined_function_has_its_own_loop(gate):
    lost, kept = json.loads(gate(HELPER_USED_TWICE, "-g", "-c", status=3).stdout)["loops"]
    assert (lost["old"]["vector_bits"], lost["new"]["vector_bits"]) == (256, 0)
    assert kept["verdict"] == "unchanged"


def test_a_loop_is_followed_into_another_function(gate):
    [change] = json.loads(gate(NO_LONGER_INLINED, "-g", "-c", status=3).stdout)["loops"]
    assert change["function"] == "helper"
    assert change["reasons"][0] == {"key": "inlining", "text": "moved here from outer"}


def test_a_loop_is_not_taken_for_the_one_around_its_call(gate):
    source = NO_LONGER_INLINED.replace(
        "return helper(n, p) + 1;", "while (n--) p[n] = helper(p[n], p); return 0;")
    loops = json.loads(gate(source, "-g", "-c", status=3).stdout)["loops"]
    assert [each["verdict"] for each in loops if each["function"] == "helper"] == ["slower"]


def test_a_loop_is_followed_into_a_clone_for_a_target(gate):
    source = old_and_new("@ void f(long n, float *a) { while (n--) a[n] *= 2; }", "",
                         '__attribute__((target_clones("avx2", "default")))')
    assert "moved here from f" in gate(source, "-g", "-c", status=0).stdout


def test_unrolled_calls_are_more_work_and_no_spills(gate):
    source = ("void g(long);\nvoid f(long n) {\n#ifdef NEW\n#pragma GCC unroll 4\n#endif\n"
              "for (long i = 0; i < n; i++) g(i);\n}\n")
    assert "spill" not in gate(source, "-c", status=0).stdout


def test_a_call_fewer_is_not_less_unrolling(gate):
    source = ("void g(void *), h(void *);\nvoid f(long *p, long *end) {\n"
              "for (; p != end; p += 4) { g(p);\n#ifndef NEW\nh(p);\n#endif\n} }\n")
    assert "unroll" not in gate(source, "-c", status=0).stdout


def old_and_new(template, old, new):
    before, after = template.replace("@", old), template.replace("@", new)
    return f"#ifdef NEW\n{after}\n#else\n{before}\n#endif\n"


def test_a_slower_rare_path_hides_no_regression(gate):
    source = old_and_new(
        "void g(int);\nvoid f(int n, int *y, int m) { for (int i = 0; i < n; i++) {\n"
        "if (y[i] < 0) { g(y[i] / m / m / m); continue; }\ny[i] = y[i] @ m; } }",
        "+", "%")
    assert "the fastest path" in gate(source, "-c", "-g", status=3).stdout


def test_fused_loops_are_compared_with_both_old_ones(gate):
    source = old_and_new(
        "void f(long n, float *restrict x, float *restrict y, float *restrict z) {\n"
        "for (long i = 0; i < n; i++) { y[i] = x[i] + 1;\n@ z[i] = x[i] * 3; } }",
        "} for (long i = 0; i < n; i++) {", "")
    assert "took over the work of" in gate(source, "-c", "-g", status=0).stdout


@pytest.mark.parametrize("old, new", [("i", "i * s"), ("j * n + i", "i * n + j")])
def test_a_loop_that_loses_its_stride_of_one_fails(gate, old, new):
    source = old_and_new(
        "void f(int n, long s, double *restrict y, double *x) {\n"
        "for (int j = 0; j < n; j++)\n"
        "for (int i = 0; i < n; i++) y[@] += x[@]; }", old, new)
    gate(source, "-c", "-g", status=3)


def test_a_new_inner_loop_is_pointed_out(gate):
    source = old_and_new(
        "unsigned f(int n, unsigned c, unsigned *t) { while (n--) {\n@ } return c; }",
        "c = t[c & 255] ^ c >> 8;",
        "for (unsigned k = 0; k < *t; k++) c = c >> 1 ^ (0xedb88320 & -(c & 1));")
    assert "depth 1 -> 2" in gate(source, "-c", "-g", "-fno-unroll-loops", status=0).stdout


def test_a_rare_inner_loop_hides_no_regression_around_it(gate):
    source = old_and_new(
        "int f(int n, int *x) { int s = 0; for (int i = 0; i < n; i++) {\n@ } return s; }",
        "s = s * 31 + x[i];",
        "int v = x[i];\nwhile (v < 0) v = v * 3 + n;\ns = (s * 31 + v) % n;")
    outer = json.loads(gate(source, "-c", "-g", "-fno-unroll-loops", status=3).stdout)["loops"][0]
    assert [reason["key"] for reason in outer["reasons"]][:2] == ["nesting", "divisions"]


def test_stripped_builds_do_not_pass_unseen(gate):
    done = gate(NO_LONGER_INLINED, "-shared", "-s", "-nostartfiles", status=1)
    assert "is stripped" in done.stderr


DOUBLING = "for (int i = 0; i < n; i++) a[i] = b[i] * 2;\n"
DIVIDING = "for (int i = 0; i < n; i++) c[i] = b[i] / 3;\n"


def edited(old, new):
    """Both bodies start on one line, as in two versions of a file."""
    return ("void f(int n, long k, float *restrict a, float *restrict c, const float *b) {\n"
            f"#ifdef OLD\n#line 2\n{old}#else\n#line 2\n{new}#endif\n}}\n")


@pytest.mark.parametrize("old, new, verdicts", [
    (DOUBLING, DIVIDING + DOUBLING, ["added", "unchanged"]),
    (DIVIDING + DOUBLING, DOUBLING, ["removed", "unchanged"]),
    (DIVIDING + DOUBLING, DOUBLING + DIVIDING, ["unchanged", "unchanged"]),
    (DIVIDING + DOUBLING, DOUBLING + "while (--n) k = k * k + ((char *)b)[n];\n*c = k;\n",
     ["added", "removed", "unchanged"]),
])
def test_an_untouched_loop_is_found_on_another_line(gate, old, new, verdicts):
    loops = json.loads(gate(edited(old, new), "-g", "-c", status=0).stdout)["loops"]
    assert [each["verdict"] for each in loops] == verdicts


def test_an_untouched_loop_hides_none_that_it_has_passed(gate):
    hashing = "for (int i = 0; i < n; i++) k = k * k + ((char *)b)[i];\n*c = k;\n"
    gate(edited(hashing + DOUBLING, DOUBLING.replace("* 2", "/ 3") + hashing), "-c", status=3)


def test_a_deleted_loop_is_not_one_that_shares_only_its_loads(gate):
    summing = "for (int i = 0; i < n; i++) k += ((int *)b)[i];\n*c = k;\n"
    running = "for (int i = 1; i < n; i++) c[i] += c[i - 1];\n"
    gate(edited(summing + DOUBLING, DOUBLING + running), "-c", status=0)


HASH = "for (int i = 0; i < n; i++) k = k * 31 + ((char *)b)[i];\n*c = k;\n"
SLOW_HASH = "for (int i = 0; i < n; i++) k = (k * 31 + ((char *)b)[i]) % n;\n*c = k;\n"


@pytest.mark.parametrize("head, debug", [("", "-g0"), ('#line 1 "renamed.c"\n', "-g")])
def test_an_integer_loop_is_known_by_its_instructions_after_it_has_moved(gate, head, debug):
    source = edited(HASH + DOUBLING, DOUBLING + SLOW_HASH)
    gate(f"#ifdef NEW\n{head}#endif\n{source}", "-c", debug, status=3)


def test_a_loop_that_gains_a_division_is_not_the_new_one_before_it(gate):
    gate(edited(HASH, DOUBLING + SLOW_HASH), "-c", "-g", status=3)


def test_the_loops_of_a_function_on_one_line_are_no_remainders_of_each_other(gate):
    source = ("unsigned f(double *restrict e, unsigned char *s, int n, unsigned m, unsigned k) { "
              "for (int i = 0; i < n; i++) k = @ "
              "for (int i = 0; i < n; i++) e[i] = e[i] * e[i] + 1.0; return k; }")
    done = gate(old_and_new(source, "k * 31 + s[i];", "(k * 31 + s[i]) % m;\n"), "-c", "-g",
                status=3)
    assert sorted(each["verdict"] for each in json.loads(done.stdout)["loops"]) == [
        "slower", "unchanged"]


def test_a_call_for_errno_is_no_loop_that_was_inlined(gate):
    rows = "for (int j = 0; j < k; j++) for (int i = 0; i < n; i++) a[j * k + i] = b[i] * 2;\n"
    gate(edited(rows, DOUBLING.replace("b[i]", "__builtin_sqrtf(b[i])")), "-c", status=3)


def test_a_slowdown_shows_though_another_loop_has_passed_it(gate):
    first, last = "for (int i = 0; i < n; i++) c[i] -= k;\n", DIVIDING
    slower = DOUBLING.replace("b[i] * 2", "b[i] * 2 + 1 / b[i + 1] / b[i + 2]")
    done = gate(edited(first + DOUBLING + last, slower + last + first), "-g", "-c", status=3)
    assert "added" not in [each["verdict"] for each in json.loads(done.stdout)["loops"]]


def test_a_version_for_any_stride_is_no_remainder(gate):
    gate(edited(DOUBLING, DOUBLING.replace("[i]", "[i * k]")), "-g", "-c", status=3)


def test_objects_of_data_alone_pass(gate):
    gate("const int table[] = {1, 2};\n", "-c", status=0)


def test_objects_that_await_the_linker_do_not_pass(portent, tmp_path):
    (tmp_path / "k.c").write_text("int f(int x) { return x; }\n")
    subprocess.run(["gcc", "-flto", "-c", "k.c"], cwd=tmp_path, check=True)
    done = portent.run("diff", "k.o", "k.o", "--fail-above", "5%", cwd=tmp_path, status=1)
    assert "holds no code" in done.stderr


ADDED_REGION = """
void f(long n, float *a, float *b) {
#ifdef NEW
#pragma omp parallel for
  for (long i = 0; i < n; i++) b[i] = 1 / b[i];
#endif
#pragma omp parallel for
  for (long i = 0; i < n; i++) a[i] = b[i] * 2;
}
"""
ADDED_LAMBDA = """
void run(void (*)(long, float *));
void f() {
#ifdef NEW
  run([](long n, float *a) { for (long i = 0; i < n; i++) a[i] = 1 / a[i]; });
#endif
  run([](long n, float *a) { for (long i = 0; i < n; i++) a[i] *= 2; });
}
"""


@pytest.mark.parametrize("source, flag", [(ADDED_REGION, "-fopenmp"), (ADDED_LAMBDA, "-xc++")],
                         ids=["region", "lambda"])
def test_numbered_functions_may_shift(gate, source, flag):
    loops = json.loads(gate(source, flag, "-g", "-c", status=0).stdout)["loops"]
    assert {loop["verdict"] for loop in loops} == {"added", "unchanged"}


ROWS = """
void f(long m, float *restrict y, float a[restrict][1024]) {
  for (long i = 0; i < m; i += STEP) {
#pragma GCC unroll 1
    for (long j = 0; j < 1024; j++) {
#ifdef NEW
      y[j] = y[j] + a[i][j] + a[i + 1][j] + a[i + 2][j] + a[i + 3][j];
#else
      y[j] = y[j] + a[i][j];
#endif
    }
    __asm__ volatile("");
  }
}
"""


def test_rows_that_are_done_at_once_count_as_elements(gate):
    source = "#ifdef NEW\n#define STEP 4\n#else\n#define STEP 1\n#endif" + ROWS
    (loop,) = json.loads(gate(source, "-c", status=0).stdout)["loops"]
    assert (loop["old"]["elements"], loop["new"]["elements"]) == (8, 4 * 8)
    assert "1 -> 4 rows at once" in loop["reasons"][0]["text"]


def test_rows_that_are_read_again_are_more_work(gate):
    (loop,) = json.loads(gate("#define STEP 1" + ROWS, "-c", status=3).stdout)["loops"]
    assert loop["old"]["elements"] == loop["new"]["elements"]


MORE_WEIGHTS = """
void f(long m, float y[restrict][1024], float a[restrict][1024], float b[restrict][1024],
       float *w) {
  for (long i = 0; i < m; i++) {
#pragma GCC unroll 1
    for (long j = 0; j < 1024; j++) {
#ifdef NEW
      y[i][j] = w[2 * i] * a[i][j] + w[2 * i + 1] * b[i][j] + 1;
#else
      y[i][j] = w[i] * a[i][j] + 1;
#endif
    }
  }
}
"""


def test_a_longer_step_through_another_array_makes_no_rows(gate):
    assert "rows at once" not in gate(MORE_WEIGHTS, "-c", status=3).stdout


SECOND_FIELD = """
struct block { float x[256], y[256]; };
void f(long m, struct block *b, float d) {
  for (long i = 0; i < m; i++) {
#pragma GCC unroll 1
    for (long j = 0; j < 256; j++) {
      b[i].x[j] = d / b[i].x[j];
#ifdef NEW
      b[i].y[j] = d / b[i].y[j];
#endif
    }
  }
}
"""


def test_the_halves_of_a_record_are_no_rows(gate):
    assert "rows at once" not in gate(SECOND_FIELD, "-c", status=3).stdout


BOTH_FIELDS_OF_A_FRAME = """
struct image { float *d; long stride, w, h; };
void f(struct image *im, float k) {
  for (long i = 0; i < im->h / 2; i++) {
    float *r = im->d + 2 * i * im->stride;
#pragma GCC unroll 1
    for (long j = 0; j < im->w; j++) {
      r[j] = k / r[j];
#ifdef NEW
      r[j + im->stride] = k / r[j + im->stride];
#endif
    }
  }
}
"""
THIRD_ARRAY = """
#ifndef NEW
struct block { float x[256], y[256]; };
#define Z
#else
struct block { float x[256], y[256], z[256]; };
#define Z b[i].z[j] = d / b[i].z[j];
#endif
void f(long m, struct block *b, float d) {
  for (long i = 0; i < m; i++)
#pragma GCC unroll 1
    for (long j = 0; j < 256; j++) { b[i].x[j] = d / b[i].x[j]; b[i].y[j] = d / b[i].y[j]; Z }
}
"""


@pytest.mark.parametrize("source", [BOTH_FIELDS_OF_A_FRAME, THIRD_ARRAY], ids=["stride", "record"])
def test_more_rows_are_more_work_unless_the_step_is_a_multiple(gate, source):
    assert "rows at once" not in gate(source, "-c", status=3).stdout


MERGED_WITH_ITS_EQUAL = """
long first(long n, long *p) { long s = 0; while (n--) s += *p++; return s; }
#ifdef NEW
long second(long n, long *p) { long s = 0; while (n--) s += 77 / *p++; return s; }
#else
long second(long, long *) __attribute__((alias("first")));
#endif
"""


def test_a_function_that_was_an_alias_is_compared(gate):
    loops = json.loads(gate(MERGED_WITH_ITS_EQUAL, "-c", status=3).stdout)["loops"]
    assert {(loop["function"], loop["verdict"]) for loop in loops} == {
        ("first", "unchanged"), ("second", "slower")}


ROWS_WITH_A_LOADED_STRIDE = """
struct matrix { float *d; long stride, rows, columns; };
void f(struct matrix *a, float k) {
#if ROWS > 1
#pragma GCC unroll 1
#endif
  for (long i = 0; i + ROWS <= a->rows; i += ROWS) {
    float *p = a->d + i * a->stride;
#pragma GCC unroll 1
    for (long j = 0; j < a->columns; j++) {
#pragma GCC unroll 8
      for (int r = 0; r < ROWS; r++) p[r * a->stride + j] = k / p[r * a->stride + j];
    }
  }
}
"""


@pytest.mark.parametrize("old, new", [(1, 3), (1, 4), (2, 3), (3, 4)])
def test_rows_may_grow_by_any_ratio(gate, old, new):
    source = f"#ifdef NEW\n#define ROWS {new}\n#else\n#define ROWS {old}\n#endif"
    done = gate(source + ROWS_WITH_A_LOADED_STRIDE, "-c", "-fno-tree-vectorize", status=0)
    assert f"{old} -> {new} rows at once" in done.stdout


TWO_ARRAYS_IN_TURN = """
static inline void scale(long n, float *restrict p, float k) {
#pragma GCC unroll 1
  for (long j = 0; j < n; j++) {
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; r++) p[r * n + j] = k / p[r * n + j];
  }
}
void f(long m, long n, float *a, float *b, float k) {
#pragma GCC unroll 1
  for (long i = 0; i < m; i += ROWS) scale(n, a + i * n, k), scale(n, b + i * n, k);
}
"""


def test_equal_loops_over_two_arrays_are_no_unrolled_copies(gate):
    source = "#ifdef NEW\n#define ROWS 4\n#else\n#define ROWS 1\n#endif" + TWO_ARRAYS_IN_TURN
    assert "1 -> 4 rows at once" in gate(source, "-c", "-fno-tree-vectorize", status=0).stdout


SECOND_FIELD_BESIDE_A_LIKE_LOOP = """
struct block { float l[256], r[256]; };
void f(struct block *restrict a, struct block *restrict b, long n, long m, float g) {
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < m; j++) {
      a[i].l[j] = g / a[i].l[j];
#ifdef NEW
      a[i].r[j] = g / a[i].r[j];
#endif
    }
    for (long j = 0; j < m; j++) b[i].l[j] = g / b[i].l[j];
  }
}
"""


def test_a_like_loop_that_stays_was_no_copy_for_the_next_row(gate):
    assert "rows at once" not in gate(SECOND_FIELD_BESIDE_A_LIKE_LOOP, "-g", "-c", status=3).stdout


STENCIL = """
void f(long n, long m, double (*restrict b)[m], const double (*restrict a)[m]) {
#define CELL(i) b[i][j] = 3 / (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
#ifdef NEW
  for (long i = 1; i + 4 < n; i += 4)
    for (long j = 1; j + 1 < m; j++) { CELL(i) CELL(i + 1) CELL(i + 2) CELL(i + 3) }
#else
  for (long i = 1; i + 1 < n; i++)
    for (long j = 1; j + 1 < m; j++) { CELL(i) }
#endif
}
"""


def test_rows_count_where_loaded_values_are_handed_to_the_next_iteration(gate):
    done = gate(STENCIL, "-g", "-c", "-O2", "-fno-tree-vectorize", "-fno-tree-slp-vectorize",
                status=0)
    assert "1 -> 4 rows at once" in done.stdout


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_vector_loop_is_not_paired_with_the_scalar_one_for_overlap(gate, debug):
    source = old_and_new("void f(int n, double *y, double *x, double *z) {\n"
                         "for (int i = 0; i < n; i++) y[i] += x[i] @ z[i]; }", "/", "*")
    [change] = json.loads(gate(source, "-c", debug, status=0).stdout)["loops"]
    assert (change["old"]["vector_bits"], change["new"]["vector_bits"]) == (256, 256)


PARALLEL = "\n#pragma omp parallel for\n"


def test_parallel_regions_may_change_places(gate):
    add, divide = (f"{PARALLEL}for (int i = 0; i < n; i++) {work};"
                   for work in ("a[i] += 1", "b[i] = 1 / b[i]"))
    source = old_and_new("void f(int n, float *a, float *b) { @ }", add + divide, divide + add)
    loops = json.loads(gate(source, "-c", "-g", "-fopenmp", status=0).stdout)["loops"]
    assert {loop["verdict"] for loop in loops} == {"unchanged"}


def test_a_loop_is_followed_out_of_its_parallel_region(gate):
    head = "for (int i = 0; i < n; i++) "
    source = old_and_new("void f(int n, float *a, float k) { @ }", f"{PARALLEL}{head}a[i] *= 3;",
                         f"{head}a[i] /= k;")
    gate(source, "-c", "-g", "-fopenmp", status=3)


def test_a_further_target_hides_no_slowdown_of_a_clone(gate):
    clones = '__attribute__((target_clones({}"default"))) void f(int n, float *a, float k) {{\n'
    head = "for (int i = 0; i < n; i++) "
    source = old_and_new("@ }", clones.format('"avx2", ') + head + "a[i] *= k;",
                         clones.format('"avx512f", "avx2", ') + head + "a[i] /= k;")
    gate(source, "-c", "-g", status=3)


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs Clang")
def test_a_mach_o_object_s_arrays_do_not_move_with_its_code(portent, tmp_path):
    source = ("float a[1024];\nconst float b[1024] = {1, 2};\n"
              "void f() { for (int i = 0; i < 1024; i++) a[i] *= b[i]; }\n")
    for count in range(4):
        (tmp_path / "k.c").write_text(source + f'void g() {{ asm(".skip {16 * count}"); }}\n')
        subprocess.run(["clang-22", "--target=x86_64-apple-macos13", "-O2", "-mavx2", "-c", "k.c",
                        "-o", f"{count}.o"], cwd=tmp_path, check=True)
        loops = portent.json("diff", tmp_path / "0.o", tmp_path / f"{count}.o", "--cpu", "skylake",
                             "--function", "_f")["loops"]
        assert [each["verdict"] for each in loops] == ["unchanged"]


@pytest.mark.skipif(not shutil.which("clang-22"), reason="needs Clang")
def test_a_mach_o_variable_is_one_with_and_without_its_symbol(portent, tmp_path):
    (tmp_path / "k.s").write_text(
        "_f: mov Lfirst(%rip), %rax; imul %rax, %rax; mov %rax, _second-8(%rip); dec %edi; jne _f\n"
        ".data\nLfirst: .quad 1\n_second: .quad 1\n")
    subprocess.run(["clang-22", "--target=x86_64-apple-macos13", "-c", "k.s"], cwd=tmp_path,
                   check=True)
    [region] = portent.json("analyze", tmp_path / "k.o", "--cpu", "skylake")["regions"]
    assert region["bounds"]["dependencies"] > 3


def test_a_maximum_that_loses_its_vectors_fails(portent, tmp_path):
    source = ("float f(float *x, long n) { float m = 0;\nfor (long i = 0; i < n; i++)\n"
              "m = @;\nreturn m; }")
    for name, step in [("old", "__builtin_fmaxf(m, x[i])"), ("new", "x[i] > m ? x[i] : m")]:
        subprocess.run(["clang-22", "-O3", "-march=x86-64-v3", "-g", "-c", "-xc", "-", "-o", name],
                       input=source.replace("@", step), text=True, cwd=tmp_path, check=True)
    done = portent.run("diff", "old", "new", "--cpu", "skylake", "--fail-above", "5%", cwd=tmp_path,
                       status=3)
    assert "lost vectorization" in done.stdout
