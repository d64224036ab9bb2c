#!/usr/bin/env bats
# Where --crontab puts the conditions of a job. equivalence.bats runs such lines.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

# assert_each_locked <PAIRS: a command on one line, and its result on the next.
assert_each_locked() {
    local command result
    while read -r command && read -r result; do
        assert_locked "$command" "$result"
    done
}

@test "a leading test that decides on all the rest stays outside the lock" {
    assert_each_locked <<'END'
[ "$(hostname)" = web-2 ] && job
[ "$(hostname)" = web-2 ] && LOCK job
test -e /etc/standby || job now # note
test -e /etc/standby || LOCK job now # note
[[ -f a || -f b ]] && cd /app && job | logger
[[ -f a || -f b ]] && LOCK -c 'cd /app && job | logger'
! [ -f a ] || /usr/bin/test -f b && { first; second; } >>log
! [ -f a ] || /usr/bin/test -f b && LOCK -c '{ first; second; } >>log'
[ -f a ] || exit 0; first; second
[ -f a ] || exit 0; LOCK -c 'first; second'
[ -f a ] && job || true
[ -f a ] && LOCK -c 'job || true'
[ -f a ] && job &
[ -f a ] && LOCK --wait-all -c 'job &'
[ -f a ] && job & wait
[ -f a ] && LOCK -c 'job & wait'
[ -f a ] && mail ops%hello
[ -f a ] && LOCK mail ops%hello
[ $(date -r a +\%d) = 01 ] && job
[ $(date -r a +\%d) = 01 ] && LOCK job
END
    assert_becomes '# redlock-run: x' '@daily [ -f a ] && job' '@daily [ -f a ] && RR --schedule @daily x job'
}

@test "a test of the date goes inside, where a run that it turns away succeeds" {
    assert_each_locked <<'END'
test $(($(date +\%s) / 604800 \% 2)) -eq 0 && job
LOCK -c '{ test $(($(date +\%s) / 604800 \% 2)) -eq 0 || exit 0; } && job'
[ `date +\%u` = 1 ] || job
LOCK -c '[ `date +\%u` = 1 ] || job'
[ $(date +\%u) = 1 ] || exit 1; job
LOCK -c '[ $(date +\%u) = 1 ] || exit 0; job'
[ $(date +\%u) = 1 ] && [ -f a ] && job
[ -f a ] && LOCK -c '{ [ $(date +\%u) = 1 ] || exit 0; } && job'
cd /app && [ $(date | cut -c1) = M ] && job
LOCK -c 'cd /app && { [ $(date | cut -c1) = M ] || exit 0; } && job'
flock /run/a -c '[ $(date +\%u) = 1 ] && job'
LOCK flock /run/a -c '{ [ $(date +\%u) = 1 ] || exit 0; } && job'
END
}

@test "a test that decides on a part is locked with the rest, as it is written" {
    while read -r command; do
        assert_locked "$command" "LOCK -c '$command'"
    done <<'END'
[ -f x ] && a; b
[ -f x ] && a; mkdir b
[ -f x ] && a || . b
[ -f x ] && a; >b
[ -f x ] || a && b
if [ -f x ]; then a; fi; b
dump >f && [ -s f ] && upload
[ $(date +\%u) = 1 ] && a; b
( [ $(date +\%u) = 1 ] && a ) && b
while [ $(date +\%H) -lt 6 ] && a; do :; done
job | grep -v noise || true
uname -n >>out && job
END
}

@test "a test that makes health or the job depend on the node gets a note" {
    convert '@daily [ -f x ] && a || b' '@daily [ -f x -a $(date +\%u) = 1 ] && a' \
        '@daily ( [ $(date +\%u) = 1 ] && a ) && b'
    assert_status 0
    assert_says 'tab:1: note: the test chooses' 'tab:2: note: the leading test' 'tab:3: note: a run'
}

@test "an if or a case around the whole job is in doubt" {
    assert_doubts 'an if or a case' <<'END'
if [ "$ROLE" = primary ]; then job; fi
if is-leader; then a; else b; fi >>log 2>&1
case $(hostname) in web-1) job ;; esac
cd /app; if [ -f x ]; then job; fi
if [ ! -f x ]; then exit; fi; job
bash -c 'if [ -f x ]; then job; fi'
END
}

@test "a test that decides on the whole job, but cannot stay outside, is in doubt" {
    assert_doubts 'stay outside' <<'END'
cd /app && [ -f .leader ] && job
. /etc/default/app; [ "$ENABLED" = yes ] && job
( [ -f x ] && job ) >>log
{ [ -f a ] || [ -f b ]; } && job
flock /run/a -c '[ -f x ] && job'
[ -f x ] || { echo no; exit 1; }; job
set -e; test -f x; job
date >>log; [ -f x ] && job
[ -f x ] && echo a\\;b
[ -n "${A:=b}" ] && job $A
[ -f x ] || alert $?
END
    assert_fault 2 'stay outside' SHELL=/usr/bin/fish '@daily test -f x && job'
}

@test "a test of the host anywhere else is in doubt" {
    assert_doubts 'tests the host' <<'END'
[ "$(hostname)" = web-2 ] && a; b
a && [ `uname -n` = web-2 ] && b
a; [ "$(cat /etc/hostname)" = web-2 ] && b
a; case $HOSTNAME in web-2) b ;; esac
H=$(hostname -s); a; [ $H = web-2 ] && b
[ -f x ] && a && sh -c '[ $HOSTNAME = web-2 ] && b'
hostname | grep web-2 && job
ip addr | grep -q 10.0.0.9 && job
grep -q primary /etc/role && job
pgrep daemon >/dev/null || daemon
mountpoint -q /backups && job
ls /etc/primary >/dev/null && job
/usr/local/bin/is-leader && job
END
}
