import json

import pytest

ADD = "movsd {0}(%rdi), %xmm1\naddsd %xmm2, %xmm1\nmovsd %xmm1, {0}(%rsi)\n"
VECTOR_ADD = "vaddpd (%rdi), %ymm2, %ymm1\nvmovupd %ymm1, (%rsi)\n"
MULTIPLY = "imulq %rax, %rax\n"


def loop(body, step=0, line=0):
    steps = f"addq ${step}, %rdi\naddq ${step}, %rsi\n" if step else ""
    return (f".loc 1 {line}\n" if line else "") + f"1:\n{body}{steps}cmpq %rdi, %rdx\njne 1b\n"


def function(name, *loops):
    return f".globl {name}\n.type {name},@function\n{name}:\n{''.join(loops)}ret\n"


@pytest.fixture
def diff(portent, tmp_path):
    def run(old, new, *flags, status=0):
        for name, text in (("old.s", old), ("new.s", new)):
            (tmp_path / name).write_text('.file 1 "k.c"\n' + text)
        arguments = ["diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "skylake", *flags]
        done = portent.run(*arguments, "--format", "json", status=status)
        loops = json.loads(done.stdout)["loops"]
        assert loops[0]["verdict"] in portent.run(*arguments, status=status).stdout
        return loops
    return run


def reasons(change):
    return [reason["key"] for reason in change["reasons"]]


@pytest.mark.parametrize("threshold, status", [("5%", 3), ("99.9", 3), ("100%", 0)])
def test_a_chain_twice_as_long_passes_the_threshold(diff, threshold, status):
    [change] = diff(function("f", loop(MULTIPLY)), function("f", loop(MULTIPLY * 2)),
                    "--fail-above", threshold, status=status)
    assert (change["change_percent"], reasons(change)) == (100, ["dependencies"])


def test_bounds_leave_out_what_is_lost_to_scheduling(portent, tmp_path):
    # Both have four operations for four ALUs. Zen 4 ran them in 1.00 and 1.58 cycles.
    files = [tmp_path / "old.s", tmp_path / "new.s"]
    for path, stepped in zip(files, ["r12", "r14"]):
        path.write_text(function("f", "1:\nmovq (%r14), %r8\nxorq %rbp, %r8\naddq %r8, %rax\n"
                                      f"addq %r13, %{stepped}\ndecq %r15\njne 1b\n"))
    gate = ["diff", *files, "--cpu", "znver4", "--fail-above", "5"]
    assert "scheduling alone" in portent.run(*gate, status=3).stderr
    assert "scheduling alone" in " ".join(portent.run(*gate, status=3).stdout.split())
    assert "scheduling" not in portent.run(*gate, "--bounds").stderr
    assert portent.json(*gate, "--bounds")["bounds_only"] is True


def test_lost_vectorization_is_judged_per_element_against_the_main_loop(diff):
    scalar = loop(ADD.format(0), 8, line=7)
    [change] = diff(function("f", loop(VECTOR_ADD, 32, line=7), scalar), function("f", scalar),
                    "--fail-above", "5%", status=3)
    assert (change["old"]["elements"], change["new"]["elements"]) == (4, 1)
    assert change["reasons"][0]["text"].startswith("lost vectorization")


def test_unrolling_is_no_regression(diff):
    unrolled = "".join(ADD.format(offset) for offset in (0, 8, 16, 24))
    [change] = diff(function("f", loop(ADD.format(0), 8)), function("f", loop(unrolled, 32)),
                    "--fail-above", "5%")
    assert change["new"]["cycles"] > change["old"]["cycles"]
    assert change["new"]["elements"] == 4 and "unrolling" in reasons(change)


def test_a_new_spill_is_named(diff):
    spilled = f"movq 8(%rsp), %rax\n{MULTIPLY}movq %rax, 8(%rsp)\n"
    [change] = diff(function("f", loop(MULTIPLY)), function("f", loop(spilled)))
    assert change["verdict"] == "slower" and "spills" in reasons(change)


def test_loops_match_when_lines_shift_and_others_come_and_go(diff):
    add = "addsd (%rdi), %xmm0\n"
    divide = "divsd %xmm1, %xmm0\n"
    changes = diff(function("f", loop(add, 8, line=3)) + function("g", loop(MULTIPLY, line=9)),
                   function("f.isra.0", loop(divide, line=3), loop(add, 8, line=6)),
                   "--fail-above", "0")
    assert [(change["function"], change["verdict"]) for change in changes] == [
        ("f", "added"), ("g", "removed"), ("f", "unchanged")]
    assert changes[2]["new"]["source"]["first_line"] == 6


def test_a_function_may_change_its_parameters(diff):
    """sum(int, float*) becomes sum(long, float*), beside an overload that stays."""
    overload = function("_Z3sumPd", loop(MULTIPLY))
    old = function("_Z3sumiPf", loop(MULTIPLY)) + overload
    new = function("_Z3sumlPf", loop(MULTIPLY * 2)) + overload
    changes = diff(old, new, "--fail-above", "5%", status=3)
    assert [change["verdict"] for change in changes] == ["slower", "unchanged"]


@pytest.mark.parametrize("gone, come, stay", [
    ("_Z3sumPi", "_Z3sumPd", True),
    ("_ZN3BoxIFviEE5totalEv", "_ZN3BoxIFviEE6divideEv", False),
], ids=["overloads in both builds", "members of Box<void(int)>"])
def test_other_functions_are_not_taken_for_a_changed_one(diff, gone, come, stay):
    both = function("main", loop(MULTIPLY))
    old = both + function(gone, loop(MULTIPLY)) + (function(come) if stay else "")
    new = both + function(come, loop(MULTIPLY * 2)) + (function(gone) if stay else "")
    assert [change["verdict"] for change in diff(old, new)] == ["added", "removed", "unchanged"]


def test_bare_code_matches_a_function(diff):
    [change] = diff(loop(MULTIPLY * 2), function("f", loop(MULTIPLY)))
    assert (change["verdict"], change["change_percent"]) == ("faster", -50)


DIVIDE = "movsd (%rdi), %xmm1\ndivsd %xmm0, %xmm1\nmovapd %xmm1, %xmm0\nmovsd %xmm1, (%rsi)\n"
# The work of VECTOR_ADD for one element, each waiting for the last.
RUNNING_SUM = "addsd (%rdi), %xmm0\nmovsd %xmm0, (%rsi)\n"


def elements(change):
    return change["old"]["elements"], change["new"]["elements"]


@pytest.mark.parametrize("line", [7, 0])
@pytest.mark.parametrize("scalar", [DIVIDE, RUNNING_SUM])
@pytest.mark.parametrize("remainders", [0, 1])
def test_a_second_loop_on_the_same_line_is_no_remainder(diff, line, scalar, remainders):
    vector = loop(VECTOR_ADD, 32, line) + loop(ADD.format(0), 8, line) * remainders
    lost, kept = diff(function("f", vector, vector), function("f", vector, loop(scalar, 8, line)),
                      "--align", "0", "--fail-above", "5%", status=3)
    assert (elements(lost), kept["verdict"]) == ((4, 1), "unchanged")
    assert lost["new"]["cycles"] >= 4


def test_a_removed_loop_is_not_paired_with_the_remainder_of_another(diff):
    vector = loop(VECTOR_ADD, 32, 7) + loop(ADD.format(0), 8, 7)
    changes = diff(function("f", vector, vector), function("f", vector),
                   "--align", "0", "--fail-above", "5%")
    assert [change["verdict"] for change in changes] == ["removed", "unchanged"]


def test_each_part_of_a_split_loop_is_compared_with_the_whole(diff):
    vector = loop(VECTOR_ADD, 32, 7)
    changes = diff(function("f", vector), function("f", vector, loop(DIVIDE, 8, 7)),
                   "--fail-above", "5%", status=3)
    assert [change["verdict"] for change in changes] == ["slower", "unchanged"]


@pytest.mark.parametrize("old, new, expected", [
    # As many shifts as exclusive ors, and no counter.
    ("shlq $1, %rax\n", "shlq $13, %rax\nxorq %rax, %rbx\n" * 3, (1, 1)),
    # A constant is added to a register that does not keep it.
    (MULTIPLY, MULTIPLY * 2 + "movq %rax, %rcx\naddq $2, %rcx\n", (1, 1)),
    (MULTIPLY + "addq $2, %rdi\n", MULTIPLY * 2 + "addq $2, %rdi\n", (1, 1)),
    (MULTIPLY + "addq $1, %rdi\n", MULTIPLY * 2 + "leaq 1(%rdi), %rcx\nleaq 1(%rcx), %rdi\n",
     (1, 2)),
    # The counter counts vectors.
    ("vdivpd %ymm1, %ymm2, %ymm0\nincq %rdi\n", "vdivsd %xmm1, %xmm2, %xmm0\nincq %rdi\n", (4, 1))])
def test_without_an_array_only_a_counter_or_lanes_show_more_elements(diff, old, new, expected):
    [change] = diff(function("f", loop(old)), function("f", loop(new)))
    assert elements(change) == expected


SUM_OF_BYTES = "vpmovsxbd (%rdi), %ymm1\nvpaddd %ymm1, %ymm0, %ymm0\n"
SUM_OF_INTS = "vpaddd (%rdi), %ymm0, %ymm0\n"
BIT_TRICK = "vmovdqu (%rdi), %ymm1\nvpsrlw $1, %ymm1, %ymm2\nvpsubb %ymm2, %ymm1, %ymm1\n"


@pytest.mark.parametrize("old, new, expected", [
    (loop(SUM_OF_BYTES, 8), loop(SUM_OF_INTS, 32), (8, 8)),
    (loop(SUM_OF_BYTES, 8), loop("addl (%rdi), %eax\n", 4), (8, 1)),
    (loop("movsbl (%rdi), %ecx\naddl %ecx, %eax\n", 1), loop(SUM_OF_INTS, 32), (1, 8)),
    (loop("addq (%rdi), %rax\n", 8), loop(BIT_TRICK, 32), (1, 4))])
def test_each_build_has_its_own_element_size_where_the_code_shows_it(diff, old, new, expected):
    [change] = diff(function("f", old), function("f", new))
    assert elements(change) == expected


@pytest.mark.parametrize("new, cause", [
    (function("g", loop(MULTIPLY)), "'f' in old.s and 'g' in new.s"),
    (function("f", MULTIPLY), "new.s has no loops")])
def test_a_gate_that_compares_nothing_is_an_error(portent, tmp_path, new, cause):
    (tmp_path / "old.s").write_text(function("f", loop(MULTIPLY)))
    (tmp_path / "new.s").write_text(new)
    arguments = ["diff", "old.s", "new.s", "--cpu", "skylake"]
    done = portent.run(*arguments, "--fail-above", "5%", cwd=tmp_path, status=1)
    assert cause in done.stderr and not done.stdout
    assert cause in portent.run(*arguments, cwd=tmp_path).stderr


def test_a_record_that_grows_has_no_more_elements(diff):
    def records(size):
        loads = "".join(f"vmovupd {at}(%rdi), %ymm3\nvunpcklpd %ymm3, %ymm1, %ymm1\n"
                        for at in range(0, 4 * size, 32))
        stores = "".join(f"vmovsd %xmm1, {size * record}(%rdi)\n" for record in range(4))
        return function("f", loop(loads + "vaddpd %ymm2, %ymm1, %ymm1\n" + stores, 4 * size))
    [change] = diff(records(16), records(64), "--fail-above", "5%", status=3)
    assert change["old"]["elements"] == change["new"]["elements"]


@pytest.mark.parametrize("before", ["rdvl x5, #2", "rdvl x5, #16\nlsr x5, x5, #3"])
@pytest.mark.parametrize("cpu, bits", [("neoverse-v1", 256), ("neoverse-v2", 128)])
def test_an_sve_loop_s_elements_follow_the_vector_length(diff, before, cpu, bits):
    scalable = (f"{before}\n1:\nld1d {{z1.d}}, p0/z, [x0]\nld1d {{z2.d}}, p0/z, [x0, #1, mul vl]\n"
                "fadd z0.d, z0.d, z1.d\nfadd z3.d, z3.d, z2.d\nadd x0, x0, x5\n")
    scalar = "1:\nldr d1, [x0], #8\nfadd d0, d0, d1\n"
    end = "cmp x0, x1\nb.ne 1b\n"
    [change] = diff(function("f", scalable + end), function("f", scalar + end), "--cpu", cpu,
                    "--fail-above", "5%", status=3)
    assert (change["old"]["elements"], change["old"]["vector_bits"]) == (2 * bits / 64, bits)


@pytest.mark.parametrize("body, scalar, elements", [
    ("ld1b {z1.s}, p0/z, [x0, x3]\nadd z0.s, z0.s, z1.s\nincw x3",
     "ldrb w2, [x0], #1\nadd w4, w4, w2", 256 / 32),
    ("ld1d {z1.d}, p0/z, [x0, x3, lsl 3]\nld1d {z2.d}, p0/z, [x2, x3, lsl 3]\n"
     "fmla z0.d, p0/m, z1.d, z2.d\nadd x3, x3, #4",
     "ldr d1, [x0], #8\nldr d2, [x2], #8\nfmadd d0, d1, d2, d0", 4),
], ids=["widened bytes", "one vector length"])
def test_sve_elements_are_those_in_memory(diff, body, scalar, elements):
    old, new = (function("f", f"1:\n{one}\nsubs x1, x1, #1\nb.ne 1b\n") for one in (body, scalar))
    [change] = diff(old, new, "--cpu", "neoverse-v1")
    assert change["old"]["elements"] == elements


def test_fields_that_a_vector_loop_shuffles_away_are_no_elements(diff):
    vector = "movups (%rdi), %xmm1\nshufps $136, 16(%rdi), %xmm1\naddps %xmm1, %xmm0\n"
    scalar = "addss (%rdi), %xmm0\n"
    [change] = diff(function("f", loop(scalar, 8)), function("f", loop(vector, 32)))
    assert (change["old"]["elements"], change["new"]["elements"]) == (1, 4)


EVEN_INTS = "movups (%rdi), %xmm1\nshufps $136, 16(%rdi), %xmm1\n"


@pytest.mark.parametrize("old, new, growth", [
    (loop("orl (%rdi), %eax\n", 8), loop(EVEN_INTS + "por %xmm1, %xmm0\n", 32), 4),
    (loop("movd (%rdi), %xmm1\npmaxsd %xmm1, %xmm0\n", 8),
     loop(EVEN_INTS + "pmaxsd %xmm1, %xmm0\n", 32), 4),
    (loop("movl (%rdi), %ecx\nimull %ecx, %ecx\naddl %ecx, %eax\n", 8),
     loop(EVEN_INTS + "pmulld %xmm1, %xmm1\npaddd %xmm1, %xmm0\n", 32), 4),
    (loop("addl (%rdi), %eax\n", 16), loop("addl (%rdi), %eax\naddl 4(%rdi), %eax\n", 16), 1),
    (loop("addl (%rdi), %eax\n", 16), loop("paddd (%rdi), %xmm0\n", 16), 4),
], ids=["logic", "maximum", "square", "one more field", "fields made arrays"])
def test_records_are_counted_whatever_is_done_with_their_fields(diff, old, new, growth):
    [change] = diff(function("f", old), function("f", new))
    assert change["new"]["elements"] == growth * change["old"]["elements"]


@pytest.mark.parametrize("scalar, vector, growth", [
    ("ldp s1, s2, [x0], #16\nfmadd s0, s1, s2, s0",
     "ld4 {v4.4s-v7.4s}, [x0], #64\nfmla v0.4s, v4.4s, v5.4s", 64 / 16),
    ("ldrb w2, [x0], #4\nadd w4, w4, w2",
     "ld4 {v4.16b-v7.16b}, [x0], #64\nudot v0.4s, v4.16b, v1.16b", 64 / 4),
    ("ldr s1, [x0], #4\nfadd s0, s0, s1",
     "ld1rw {z1.s}, p0/z, [x0]\nadd x0, x0, #4\nfadd z0.s, z0.s, z1.s", 1),
], ids=["two fields", "dot product", "replicating load"])
def test_arm_s_structure_loads_count_records(diff, scalar, vector, growth):
    old, new = (function("f", f"1:\n{one}\nsubs x1, x1, #1\nb.ne 1b\n") for one in (scalar, vector))
    [change] = diff(old, new, "--cpu", "neoverse-v1")
    assert change["new"]["elements"] == growth * change["old"]["elements"]


def test_an_integer_product_of_vectors_is_more_work_than_one_of_scalars(diff):
    scalar = "movl (%rdi), %ecx\nimull (%rsi), %ecx\naddl %ecx, %eax\n"
    vector = "vmovdqu (%rdi), %ymm1\nvpmulld (%rsi), %ymm1, %ymm1\nvpaddd %ymm1, %ymm0, %ymm0\n"
    [change] = diff(function("f", loop(scalar, 4)), function("f", loop(vector, 32)))
    assert (change["old"]["elements"], change["new"]["elements"]) == (1, 8)


def test_a_floating_point_copy_of_the_counter_does_not_hide_unrolling(portent, tmp_path):
    work = "divsd %xmm1, %xmm2\naddsd %xmm2, %xmm0\n"
    (tmp_path / "old.s").write_text(f"1: {work}incl %ecx\njne 1b\n")
    (tmp_path / "new.s").write_text(f"1: {work * 4}addsd %xmm4, %xmm5\naddl $4, %ecx\njne 1b\n")
    [change] = portent.json("diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "skx")["loops"]
    assert (change["verdict"], change["new"]["elements"]) == ("unchanged", 4)


def test_the_report_itself_says_that_the_core_lacks_an_extension(portent, tmp_path):
    (tmp_path / "old.s").write_text("1: vdivps %ymm0, %ymm1, %ymm2\ndecl %ecx\njne 1b\n")
    (tmp_path / "new.s").write_text("1: vaddps %zmm0, %zmm1, %zmm2\ndecl %ecx\njne 1b\n")
    report = portent.run("diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "haswell").stdout
    assert "avx512f" in report
    assert "pressure on the busiest ports" in report


@pytest.mark.parametrize("names", [
    ["kern", "kern.1"],
    ["_ZN1k5apply17h0123456789abcdefE", "_ZN1k5apply17hfedcba9876543210E"],
    ["_RNCNvCs1_1k4main0", "_RNCNvCs1_1k4mains_0"],
], ids=["linked together", "rust's hashes", "rust's closures"])
def test_functions_of_one_series_may_swap_their_names(diff, names):
    def build(*bodies):
        return "".join(function(name, loop(body)) for name, body in zip(names, bodies))
    changes = diff(build(MULTIPLY, MULTIPLY * 2), build(MULTIPLY * 2, MULTIPLY), "--align", "0",
                   "--fail-above", "5%")
    assert [change["verdict"] for change in changes] == ["unchanged"] * 2


def test_numbered_regions_keep_their_names(diff):
    def build(*bodies):
        return "".join(f"# LLVM-MCA-BEGIN k.{n}\n{body}# LLVM-MCA-END\n"
                       for n, body in enumerate(bodies))
    diff(build(MULTIPLY, MULTIPLY * 2), build(MULTIPLY * 2, MULTIPLY), "--fail-above", "5",
         status=3)


def test_an_unrolled_scalar_loop_with_other_work_is_no_stand_in(diff):
    def build(operation):
        chain = "".join(f"{operation} {8 * n}(%rdi), %xmm1\nmovsd %xmm1, {8 * n}(%rsi)\n" * 2
                        for n in range(4))
        return function("f", loop(VECTOR_ADD, 32, line=7), loop(chain, 32, line=7))
    diff(build("addsd"), build("addsd %xmm2, %xmm1\naddsd"), "--fail-above", "5", status=3)


@pytest.mark.parametrize("old, new", [("_Z1fIfEvPT_", "_Z1fIfEbPT_"), ("_Z1fPc", "_Z1fB5cxx11Pc")],
                         ids=["template", "tag"])
def test_a_function_may_change_its_return_type(portent, tmp_path, old, new):
    for name, products in [(old, 1), (new, 2)]:
        (tmp_path / f"{products}.s").write_text(
            f".type {name}, @function\n{name}:\n" + "imul %rax, %rax\n" * products
            + f"dec %ecx\njnz {name}\nret\n")
    result = portent.json("diff", tmp_path / "1.s", tmp_path / "2.s", "--cpu", "skylake")
    assert [each["change_percent"] for each in result["loops"]] == [100]


def test_a_failed_gate_says_so_when_its_report_goes_to_a_file(portent, tmp_path):
    (tmp_path / "old.s").write_text(function("f", loop(MULTIPLY)))
    (tmp_path / "new.s").write_text(function("f", loop(2 * MULTIPLY)))
    done = portent.run("diff", "old.s", "new.s", "--cpu", "skylake", "--fail-above", "5%", "-o",
                       "d.json", status=3, cwd=tmp_path)
    assert "1 loop slowed by more than 5%" in done.stderr
