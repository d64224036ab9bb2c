#!/usr/bin/env bats
# Reading a crontab, and quoting its jobs.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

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

@test "comments, blank lines, variables, @reboot and lines that call redlock-run stay as they are" {
    assert_kept '# a comment  ' '' $' \t' 'MAILTO=' 'A = "b c" ' "'odd name'=1" '@reboot a | b' \
        '#@daily disabled' $'# Latin-1: \xe9' '@daily redlock-run --cron a job >>log 2>&1' \
        '@daily /usr/bin/redlock-run --cron b job >/dev/null 2>&1 # c; d' \
        '@daily LANG=C nice redlock-run --cron c job 2>&1 | logger -t job' \
        "@daily redlock-run --cron d -c 'a | b >c; d'" '@daily with-env redlock-run --cron e job' \
        "@daily bash -lc 'redlock-run --cron f job'" '@daily redlock-run --ttl $TTL g job &' \
        '@daily redlock-run --metrics >new && mv new old' '@daily redlock-run --cron h mail%a; b >c'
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

@test "a crontab as people save it converts like a clean one" {
    convert SHELL=/bin/bash '# redlock-run: off' '@daily a' '' '0 3 * * * b | c' '@daily d # redlock-run: off'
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

@test "a % that looks meant for the command gets a note" {
    convert '@daily date +%F' '@daily mail ops%hello' '@daily touch $(date +%F)'
    assert_status 0
    assert_equal "${#lines[@]}" 2
    assert_says 'tab:1: note' 'tab:3: note' '\%'
}
