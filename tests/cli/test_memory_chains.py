"""Recurrences through memory whose addresses take more than sums to follow. Each loop loads a
number, multiplies it five times by itself and stores it, so a chain takes at least 15 cycles."""
import platform

import pytest

CHAIN = 5 * 3


def x86(before, load, store, step, end="dec r15; jnz top"):
    work = "; ".join(["imul ebx, ebx"] * 5)
    text = (f".intel_syntax noprefix; f:; {before}; top:; {load}; {work}; {store}; {step}; {end}; "
            "done:; ret\n")
    return text.replace("; ", "\n")


def recurrence(portent, text, cpu="skylake"):
    """The cycles of the chain through memory, and the iterations that it spans."""
    [region] = portent.regions(text, cpu)
    chains = [one for one in region["recurrences"] if one["through_memory"]]
    return chains and (chains[0]["latency"], chains[0]["iterations"])


def rows(second_row):
    return x86(f"lea rsi, [rdx + {second_row}]; imul rsi, r8; imul rdx, r8; add rsi, rdi; "
               "add rdx, rdi", "mov ebx, [rdx]", "mov [rsi], ebx", "add rsi, r8; add rdx, r8")


def ring(ahead):
    return x86("nop", f"lea edx, [rax + {ahead}]; and edx, 63; mov ebx, [rdi + 4*rdx]",
               "mov edx, eax; and edx, 63; mov [rdi + 4*rdx], ebx", "inc eax")


def counted(step):
    return x86("mov eax, 1", "mov ebx, [rdi + 4*rax - 4]", "mov [rdi + 4*rax], ebx", step,
               "cmp rax, rsi; jbe top")


def reloaded(between):
    return x86(f"mov r12, [r13 + 8]; {between}", "mov rdx, [r13 + 8]; mov ebx, [rdx + 4*rax - 4]",
               "mov [r12 + 4*rax], ebx", "inc rax")


CHAINS = {
    "rows by products": (rows(1), 1),
    "every third row": (rows(3), 3),
    "a product in the loop": (
        x86("nop", "lea rdx, [rax - 1]; imul rdx, r8; mov ebx, [rdi + 4*rdx]",
            "mov rdx, rax; imul rdx, r8; mov [rdi + 4*rdx], ebx", "inc rax"), 1),
    "a ring": (ring(63), 1),
    "a delay line": (ring(61), 3),
    "a ring of four": (x86("nop", "mov edx, eax; and edx, 3; mov ebx, [rdi + 4*rdx]",
                           "mov [rdi + 4*rdx], ebx", "inc eax"), 4),
    "a ring whose index is masked as it steps": (
        x86("nop", "lea edx, [rax - 1]; and edx, 63; mov ebx, [rdi + 4*rdx]",
            "mov [rdi + 4*rax], ebx", "inc eax; and eax, 63"), 1),
    "two buffers": (x86("nop", "mov edx, eax; and edx, 1; mov ebx, [rdi + 4*rdx]",
                        "xor edx, 1; mov [rdi + 4*rdx], ebx", "inc eax"), 1),
    "an index that flips in the frame": (
        x86("mov qword ptr [rsp - 8], 0", "mov rax, [rsp - 8]; mov ebx, [rdi + 4*rax]",
            "mov [rdi + 4*rax], ebx", "xor qword ptr [rsp - 8], 1"), 2),
    "an odd index": (x86("xor eax, eax", "mov ebx, [rdi + 4*rax - 4]",
                         "mov rdx, rax; or rdx, 1; mov [rdi + 4*rdx], ebx", "add rax, 2"), 1),
    "an offset made an index": (
        x86("xor eax, eax", "mov rdx, rax; shr rdx, 2; mov ebx, [rdi + 4*rdx - 4]",
            "mov [rdi + rax], ebx", "add rax, 4"), 1),
    "a pointer that is loaded again": (reloaded("nop"), 1),
    "a range that counts down": (
        x86("mov rdx, rax", "dec rdx; cmove rdx, rax; mov ebx, [rdi + 4*rax]",
            "mov [rdi + 4*rax - 4], ebx", "cmp rax, 1; je done; mov rax, rdx", "jmp top"), 1),
    "a short counter": (x86("nop", "movzx eax, dx; mov ebx, [rdi + 4*rax - 4]",
                            "mov [rdi + 4*rax], ebx", "inc edx"), 1),
    "an inclusive range": (
        counted("mov rcx, rax; cmp rax, rsi; adc rax, 0; cmp rcx, rsi; jae done"), 1),
    "a signed inclusive range": (
        counted("xor ecx, ecx; cmp rax, rsi; setl dl; jge done; mov cl, dl; add rax, rcx"), 1),
    "a scaled index": (x86("lea rdx, [rdi + 4*r8]; xor eax, eax", "mov ebx, [rdi + 4*rax]",
                           "mov [rdx + 4*rax], ebx", "add rax, r8"), 1),
    "a step through a copy": (x86("lea rdx, [rdi + r8]; xor eax, eax", "mov ebx, [rdi + rax]",
                                  "mov [rdx + rax], ebx", "lea rcx, [rax + r8]; mov rax, rcx"), 1),
    "two buffers from an unknown start": (
        x86("nop", "mov ebx, [rdi + 4*rax]", "mov [rdi + 4*rax], ebx", "xor rax, 1"), 2),
    "a count of two pointers' distance": (
        x86("mov rax, rsi; sub rax, rdi; sar rax, 2", "mov ebx, [rsi - 4]",
            "mov [rdi + 4*rax], ebx", "inc rax; add rsi, 4"), 1),
    "a pitch in bytes and in elements": (
        x86("mov rax, rsi; sar rax, 2", "mov ebx, [rdi]", "mov [rdi + 4*rax], ebx",
            "add rdi, rsi"), 1),
    "an index in the upper half": (
        x86("mov rdx, rax; shl rdx, 32; movabs r8, 0x100000000",
            "mov rcx, rdx; sar rcx, 29; mov ebx, [rdi + rcx]", "mov [rdi + 8*rax + 8], ebx",
            "inc rax; add rdx, r8"), 1),
    "two indices in upper halves": (
        x86("movabs r8, 0x100000000; movabs rdx, 5000 << 32; movabs rsi, 5001 << 32",
            "mov rcx, rdx; sar rcx, 29; mov ebx, [rdi + rcx]",
            "mov rcx, rsi; sar rcx, 29; mov [rdi + rcx], ebx", "add rsi, r8; add rdx, r8"), 1),
    "rows by an index and by a pointer": (
        x86("xor edx, edx; mov rsi, rdi; rows:; mov rax, rdx; mov rcx, rsi",
            "mov ebx, [rdi + 4*rax]", "mov [rcx + 4], ebx", "inc rax; add rcx, 4",
            "dec r15; jnz top; add rdx, r8; lea rsi, [rsi + 4*r8]; dec r14; jnz rows"), 1),
    "a path that starts above the others": (
        x86("lea rsi, [rdi - 4]; jmp middle", "mov ebx, [rsi + 4*rax]", "mov [rdi + 4*rax], ebx",
            "inc rax; middle:; cmp byte ptr [rdx + rax], 0; jne top", "inc rax; jnz middle"), 1),
    "offsets a stride apart": (x86("lea r9, [r10 + r8]", "mov ebx, [rdi + r10]",
                                   "mov [rdi + r9], ebx", "add rdi, r8"), 1),
}


@pytest.mark.parametrize("name", CHAINS)
def test_the_chain_is_found(portent, name):
    text, distance = CHAINS[name]
    latency, iterations = recurrence(portent, text)
    # Skylake forwards a store in four or five cycles.
    assert CHAIN + 4 <= latency <= CHAIN + 5.5 and iterations == distance


def random_updates(copies):
    update = "imul rax, r8; add rax, r9; mov rdx, rax; shr rdx, 54; inc dword ptr [rdi + 4*rdx]"
    return x86("nop", "; ".join([update] * copies), "nop", "nop")


@pytest.mark.parametrize("text", [
    reloaded("call g"), reloaded("mov [r13 + 8], rsi"), reloaded("add qword ptr [r13 + 8], 64"),
    reloaded("test esi, esi; jz top; mov [r13 + 8], rsi"),
    reloaded("mov [r13 + 8*rcx], rsi"), reloaded("xchg [rsi], ecx"),
    x86("mov rdx, rsi; xor rdx, 1; lea rsi, [rdi + 4*rsi]; lea rdx, [rdi + 4*rdx]",
        "mov ebx, [rsi + 4*rax]", "mov [rdx + 4*rax], ebx", "inc rax"),
    x86("nop", "xor ecx, ecx; cmp rax, 5; sete cl; mov rdx, rax; sub rdx, rcx; "
        "mov ebx, [rdi + 4*rdx]",
        "mov [rdi + 4*rax], ebx", "cmp rax, 5; je done; inc rax"),
    x86("nop", "mov rdx, rax; xor rdx, 1; mov ebx, [rdi + 4*rdx]", "mov [rdi + 4*rdx + 8192], ebx",
        "add rax, 7"),
    x86("xor eax, eax", "mov ebx, [rdi + 8*rax]", "mov [rdi + 4*rax], ebx", "add rax, rax"),
    x86("xor edx, edx; mov rsi, rdi; rows:; mov rax, rdx; mov rcx, rsi",
        "mov ebx, [rdi + 4*rax]", "mov [rcx + 4], ebx", "inc rax; add rcx, 4",
        "dec r15; jnz top; add rdx, r8; lea rsi, [rsi + 8*r8]; dec r14; jnz rows"),
    x86("imul rsi, r9; imul rsi, r10; lea rsi, [rdi + 8*rsi]; xor eax, eax; xor edx, edx; "
        "movabs r8, 0x100000000", "mov rcx, rdx; sar rcx, 29; mov ebx, [rdi + rcx]",
        "mov [rsi + 8*rax + 8], ebx", "inc rax; add rdx, r8"),
    rows(-1), random_updates(1), random_updates(4), random_updates(16),
    counted("cmp ebx, esi; adc rax, 0"), counted("cmp rax, 3; adc rax, 0")])
def test_no_chain_is_made_up(portent, text):
    assert not recurrence(portent, text)


@pytest.mark.parametrize("text", [
    ring(63), x86("nop", "mov rdx, rax; shr rdx, 4; mov ebx, [rdi + 4*rdx]", "nop", "add rax, r8")])
def test_a_ring_and_a_fixed_point_index_have_no_stride(portent, text):
    [region] = portent.regions(text, "skylake")
    assert {access["kind"] for access in region["metrics"]["accesses"]} == {"indirect"}


@pytest.mark.parametrize("row, step", [
    ("madd x3, x1, x8, x0; sub x4, x1, 1; madd x2, x4, x8, x0", "add x1, x1, 1"),
    ("smull x4, w1, w9; add x3, x0, x4; sub x2, x3, 12", "add x1, x1, 1"),
    ("sub w4, w1, 1; ubfiz x4, x4, 3, 6; add x2, x0, x4; and x3, x1, 63; add x3, x0, x3, lsl 3",
     "add x1, x1, 1"),
    ("lsl x4, x1, 32; add x2, x0, x4, asr 29; add x3, x0, x1, lsl 3; add x3, x3, 8",
     "add x1, x1, 1"),
    ("add x3, x0, w1, uxth 3; and w4, w1, 65535; add x2, x0, x4, lsl 3; sub x2, x2, 8",
     "add w1, w1, 1"),
    ("add x3, x0, x1, lsl 3; sub x2, x3, 8", "cmp x1, x5; cinc x1, x1, lo; b.hs done"),
])
def test_the_chain_is_found_on_aarch64(portent, row, step):
    text = (f"f:; mov w9, 12; top:; {row}; ldr x7, [x2]; mul x7, x7, x7; str x7, [x3]; {step}; "
            "subs x15, x15, 1; b.ne top; done:; ret\n")
    assert recurrence(portent, text.replace("; ", "\n"), "neoverse-v2")[1] == 1


needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")


@needs_x86
@pytest.mark.usefixtures("little_patience")
@pytest.mark.parametrize("name", [name for name, (_, distance) in CHAINS.items() if distance == 1])
def test_the_chain_is_timed(portent, name):
    """Without it the five products take five cycles, or ten beside a busy sibling thread."""
    [region] = portent.regions(CHAINS[name][0], "skylake", "--measure")
    assert region["measurement"]["cycles"] > 0.9 * CHAIN


@needs_x86
@pytest.mark.usefixtures("little_patience")
def test_a_stride_in_the_frame_can_lead_backwards(portent):
    text = x86("nop", "mov rax, [rbp - 8]; mov ebx, [rax]", "mov rax, [rbp - 16]; shl rax, 3",
               "neg rax; add [rbp - 8], rax")
    [region] = portent.regions(text, "skylake", "--measure")
    assert region["measurement"]["cycles"] > 0


@pytest.mark.parametrize("count, is_chain", [("asr x4, x4, 3", True), ("ubfx x4, x4, 3, 8", False)])
def test_a_count_of_two_pointers_distance_on_aarch64(portent, count, is_chain):
    text = (f"f:; sub x4, x1, x0; {count}; top:; ldr x5, [x1, -8]; mul x5, x5, x5; "
            "str x5, [x0, x4, lsl 3]; add x4, x4, 1; add x1, x1, 8; "
            "subs x9, x9, 1; b.ne top; ret\n")
    assert bool(recurrence(portent, text.replace("; ", "\n"), "neoverse-v1")) == is_chain
