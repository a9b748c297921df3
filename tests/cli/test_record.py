"""`portent record` on real runs. Skipped where the kernel refuses perf_event_open."""
import os
import pathlib
import pty
import shlex
import shutil
import signal
import subprocess
import time

import pytest

SOURCE = pathlib.Path(__file__).parent / "programs" / "spin.c"


@pytest.fixture(scope="module", autouse=True)
def sampling_allowed(portent, tmp_path_factory):
    probe = subprocess.run([portent.path, "record", "-o", tmp_path_factory.mktemp("probe"), "--",
                            "true"], capture_output=True, text=True)
    if "refuses perf_event_open" in probe.stderr:
        assert "perf_event_paranoid" in probe.stderr
        pytest.skip(probe.stderr.strip())


def compile_spin(output, *flags):
    subprocess.run(["gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-Wl,--build-id",
                    *flags, SOURCE, "-o", output, "-ldl"], check=True)
    return output


@pytest.fixture(scope="module")
def spin(tmp_path_factory):
    return compile_spin(tmp_path_factory.mktemp("spin") / "spin", "-fPIE", "-pie")


@pytest.fixture
def record(portent, tmp_path):
    """Records a command, and gives the report."""
    def run(*command, flags=(), **options):
        portent.run("record", "-o", tmp_path / "run", *flags, "--", *command, **options)
        return portent.json("report", tmp_path / "run", "--cpu", "skylake")
    return run


def samples_by_function(report):
    return {(os.path.basename(each["module"]), each["name"]): each["samples"]
            for each in report["functions"]}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_three_to_one(record, spin):
    # Thousands of samples over finely interleaved phases put 3 points beyond five sigmas.
    first, second = record(spin, "split", 3000, flags=["-F", 4999])["loops"][:2]
    assert (first["id"], second["id"]) == ("heavy:1", "light:1")
    assert 100 * first["samples"] / (first["samples"] + second["samples"]) == pytest.approx(
        75, abs=3)
    assert first["source"]["file"] == str(SOURCE)
    # imul and add.
    assert first["hot_path_cycles"] == 4


def test_follows_threads_children_and_libraries(record, spin, tmp_path):
    one = compile_spin(tmp_path / "one.so", "-shared", "-fPIC")
    two = shutil.copy(one, tmp_path / "two.so")
    report = record("sh", "-c", '"$@"; true', "sh", spin, "family", one, two)
    seen = samples_by_function(report)
    for name in [("spin", "in_thread"), ("spin", "in_child"), ("one.so", "heavy"),
                 ("two.so", "light")]:
        assert seen[name] > 5
    assert ("one.so", "light") not in seen and ("two.so", "heavy") not in seen
    in_child = next(each for each in report["functions"] if each["name"] == "in_child")
    assert in_child["callers"][0]["chain"][:2] == ["run_for", "main"]


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_passes_on_the_status(record, script, status):
    assert record("sh", "-c", script, status=status)["ranks"][0]["exit_status"] == status


def test_leaves_the_programs_streams_and_flags_alone(portent, tmp_path):
    done = portent.run("record", "-q", "-o", tmp_path, "--", "sh", "-c", 'cat; echo "$@"', "sh",
                       "--help", "-o", "--", stdin="in\n")
    assert (done.stdout, done.stderr) == ("in\n--help -o --\n", "")


def test_the_command_that_it_suggests_can_be_pasted(portent, tmp_path):
    folder = tmp_path / "it's here"
    command = portent.run("record", "-o", folder, "--", "true").stderr.split("`")[1]
    assert shlex.split(command) == ["portent", "report", str(folder)]


def test_missing_program_leaves_no_recording(portent, tmp_path):
    done = portent.run("record", "-o", tmp_path, "--", tmp_path / "absent", status=1)
    assert "cannot run" in done.stderr and list(tmp_path.iterdir()) == []


def test_program_does_not_start_if_the_folder_cannot_be_made(portent, tmp_path):
    (tmp_path / "file").touch()
    portent.run("record", "-o", tmp_path / "file", "--", "touch", tmp_path / "ran", status=1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_ended_by_a_signal(portent, spin, tmp_path, ending):
    command = [portent.path, "record", "-o", tmp_path, "--", spin, "run", "60000"]
    with subprocess.Popen(command, start_new_session=True) as recorder:
        wait_for(lambda: any(path.read_text().count("\nsamples") > 1
                             for path in tmp_path.iterdir()))
        (os.killpg if ending == signal.SIGKILL else os.kill)(recorder.pid, ending)
    report = portent.json("report", tmp_path, "--cpu", "skylake")
    assert ("spin", "heavy") in samples_by_function(report)
    assert report["ranks"][0]["exit_status"] == (None if ending == signal.SIGKILL else 143)


@pytest.mark.parametrize("variables, status", [
    ({}, 128 + signal.SIGUSR1), ({"OMPI_COMM_WORLD_RANK": "0"}, 128 + signal.SIGALRM)])
def test_open_mpi_s_signals_reach_the_program_without_help(portent, tmp_path, variables, status):
    """They go to the group, so one that is passed on too would come twice."""
    command = [portent.path, "record", "-o", tmp_path, "--", "sh", "-c", "echo; exec sleep 60"]
    with subprocess.Popen(command, start_new_session=True, stdout=subprocess.PIPE,
                          env=os.environ | variables) as recorder:
        recorder.stdout.readline()
        os.kill(recorder.pid, signal.SIGUSR1)
        subprocess.run(["sh", "-c", f"kill -ALRM {recorder.pid}"])
    assert recorder.returncode == status


def test_a_hang_up_reaches_the_program(portent, tmp_path):
    process, terminal = pty.fork()
    if process == 0:
        os.execv(portent.path, [portent.path, "record", "-o", tmp_path, "--", "sh", "-c",
                                "echo; exec sleep 60"])
    os.read(terminal, 1)
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) == 128 + signal.SIGHUP


def test_a_closed_pipe_leaves_the_program_s_status(portent, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [portent.path, "record", "-o", tmp_path, "--", "sh", "-c", "exit 7"]
    assert subprocess.run(command, stderr=writer).returncode == 7
    os.close(writer)


def test_notices_a_rebuild(portent, record, spin, tmp_path):
    program = shutil.copy(spin, tmp_path / "spin")
    record(program, "run", 50)
    compile_spin(program, "-O0")
    done = portent.run("report", tmp_path / "run")
    assert "rebuilt" in done.stderr and "heavy" not in done.stdout
    assert "heavy" in portent.run("report", tmp_path / "run", "--binaries", spin.parent).stdout


def test_second_run_in_a_folder_keeps_the_first_and_is_reported(record, spin, tmp_path):
    record(spin, "run", 20)
    assert record("true")["command"] == ["true"]
    assert len(list((tmp_path / "run").iterdir())) == 2


def test_ranks_of_one_launch_need_not_share_a_slurm_step(portent, tmp_path):
    for rank, step in enumerate([{}, {"SLURM_STEP_ID": "0"}]):
        portent.run("record", "-o", tmp_path, "--", "true", env=os.environ | step | {
            "PMIX_RANK": str(rank), "PMIX_NAMESPACE": "9", "SLURM_JOB_ID": "77"})
    assert len(portent.json("report", tmp_path, "--cpu", "skylake")["ranks"]) == 2


@pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
def test_mpi_ranks_are_merged(portent, spin, tmp_path):
    subprocess.run(["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", portent.path,
                    "record", "-o", tmp_path / "run", "--", "sh", "-c",
                    '"$0" run $((50 + 200 * OMPI_COMM_WORLD_RANK))', spin],
                   check=True, timeout=120)
    report = portent.json("report", tmp_path / "run", "--cpu", "skylake")
    first, second = report["ranks"]
    assert (first["rank"], second["rank"]) == (0, 1)
    assert 0 < first["samples"] < second["samples"]
    assert report["loops"][0]["ranks"]["count"] == 2
