#!/usr/bin/python3
"""Seeded crontabs, and a model of how each cron daemon starts a job.

    crontabs.py generate SEED COUNT SCHEDULE DAEMON    prints lines whose jobs write to out/
    crontabs.py guarded SEED COUNT SCHEDULE            prints lines that only some nodes run
    crontabs.py fire DAEMON <CRONTAB                   runs every job once, in turn

DAEMON is debian, cronie or busybox. The jobs call `record FILE ARGUMENT...`, which is beside this.
Guarded jobs call `ran FILE` instead, which is to append the node's name to out/FILE.
"""
import random
import re
import subprocess
import sys

WORDS = [
    "plain", "größe", "日本語", "-n", "--", "a=b", "~", "~/x", "'~'", "''", '""', "{a,b}", "!",
    "'two  blanks'", "'a\tb'", "\"it's\"", "'say \"x\"'", r"it\'s", r'\"', r"a\ b", r"\;", "'a|b;c&d'",
    r"\%", r"'\%d'", r'"\%s"', r"a\\\\b", r"'a\\b'", r"'a\nb'", r'"a\$b"', r"\\\%", r"'\\'",
    "$HOME", '"$COLOUR"', "${UNSET:-a  b}", '"${UNSET:-it\'s}"', "$((6 * 7))", "/etc/passw?",
    "$(echo 'a)b')", '"$(echo "x  y")"', "`echo back`", r"$(date -ud @0 +\%Y)", r"$'a\tb'",
    "$(case x in x) echo y;; esac)", r"a\\;b", r"a\\ b",
]
HASHES = ["a#b", "'a #b'", '"a #b"', r"a\ #b", r"a\\ #b", r"\#", "$#", "${UNSET:-a #b}", "$(echo '#')"]
FORMS = [
    "record {0} {1}", "record {0} {1}", "record {0} {1}", "'record' {0} {1}", "record\t{0}\t{1}",
    "echo {1} >>out/{0}", r"printf '<\%s>' {1} | tr a-z A-Z >>out/{0}", "record {0} {1}; record {0} b",
    "true && record {0} {1}", "false || record {0} {1}", "cd out && echo {1} >>{0}",
    "COLOUR=blue record {0} {1}", "COLOUR=blue; record {0} {1}", ">>out/{0} echo {1}",
    "exec record {0} {1}", "! record {0} {1}", "command record {0} {1}", "nice -n 1 record {0} {1}",
    "(record {0} {1})", "{{ record {0} {1}; }}", "record {0} a; if true; then record {0} {1}; fi",
    "for i in 1 2; do record {0} $i {1}; done", "record {0} {1} & wait", "record {0} {1} 2>&1",
    "record {0} {1} &", "echo ${{BASH_VERSION:+bash}} {1} >>out/{0}",
]
READERS = ["tee -a out/{0}", "cat >>out/{0}", "sort | tee -a out/{0}"]
INPUTS = ["%", "%one", "%one%two%", " %it's \"so\"", r"%100\% a\\b # c", "%$HOME; `x`"]
ENDINGS = ["", "", "", " ", "\t", " # note", " # it's \"odd", "\t#; record never", " #"]

# Every node passes these.
GUARDS = ["[ -d out ] && ", "test -e missing || ", "[ -d out ] || exit 0; ", r"[ `date +\%Y` -gt 2000 ] && "]

# The nodes web-1 to web-3 each have a file ~/is-NAME, and all but web-3 have ~/ready.
TESTS = [
    '[ "$(hostname)" = web-1 ]', "[ `hostname` = web-2 ]", 'test "$(hostname)" != web-1', '[ "$(hostname)" = web-9 ]',
    "[ -f ~/is-web-3 ]", "test -e $HOME/ready", "! [ -f ~/ready ]", "/usr/bin/test -f ~/missing", "[ -d ~ ]",
    r"[ $(date +\%Y) -gt 2000 ]", r"test $(($(date +\%s) / 604800 \% 1)) -eq 1",
]
GUARDED_JOBS = [
    "ran {0}", "ran {0} # note", "ran {0} | cat", "{{ true; ran {0}; }}", "(sleep 0.05; ran {0}) &", "ran {0}%input",
]


def generate(seed, count, schedule, daemon):
    chance = random.Random(seed)
    words = WORDS if daemon == "busybox" else WORDS + HASHES
    print("COLOUR=dark red")
    for number in range(count):
        if number == count // 2:
            print("SHELL=/bin/bash")
        has_input = daemon != "busybox" and chance.random() < 0.15
        arguments = " ".join(
            "".join(chance.choices(words, k=chance.randint(1, 2))) for _ in range(chance.randint(0, 3))
        )
        command = chance.choice(READERS if has_input else FORMS).format(f"job-{number}", arguments)
        # The converter asks about a guard if crons or shells may differ on where its command ends.
        if chance.random() < 0.2 and not re.search(r"[;|&]", command):
            command = chance.choice(GUARDS) + command
        print(schedule, command + chance.choice(ENDINGS) + (chance.choice(INPUTS) if has_input else ""))


def generate_guarded(seed, count, schedule):
    chance = random.Random(seed)
    for number in range(count):
        guard = "".join(f"{test} {chance.choice(['&&', '||'])} " for test in chance.sample(TESTS, chance.randint(1, 3)))
        ending = chance.choice(["", "", "exit; "])
        print(schedule, guard + ending + chance.choice(GUARDED_JOBS).format(f"job-{number}"))


def split(text, daemon):
    """The command for the shell, and its input."""
    if daemon == "busybox":
        return text.partition("#")[0].rstrip(), ""
    command, rest = re.fullmatch(r"((?:\\.?|[^\\%])*)%?(.*)", text).groups()
    escaped = "%\\" if daemon == "debian" else "%"
    command = re.sub(r"\\(.)", lambda pair: pair[1] if pair[1] in escaped else pair[0], command)
    return command, re.sub(r"\\.|%", lambda part: {"%": "\n", r"\%": "%"}.get(part[0], part[0]), rest)


def fire(daemon):
    variables = {"SHELL": "/bin/sh"}
    for line in sys.stdin.read().split("\n"):
        if setting := re.fullmatch(r'(\w+) *= *"?(.*?)"?', line):
            variables[setting[1]] = setting[2]
        elif job := re.fullmatch(r"\s*(?:@\w+\s+|[\d*]\S*\s+(?:\S+\s+){4})(.*)", line):
            command, given = split(job[1], daemon)
            assignments = [f"{name}={value}" for name, value in variables.items()]
            subprocess.run(["env", *assignments, variables["SHELL"], "-c", command], input=given.encode(),
                           stdout=subprocess.PIPE)  # As cron does, this waits for whoever holds the output.


if sys.argv[1] == "generate":
    generate(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4], sys.argv[5])
elif sys.argv[1] == "guarded":
    generate_guarded(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
else:
    fire(sys.argv[2])
