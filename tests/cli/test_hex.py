"""Machine code as text, in the ways that dumps and debuggers print it."""
import pytest

IMUL_ADD = ["480fafc0", "4801d8"]
# Both orders of its bytes are an instruction: b.ls and stgp.
EITHER_WAY = "0x54000e69"


@pytest.mark.parametrize("text", [
    "48:0f:af:c0:48:01:d8",
    "48: 0f: af: c0: 48: 01: d8",
    "1130:\t48 0f af c0\r\n1134:\t48 01 d8\r\n",
    "1130:48 0f af c0\n1134:,48,01,d8\n",
    "480fafc0:4801d8 \n",
    "  10: 48 0f af c0\n  14: 48 01 d8\n",
    "00000000: 480f afc0 4801 d8                        H...H..\n",
    "00000000  48 0f af c0 48 01 d8                              |H...H..|\n00000007\n",
    "0000   48 0f af c0 48 01 d8",
    "7ff6a1b21000  48 0f af c0  H...\r\n\r\n7ff6a1b21004  48 01 d8  H..\r\n",
    "000000 48 0f af c0 48 01 d8\n000007\n",
    "480fafc0  48 01 d8",
    "0x401000 <ns::f+4>:\t0x48\t0x0f\t0xaf\t0xc0\n0x401004 <ns::f+8>:\t0x48\t0x01\t0xd8\n"])
def test_an_address_is_no_code(portent, text):
    [region] = portent.regions(text, "skylake", "--hex")
    assert [each["hex"] for each in region["instructions"]] == IMUL_ADD


@pytest.mark.parametrize("code, is_warned", [(EITHER_WAY, True), (EITHER_WAY[2:], False)])
def test_an_aarch64_number_gets_a_warning(portent, code, is_warned):
    for command, text in ((["instr", "--hex", code], None), (["-", "--hex"], code),
                          (["batch", "-"], f"hex\n{code}\n")):
        done = portent.run(*command, "--cpu", "neoverse-v2", stdin=text)
        assert ("memory order" in done.stderr) == is_warned


# The second is `add x0, x0, x1`, and `udf` the other way round.
@pytest.mark.parametrize("word, in_memory", [("04912420", "20249104"), ("8b010000", "0000018b")])
def test_a_reversed_word_is_named_as_the_cause(portent, word, in_memory):
    done = portent.run("instr", "--hex", word, "--cpu", "neoverse-v2", status=1)
    assert f"{in_memory} for {word}" in done.stderr


@pytest.mark.parametrize("text, words", [
    ("00000000  90 90  |..|\n*\n00000008\n", "line 2: the dump leaves out"),
    ("4801d8\r\n\r\n48zz\r\n", "line 3: 'zz'")])
def test_an_error_names_its_line(portent, text, words):
    assert words in portent.run("-", "--hex", "--cpu", "skylake", stdin=text, status=1).stderr


def test_a_debugger_s_words_get_a_warning(portent):
    assert "memory order" in portent.run("--hex", "0x1130: 0xc0580ff2", "--cpu", "skylake").stderr


def test_a_colon_in_a_dump_s_text_is_no_address_s(portent):
    [region] = portent.regions("00000000: 660f 3a0b c009      f.:...\n", "skylake", "--hex")
    assert [each["hex"] for each in region["instructions"]] == ["660f3a0bc009"]
