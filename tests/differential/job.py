"""The job of the differential test:  job.py FD SIGNAL REACTION LEFTOVER OUTPUT CODE

FD is a socket to the test. The job says there when it is ready, and ends at the next SIGWINCH. The
process that it leaves behind waits on the same socket, writes one line, answers, and ends.
"""

import os
import signal
import sys


def write(fd, data):
    while data:
        data = data[os.write(fd, data):]


def leave_behind(kind, test, closes_output):
    reader, writer = os.pipe()
    if os.fork():
        os.read(reader, 1)
        return
    # A shell's & does this too.
    for number in signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, signal.SIG_IGN)
    if kind == "setsid":
        os.setsid()
    if kind == "nohup":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if closes_output:
        os.closerange(1, 3)
    os.write(writer, b".")
    if os.read(test, 1):
        if not closes_output:
            write(1, b"late\n")
        os.write(test, b".")
    os._exit(0)


def main(test, name, reaction, leftover, output, code):
    # Python has changed these.
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    if leftover != "none":
        leave_behind(leftover, int(test), output == "closes")

    awaited = {signal.SIGWINCH}
    if name != "none" and reaction == "ignores":
        signal.signal(signal.Signals[name], signal.SIG_IGN)
    elif name != "none" and reaction != "dies":
        awaited.add(signal.Signals[name])
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    lines = 30_000 if output == "fills" else 1
    write(1, b"".join(b"out %d\n" % i for i in range(lines)))
    write(2, b"".join(b"err %d\n" % i for i in range(lines)))
    if output == "closes":
        os.closerange(1, 3)
    os.write(int(test), b".")

    if signal.sigwait(awaited) != signal.SIGWINCH:
        if output != "closes":
            write(1, b"handled\n")
        if reaction == "handles":
            signal.sigwait({signal.SIGWINCH})
    os._exit(int(code))


main(*sys.argv[1:])
