#!/usr/bin/env bats
# The names that --crontab invents.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

@test "a name tells the program or the task" {
    while IFS='|' read -r name command; do
        convert "@daily $command"
        assert_equal "$(names | sed 's/-[^-]*$//')" "$name"
    done <<'END'
schedule-run|cd /srv/app && php artisan schedule:run >>/dev/null 2>&1
clearsessions|LANG=C nice -n 19 python3 -u manage.py clearsessions
db-dump|bundle exec rake db:dump
sync_all|flock -w 5 /run/x.lock timeout 1h sudo -u app ./sync_all.sh
export_all|test -x /usr/bin/export_all && export_all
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

# Sets up ./tab and ./former from the sample of release 1.1.0's names.
read_sample() {
    grep -v '^#' "$BATS_TEST_DIRNAME/samples/names-1.1.0.txt" >sample
    cut -f2- sample >tab
    cut -f1 sample | grep -vx -- - >former
}

@test "names are those of release 1.1.0, but for a variable and a release folder" {
    read_sample
    SYSTEM=1 convert_file
    assert_status 0
    assert_equal "$(paste former <(names) | awk '$1 != $2 { print $1 }')" "$(grep '# renamed$' sample | cut -f1)"
    # The new names are as fixed as the old ones.
    assert_equal "$(names | tail -n 6 | xargs)" \
        'backup-3cd867 backup-006ec4 backup-11c703 backup-6d646d digest-ed9b30 digest-324a86'
}

@test "default options and a zone change no name" {
    read_sample
    SYSTEM=1 convert_file
    names >plain
    sed -i '1i # redlock-run: defaults --retry 1\n# redlock-run: zone Asia/Tokyo' tab
    SYSTEM=1 convert_file
    assert_equal "$(names)" "$(<plain)"
}

@test "the note on a renamed job has the comment that keeps its name" {
    SYSTEM=1 convert SITE=a '@daily app backup $SITE # renamed'
    assert_status 0
    assert_one_line
    assert_equal "$(offered_comments)" '# redlock-run: backup-13ab99'
}

@test "a doubt offers the name that release 1.1.0 gave" {
    SYSTEM=1 convert '@daily root logrotate /etc/logrotate.conf'
    assert_equal "$(offered_comments | tail -n 1)" '# redlock-run: logrotate-bf1cea'
}

name_of() {
    convert "$@"
    names
}

@test "two files that differ in a variable of the command give two names" {
    for command in 'backup $SITE' 'backup "${SITE:-x}"' 'backup `echo $SITE`' 'backup $((SITE + 1))' \
        "flock /run/x -c 'backup \$SITE'" "su app -c 'backup \${SITE}'"; do
        refute test "$(name_of SITE=1 "@daily $command")" = "$(name_of SITE=2 "@daily $command")"
    done
    assert_equal "$(name_of SITE=2 A=b SITE=1 '@daily backup $SITE' SITE=3)" \
        "$(name_of 'SITE = "1"' A=c '@daily backup $SITE')"
}

@test "a new release folder gives the same name" {
    local name
    name=$(name_of '@daily cd /app/releases/20261230120000 && digest')
    for release in 20270101000000 20270101000000Z 2027-01-01_1200 43 v1.2.3 3f9a1c2 fe9a1c2; do
        assert_equal "$(name_of "@daily cd /app/releases/$release && digest")" "$name"
    done
    assert_equal "$(name_of APP=/app/releases/1 '@daily $APP/digest')" "$(name_of APP=/app/releases/2 '@daily $APP/digest')"
    refute test "$(name_of '@daily cd /shop/releases/20261230120000 && digest')" = "$name"
    refute test "$(name_of '@daily publish /releases/beta')" = "$(name_of '@daily publish /releases/stable')"
}

@test "one note counts the names that say little" {
    convert '@daily job' "@daily flock -n /tmp/x -c 'cd \$APP && ./run'" \
        "@daily bash -l -c 'cd /app && bin/rails runner X'" '# redlock-run: named' "@daily sh -c 'cd / && x'"
    assert_status 0
    assert_one_line
    assert_says 'tab:2: note: 2 jobs' '# redlock-run: '
}
