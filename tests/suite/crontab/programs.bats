#!/usr/bin/env bats
# What --crontab makes of well-known programs, and of fields that are not what they seem.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

@test "a program that is meant for each host is in doubt, behind any wrapper" {
    assert_doubts 'every host' <<'END'
/usr/sbin/logrotate /etc/logrotate.conf
cd / && run-parts /etc/cron.daily
/etc/cron.daily/man-db
puppet agent --onetime
test -x /usr/bin/certbot && perl -e 'sleep 9' && certbot -q renew
"/root/.acme.sh"/acme.sh --cron >/dev/null
nice -n 19 ionice -c 3 timeout -s KILL 1h sudo -u root env A=b fstrim -a
flock -w 5 /run/x ionice -c 3 updatedb
su - root -c 'bash -lc "chef-client --once"'
/opt/with-env /usr/bin/freshclam
python3 -m certbot renew
dump; systemctl reload nginx
OUT=$(puppet agent -t) || alert
docker system prune -af
docker compose run --rm certbot renew
journalctl --vacuum-time=7d
END
    assert_fault 2 logrotate ROTATE=/usr/sbin/logrotate '@daily $ROTATE /etc/app.conf'
}

@test "cleaning a local folder is in doubt" {
    assert_doubts 'each host' <<'END'
find /tmp -mtime +7 -delete
find -L /var/log/app -name '*.gz' | xargs rm
rm -rf /srv/app/cache
cd /var/tmp && rm -rf *
dump; rm -f /tmp/*.old
: >/var/log/app.log
sync; echo 3 >/proc/sys/vm/drop_caches
END
}

@test "a job that only mentions such a program or folder is locked" {
    assert_all_get '' <<'END'
sudo -u puppet backup
backup --exclude /var/log/puppet logrotate
ssh db-1 /usr/sbin/logrotate /etc/x
docker exec db pg_dump app
journalctl --since today
find /backups -mtime +30 -name tmp -delete
dump >/tmp/a && upload /tmp/a && rm /tmp/a
job >/var/log/job.log
job # after logrotate
wp db export
END
}

@test "a dispatcher gets -s, unless a comment says how it shares" {
    assert_all_get -s <<'END'
cd /app && php artisan schedule:run >>/dev/null 2>&1
docker compose exec -T app php artisan schedule:run
/usr/bin/php8.2 /shop/bin/magento cron:run
sudo -u www-data wp --path=/blog cron event run --due-now
curl -s 'https://example.org/wp-cron.php?doing_wp_cron'
php /moodle/admin/cli/cron.php
bash -lc 'drush -r /site cron'
END
    assert_becomes '# redlock-run: x' '@daily php artisan schedule:run' '@daily RR --schedule @daily -s x php artisan schedule:run'
    assert_becomes '# redlock-run: -x x' '@daily php cron.php' '@daily RR --schedule @daily -x x php cron.php'
    assert_becomes '# redlock-run: --limit 2 x' '@daily php cron.php' '@daily RR --schedule @daily --limit 2 x php cron.php'
    convert '@daily flock -n /run/x php cron.php'
    assert_says note flock '-x NAME'
}

@test "a job that leaves work in the background gets --wait-all" {
    assert_all_get --wait-all <<'END'
sh job.sh &
nohup job >/dev/null 2>&1 & # later
first & second
(job &)
sh -c 'job &'
END
    assert_all_get '' <<'END'
first & second & wait
curl 'https://example.org/?a&b' 2>&1
END
}

@test "a sixth time field is in doubt" {
    for field in 1-5 '*' '?' 2027 MON-FRI sat,sun '*/2' '6#3'; do
        assert_fault 1 "'# redlock-run: off'" "0 0 12 * * $field job"
    done
    assert_doubt 'time field' '0 0 12 * * 1-5 job'
    SYSTEM=1 assert_fault 1 'time field' '0 0 12 * * 1-5 root job'
    assert_all_get '' <<<$'7z a b\n2>&1 job\nmonitor\nsatis build'
}

@test "a user field that is evidently a command is in doubt" {
    for command in 'cd /app && job' 'php -f x.php' '/bin/job' 'A=b job' '[ -f x ] && job' 'curl x' 'job.sh now' '. env; job' \
        'job && ping' 'job >/dev/null 2>&1' 'docker exec db job'; do
        SYSTEM=1 assert_fault 1 'user field' "0 3 * * * $command"
        SYSTEM=1 assert_kept '# redlock-run: off' "0 3 * * * $command"
    done
    for user in puppet node backup mail postgres git first.last; do
        SYSTEM=1 assert_becomes "@daily $user job" "@daily $user RR --schedule @daily job job"
    done
}

@test "lines that share a lock of their host get a note" {
    while IFS='|' read -r shared first second; do
        convert LOCKS=/run "@daily $first" '@daily flock /run/other x' "@hourly $second"
        assert_status 0
        assert_matches "tab:4: note: line 2 uses [a-z.]+ on $shared too"
        refute_says tab:3:
    done <<'END'
/run/a|flock -n /run/a x|cd / && /usr/bin/flock -w 5 /run/a z
/run/b|flock /run/x flock /run/b x|flock /run/y -c 'flock /run/b z'
/run/c|flock $LOCKS/c x|(flock -n 9 && z) 9>/run/c
3801|solo -port=3801 x|/opt/solo.pl -port 3801 z
/run/d|lockrun --lockfile=/run/d -- x|setlock -n /run/d z
END
    assert_becomes '@daily solo -port=1 a' '@daily solo -port=2 b' '@daily RR --schedule @daily solo solo -port=2 b'
}

@test "a path with the host's name gets a note" {
    convert '@daily tar czf /backups/$(hostname).tgz /etc' '@daily mail -s "from $(hostname)" ops'
    assert_status 0
    assert_one_line
    assert_says 'tab:1: note' '# redlock-run: off'
}
