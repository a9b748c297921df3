import pytest

LOOP = "top:\n{}\ndecq %r15\njnz top\n"


def with_model(portent, path, body):
    return portent.json("analyze", "-", "--model", path, stdin=LOOP.format(body))["regions"][0]


def test_version_1_is_read_whole(portent):
    model = portent.root / "tests" / "fixtures" / "model-v1.toml"
    region = with_model(portent, model, "imulq %rax, %rax")
    assert region["cpu"] == "fixture"
    assert region["bounds"] | {"front_end": 0} == {
        "dependencies": 7, "ports": 1.5, "dispatch": 1.5, "front_end": 0}
    assert with_model(portent, model, "vpaddw %xmm1, %xmm2, %xmm3")["bounds"]["ports"] == 3
    wide = with_model(portent, model, "vpaddw %ymm1, %ymm2, %ymm3")
    assert "avx2" in str(wide["warnings"]).lower()


def test_a_calibrated_file_opens_after_its_base_has_gained_a_unit(portent):
    model = portent.root / "tests" / "fixtures" / "calibrated-v1.toml"
    assert "XL" not in model.read_text()
    assert with_model(portent, model, "bsfq (%rdi), %rax")["bounds"]["ports"] == 3.99
    across = with_model(portent, model, "vperm2f128 $1, %ymm0, %ymm1, %ymm2")
    assert across["ports"]["XL"] == 1


def test_a_file_with_no_room_for_its_base_s_new_unit_opens_without_it(portent, tmp_path):
    units = ["div", "fdiv", "VL0", "VL1", "VS", "L1W"] + [f"u{number}" for number in range(43)]
    path = tmp_path / "core.toml"
    path.write_text(f'version = 1\nextends = "znver3"\nunits = {units}\n')
    ports = with_model(portent, path, "vperm2f128 $1, %ymm0, %ymm1, %ymm2")["ports"]
    assert len(ports) == 64 and ports["FP0"] + ports["FP1"] == 1


def test_a_calibrated_file_opens_after_its_base_has_gained_a_port(portent):
    model = portent.root / "tests" / "fixtures" / "calibrated-zen4-v1.toml"
    assert "BR" not in model.read_text()
    assert with_model(portent, model, "imulq %rax, %rax")["cycles"] == 3
    assert "BR" in with_model(portent, model, "nop")["ports"]


def test_a_file_with_no_room_for_its_base_s_new_port_opens_without_it(portent, tmp_path):
    units = ["div", "fdiv", "VL0", "VL1", "VS", "L1W"] + [f"u{number}" for number in range(43)]
    path = tmp_path / "core.toml"
    path.write_text(f'version = 1\nextends = "znver4"\nunits = {units}\n')
    region = with_model(portent, path, "imulq %rax, %rax")
    assert len(region["ports"]) == 64 and region["cycles"] == 3


@pytest.mark.parametrize("schedulers", [
    "", '{ ports = "alu|agu", uops = 1 }',
    ", ".join(f'{{ ports = "{port}", uops = 2 }}'
              for port in "FP0 FP1 FP2 ST0 AGU0 ALU0 ALU1 ALU2 ALU3".split())])
def test_groups_are_dealt_to_any_schedulers(portent, tmp_path, schedulers):
    path = tmp_path / "core.toml"
    path.write_text(f'version = 1\nextends = "znver4"\n[back_end]\nschedulers = [{schedulers}]\n')
    body = "imulq %rax, %rax\n" * 40 + "addq %rcx, (%rsi,%rdx)\nmulq (%rdi,%rdx)\nmovd %xmm0, %ebx"
    assert with_model(portent, path, body)["cycles"] >= 41 * 3


@pytest.mark.parametrize("setting", [
    '[back_end]\nschedulers = [{ ports = "alu", uops = 96 }]',
    '[back_end]\nschedulers = [{ ports = "ALU0", uops = 24 }]',
    '[port_groups]\nBR = "ALU0|ALU3"'])
def test_a_file_with_another_design_keeps_zen_4_s_four_alus(portent, tmp_path, setting):
    path = tmp_path / "core.toml"
    path.write_text(f'version = 1\nextends = "znver4"\n{setting}\n')
    assert with_model(portent, path, "leaq 1(%rax), %rbx\n" * 7)["cycles"] == 2


def test_a_file_with_no_staging_queue_keeps_zen_4_s_four_pipes(portent, tmp_path):
    path = tmp_path / "core.toml"
    path.write_text('version = 1\nextends = "znver4"\n[back_end]\nstaging_queue = 0\n')
    assert with_model(portent, path, "vpaddd %ymm0, %ymm1, %ymm2\n" * 8)["cycles"] == 2


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(portent, tmp_path):
    path = tmp_path / "core.toml"
    path.write_bytes(b'\xef\xbb\xbfversion = 1\r\nextends = "SKL"\r\n'
                     b'instructions = [{ match = "imul", latency = 9 }]\r\n')
    assert with_model(portent, path, "imulq %rax, %rax")["cycles"] == 9


def test_a_uop_cache_of_no_stated_width_is_no_limit(portent, tmp_path):
    path = tmp_path / "core.toml"
    path.write_text('version = 1\nextends = "skylake"\n[front_end]\nuop_cache_width = 0\n')
    # Seven NOPs and a fused branch are eight slots, four to a cycle.
    assert with_model(portent, path, "nop\n" * 7)["cycles"] == 2


@pytest.mark.parametrize("setting, body, cycles", [
    ("[front_end]\nuop_cache_width = 2", "nop\n" * 13, 7),
    ("[back_end]\nbypass_delay = 0", "vaddps %xmm1, %xmm0, %xmm0\nvpavgw %xmm1, %xmm0, %xmm0", 5)])
def test_a_key_still_counts_where_the_base_has_finer_ones(portent, tmp_path, setting, body, cycles):
    path = tmp_path / "core.toml"
    path.write_text(f'version = 1\nextends = "icelake-server"\n{setting}\n')
    assert with_model(portent, path, body)["cycles"] == cycles


@pytest.mark.parametrize("text, line, message", [
    ('extends = "skylake"', 1, "version = 1"),
    ('version = 99', 1, "up to version 1"),
    ('version = 1\nextends = "pentium-9"', 2, "pentium-9"),
    ('version = 1\nextends = "skylake"\n[rename]\nwidth = 4', 4, "unknown key 'width'"),
    ('version = 1\nextends = "skylake"\n[rename]\ndispatch_width = 0', 4, "from 1 to 64"),
    ('version = 1\nextends = "skylake"\n\ninstructions = [{ uops = "p9" }]', 4, "port 'p9'"),
    ('version = 1\nextends = "skylake"\ninstructions = [{ match = "a{b" }]', 3, "not closed"),
    ('version = 1\nextends = "skylake"\ninstructions = [{ when = "rain" }]', 3, "fact 'rain'"),
    ('version = 1\nextends = "skylake"\ninstructions = [{ latency = "3" }]', 3, "a number"),
    ('version = 1\nextends = "skylake"\n[back_end]\nbypass_delays = [{ from = "float" }]', 4,
     "'from', 'to' and 'cycles'"),
    ('version = 1\nextends = "skylake"\n[back_end]\nearly_domains = ["rain"]', 4, "one of: any"),
    ('version = 1\nextends = "skylake"\n[back_end]\nearly_domains = "any"', 4, "no domain"),
    ('version = 1\nextends = "skylake"\nfusions = [{ first = "", second = "add" }]', 3,
     "'first' names no instruction"),
    ('version = 1\nextends = [', 2, ""),
    ('version = 1\n[=]', 2, ""),
    ('version = 1\né = 1', 2, ""),
])
def test_a_mistake_is_reported_with_its_line(portent, tmp_path, text, line, message):
    path = tmp_path / "bad.toml"
    path.write_text(text)
    error = portent.run("analyze", "-", "--model", path, stdin="nop\n", status=1).stderr
    assert f"bad.toml:{line}: " in error and message in error


@pytest.mark.parametrize("cpu, phrase", [
    ("btver2", "LLVM's table alone"), ("arrowlake", "borrowed from alderlake")])
def test_a_core_without_a_file_says_so(portent, cpu, phrase):
    assert phrase in str(portent.regions(LOOP.format("imull %eax, %eax"), cpu)[0]["warnings"])


def test_llvm_aliases_name_cores_too(portent):
    warnings = portent.regions("top:\nmul x0, x0, x0\nb top\n", "M1")[0]["warnings"]
    assert "borrowed from apple-a7" in str(warnings)


def with_rule(portent, tmp_path, selector):
    path = tmp_path / "core.toml"
    path.write_text('version = 1\nextends = "skylake"\n'
                    f'instructions = [{{ {selector}, latency = 9 }}]\n')
    return with_model(portent, path, "imulq %rax, %rax")


@pytest.mark.parametrize("selector", [
    'match = "IMUL"', 'match = "IMUL64rr"', 'match = "{v,}imul", operands = "R64,R*"'])
def test_mnemonics_and_operands_may_be_in_any_case(portent, tmp_path, selector):
    region = with_rule(portent, tmp_path, selector)
    assert region["cycles"] == 9 and not region["warnings"]


def test_a_mnemonic_that_is_also_an_opcode_s_name_may_be_in_any_case(portent, tmp_path):
    path = tmp_path / "core.toml"
    path.write_text('version = 1\nextends = "skylake"\n'
                    'instructions = [{ match = "LEAVE", uops = "p0:7" }]\n')
    assert with_model(portent, path, "leave")["bounds"]["ports"] == 7


@pytest.mark.parametrize("selector, cause", [
    ('match = "imulq"', "'imulq'"), ('operands = "reg,reg"', "'reg'"), ("bits = 65", "65 bits")])
def test_a_rule_that_selects_nothing_is_named(portent, tmp_path, selector, cause):
    [warning] = with_rule(portent, tmp_path, selector)["warnings"]
    assert "core.toml:3: this selects nothing" in warning and cause in warning


def test_an_unknown_extension_is_named(portent, tmp_path):
    (tmp_path / "core.toml").write_text('version = 1\nextends = "skx"\nextensions.avx512 = false\n')
    done = portent.run("instr", "nop", "--model", tmp_path / "core.toml")
    assert "core.toml:3: no extension is called 'avx512'" in done.stderr


@pytest.mark.parametrize("text, place", [
    ('extends = "znver5"\nports = ["a"]', "core.toml:3: 'ports'"),
    ('extends = ["znver5", "skylake"]', "core.toml:2: 'extends'"),
])
def test_a_clash_with_a_base_has_the_line_of_the_user_s_file(portent, tmp_path, text, place):
    (tmp_path / "core.toml").write_text(f"version = 1\n{text}\n")
    assert place in portent.run("instr", "nop", "--model", tmp_path / "core.toml", status=1).stderr


def test_every_built_in_rule_can_select_something(portent):
    for core in portent.json("cpus")["cpus"]:
        path = portent.root / "models" / f"{core['name']}.toml"
        warnings = portent.run("instr", "nop", "--model", path).stderr
        assert "selects nothing" not in warnings and "no extension" not in warnings


@pytest.mark.parametrize("body, warning", [
    ('[llvm.ports]\nSKLport1 = "p1"', ":4: LLVM's table for skylake has no resource 'SKLport1'"),
    ('[llvm]\ncpu = "haswell"', ":3: [llvm.ports] gives a port to only 0"),
    ('instructions = [{ match = "imul pmuldd", latency = 9 }]', "is called 'pmuldd'"),
])
def test_a_mistake_that_would_pass_unseen_gets_a_warning(portent, tmp_path, body, warning):
    (tmp_path / "a.toml").write_text(f'version = 1\nextends = "skylake"\n{body}\n')
    assert warning in portent.run("--hex", "480fafc0", "--model", tmp_path / "a.toml").stderr


def test_uops_that_would_take_minutes_to_simulate_are_refused(portent, tmp_path):
    (tmp_path / "a.toml").write_text('version = 1\nextends = "skylake"\n'
                                     'instructions = [{ uops = "1000*p0:100000" }]\n')
    done = portent.run("--hex", "90", "--model", tmp_path / "a.toml", status=1)
    assert "a.toml:3" in done.stderr


SLOW_PRODUCTS = 'version = 1\nextends = "skylake"\ninstructions = [{match = "imul", latency = 9}]\n'


def test_a_model_may_come_from_a_pipe(portent, tmp_path):
    code = tmp_path / "k.s"
    code.write_text(LOOP.format("imulq %rax, %rax"))
    assert portent.json(code, "--model", "-", stdin=SLOW_PRODUCTS)["regions"][0]["cycles"] == 9


def test_a_model_without_a_name_is_told_from_its_base(portent, tmp_path):
    model = tmp_path / "slow.toml"
    model.write_text(SLOW_PRODUCTS)
    regions = portent.regions(LOOP.format("imulq %rax, %rax"), "skylake", "--model", model)
    assert {each["cpu"]: each["cycles"] for each in regions} == {str(model): 9, "skylake": 3}
    assert with_model(portent, model, "nop")["cpu"] == "skylake"


@pytest.mark.parametrize("cpus, names", [
    ("llvm:skylake,SKL", ["llvm:skylake", "skylake"]),
    ("llvm:skylake,HSW", ["skylake", "haswell"]),
    ("icelake_server,llvm:icelake-server", ["icelake-server", "llvm:icelake-server"])])
def test_a_table_alone_is_told_from_its_core_s_model(portent, cpus, names):
    regions = portent.json("--hex", "4801d8", "--cpu", cpus)["regions"]
    assert [region["cpu"] for region in regions] == names


def test_an_empty_name_of_a_model_gets_a_warning(portent):
    done = portent.run("instr", "nop", "--cpu", "skylake", "--model", "")
    assert "--model is empty" in done.stderr


@pytest.mark.parametrize("text, cause", [
    ('extends = "intel-core"', ":2: what the model extends is only a part"),
    ('extends = "mine.toml"', ":2: only a built-in core"),
    ('extends = "skylake"\n[rename]\ninstructions = []', ":4: unknown key 'instructions' in [ren"),
    ('extends = "skylake"\ninstructions = [{match = "imul", uops = "1.5*p0"}]', "whole number")])
def test_a_likely_mistake_is_named(portent, text, cause):
    done = portent.run("instr", "nop", "--model", "-", stdin=f"version = 1\n{text}\n", status=1)
    assert cause in done.stderr


def test_input_latencies_override_the_base_s_latency_from_the_destination(portent, tmp_path):
    model = tmp_path / "core.toml"
    model.write_text('version = 1\nname = "mine"\nextends = "znver5"\n'
                     'instructions = [{ match = "vpternlogd", input_latencies = [1] }]\n')
    text = ".intel_syntax noprefix\ntop: vpternlogd zmm0, zmm1, zmm2, 1\ndec ecx\njnz top\n"
    [region] = portent.json("analyze", "-", "--model", model, stdin=text)["regions"]
    assert region["bounds"]["dependencies"] == 1


def write_model(tmp_path, body, base="skylake"):
    (tmp_path / "core.toml").write_text(f'version = 1\nextends = "{base}"\n{body}\n')
    return tmp_path / "core.toml"


def test_a_guessed_load_latency_is_not_credited_to_the_base(portent, tmp_path):
    path = write_model(tmp_path, 'origin = "guessed"\nsource = "mine"\n'
                                 'instructions = [{ match = "mov", load_latency = 9 }]')
    assert "guessed" in portent.run("instr", "mov rax, [rbx]", "--model", path).stdout
    assert "guessed" not in portent.run("instr", "add rax, rbx", "--model", path).stdout


@pytest.mark.parametrize("body, steps", [("pop %rax", 1), ("push %rax\npush %rbx\npush %rcx", 3)])
def test_without_a_stack_engine_each_step_takes_a_cycle(portent, tmp_path, body, steps):
    path = write_model(tmp_path, "rename.stack_engine = false")
    assert with_model(portent, path, body)["bounds"]["dependencies"] == steps


def test_a_prefix_is_no_part_of_a_name(portent, tmp_path):
    [warning] = with_rule(portent, tmp_path, 'match = "lock xadd"')["warnings"]
    assert 'when = "locked"' in warning


def test_what_needs_an_extension_goes_off_with_it(portent, tmp_path):
    path = write_model(tmp_path, "extensions.avx512f = false", "skx")
    assert "avx512bw" in str(with_model(portent, path, "vpaddb %zmm1, %zmm2, %zmm0")["warnings"])
    assert not with_model(portent, path, "vpaddb %ymm1, %ymm2, %ymm0")["warnings"]


def test_a_narrow_retirement_is_named(portent, tmp_path):
    region = with_model(portent, write_model(tmp_path, "rename.retire_width = 1"), "nop\n" * 7)
    assert region["cycles"] == 8 and "retires only 1 slot" in str(region)
