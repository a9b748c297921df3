"""Which functions a name means. The Rust symbols are as rustc 1.95 writes them."""
import pytest

SCALE = "_ZN4kern5scale17h1d857ee2805f10e4E"
METHOD = "_ZN29_$LT$q..B$u20$as$u20$q..K$GT$3run17h4cd0aa2805f10e41E"


def function(symbol, body="imul %rax, %rax"):
    loop = f"1: {body}\ndec %rdi\njnz 1b\n" if body else ""
    return f".type {symbol}, @function\n{symbol}:\n{loop}ret\n.size {symbol}, . - {symbol}\n"


def chosen(portent, text, pattern):
    return [each["function"] for each in portent.regions(text, "skylake", "--function", pattern)]


@pytest.mark.parametrize("pattern, name", [
    ("scale", "kern::scale"), ("kern::scale", "kern::scale"), ("kern::scale::h*", "kern::scale"),
    ("*q..B*::run*", "<q::B as q::K>::run"),
    ("run", "<q::B as q::K>::run"), ("B::run", "<q::B as q::K>::run"),
])
def test_a_rust_function_goes_by_the_name_in_its_source(portent, pattern, name):
    assert chosen(portent, function(SCALE) + function(METHOD), pattern) == [name]


def test_a_new_hash_does_not_hide_a_slower_rust_function(portent, tmp_path):
    (tmp_path / "old.s").write_text(function("main") + function(SCALE))
    (tmp_path / "new.s").write_text(
        function("main") + function(SCALE.replace("1d85", "a1bd"), "imul %rax, %rax\nneg %rax"))
    [slower, _] = portent.json("diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "skylake",
                               "--all")["loops"]
    assert (slower["function"], slower["verdict"]) == ("kern::scale", "slower")


PARTS = (function("f._omp_fn.0") + function("f", body="") + function("f.cold") + function("f.avx2")
         + function("fg"))


def test_a_function_brings_the_parts_that_were_split_off(portent):
    assert chosen(portent, PARTS, "f") == ["f", "f._omp_fn.0", "f.avx2"]


def test_a_loop_id_means_one_function(portent):
    [region] = portent.regions(function("f.part.0") + function("f"), "skylake", "--loop", "f:1")
    assert region["function"] == "f"


def test_instances_of_a_rust_generic_keep_their_hashes(portent, tmp_path):
    other = SCALE.replace("1d85", "a1bd")
    (tmp_path / "old.s").write_text(function(SCALE))
    (tmp_path / "new.s").write_text(function(other, "divsd %xmm1, %xmm0") + function(SCALE))
    loops = portent.json("diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "skylake",
                         "--all")["loops"]
    assert [(each["function"][:17], each["verdict"]) for each in loops] == [
        ("kern::scale::ha1b", "added"), ("kern::scale::h1d8", "unchanged")]


def test_instances_whose_hashes_changed_get_a_warning(portent, tmp_path):
    for name, hashes in {"old.s": ["1111", "2222"], "new.s": ["3333", "4444"]}.items():
        instances = "".join(function(SCALE.replace("1d85", each)) for each in hashes)
        (tmp_path / name).write_text(function("main") + instances)
    report = portent.json("diff", tmp_path / "old.s", tmp_path / "new.s", "--cpu", "skylake")
    assert "Instances of kern::scale" in report["warnings"][0]


PASTED_LOOP = "mov eax, 3\n.L2:\nimul rax, rax\njne .L2\nret\n"


@pytest.mark.parametrize("text, name", [
    (f"mul(long):\n{PASTED_LOOP}other(long):\njmp mul(long)\n", "mul(long):1"),
    (f'"B::~B()":\nret\n"B::~B()":\n{PASTED_LOOP}', "B::~B() #2:1"),
    (f"B::B(int):\n{PASTED_LOOP}B::B(int) = B::B(int)\n", "B::B(int):1"),
    (f"B::B() [base]:\n{PASTED_LOOP}.set B::B() [complete],B::B() [base]\n", "B::B() [base]:1")])
def test_a_paste_with_demangled_names(portent, text, name):
    result = portent.json("-", "--cpu", "skylake", stdin=text)
    assert [each["id"] for each in result["regions"] if each["kind"] == "loop"] == [name]
    assert result["warnings"] == []


def test_a_rust_name_with_an_equals_sign_is_no_alias(portent):
    name = "core::ptr::drop_in_place<dyn core::ops::FnOnce<()>+Output = ()>"
    text = f"{name}:\nret\nf:\n.L2:\ncall {name}\njne .L2\nret\n"
    [callee, loop] = portent.regions(text, "skylake")
    assert (callee["function"], len(loop["instructions"])) == (name, 2)


@pytest.mark.parametrize("alias", ["B::operator->() = B::get()", "void n::f<int>(int) = n::g(int)",
                                   "B::size() const = B::length() const", "S::f(int)::a = .L_M"])
def test_a_demangled_alias_is_skipped(portent, alias):
    result = portent.json("-", "--cpu", "skylake", stdin=f"{alias}\nf:\nnop\n.L2:\njne .L2\nret\n")
    assert ([each["function"] for each in result["regions"]], result["warnings"]) == (["f"], [])


def test_an_older_clang_s_parallel_region_belongs_to_the_function_that_names_it(portent):
    text = (function("f", "lea .omp_outlined.(%rip), %rdx")
            + function("g", "mov $.omp_outlined..1, %edx")
            + function(".omp_outlined.") + function(".omp_outlined..1"))
    assert chosen(portent, text, "f") == ["f", ".omp_outlined."]
    assert chosen(portent, text, "g") == ["g", ".omp_outlined..1"]


def test_a_listing_keeps_the_name_of_a_parallel_region(portent):
    text = "0000000000000000 <.omp_outlined.>:\n   0:\tff c9\tdec %ecx\n   2:\t75 fc\tjne 0\n"
    [region] = portent.regions(text, "skylake", "--loop", ".omp_outlined.:1")
    assert region["function"] == ".omp_outlined."


def test_a_loop_s_number_may_be_that_in_a_part(portent):
    text = ".type f, @function\nf: ret\n" + function("f._omp_fn.0")
    [region] = portent.regions(text, "skylake", "--function", "f", "--loop", "1")
    assert region["function"] == "f._omp_fn.0"


def test_a_fortran_name_may_have_its_module_in_front(portent):
    text = function("__blas_MOD_dot") + function("__mine_MOD_dot")
    assert chosen(portent, text, "Blas::dot") == ["__blas_MOD_dot"]
