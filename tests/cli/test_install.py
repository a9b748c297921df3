"""What `cmake --install` leaves under a prefix works away from the checkout."""
import pathlib
import subprocess


def test_the_installed_files_and_links_work(portent, tmp_path):
    prefix = tmp_path / "my tools"
    # Naming the component spares the manifest of a real installation.
    subprocess.run(["cmake", "--install", pathlib.Path(portent.path).parent, "--prefix", prefix,
                    "--component", "Unspecified"], check=True, capture_output=True)
    assert ".TH PORTENT" in (prefix / "share/man/man1/portent.1").read_text()
    assert "complete " in (prefix / "share/bash-completion/completions/portent").read_text()
    (prefix / "k.s").write_text("imulq %rax, %rax\n")
    report = subprocess.check_output(
        [prefix / "libexec/portent/iaca3.0", "-arch", "SKL", "k.s"], cwd=prefix, text=True)
    assert "Block Throughput: 3.00 Cycles" in report
