#!/usr/bin/python3
"""Lines waiters up behind a held lock, one by one, releases it, and counts what Redis then does.

    waiters.py PORT COUNT    prints JSON; the lock is "queue-COUNT", and redlock-run is on PATH

in_order    whether every waiter ran, in the order it came
requests    sent by all waiters from the release until the last was through, which took `seconds`
commands    that Redis ran meanwhile, those inside scripts included
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import time

import resp


def main(port, count):
    connection = socket.create_connection(("127.0.0.1", port))
    replies = connection.makefile("rb")

    def call(*words):
        connection.sendall(resp.encode(*words))
        return resp.read(replies)

    name = f"queue-{count}"
    subprocess.run(["redlock-run", "--acquire", "--ttl", "1h", "--token", "gate", name],
                   stdout=subprocess.DEVNULL, check=True)
    waiters = []
    with tempfile.TemporaryFile("a+") as turns:
        for number in range(count):
            waiters.append(subprocess.Popen(
                ["redlock-run", "-q", "-w", "10m", name, "echo", str(number)], stdout=turns))
            while sum(call("ZCARD", key) for key in call("KEYS", f"*\1o{name}")) <= number:
                if waiters[-1].poll() is not None:
                    sys.exit(f"waiter {number} left with {waiters[-1].returncode}")
                time.sleep(0.001)

        call("CONFIG", "RESETSTAT")
        began = time.monotonic()
        subprocess.run(["redlock-run", "--release", "--token", "gate", name], check=True)
        failures = sum(waiter.wait() != 0 for waiter in waiters)
        seconds = time.monotonic() - began
        turns.seek(0)
        in_order = list(map(int, turns)) == list(range(count))

    calls = {command: int(times) for command, times
             in re.findall(r"cmdstat_(\S+):calls=(\d+)", call("INFO", "commandstats"))}
    requests = sum(calls.get(command, 0) for command in ("eval", "evalsha", "blpop"))
    print(json.dumps({"count": count, "failures": failures, "in_order": in_order,
                      "requests": requests, "commands": sum(calls.values()), "seconds": seconds}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
