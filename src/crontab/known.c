#include "crontab/known.h"

#include "base/memory.h"
#include "shell/scan.h"

#include <limits.h>
#include <string.h>

/* Lists are separated by single spaces, and a * at the end of an item matches anything. A name with
 * a slash is compared with the whole path, and any other with its last part. A name may have one
 * row for each role. No row affects the names of locks, so it is safe to add to any of them. */
/* clang-format off */
static const struct fact {
    enum role role;
    const char *names;
    const char *details;
} facts[] = {
    /* The system's own periodic jobs */
    {ROLE_PER_HOST, "run-parts run-crons anacron 0anacron periodic cron-apt /etc/cron.hourly/* "
                    "/etc/cron.daily/* /etc/cron.weekly/* /etc/cron.monthly/* /etc/periodic/*", ""},
    /* Logs, temporary files and indexes */
    {ROLE_PER_HOST, "logrotate savelog newsyslog logwatch logcheck tmpwatch tmpreaper "
                    "systemd-tmpfiles sessionclean updatedb* mandb makewhatis htcacheclean", ""},
    {ROLE_PER_HOST, "journalctl", "--vacuum* --rotate --flush"},
    /* Configuration and packages */
    {ROLE_PER_HOST, "puppet puppetd run-puppet* chef-client chef-solo cinc-client salt-call "
                    "ansible-pull cf-agent cf-execd etckeeper apt apt-get aptitude apticron "
                    "apt.systemd.daily unattended-upgrade* yum yum-cron dnf dnf-automatic zypper "
                    "apk pacman snap needrestart debsums debsecan popularity-contest geoipupdate", ""},
    /* Certificates and tickets */
    {ROLE_PER_HOST, "certbot certbot-auto letsencrypt letsencrypt-auto acme.sh acme-client acmetool "
                    "dehydrated lego getssl update-ca-certificates fetch-crl kinit k5start", ""},
    /* Disks and clocks */
    {ROLE_PER_HOST, "fstrim e2scrub* checkarray mdadm mdcheck raid-check smartctl btrfs zpool zfs "
                    "zfs-auto-snapshot sanoid /usr/lib/zfs-linux/* xfs_fsr snapper df mount umount "
                    "swapoff sysctl ntpdate* ntpd sntp chronyc hwclock rdate", ""},
    /* Monitoring and security */
    {ROLE_PER_HOST, "debian-sa1 sa1 sa2 sadc atop vnstat munin-run apt_all zabbix_sender send_nsca "
                    "mon-put-instance-data.pl monit freshclam clamscan clamdscan maldet rkhunter "
                    "chkrootkit aide aide.wrapper tripwire lynis tigercron sa-update fail2ban-client "
                    "iptables* ip6tables* ipset nft", ""},
    /* Services, processes and mail queues */
    {ROLE_PER_HOST, "service rc-service invoke-rc.d /etc/init.d/* supervisorctl apachectl apache2ctl "
                    "reboot shutdown poweroff kill pkill killall postqueue postsuper runq", ""},
    {ROLE_PER_HOST, "systemctl", "start stop restart reload* try-* kill reboot daemon-reload"},
    {ROLE_PER_HOST, "nginx", "-s"},
    {ROLE_PER_HOST, "pm2", "restart reload flush resurrect"},
    {ROLE_PER_HOST, "docker docker-compose podman nerdctl crictl", "prune rmi restart pull certbot*"},
    {ROLE_PER_HOST, "docker-gc", ""},

    {ROLE_CLEANER, "find rm truncate shred", ""},
    {ROLE_LOCAL_PATH, "tmp temp $TMPDIR ${TMPDIR* shm run log logs cache .cache sessions spool crash", ""},

    /* Laravel and October, Magento, TYPO3, Contao, Shopware, Craft and Yii, Django */
    {ROLE_DISPATCHER, "schedule:run cron:run scheduler:run scheduler:execute contao:cron "
                      "scheduled-task:run schedule/run runcrons", ""},
    /* WordPress; Drupal, Moodle, Nextcloud, Magento 1 and many others */
    {ROLE_DISPATCHER, "wp-cron.php cron.php crunz", ""},
    {ROLE_DISPATCHER, "wp wp-cli wp-cli.phar", "cron action-scheduler"},
    {ROLE_DISPATCHER, "drush", "cron core:cron core-cron"},
    {ROLE_DISPATCHER, "spark", "tasks:run"},
    {ROLE_DISPATCHER, "grav", "scheduler"},

    {ROLE_WRAPPER, "command builtin exec nohup setsid chronic cronic run-one run-this-one nocache "
                   "eatmydata unbuffer busybox solo solo.pl lockrun chrt taskset", ""},
    {ROLE_WRAPPER, "cronwrap cronlock croncape runalarm runlock runstat with-contenv", ""},
    {ROLE_WRAPPER, "sh bash dash ash zsh ksh", "-o"},
    {ROLE_WRAPPER, "php php5* php7* php8* python python2* python3* perl ruby node", "-d -c -e -r"},
    {ROLE_WRAPPER, "bundle poetry pipenv uv rbenv run", ""},
    {ROLE_WRAPPER, "env", "-u -C"},
    {ROLE_WRAPPER, "time", "-f -o"},
    {ROLE_WRAPPER, "nice ionice", "-n -c --class"},
    {ROLE_WRAPPER, "timeout", "-s -k --signal"},
    {ROLE_WRAPPER, "stdbuf", "-i -o -e"},
    {ROLE_WRAPPER, "sudo doas runuser chpst", "-u -g -e --user --group"},
    {ROLE_WRAPPER, "systemd-cat systemd-run", "-t -p -u"},
    {ROLE_WRAPPER, "xargs", "-I -d"},
    {ROLE_WRAPPER, "runitor", "-uuid -slug"},
    {ROLE_WRAPPER, "flock setlock lckdo chroot envdir gosu su-exec setuidgid", "-w -E --wait --timeout --conflict-exit-code"},
    {ROLE_OPERAND, "flock setlock lckdo chroot envdir gosu su-exec setuidgid", ""},
    {ROLE_SHELL, "sh bash dash ash zsh ksh mksh $SHELL ${SHELL} flock su runuser sg script", ""},
    {ROLE_LOCKER, "flock setlock lckdo", ""},
    {ROLE_LOCKER, "solo solo.pl", "-port"},
    {ROLE_LOCKER, "lockrun", "--lockfile"},
    {ROLE_REMOTE, "ssh kubectl ansible pdsh", ""},

    {ROLE_PRELIMINARY, "cd pushd . source export unset set umask ulimit trap sleep mkdir true : exit date logger", ""},
    {ROLE_TEST, "test [ [[ expr", ""},
    {ROLE_PROBE, "pgrep pidof ps mountpoint findmnt ip ifconfig ss netstat lsof fuser which type hash "
                 "ls stat pg_isready on_ac_power crm_resource crm_mon is-* is_* am-i-* am_i_* check-leader* "
                 "check_leader* check-primary* check_primary* check-master* check_master*", ""},
    {ROLE_PROBE, "systemctl", "is-* status"},
    {ROLE_PROBE, "command", "-v -V"},
    {ROLE_MATCHER, "grep egrep fgrep", "-q* -iq* -sq* -wq* -xq* -Eq* -Fq* --quiet --silent"},
    {ROLE_IDENTITY, "hostname hostnamectl uname hostid dnsdomainname ip ifconfig facter ec2metadata "
                    "ec2-metadata /etc/hostname /etc/machine-id /proc/sys/kernel/hostname $HOSTNAME "
                    "$HOST $NODE $NODE_NAME $NODENAME $POD_NAME $INSTANCE_ID $DYNO $ROLE $NODE_ROLE "
                    "$SERVER_ROLE", ""},
    {ROLE_CALENDAR, "date cal ncal", ""},
    {ROLE_FILTER, "awk sed grep cut tr head tail wc bc", ""},
    {ROLE_FORMULA, "echo printf expr", ""},

    {ROLE_COMMON, "curl wget tar gzip rsync scp cp mv cat touch chmod chown make java npm npx yarn "
                  "rake mysqldump pg_dump pg_dumpall psql vacuumdb mongodump redis-cli aws", ""},
    {ROLE_ACCOUNT, "puppet logcheck aide monit nginx node certbot letsencrypt dehydrated "
                   "ansible service wp spark grav lego", ""},
    {ROLE_USER, "root nobody www-data", ""},
};
/* clang-format on */

/* One name of a row. */
struct entry {
    const char *pattern; /* ends at a space or a NUL */
    bool is_path;
    const struct fact *fact;
};

struct bucket {
    struct entry *entries;
    size_t count;
};

static const char *next_item(const char *list)
{
    while (*list && *list++ != ' ')
        continue;
    return list;
}

/* The entries whose names start with `letter`. Every word of a crontab is looked up. */
static const struct bucket *bucket_of(char letter)
{
    static struct bucket buckets[UCHAR_MAX + 1];
    static size_t indexed;
    for (; indexed < COUNT(facts); indexed++) {
        for (const char *name = facts[indexed].names; *name; name = next_item(name)) {
            struct bucket *bucket = &buckets[(unsigned char)*name];
            bucket->entries = xgrow(bucket->entries, bucket->count, sizeof *bucket->entries);
            bucket->entries[bucket->count++] =
                (struct entry){name, name[strcspn(name, "/ ")] == '/', &facts[indexed]};
        }
    }
    return &buckets[(unsigned char)letter];
}

static bool matches_item(const char *word, const char *pattern)
{
    for (; *pattern && *pattern != ' ' && *pattern == *word; pattern++)
        word++;
    return *pattern == '*' || (!*word && (!*pattern || *pattern == ' '));
}

bool known_matches(const char *word, const char *patterns)
{
    for (; *patterns; patterns = next_item(patterns))
        if (matches_item(word, patterns))
            return true;
    return false;
}

static const char *look_up(enum role role, const char *name, bool is_path)
{
    const struct bucket *bucket = bucket_of(*name);
    for (size_t i = 0; i < bucket->count; i++) {
        const struct entry *entry = &bucket->entries[i];
        if (entry->fact->role == role && entry->is_path == is_path &&
            matches_item(name, entry->pattern))
            return entry->fact->details;
    }
    return NULL;
}

const char *known_details(enum role role, const char *word)
{
    const char *name = shell_basename(word);
    const char *details = look_up(role, name, false);
    return details || name == word ? details : look_up(role, word, true);
}

bool known_only_as_program(const char *word)
{
    if (known_as(ROLE_ACCOUNT, word))
        return false;
    const struct bucket *bucket = bucket_of(*word);
    for (size_t i = 0; i < bucket->count; i++) {
        const enum role role = bucket->entries[i].fact->role;
        if (role != ROLE_USER && role != ROLE_LOCAL_PATH &&
            matches_item(word, bucket->entries[i].pattern))
            return true;
    }
    return false;
}
