"""A variable is the same variable in text, objects and listings, for every system."""
import subprocess

import pytest

SOURCE = """\
extern volatile long total;
static volatile long counts[64];
__thread long own;
void square(long n) { do total = total * total; while (--n); }
void count(long n) { do counts[3] = counts[3] * 3 + 7, counts[5] = 1; while (--n); }
void apart(long n) { do counts[9] = total * total; while (--n); }
double local(long n, double x) { do own += n, x = x * 3.7 + 1; while (--n); return x; }
"""
TARGETS = ["x86_64-linux-gnu", "x86_64-linux-gnu -fno-pic", "x86_64-apple-macos11",
           "x86_64-pc-windows-msvc", "x86_64-w64-mingw32", "aarch64-linux-gnu -fno-pic",
           "arm64-apple-macos11", "aarch64-pc-windows-msvc"]


def compile_for(target, folder, *flags):
    output = folder / ("k.s" if "-S" in flags else "k.o")
    subprocess.run(["clang-22", "-O1", *f"--target={target}".split(), *flags, "-xc", "-", "-o",
                    output], input=SOURCE, text=True, check=True)
    return output


def dump(command, path):
    return subprocess.check_output([*command.split(), path], text=True)


def core_for(target):
    return "skylake" if target.startswith("x86") else "neoverse-v2"


def cycles(regions):
    return [region["cycles"] for region in regions if region["kind"] == "loop"]


def texts(regions):
    return [each["text"] for region in regions for each in region["instructions"]]


@pytest.mark.parametrize("target", TARGETS)
def test_text_and_listings_agree_with_the_object(portent, tmp_path, target):
    core, obj = core_for(target), compile_for(target, tmp_path, "-c")
    expected = cycles(portent.json(obj, "--cpu", core)["regions"])
    assert len(expected) == 4
    text = portent.json(compile_for(target, tmp_path, "-S", "-g"), "--cpu", core)
    assert (cycles(text["regions"]), text["warnings"]) == (expected, [])
    dumpers = ["llvm-objdump-22 -dr" + flags for flags in
               ["", " --no-show-raw-insn", " --no-leading-addr", " --symbolize-operands"]]
    if "apple" in target:
        dumpers += ["llvm-objdump-22 --macho -d", "llvm-objdump-22 --macho -d --no-show-raw-insn"]
    elif core == "skylake":
        dumpers += ["objdump -dr", "objdump -drw -Mintel --no-show-raw-insn",
                    "objdump -dr --no-addresses"]
    for dumper in dumpers:
        listing = portent.json("-", "--cpu", core, stdin=dump(dumper, obj))
        assert (cycles(listing["regions"]), listing["warnings"]) == (expected, []), dumper


def test_otool_listings_name_their_functions(portent, tmp_path):
    obj = compile_for("arm64-apple-macos11", tmp_path, "-c")
    regions = portent.regions(dump("llvm-objdump-22 --macho -d", obj), "neoverse-v2")
    assert [region["function"] for region in regions] == ["_square", "_count", "_apart", "_local"]


@pytest.mark.parametrize("flags", ["", "--no-show-raw-insn", "--no-addresses"])
def test_unresolved_addresses_are_not_neighbours(portent, tmp_path, flags):
    # Taken at face value, the load would overlap the store and wait for it.
    text = "f: movups %xmm0, a(%rip)\nmovups b(%rip), %xmm0\ndecq %rdi\njne f\n"
    subprocess.run(["as", "-o", tmp_path / "k.o"], input=text, text=True, check=True)
    result = portent.json("-", "--cpu", "skylake",
                          stdin=dump(f"objdump -d {flags}", tmp_path / "k.o"))
    assert cycles(result["regions"]) == [1]
    assert "objdump -dr" in result["warnings"][0]


def test_branch_targets_are_found_without_addresses_or_bytes(portent):
    text = ("<f>:\n\txor %eax,%eax\n\tnopw 0x0(%rax,%rax,1)\n\timul %rax,%rax\n\tdec %rdi\n"
            "\tjne <f+0x{:x}>\n\tret\n")
    assert cycles(portent.regions(text.format(8), "skylake")) == [3]
    before_symbol = text.replace("<f>", "<f-0x20>").replace("f+", "f-").format(0x20 - 8)
    assert cycles(portent.regions(before_symbol, "skylake")) == [3]
    done = portent.run("-", stdin=text.format(9), status=1)
    assert "<stdin>:6: the listing shows no addresses" in done.stderr


@pytest.mark.parametrize("text, core, expected", [
    (".macro m\nimul foo+8(%rip), %rax\n.endm\nm", "skylake", "imulq foo+8(%rip), %rax"),
    (".macro m\nmovq $a, b(%rip)\n.endm\nm", "skylake", "movq $a, b(%rip)"),
    (".intel_syntax\n.macro m\nmov eax, [4*rdi+a]\n.endm\nm\n.data\n.quad 0\na:", "skylake",
     "mov eax, dword ptr [4*rdi + a]"),
    (".macro m\nldr x0, [x1, :lo12:a+8]\n.endm\nm", "neoverse-v2", "ldr x0, [x1, :lo12:a+8]"),
    (".macro m\nadrp x0, a\n.endm\nm", "neoverse-v2", "adrp x0, a"),
])
def test_disassembled_text_names_symbols(portent, text, core, expected):
    assert texts(portent.regions(text, core)) == [expected]


@pytest.mark.parametrize("name", """
    ABS8 DTPOFF DTPREL GOT GOTENT GOTNTPOFF GOTOFF GOTPCREL GOTPCREL_NORELAX GOTREL GOTTPOFF
    INDNTPOFF IMGREL NTPOFF PCREL PLT PLTOFF SECREL32 SIZE tlscall tlsdesc TLSGD TLSLD TLSLDM TLVP
    TLVPPAGE TLVPPAGEOFF TPOFF PAGE PAGEOFF GOTPAGE GOTPAGEOFF FUNCINIT 400d99999999999a""".split())
def test_no_specifier_stops_the_analysis(portent, name):
    data = [".byte {}", ".short {}", ".long {}", ".quad {}", ".long {}-."]
    for core, loop, uses in [
        ("skylake", "1: imulq %rax, %rax; jne 1b; ret",
         ["movq {}(%rip), %rax", "leaq {}(%rax), %rax", "movabsq ${}, %rax", "call {}"]),
        ("neoverse-v2", "1: fmul d0, d0, d0; cbnz x0, 1b; ret",
         ["adrp x0, {}", "add x0, x0, {}", "ldr x0, [x0, {}]", "bl {}"]),
    ]:
        text = "\n".join([loop] + [use.format("x@" + name) for use in uses + data])
        assert cycles(portent.regions(text, core, "--loop", "1")) == [3]


def test_a_universal_binary_gives_the_slice_of_the_core(portent, tmp_path):
    slices = []
    for target in ["x86_64-apple-macos11", "arm64-apple-macos11"]:
        slices.append(compile_for(target, tmp_path, "-c").rename(tmp_path / target))
    subprocess.run(["llvm-lipo-22", "-create", *slices, "-output", tmp_path / "fat"], check=True)
    result = portent.json(tmp_path / "fat", "--isa", "aarch64", "--cpu", "neoverse-v2")
    assert "its arm64 slice is analysed" in result["warnings"][0]
    assert "x86_64 slice" in portent.run(tmp_path / "fat", "--cpu", "skylake").stderr


@pytest.mark.parametrize("choice", [["--function", "twin"], ["--function", "tw*"],
                                    ["--loop", "twin:1"]])
def test_a_function_is_found_by_its_alias(portent, tmp_path, choice):
    source = SOURCE + 'void twin(long) __attribute__((alias("square")));\n'
    subprocess.run(["clang-22", "-O1", "-c", "-xc", "-", "-o", tmp_path / "k.o"], input=source,
                   text=True, check=True)
    [region] = portent.json("analyze", tmp_path / "k.o", *choice)["regions"]
    assert region["function"] == "square"


@pytest.mark.parametrize("flags", ["", "--no-show-raw-insn"])
def test_a_literal_pool_keeps_its_address_in_a_listing_without_any(portent, tmp_path, flags):
    text = "f: ldr x3, =0x123456789abc\nb 1f\n.ltorg\n1: mul x0, x0, x3\nsubs x1, x1, 1\nb.ne 1b\n"
    subprocess.run(["clang-22", "--target=aarch64-linux-gnu", "-c", "-xassembler", "-", "-o",
                    tmp_path / "k.o"], input=text, text=True, check=True)
    listing = dump(f"llvm-objdump-22 -d --no-leading-addr {flags}", tmp_path / "k.o")
    [loop] = portent.regions(listing, "neoverse-v2")
    assert [each.split()[0] for each in texts([loop])] == ["mul", "subs", "b.ne"]
