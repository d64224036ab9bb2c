#!/usr/bin/python3
"""Runs a command as the leader of a new session, on a real controlling terminal.

    terminal.py COMMAND [ARG]...

What arrives on stdin is typed (byte 3 is Ctrl-C, 26 is Ctrl-Z), and the screen goes to stdout.
SIGHUP hangs the terminal up. The status is COMMAND's, as a shell would give it. Ctrl-Z needs a
shell with job control as COMMAND: the kernel does not suspend an orphaned process group.

    pid, master = start(["bash", "--norc", "-i"])    # to drive it from Python
"""

import contextlib
import os
import pty
import select
import signal
import sys


class HangUp(Exception):
    pass


def start(command):
    pid, master = pty.fork()
    if pid == 0:
        for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(command[0], command)
    return pid, master


def relay(master):
    """Returns when nothing has the terminal open any more, which Linux reports as EIO."""
    sources = [master, 0]
    with contextlib.suppress(OSError):
        while True:
            for source in select.select(sources, [], [])[0]:
                if data := os.read(source, 4096):
                    os.write(1 if source == master else master, data)
                else:
                    sources.remove(source)


def hang_up(*_):
    raise HangUp


def main(command):
    signal.signal(signal.SIGHUP, hang_up)
    pid, master = start(command)
    try:
        relay(master)
    except HangUp:
        os.close(master)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
