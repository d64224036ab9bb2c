"""Large inputs: a crowded Redis that is far away, many locks, and a long crontab."""

import json
import subprocess
import time

from costs import command_statistics
from lockers import TRUE, RedlockRun
from proxy import Proxy
from table import Row

DELAY_SECONDS = 0.03
GIVE_UP_SECONDS = 15
FILL = "for i = ARGV[1], ARGV[1] + 9999 do redis.call('SET', 'session:' .. i, 'x') end"
CRONTAB_LINES = [
    "{minute} 3 * * * /usr/local/bin/backup --shard {n} >>/var/log/backup-{n}.log 2>&1",
    "*/5 * * * * cd /srv/app-{n} && ./report.sh | mail -s 'report {n}' ops",
    "@daily /opt/tools/export-{n} --day \"$(date +\\%F)\"",
    "{minute} 6 1,15 * * test -x /opt/bill-{n} && /opt/bill-{n} --all",
    "{minute} 9-17 * * mon-fri curl -fsS https://example.org/task/{n} >/dev/null",
]


def timed_row(rig, measure, command, must_reach):
    """The seconds of one call, which must succeed. A hopeless one is cut short."""
    started = time.perf_counter()
    try:
        subprocess.run(command, env=rig.environment, stdout=subprocess.DEVNULL, check=True,
                       timeout=GIVE_UP_SECONDS)
        basis = ""
    except subprocess.TimeoutExpired:
        basis = "stopped before its end"
    return Row(f"{measure}, seconds", time.perf_counter() - started, basis, must_reach=must_reach)


def far_away(rig, server):
    proxy = rig.enter_context(Proxy(server.port))
    proxy.delay(DELAY_SECONDS)
    return RedlockRun(rig, proxy.url).invocation


def health(rig):
    count = rig.size(1_000_000, 20_000)
    server = rig.servers.single("--slowlog-log-slower-than", 1000, "--slowlog-max-len", 10_000)
    near = RedlockRun(rig, server.url, "--schedule", "* * * * *")
    for number in range(10):
        rig.time(near.wrap(TRUE, name=f"job-{number}"))
    for first in range(0, count, 10_000):
        server.call("EVAL", FILL, 0, first)
    far = far_away(rig, server)
    server.call("SLOWLOG", "RESET")
    every = timed_row(rig, f"--health among {count:,} other keys, 30 ms away", [*far, "--health"], 5)
    server.call("CONFIG", "RESETSTAT")
    one = timed_row(rig, "  of one plain name", [*far, "--health", "job-1"], 5)
    calls = command_statistics(server, "calls")
    slowest = max((entry[2] for entry in server.call("SLOWLOG", "GET", 10_000)), default=1000)
    return [every, one,
            Row("  searches for that name", calls.get("scan", 0) + calls.get("keys", 0), must_reach=0),
            Row("  Redis's longest call, ms", int(slowest) / 1000, "1 ms at least", must_reach=50)]


def pause(rig):
    count = rig.size(1000, 20)
    server = rig.servers.single()
    near = RedlockRun(rig, server.url)
    for number in range(count):
        rig.time(near.wrap(TRUE, name=f"job-{number}"))
    far = far_away(rig, server)

    def count_paused():
        locks = json.loads(rig.output([*near.invocation, "--list", "--json"]))
        return sum(bool(lock.get("paused")) for lock in locks if lock.get("name", "").startswith("job-"))

    return [timed_row(rig, f"--pause '*' of {count:,} locks, 30 ms away", [*far, "--pause", "*"], 3),
            Row("  locks left unpaused", count - count_paused(), must_reach=0),
            timed_row(rig, "  --resume '*'", [*far, "--resume", "*"], 3),
            Row("  locks left paused", count_paused(), must_reach=0)]


def crontab(rig):
    count = rig.size(10_000, 200)
    file = rig.directory / "crontab"
    file.write_text("".join(CRONTAB_LINES[n % len(CRONTAB_LINES)].format(n=n, minute=n % 60) + "\n"
                            for n in range(count)))
    command = [rig.binary, "--crontab", str(file)]
    return [timed_row(rig, f"converting {count:,} crontab lines", command, 2),
            Row("  lines left unlocked", count - rig.output(command).count(" --schedule "), must_reach=0)]
