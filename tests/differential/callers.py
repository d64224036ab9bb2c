"""Runs one case under its caller, and tells what that caller could see."""

import contextlib
import fcntl
import os
import pty
import signal
import socket
import subprocess
import sys
import tempfile
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 30
JOB = [sys.executable, "-IS", str(Path(__file__).with_name("job.py"))]
# Has a terminal send a signal as for a key, but before the call returns. termios lacks the name.
TIOCSIG = 0x40045436
PREFIXES = {
    "pipe": ["setsid"],
    "file": ["setsid"],
    "terminal": ["setsid", "--ctty"],
    "nohup": ["setsid", "nohup"],
    "timeout": ["setsid", "timeout", "1h"],
}


@dataclass(frozen=True)
class Result:
    status: int  # negative for a signal
    streams: tuple  # a terminal has only one
    has_survivor: bool


def read_to_end(fd):
    data = bytearray()
    # A terminal that nobody has open gives EIO.
    with open(fd, "rb", buffering=0) as stream, contextlib.suppress(OSError):
        while chunk := stream.read(65536):
            data += chunk
    return bytes(data)


def open_pipe():
    """Each open_ function returns a descriptor, and a function that reads all that it gets."""
    reader, writer = os.pipe()
    return writer, lambda: read_to_end(reader)


def open_file():
    writer, path = tempfile.mkstemp()
    reader = os.open(path, os.O_RDONLY)
    os.unlink(path)
    fcntl.flock(writer, fcntl.LOCK_EX)

    def read():
        # The lock lasts until the last writer has closed the file.
        fcntl.flock(reader, fcntl.LOCK_EX)
        return read_to_end(reader)

    return writer, read


def open_terminal():
    master, slave = pty.openpty()
    modes = termios.tcgetattr(slave)
    modes[1] &= ~termios.OPOST
    modes[3] |= termios.NOFLSH
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    return master, (slave, lambda: read_to_end(os.dup(master)))


def wait_until(condition):
    give_up_at = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > give_up_at:
            raise TimeoutError
        time.sleep(0.005)


def has_passed_term_on(pid):
    """timeout(1) ignores a signal itself once it has sent it to its child."""
    ignored = Path(f"/proc/{pid}/status").read_text().split("SigIgn:")[1].split()[0]
    return int(ignored, 16) >> (signal.SIGTERM - 1) & 1


def signal_and_finish(case, process, master):
    """SIGWINCH takes the same way as the signal, so the job cannot end before that has come."""
    pid = process.pid
    if case.caller == "timeout":
        pid = int(subprocess.check_output(["pgrep", "-P", str(pid)]))
    target = os.pidfd_open(pid)
    if case.signal == "none":
        pass
    elif case.caller == "timeout":
        os.kill(process.pid, signal.SIGALRM)
        wait_until(lambda: has_passed_term_on(process.pid))
    elif case.caller == "terminal" and case.signal in ("SIGINT", "SIGQUIT"):
        fcntl.ioctl(master, TIOCSIG, signal.Signals[case.signal])
    else:
        signal.pidfd_send_signal(target, signal.Signals[case.signal])
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(target, signal.SIGWINCH)
    os.close(target)


def is_answered(connection):
    with contextlib.suppress(ConnectionError):
        connection.send(b".")
        return connection.recv(1) == b"."
    return False


def observe(case, wrapper):
    master = None
    if case.caller == "terminal":
        master, screen = open_terminal()
        streams = [screen]
    else:
        streams = [open_file() if case.caller in ("file", "nohup") else open_pipe() for _ in "12"]
    ours, theirs = socket.socketpair()
    ours.settimeout(PATIENCE)
    job = [*JOB, str(theirs.fileno()), case.signal, case.reaction, case.leftover, case.output,
           str(case.code)]
    process = subprocess.Popen(
        ["env", "--default-signal", *PREFIXES[case.caller], *wrapper, *job],
        stdin=subprocess.DEVNULL if master is None else streams[0][0],
        stdout=streams[0][0], stderr=streams[-1][0], pass_fds=[theirs.fileno()])
    theirs.close()
    for fd, _ in streams:
        os.close(fd)

    with ThreadPoolExecutor() as pool, ours:
        outputs = [pool.submit(read) for _, read in streams]
        try:
            if ours.recv(1):
                signal_and_finish(case, process, master)
            status = process.wait(PATIENCE)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        has_survivor = is_answered(ours)
    if master is not None:
        os.close(master)
    return Result(status, tuple(output.result() for output in outputs), has_survivor)
