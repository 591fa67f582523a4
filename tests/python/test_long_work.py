"""What happens while a large table is being encoded."""

import os
import pty
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

ROWS = b"3,4\n" * 500_000


def start_on_a_pipe(words, folder, **options):
    """Returns once it has taken enough to be well into the work, and it then waits for more."""
    process = subprocess.Popen(words, cwd=folder, stdin=subprocess.PIPE, **options)
    process.stdin.write(ROWS * 4)
    process.stdin.flush()
    return process


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_the_old_file_and_leaves_nothing(tmp_path, command, ending):
    (tmp_path / "out.npy").write_text("old")
    words = [command, "encode", "-", "-o", "out.npy", "--memory", "16M"]
    with start_on_a_pipe(words, tmp_path) as process:
        descriptors = f"/proc/{process.pid}/fd"
        opened = [os.readlink(f"{descriptors}/{name}") for name in os.listdir(descriptors)]
        assert any(name.startswith(str(tmp_path)) for name in opened), "it has not begun to write"
        process.send_signal(ending)
        assert process.wait(30) == -ending
    assert os.listdir(tmp_path) == ["out.npy"]
    assert (tmp_path / "out.npy").read_text() == "old"


def test_ctrl_c_reaches_python_while_it_waits_for_rows(tmp_path):
    words = [sys.executable, "-c", "import qferry; qferry.encode('-')"]
    with start_on_a_pipe(words, tmp_path, stderr=subprocess.PIPE) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert b"KeyboardInterrupt" in process.stderr.read()


@pytest.mark.parametrize("call", ["load('-')", "encode('-', out=numpy.empty(2, complex))"])
def test_ctrl_c_reaches_python_while_it_waits_for_the_first_lines(call):
    words = [sys.executable, "-uc", f"import numpy, qferry; print(); qferry.{call}"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, **pipes) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_ctrl_c_ends_a_long_computation():
    program = """
import numpy, qferry
print()
try:
    qferry.fidelity_kernel(numpy.random.rand(9000, 16), encoding="qiskit-zz", device="cpu")
except KeyboardInterrupt:
    print(qferry.encode([0, 2])[1].real)
"""
    with subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == b"1.0\n"  # the work would take minutes
        finally:
            process.kill()


def test_a_terminal_sees_rows_rate_and_time_left(tmp_path, command):
    np.save(tmp_path / "a.npy", np.ones((500_000, 2)))
    screen, terminal = pty.openpty()
    words = [command, "encode", "a.npy", "-o", "/dev/stdout", "--memory", "16M"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal) as process:
        process.stdout.read(1)
        time.sleep(0.6)  # short work shows no bar
        process.stdout.read()
    shown = os.read(screen, 4096).decode()
    assert re.search(r"Encoding \[[#-]+\] \d+ rows, \d+ rows/s, \d+ (s|min) left", shown), shown


PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_memory_keeps_to_the_budget_however_large_the_table(tmp_path, command, name):
    def peak(rows):
        if name == "a.npy":
            np.save(tmp_path / name, np.ones((rows, 64)))
        else:
            (tmp_path / name).write_text(("1," * 63 + "1\n") * rows)
        words = [command, "encode", name, "-o", "/dev/null", "--memory", "32M", "--device", "cpu"]
        return int(subprocess.check_output([sys.executable, "-c", PEAK, *words], cwd=tmp_path))

    assert peak(400_000) - peak(1) < 32 << 20


PASS = """
import sys, qferry
for _ in qferry.load(sys.argv[1], shuffle=True, memory_budget=32 << 20, device="cpu"):
    pass
"""


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_so_does_a_shuffle(tmp_path, name):
    def peak(rows):
        if name == "a.npy":
            np.save(tmp_path / name, np.ones((rows, 64)))
        else:
            (tmp_path / name).write_text(("1," * 63 + "1\n") * rows)
        words = [sys.executable, "-c", PEAK, sys.executable, "-c", PASS, name]
        return int(subprocess.check_output(words, cwd=tmp_path))

    assert peak(400_000) - peak(1) < 32 << 20
