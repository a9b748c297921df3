"""The pages of `--format html`, in a real browser."""
import re
import subprocess

from browser import browse
from test_profile_report import VERSION_1, link_app

MARKUP = "</script><!--<img src=x>"
SUM = "addsd (%rdi,%rax,8), %xmm0\nincq %rax"


def function(name, body=SUM):
    return (f'.p2align 4\n.type "{name}", @function\n"{name}":\n1:\n{body}\njne 1b\nret\n'
            f'.size "{name}", .-"{name}"\n')


def assemble(folder, text):
    (folder / "code.s").write_text(text)
    subprocess.run(["as", "code.s", "-o", "code.o"], cwd=folder, check=True)
    return folder / "code.o"


def with_source(path):
    return (f'.file 1 "{path}"\n' + function(
        "f" + MARKUP, ".loc 1 2\naddsd (%rdi,%rax,8), %xmm0\n.loc 1 1\nincq %rax"))


def test_analyze_shows_markup_as_text_and_links_source_to_assembly(portent, tmp_path):
    source, page = tmp_path / "sum.c", tmp_path / "page.html"
    source.write_bytes(f"for (;;) // {MARKUP}\r\n  s += x[i]; // ".encode() + b"\xff\r\n")
    code = assemble(tmp_path, with_source(source))
    portent.run("analyze", code, "--cpu", "skylake", "-o", page)
    assert not re.search(r"(src|href)=\"?(https?:)?//", page.read_text())
    seen = browse(page, """
        const seen = { title: texts("#detail h2")[0], source: texts(".source-line > :last-child"),
          images: all("img").length, figure: texts("#detail .figure")[0],
          advice: texts(".advice b"),
          carried: all(".recurrence path.carried").length, ports: texts(".heat th[scope=col]"),
          timeline: all(".timeline-row.first").length };
        all(".source-line")[1].click();
        seen.lit_by_source = texts(".assembly .lit .code");
        all(".assembly tr")[2].dispatchEvent(new MouseEvent("mouseenter"));
        seen.lit_by_assembly = texts(".source .lit > :first-child");
        const background = () => getComputedStyle(document.body).backgroundColor;
        const before = background();
        all("#theme")[0].click();
        return { ...seen, theme_changed: background() !== before };""")
    assert MARKUP in seen["title"] and seen["images"] == 0
    assert seen["source"] == [f"for (;;) // {MARKUP}", "  s += x[i]; // \ufffd"]
    assert seen["figure"] == "4.00 cycles"
    assert "Vectorize the loop" in seen["advice"]
    assert (seen["carried"], seen["timeline"]) == (1, 4)
    assert {"p0", "p1", "p2", "p3"} <= set(seen["ports"])
    assert seen["lit_by_source"] == ["addsd (%rdi,%rax,8), %xmm0"]
    assert seen["lit_by_assembly"] == ["1"]
    assert seen["theme_changed"]


def test_embeds_no_file_that_is_not_source_code(portent, tmp_path):
    (tmp_path / "notes.txt").write_text("private\nprivate\n")
    code = assemble(tmp_path, with_source(tmp_path / "notes.txt"))
    page = portent.run("analyze", code, "--cpu", "skylake", "--format", "html").stdout
    assert "notes.txt" in page and "private" not in page


def test_ten_thousand_loops_sort_filter_and_take_keys(portent, tmp_path):
    slowest = function("slowest", "divsd %xmm1, %xmm0\nincq %rax")
    others = "".join(function(f"f{i}", "incq %rax") for i in range(9999))
    code = assemble(tmp_path, others + slowest)
    portent.run("loops", code, "--cpu", "skylake", "-o", tmp_path / "page.html")
    seen = browse(tmp_path / "page.html", """
        const names = () => texts(".tree-body .tree-row > :first-child");
        const seen = { count: texts(".toolbar [aria-live]")[0], drawn: names().length };
        all(".tree-header button").find((button) => button.textContent === "Cycles").click();
        seen.sorted = names().slice(0, 3);
        all(".tree")[0].focus();
        press("ArrowLeft");
        seen.collapsed = names().slice(0, 2);
        press("End");
        await navigate(() => press("Enter"));
        seen.opened = texts("#detail h2")[0];
        press("/");
        document.activeElement.value = "F1234";
        document.activeElement.dispatchEvent(new Event("input"));
        return { ...seen, filtered: names() };""")
    assert seen["count"] == "10,000 shown" and seen["drawn"] < 100
    assert seen["sorted"] == ["slowest", "loop 1", "f0"]
    assert seen["collapsed"] == ["slowest", "f0"]
    assert seen["opened"].startswith("f9998, loop 1")
    assert seen["filtered"] == ["f1234", "loop 1"]


def test_a_profile_opens_on_its_hot_loops(portent, tmp_path):
    arguments = ["report", VERSION_1, "--binaries", link_app(tmp_path)]
    portent.run(*arguments, "-o", tmp_path / "page.html")
    loops = [loop for loop in portent.json(*arguments)["loops"] if loop.get("hot_path")]
    seen = browse(tmp_path / "page.html", """
        const seen = { cards: texts(".card strong"), first: texts("#detail h2")[0] };
        await navigate(() => all(".card")[1].click());
        return { ...seen, second: texts("#detail h2")[0], columns: texts(".assembly th") };""")
    assert sorted(seen["cards"]) == sorted(
        f"{loop['function']}, loop {loop['id'].split(':')[1]}" for loop in loops)
    assert seen["first"].startswith(seen["cards"][0])
    assert seen["second"].startswith(seen["cards"][1])
    assert "Samples" in seen["columns"]


def test_a_profile_shows_hot_paths_and_moves_samples_to_their_cause(portent, tmp_path):
    (tmp_path / "a.recording").write_text("\n".join([
        "portent-recording 1", "core skylake", "event cpu-clock 1000000 0",
        "module 0 0123456789abcdef 0 0 /build/app", "stack 0 0+1084 -", "stack 1 0+104d -",
        "stack 2 0+1049 -", "samples 1 1 0*900 1*90 2*10", "end 0 0 0", ""]))
    portent.run("report", tmp_path, "--binaries", link_app(tmp_path), "-o", tmp_path / "page.html")
    seen = browse(tmp_path / "page.html", """
        const column = texts(".tree-header button").indexOf("Hot path") + 1;
        return { cycles: texts(`.tree-body .tree-row > :nth-child(${column})`),
          tree: texts(".tree-body")[0], title: texts("#detail h2")[0],
          sampled: texts(".assembly tr:has(.hot) .code") };""")
    # One imul of 3 cycles where the slowest path has three; an addsd of 4 in both loops of nest.
    assert seen["cycles"] == ["", "3.00", "", "4.00", "4.00"] and "9.00" not in seen["tree"]
    assert seen["title"].startswith("branchy")
    assert [text.split()[0] for text in seen["sampled"]] == ["imulq"]


def test_a_long_name_keeps_its_loop_s_number_and_core(portent, tmp_path):
    page = tmp_path / "page.html"
    portent.run(assemble(tmp_path, function("long" * 40)), "--cpu", "skylake,znver4", "-o", page)
    assert browse(page, """
        return all(".tree .kept").filter((end) => end.getBoundingClientRect().right <=
          end.parentNode.getBoundingClientRect().right + 1).map((end) => end.textContent).sort();
        """) == [":1 on skylake", ":1 on znver4"]


def test_the_tab_stop_of_a_listing_follows_the_focus(portent, tmp_path):
    portent.run(assemble(tmp_path, function("f")), "--cpu", "skylake", "-o", tmp_path / "page.html")
    assert browse(tmp_path / "page.html", """
        const rows = all(".assembly tr:has(td)");
        rows[2].dispatchEvent(new Event("focus"));
        return rows.flatMap((row, position) => (row.tabIndex === 0 ? [position] : []));""") == [2]


def test_a_spin_wait_is_marked_in_the_tree_and_found_by_the_filter(portent, tmp_path):
    (tmp_path / "spin.s").write_text(".globl _start\n_start: pause\ntest %eax, %eax\njne _start\n")
    link_app(tmp_path, source=tmp_path / "spin.s")
    (tmp_path / "a.recording").write_text(
        "portent-recording 1\ncore skylake\nevent cpu-clock 1000000 0\n"
        "module 0 0123456789abcdef 0 0 /build/app\nstack 0 0+1002 -\n"
        "samples 1 1 0*100\nend 0 0 0\n")
    portent.run("report", tmp_path, "--binaries", tmp_path, "-o", tmp_path / "page.html")
    assert "Spin-wait" in browse(tmp_path / "page.html", """
        const filter = all("[type=search]")[0];
        filter.value = "wait";
        filter.dispatchEvent(new Event("input"));
        return texts(".tree-body")[0];""")
