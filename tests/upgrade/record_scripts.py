"""Runs $BINARY in each mode, on one server and on a quorum, and records the scripts that it sends.

Prints a SCRIPT LOAD for each, as input for `redis-cli --pipe`.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))

import resp
from proxy import Proxy
from servers import Servers

CALLS = [
    "--ttl 2s job sleep 1.1",
    "--once-per 1h --keep-output job echo",
    "--once-per 1h --standby 10ms job true",
    "--shared --lock second job true",
    "--acquire --ttl 1h --token secret job",
    "--wait 50ms job true",
    "--renew --ttl 1h --token secret job",
    "--release --token secret job",
    "--acquire --ttl 1h job",
    "--revoke job",
    "--status job", "--history job", "--log job", "--list", "--health", "--metrics", "--check",
    "--pause job", "--resume job", "--pause j*", "--resume j*", "--forget job",
]


class Recorder(Proxy):
    scripts = set()

    def notice(self, link, words):
        super().notice(link, words)
        if words[0] == b"EVAL":
            self.scripts.add(words[1])
        elif words[:2] == [b"SCRIPT", b"LOAD"]:
            self.scripts.add(words[2])


def run_each_mode(urls, home):
    """A call may be refused, since it has sent its script by then."""
    environment = {"PATH": os.defpath, "HOME": home, "REDLOCK_CONFIG": os.devnull,
                   "REDLOCK_URL": " ".join(urls), "REDLOCK_MIN_UPTIME": "0"}
    for call in CALLS:
        subprocess.run([os.environ["BINARY"], *call.split()], env=environment, timeout=60,
                       stdin=subprocess.DEVNULL, capture_output=True)


def main():
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        servers = stack.enter_context(Servers(Path(home, "servers")))
        urls = [stack.enter_context(Recorder(servers.single().port)).url for _ in range(4)]
        run_each_mode(urls[:1], home)
        run_each_mode(urls[1:], home)
    if not Recorder.scripts:
        sys.exit("record_scripts: the program sent no script")
    for script in sorted(Recorder.scripts):
        sys.stdout.buffer.write(resp.encode("SCRIPT", "LOAD", script))


main()
