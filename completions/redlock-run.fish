# Completion of redlock-run(1) for fish.

# Parses the words before the cursor, and prints one part: the `mode` (run, named, crontab or
# bare), the `operands` (NAME and all after it), the `urls`, or the other `settings` that locate the
# locks. Fails where an option still lacks its value.
function __redlock_run_parse -a part
    set -l settings prefix config password-file sentinel-password-file sentinel-user \
        tls-verify tls-ca tls-cert tls-key
    set -l words (commandline -opc)
    set -e words[1]
    argparse --stop-nonopt $__redlock_run_specs -- $words 2>/dev/null
    or return

    switch $part
        case mode
            set -l mode run
            for pair in $__redlock_run_modes
                set -l parts (string split : $pair)
                set -q _flag_$parts[1]; and set mode $parts[2]
            end
            echo $mode
        case operands
            string join \n -- $argv
        case urls
            string join ' ' -- $_flag_url
        case settings
            for setting in $settings
                set -l flag _flag_(string replace -a - _ $setting)
                string replace -r '=~/' "=$HOME/" -- --$setting=$$flag
            end
    end
    return 0
end

function __redlock_run_before_name
    test (count (__redlock_run_parse operands)) -eq 0
end

# The names are other people's text: fish quotes them, and nothing here may evaluate them.
function __redlock_run_names
    set -l mode (__redlock_run_parse mode)
    contains -- "$mode" run named; or return
    string match -q -- '-*' (commandline -ct); and return
    # Not as an argument of timeout, where ps would show its password.
    set -l urls (__redlock_run_parse urls)
    test -n "$urls"; or set urls $REDLOCK_URL
    set -lx REDLOCK_URL $urls
    set -l program (string replace -r '^~/' $HOME/ -- (commandline -opc)[1])
    # Left out are names that would become an option (-) or a home directory (~).
    timeout 0.5 $program (__redlock_run_parse settings) --metrics </dev/null 2>/dev/null |
        string replace -rf '^redlock_held\{name="([^-~].*)"\} [01]$' '$1' |
        string replace -ra '\\\\(.)' '$1'
end

function __redlock_run_command
    contains run (__redlock_run_parse mode); or return
    set -l words (__redlock_run_parse operands)
    set -e words[1]
    set -l current (commandline -ct)
    switch "$words[1]"
        case --
            set -e words[1]
        case '-*'
            return
        case ''
            if string match -q -- '-*' $current
                printf '%s\t%s\n' -c 'Run a shell string' -- 'The command follows'
                return
            end
    end
    complete -C (string join ' ' -- (string escape -- $words) "$current")
end

function __redlock_run_durations
    if set -l number (commandline -ct | string replace -r '^(--[^=]*=|-[a-z]+)' '' | string match -r '^.*[0-9]')
        string join \n -- $number{ms,s,m,h,d,w} $argv
    else
        string join \n -- 30s 1m 5m 1h 1d $argv
    end
end

set -l option -c redlock-run -n __redlock_run_before_name

complete -c redlock-run -f
complete $option -a '(__redlock_run_names)' -d Lock
complete -c redlock-run -n '__redlock_run_before_name; and contains crontab (__redlock_run_parse mode)' -F
complete -c redlock-run -n 'not __redlock_run_before_name' -a '(__redlock_run_command)'

# Begin of what `make completions` writes from src/cli/options.def.
set -g __redlock_run_specs
set -g __redlock_run_modes
set -a __redlock_run_specs n/nonblock
complete $option -s n -l nonblock -d 'if the lock is busy, do not run (the default)'
set -a __redlock_run_specs w/wait=
complete $option -s w -l wait -xka '(__redlock_run_durations forever)' -d 'wait in line for up to D, or '\''forever'\'''
set -a __redlock_run_specs timeout=
complete $option -l timeout -xka '(__redlock_run_durations forever)' -d 'the same as --wait'
set -a __redlock_run_specs E/conflict-exit-code=
complete $option -s E -l conflict-exit-code -x -d 'status when busy or already done'
set -a __redlock_run_specs t/ttl=
complete $option -s t -l ttl -xka '(__redlock_run_durations forever)' -d 'how long a dead node blocks the others'
set -a __redlock_run_specs max-runtime=
complete $option -l max-runtime -xka '(__redlock_run_durations )' -d 'stop COMMAND after D'
set -a __redlock_run_specs kill-after=
complete $option -l kill-after -xka '(__redlock_run_durations )' -d 'from SIGTERM to SIGKILL'
set -a __redlock_run_specs wait-all
complete $option -l wait-all -d 'keep the lock until all descendants have ended'
set -a __redlock_run_specs schedule=
complete $option -l schedule -xka '@hourly @daily @weekly @monthly @yearly' -d 'one run per due time of a cron expression; -E 0'
set -a __redlock_run_specs once-per=
complete $option -l once-per -xka '(__redlock_run_durations )' -d 'at most one run per D, across all nodes'
set -a __redlock_run_specs cron
complete $option -l cron -d 'short for --once-per 1m -E 0'
set -a __redlock_run_specs min-hold=
complete $option -l min-hold -xka '(__redlock_run_durations )' -d 'keep the lock until D after it was taken'
set -a __redlock_run_specs standby=
complete $option -l standby -xka '(__redlock_run_durations forever)' -d 'stay up to D; rerun the tick if its node dies'
set -a __redlock_run_specs retry=
complete $option -l retry -x -d 'start a failed tick up to N more times'
set -a __redlock_run_specs retry-delay=
complete $option -l retry-delay -xka '(__redlock_run_durations )' -d 'from a failed attempt to the next (1m at most)'
set -a __redlock_run_specs splay=
complete $option -l splay -xka '(__redlock_run_durations )' -d 'wait a random time of up to D before a tick'
set -a __redlock_run_specs after=+
complete $option -l after -x -d 'start once the scheduled job OTHER has succeeded'
set -a __redlock_run_specs on-failure=
complete $option -l on-failure -x -d 'have /bin/sh run CMD whenever a run fails'
set -a __redlock_run_specs limit=
complete $option -l limit -x -d 'allow N holders, each with a slot'
set -a __redlock_run_specs s/shared
complete $option -s s -l shared -d 'hold NAME together with other shared holders'
set -a __redlock_run_specs lock=+
complete $option -l lock -x -d 'also hold the lock OTHER; up to 8'
set -a __redlock_run_specs sequence=
complete $option -l sequence -x -d 'never start after a run with a higher N'
set -a __redlock_run_specs urgent
complete $option -l urgent -d 'go to the head of the line, and ignore a pause'
set -a __redlock_run_specs within=
complete $option -l within -x -d 'run COMMAND as a step under the lock TOKEN holds'
set -a __redlock_run_specs note=
complete $option -l note -x -d 'a reason, commit or link, shown with the holder'
set -a __redlock_run_specs token=
complete $option -l token -x -d 'the lock'\''s value (a random UUID)'
set -a __redlock_run_specs reclaim-expired
complete $option -l reclaim-expired -d 'take over a key that holds a past Unix time'
set -a __redlock_run_specs report=
complete $option -l report -rF -d 'write the run'\''s record as JSON'
set -a __redlock_run_specs keep-output
complete $option -l keep-output -d 'keep the last 16 KiB of output, for --log'
set -a __redlock_run_specs q/quiet
complete $option -s q -l quiet -d 'say nothing of busy or waiting'
set -a __redlock_run_specs v/verbose
complete $option -s v -l verbose -d 'log each step'
set -a __redlock_run_specs x/exclusive
complete $option -s x -l exclusive -d 'hold NAME alone (the default)'
set -a __redlock_run_specs acquire
set -a __redlock_run_modes acquire:named
complete $option -l acquire -d 'take NAME for --ttl, and print the token'
set -a __redlock_run_specs renew
set -a __redlock_run_modes renew:named
complete $option -l renew -d 'give NAME a new --ttl, with its --token'
set -a __redlock_run_specs release
set -a __redlock_run_modes release:named
complete $option -l release -d 'release NAME, with its --token'
set -a __redlock_run_specs exit-code=
complete $option -l exit-code -x -d 'with --release: how the steps ended'
set -a __redlock_run_specs status
set -a __redlock_run_modes status:named
complete $option -l status -d 'show who holds NAME, and its last run'
set -a __redlock_run_specs list
set -a __redlock_run_modes list:named
complete $option -l list -d 'show all locks, or those that match a GLOB'
set -a __redlock_run_specs history
set -a __redlock_run_modes history:named
complete $option -l history -d 'show the last 100 runs of NAME'
set -a __redlock_run_specs metrics
set -a __redlock_run_modes metrics:bare
complete $option -l metrics -d 'print Prometheus metrics for all locks'
set -a __redlock_run_specs health
set -a __redlock_run_modes health:named
complete $option -l health -d 'check that all jobs, or a GLOB, ran on time'
set -a __redlock_run_specs log
set -a __redlock_run_modes log:named
complete $option -l log -d 'show the kept output of NAME'
set -a __redlock_run_specs revoke
set -a __redlock_run_modes revoke:named
complete $option -l revoke -d 'stop whoever holds NAME, on any node'
set -a __redlock_run_specs pause
set -a __redlock_run_modes pause:named
complete $option -l pause -d 'start no new runs of GLOB, or none for --ttl'
set -a __redlock_run_specs resume
set -a __redlock_run_modes resume:named
complete $option -l resume -d 'end the pause of GLOB'
set -a __redlock_run_specs forget
set -a __redlock_run_modes forget:named
complete $option -l forget -d 'drop the retired lock NAME, with its history'
set -a __redlock_run_specs check
set -a __redlock_run_modes check:bare
complete $option -l check -d 'diagnose the set-up'
set -a __redlock_run_specs crontab
set -a __redlock_run_modes crontab:crontab
complete $option -l crontab -d 'lock each job of a crontab, from FILE or stdin'
set -a __redlock_run_specs system
complete $option -l system -d 'with --crontab: the lines have a user field'
set -a __redlock_run_specs max-age=
complete $option -l max-age -xka '(__redlock_run_durations )' -d 'with --status: 2 unless a run succeeded in D'
set -a __redlock_run_specs grace=
complete $option -l grace -xka '(__redlock_run_durations )' -d 'how late a due run may start, for health'
set -a __redlock_run_specs json
complete $option -l json -d 'print JSON instead of a table'
set -a __redlock_run_specs h/help
set -a __redlock_run_modes help:bare
complete $option -s h -l help -d 'show this help'
set -a __redlock_run_specs V/version
set -a __redlock_run_modes version:bare
complete $option -s V -l version -d 'show the version'
set -a __redlock_run_specs url=+
complete $option -l url -x -d 'redis://host:port; several make a quorum'
set -a __redlock_run_specs prefix=
complete $option -l prefix -x -d 'the key is P followed by NAME'
set -a __redlock_run_specs password-file=
complete $option -l password-file -rF -d 'the password for Redis'
set -a __redlock_run_specs sentinel-password-file=
complete $option -l sentinel-password-file -rF -d 'the password for the sentinels'
set -a __redlock_run_specs sentinel-user=
complete $option -l sentinel-user -x -d 'the ACL user for the sentinels'
set -a __redlock_run_specs tls-verify=
complete $option -l tls-verify -xka 'full ca none' -d 'check chain and name (full), ca, or none'
set -a __redlock_run_specs tls-ca=
complete $option -l tls-ca -rF -d 'the authorities to trust (the system'\''s)'
set -a __redlock_run_specs tls-cert=
complete $option -l tls-cert -rF -d 'a client certificate'
set -a __redlock_run_specs tls-key=
complete $option -l tls-key -rF -d 'its key'
set -a __redlock_run_specs redis-timeout=
complete $option -l redis-timeout -xka '(__redlock_run_durations )' -d 'give up on an unreachable Redis after D'
set -a __redlock_run_specs min-uptime=
complete $option -l min-uptime -xka '(__redlock_run_durations )' -d 'wait for a server younger than D (2s, or the ttl)'
set -a __redlock_run_specs state-dir=
complete $option -l state-dir -rF -d 'where this node keeps its memory, or '\''none'\'''
set -a __redlock_run_specs config=
complete $option -l config -rF -d 'instead of [~/.config|/etc]/redlock-run.conf'
# End of what `make completions` writes.
