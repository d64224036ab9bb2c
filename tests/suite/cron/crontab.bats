#!/usr/bin/env bats
# What --crontab prints, and what it reports. No test here has a Redis.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers

setup() {
    isolate
    US=$(realpath "$BINARY")
}

# convert LINE...: leaves the result in ./out, and the messages in $output. It is always final.
convert() {
    printf '%s\n' "$@" >tab
    convert_file
}

convert_file() {
    run sh -c 'redlock-run --crontab "$@" tab >out' - ${SYSTEM:+--system}
    redlock-run --crontab ${SYSTEM:+--system} <out >again 2>/dev/null || true
    assert cmp out again
}

# The result, with "RR" for the binary and without the hashes.
converted() {
    local text
    text=$(sed -E 's/-[0-9a-f]{6} / /' out)
    echo "${text//"$US"/RR}"
}

names() {
    grep -oP '\S+-[0-9a-f]{6}(?= )' out
}

assert_becomes() {
    convert "${@:1:$#-1}"
    assert_status 0
    assert_silent
    assert_equal "$(converted | tail -n 1)" "${!#}"
}

assert_kept() {
    convert "$@"
    assert_status 0
    assert_silent
    assert cmp tab out
}

# assert_fault LINE-NUMBER CAUSE LINE...: and the lines come out as they were.
assert_fault() {
    convert "${@:3}"
    assert_status 65
    assert_one_line
    assert_matches "^redlock-run: tab:$1: .+; .+"
    assert_says "$2"
    assert cmp tab out
}

@test "a plain command gets no -c, and anything with shell syntax goes inside it" {
    assert_becomes '0 3 * * * /opt/backup.sh --to "a b" ~/x # note' \
        "0 3 * * * RR --schedule '0 3 * * *' backup /opt/backup.sh --to \"a b\" ~/x # note"
    assert_becomes $' 0\t3  * * *\tdump | gzip >db.gz # note%input' \
        $' 0\t3  * * *\t'"RR --schedule '0 3 * * *' dump -c 'dump | gzip >db.gz' # note%input"
    assert_becomes '@daily echo -e x' "@daily RR --schedule @daily echo -c 'echo -e x'"
    assert_becomes SHELL=/bin/bash '@daily job &>>log' \
        "@daily RR --schedule @daily job /bin/bash -c 'job &>>log'"
    assert_becomes SHELL=/bin/bash '@daily job now' '@daily RR --schedule @daily job job now'
    SYSTEM=1 assert_becomes $'@daily www-data\tjob' $'@daily www-data\tRR --schedule @daily job job'
}

@test "a name tells the program or the task" {
    while IFS='|' read -r name command; do
        convert "@daily $command"
        assert_equal "$(names | sed 's/-[^-]*$//')" "$name"
    done <<'END'
schedule-run|cd /srv/app && php artisan schedule:run >>/dev/null 2>&1
clearsessions|LANG=C nice -n 19 python3 -u manage.py clearsessions
db-dump|bundle exec rake db:dump
sync_all|flock -w 5 /run/x.lock timeout 1h sudo -u app ./sync_all.sh
certbot|test -x /usr/bin/certbot && certbot renew
mysql|sh -c 'mysql -psecret'
job|日本語
END
}

@test "a name depends on the schedule, the user, the command and its input, and never changes" {
    SYSTEM=1 convert '0 3 * * * root backup' '0 4 * * * root backup' '0 3 * * * app backup' \
        '0 3 * * * root backup all' '0 3 * * * root backup%input'
    assert_equal "$(names | head -n 1)" backup-da05d4
    assert_equal "$(names | sort -u | wc -l)" 5
    names | tac >before
    tac tab | sed 's/ /\t/; s/$/  /; 1i MAILTO=x' >reordered
    redlock-run --crontab --system reordered >out
    assert_equal "$(names)" "$(<before)"

    SYSTEM=1 convert "@daily $(id -un) backup"
    names >before
    convert '@daily backup'
    assert_equal "$(names)" "$(<before)"
}

@test "equal lines get different names, also beside one that was converted earlier" {
    convert DB=a '@daily dump' DB=b '@daily dump' '@daily dump'
    assert_equal "$(names | sort -u | wc -l)" 3
    convert '@daily dump' "$(<out)"
    assert_status 0
    assert_equal "$(names | sort -u | wc -l)" 4
}

@test "a comment above a line turns it off, or gives its options and name" {
    assert_kept '# redlock-run: off' '@daily clean' ' #Redlock-Run : OFF ' '@daily b | c' \
        $'#\xc2\xa0redlock-run:\xc2\xa0off' '@daily pasted'
    assert_becomes '# redlock-run: off' '@daily a' '@daily b' '@daily RR --schedule @daily b b'
    assert_becomes '# redlock-run: -w 1h "my job"' '@daily a' "@daily RR --schedule @daily -w 1h 'my job' a"
    assert_becomes '# redlock-run: --standby=1h x' '@daily a' '@daily RR --schedule @daily --standby=1h x a'
    assert_becomes "# redlock-run: --schedule '0 3 * * *' x" '*/10 3-5 * * * a' \
        "*/10 3-5 * * * RR --schedule '0 3 * * *' x a"
    assert_becomes '# redlock-run: --once-per 1d x' '@hourly a' '@hourly RR --once-per 1d x a'
}

@test "a wrong comment is reported, and its line is left alone" {
    while IFS='|' read -r cause words; do
        assert_fault 1 "$cause" "# redlock-run: $words" '@daily job'
    done <<'END'
--bogus|--bogus x
soon|--ttl soon x
forever|--ttl forever x
no lock name|-w 1h
no lock name|
after the name|of course
not run a command|--status x
not run a command|--help
quote|--schedule 0 3 * * * x
quote|'x
END
    assert_fault 2 'does not fire' '# redlock-run: --schedule @hourly x' '@daily job'
}

@test "comments, blank lines, variables, @reboot and lines that call redlock-run stay as they are" {
    assert_kept '# a comment  ' '' $' \t' 'MAILTO=' 'A = "b c" ' "'odd name'=1" '@reboot a | b' \
        '#@daily disabled' $'# Latin-1: \xe9' '@daily redlock-run --cron a job >>log 2>&1' \
        '@daily /usr/bin/redlock-run --cron b job >/dev/null 2>&1 # c; d' \
        '@daily LANG=C nice redlock-run --cron c job 2>&1 | logger -t job' \
        "@daily redlock-run --cron d -c 'a | b >c; d'" '@daily with-env redlock-run --cron e job' \
        "@daily bash -lc 'redlock-run --cron f job'" '@daily redlock-run --ttl $TTL g job &' \
        '@daily redlock-run --metrics >new && mv new old' '@daily redlock-run --cron h mail%a; b >c'
}

@test "a line that only mentions redlock-run is converted" {
    for command in 'grep redlock-run log' 'journalctl -t redlock-run --since today' \
        'flock /run/redlock-run job' 'job # redlock-run --cron x y'; do
        convert "@daily $command"
        assert_status 0
        assert grep -q "^@daily $US --schedule" out
    done
}

@test "part of a job outside the lock is reported" {
    for rest in '| gzip' '&& upload' '|| alert' '; more' '& more' '>out' '2> errors' '&>out' '>|out' \
        '| logger; more'; do
        assert_fault 1 'outside the lock' "@daily redlock-run --cron x dump $rest"
    done
    assert_fault 1 "'&&'" '@daily prepare && redlock-run --cron x dump'
    assert_fault 1 "'|'" "@daily sh -c 'redlock-run --cron x dump | gzip'"
}

@test "one name for two commands is reported if they can fire in the same minute" {
    assert_fault 2 "line 1 has the name 'db'" '0 3 * * mon redlock-run --cron db vacuum' \
        '*/30 * 13 * * redlock-run --cron db dump'
    SYSTEM=1 assert_fault 2 "'db'" '@daily a redlock-run --cron db dump' '@daily b redlock-run --cron db dump'
    assert_fault 3 "'db'" '@daily redlock-run --cron db vacuum' '# redlock-run: db' '@hourly dump'
    convert '@daily redlock-run --cron db vacuum >log' '@daily redlock-run --cron db dump'
    assert_says tab:1: tab:2:
    assert_kept '0 3 * * 1-5 redlock-run --cron db vacuum' '0 3 * * 6,7 redlock-run --cron db dump'
    assert_kept '@daily redlock-run --cron db dump' '@hourly redlock-run --cron db -- "dump" >>log'
}

@test "a --schedule is reported if it is wrong, or due when its line does not fire" {
    assert_fault 1 'does not fire' "0 4 * * * redlock-run --schedule '0 3 * * *' x job"
    assert_fault 1 'does not fire' '0 0 * * 1-5 redlock-run --schedule=@daily x job'
    assert_fault 1 "minute '61'" "@daily redlock-run --schedule '61 * * * *' x job"
    assert_kept "*/10 3-5 * * * redlock-run --schedule '0 3 * * *' x job"

    assert_kept "0 18 * * * redlock-run --schedule 'CRON_TZ=Asia/Tokyo 0 3 * * *' x job"
    assert_kept "0 1,2 * * * redlock-run --schedule 'CRON_TZ=Europe/Paris 0 3 * * *' x job"
    assert_fault 1 'time zone' "0 2 * * * redlock-run --schedule 'CRON_TZ=Europe/Paris 0 3 * * *' x job"
}

@test "a line that is not a crontab line is reported" {
    while IFS='|' read -r cause line; do
        assert_fault 1 "$cause" "$line"
    done <<'END'
not a job|export A=b
not a job|  && continued
hour '25'|0 25 * * * job
day of week 'job'|0 3 * * job
never comes|0 0 30 2 * job
@often|@often job
command is missing|0 3 * * *
command is missing|@daily # nothing
more than five|0 0 3 * * * job
dash|@daily -n job
quote|A="b" # c
--system|@daily root job
END
    assert_fault 1 no-break $'0\xc2\xa03 * * * job'
    SYSTEM=1 assert_fault 1 'user field' '@daily /bin/job now'
    SYSTEM=1 assert_fault 1 'command is missing' '@daily job'
    assert_fault 2 SHELL=/usr/bin/python3 SHELL=/usr/bin/python3 '@daily print(1)'
}

@test "the lines around a fault are converted, and each fault is reported" {
    convert '@daily a' nonsense '@daily b' '61 * * * * c'
    assert_status 65
    assert_says tab:2: tab:4:
    assert_equal "$(converted)" \
        $'@daily RR --schedule @daily a a\nnonsense\n@daily RR --schedule @daily b b\n61 * * * * c'
}

@test "a command may grow to cron's 998 bytes, and no further" {
    local padding
    convert '@daily job%'
    printf -v padding '%0*d' $((998 - $(cut -d' ' -f2- out | tr -d '\n' | wc -c))) 0
    convert "@daily job%$padding"
    assert_status 0
    assert_fault 1 'too long' "@daily job%${padding}0"
    assert_fault 1 'too long' "@daily redlock-run x job $padding$padding"
}

@test "lines below a zone get --cron, with a note" {
    for variable in TZ CRON_TZ; do
        convert '@daily a' "$variable=Asia/Tokyo" '@daily b'
        assert_status 0
        assert_one_line
        assert_says tab:2: "$variable"
        assert_equal "$(converted | grep -v TZ)" $'@daily RR --schedule @daily a a\n@daily RR --cron b b'
    done
    assert prints '' sh -c 'redlock-run -q --crontab tab 2>&1 >/dev/null'
}

@test "a shared flock file, a stray comment and a suspect % get notes" {
    convert '@daily flock -n /run/a x' '@daily flock /run/b y' '@hourly cd / && /usr/bin/flock -w 5 /run/a z' \
        '# redlock-run: off' '' '@daily date +%F' '# redlock-run: off' \
        '@daily redlock-run --cron x job'
    assert_status 0
    assert_equal "${#lines[@]}" 4
    assert_says 'tab:3: note: line 1 uses flock on /run/a' 'tab:4: note' 'tab:6: note' 'tab:7: note'
}

@test "a crontab as people save it converts like a clean one" {
    convert SHELL=/bin/bash '# redlock-run: off' '@daily a' '' '0 3 * * * b | c'
    mv out expected
    mv tab clean
    for saving in 's/\n/\r\n/g' 's/\n/\r/g' 's/^/\xef\xbb\xbf/' 's/\n$//' 's/\n/\r\n/2'; do
        LC_ALL=C sed -z "$saving" clean >tab
        convert_file
        assert_status 0
        assert cmp expected out
    done
}

@test "input over 1 MiB, or in UTF-16, is copied through with 65" {
    seq -f '@daily job %g' 200000 >tab
    convert_file
    assert_status 65
    assert_says '1 MiB'
    assert cmp tab out
    echo '@daily job' | iconv -t UTF-16 >tab
    convert_file
    assert_status 65
    assert_says UTF-16
    assert cmp tab out
}

@test "it reads stdin or one file, and broken settings do not stop it" {
    assert prints '' redlock-run --crontab </dev/null
    REDLOCK_TTL=soon REDLOCK_CONFIG=missing run redlock-run --crontab - <<<$'nonsense\e[31m'
    assert_status 65
    assert_says stdin:1:
    for arguments in '--crontab missing' '--crontab .' '--crontab a b' '--crontab --cron' '--system x y'; do
        # shellcheck disable=SC2086
        run redlock-run $arguments
        assert_status 64
        assert_one_line
    done
    run sh -c 'echo "@daily job" | redlock-run --crontab >/dev/full'
    assert_status 71
}

@test "a file in /etc/cron.d has a user field without being told" {
    unshare --map-root-user --mount true || skip "no user namespaces here"
    mkdir -p etc/cron.d
    echo '@daily postgres vacuumdb' >etc/cron.d/db
    unshare --map-root-user --mount sh -c 'mount -n --bind etc /etc && "$0" --crontab /etc/cron.d/db' "$US" >out
    assert_equal "$(converted)" '@daily postgres RR --schedule @daily vacuumdb vacuumdb'
}
