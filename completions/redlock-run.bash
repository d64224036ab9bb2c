# Completion of redlock-run(1) for bash, with the bash-completion package.

# Undoes the quoting of a typed word, and evaluates nothing. Sets `text`, `open_quote`, and `kept`:
# how much of the text lies before the part that readline will replace.
_redlock_run_unquote() {
    local i letter quoted_from=0
    text='' open_quote='' kept=0
    for ((i = 0; i < ${#1}; i++)); do
        letter=${1:i:1}
        if [[ $letter == "$open_quote" ]]; then
            open_quote=''
        elif [[ ! $open_quote && $letter == [\'\"] ]]; then
            open_quote=$letter quoted_from=${#text}
        elif [[ $letter == \\ && (! $open_quote || $open_quote${1:i+1:1} == \"[\"\\\$\`]) ]]; then
            ((i++))
            text+=${1:i:1}
        else
            text+=$letter
            [[ ! $open_quote && $letter == [:=] && $COMP_WORDBREAKS == *"$letter"* ]] && kept=${#text}
        fi
    done
    [[ ! $open_quote ]] || kept=$quoted_from
}

# Offers the lines of stdin that continue the word $1, quoted. They may be other people's text, so
# they must not pass through `compgen -W`, which expands them.
_redlock_run_offer() {
    local text open_quote kept candidate
    _redlock_run_unquote "$1"
    while IFS= read -r candidate; do
        [[ $candidate == "$text"* ]] || continue
        candidate=${candidate:kept}
        case $open_quote in
        '') [[ ! $candidate ]] || printf -v candidate %q "$candidate" ;;
        \') [[ $candidate != *\'* ]] || continue ;;
        \") [[ $candidate != *[\"\\\$\`!]* ]] || continue ;;
        esac
        COMPREPLY+=("$candidate")
    done
}

# Begin of what `make completions` writes from src/cli/options.def.
_redlock_run_options() {
    echo --nonblock
    echo --wait
    echo --timeout
    echo --conflict-exit-code
    echo --ttl
    echo --max-runtime
    echo --kill-after
    echo --wait-all
    echo --schedule
    echo --once-per
    echo --cron
    echo --min-hold
    echo --standby
    echo --retry
    echo --retry-delay
    echo --splay
    echo --after
    echo --on-failure
    echo --limit
    echo --shared
    echo --lock
    echo --sequence
    echo --urgent
    echo --within
    echo --note
    echo --token
    echo --reclaim-expired
    echo --report
    echo --keep-output
    echo --quiet
    echo --verbose
    echo --exclusive
    echo --acquire
    echo --renew
    echo --release
    echo --exit-code
    echo --status
    echo --list
    echo --history
    echo --metrics
    echo --health
    echo --log
    echo --revoke
    echo --pause
    echo --resume
    echo --forget
    echo --check
    echo --crontab
    echo --system
    echo --max-age
    echo --grace
    echo --json
    echo --help
    echo --version
    echo --url
    echo --prefix
    echo --password-file
    echo --sentinel-password-file
    echo --sentinel-user
    echo --tls-verify
    echo --tls-ca
    echo --tls-cert
    echo --tls-key
    echo --redis-timeout
    echo --min-uptime
    echo --state-dir
    echo --config
}

_redlock_run_look_up() {
    case $1 in
    -w | --wait) kind='duration' choices='forever' ;;
    --timeout) kind='duration' choices='forever' ;;
    -E | --conflict-exit-code) kind='text' choices='' ;;
    -t | --ttl) kind='duration' choices='forever' ;;
    --max-runtime) kind='duration' choices='' ;;
    --kill-after) kind='duration' choices='' ;;
    --schedule) kind='words' choices='@hourly @daily @weekly @monthly @yearly' ;;
    --once-per) kind='duration' choices='' ;;
    --min-hold) kind='duration' choices='' ;;
    --standby) kind='duration' choices='forever' ;;
    --retry) kind='text' choices='' ;;
    --retry-delay) kind='duration' choices='' ;;
    --splay) kind='duration' choices='' ;;
    --after) kind='name' choices='' ;;
    --on-failure) kind='text' choices='' ;;
    --limit) kind='text' choices='' ;;
    --lock) kind='name' choices='' ;;
    --sequence) kind='text' choices='' ;;
    --within) kind='text' choices='' ;;
    --note) kind='text' choices='' ;;
    --token) kind='text' choices='' ;;
    --report) kind='file' choices='' ;;
    --acquire) mode='named' ;;
    --renew) mode='named' ;;
    --release) mode='named' ;;
    --exit-code) kind='text' choices='' ;;
    --status) mode='named' ;;
    --list) mode='named' ;;
    --history) mode='named' ;;
    --metrics) mode='bare' ;;
    --health) mode='named' ;;
    --log) mode='named' ;;
    --revoke) mode='named' ;;
    --pause) mode='named' ;;
    --resume) mode='named' ;;
    --forget) mode='named' ;;
    --check) mode='bare' ;;
    --crontab) mode='crontab' ;;
    --max-age) kind='duration' choices='' ;;
    --grace) kind='duration' choices='' ;;
    -h | --help) mode='bare' ;;
    -V | --version) mode='bare' ;;
    --url) kind='text' choices='' ;;
    --prefix) kind='text' choices='' ;;
    --password-file) kind='file' choices='' ;;
    --sentinel-password-file) kind='file' choices='' ;;
    --sentinel-user) kind='text' choices='' ;;
    --tls-verify) kind='words' choices='full ca none' ;;
    --tls-ca) kind='file' choices='' ;;
    --tls-cert) kind='file' choices='' ;;
    --tls-key) kind='file' choices='' ;;
    --redis-timeout) kind='duration' choices='' ;;
    --min-uptime) kind='duration' choices='' ;;
    --state-dir) kind='file' choices='' ;;
    --config) kind='file' choices='' ;;
    esac
}
# End of what `make completions` writes.

# Sets `kind` and `choices` to what the option $1 takes, if anything, or `mode` to what it selects.
_redlock_run_classify() {
    local option=$1
    # In -qw, only the last letter can take the next word.
    [[ $option =~ ^-[nqsvx]+(.)$ ]] && option=-${BASH_REMATCH[1]}
    kind='' choices=''
    _redlock_run_look_up "$option"
}

_redlock_run_durations() {
    if [[ $1 =~ ^(.*[0-9])[a-z]*$ ]]; then
        printf '%s\n' "${BASH_REMATCH[1]}"{ms,s,m,h,d,w}
    else
        printf '%s\n' 30s 1m 5m 1h 1d
    fi
    [[ ! $choices ]] || echo "${choices// /$'\n'}"
}

_redlock_run_value() {
    case $kind in
    duration) _redlock_run_offer "$cur" < <(_redlock_run_durations "$cur") ;;
    words) _redlock_run_offer "$cur" <<<"${choices// /$'\n'}" ;;
    name) _redlock_run_offer "$cur" < <(_redlock_run_names) ;;
    file) _filedir ;;
    esac
}

# Notes the option $1, with the value $2, if it says where the locks are.
_redlock_run_note() {
    local text open_quote kept
    _redlock_run_unquote "$2"
    [[ $2 != \~/* ]] || text=$HOME${text:1}
    case $1 in
    --url) urls+=" $text" ;;
    --prefix | --config | --*password-file | --sentinel-user | --tls-*) settings+=("$1=$text") ;;
    esac
}

# Runs in a subshell. A name that starts with a dash is left out, as it would become an option.
_redlock_run_names() {
    # Not as an argument of timeout, where ps would show its password.
    [[ ! $urls ]] || export REDLOCK_URL=${urls# }
    timeout 0.5 "${words[0]/#\~\//$HOME/}" ${settings[@]+"${settings[@]}"} --metrics </dev/null 2>/dev/null |
        LC_ALL=C sed -nE '/^redlock_held\{name="([^-].*)"\} [01]$/ { s//\1/; s/\\(.)/\1/g; p; }'
}

# Completes the command at words[$1]. COMP_WORDS has more words, being split at : and = as well.
_redlock_run_command() {
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before:${#COMP_WORDS[offset++]}}
    done
    _command_offset "$offset"
}

_redlock_run() {
    # shellcheck disable=SC2034 # _init_completion sets prev.
    local cur prev words cword i kind choices mode=run urls='' settings=()
    _init_completion -n :=@ || return

    for ((i = 1; i < cword; i++)); do
        case ${words[i]} in
        --) ((i++)) && break ;;
        --*=*) _redlock_run_note "${words[i]%%=*}" "${words[i]#*=}" ;;
        -?*)
            _redlock_run_classify "${words[i]}"
            [[ $kind ]] || continue
            if ((++i == cword)); then
                _redlock_run_value
                return
            fi
            _redlock_run_note "${words[i - 1]}" "${words[i]}"
            ;;
        *) break ;;
        esac
    done

    if ((i == cword)); then
        if [[ $cur == --*=* ]]; then
            _redlock_run_classify "${cur%%=*}"
            cur=${cur#*=}
            _redlock_run_value
        elif [[ $cur == -* || $mode == bare ]]; then
            _redlock_run_offer "$cur" < <(_redlock_run_options)
        elif [[ $mode == crontab ]]; then
            _filedir
        else
            _redlock_run_offer "$cur" < <(_redlock_run_names)
        fi
    elif [[ $mode != run ]]; then
        return
    elif ((++i == cword)) && [[ $cur == -* ]]; then
        _redlock_run_offer "$cur" <<<$'-c\n--'
    elif [[ ${words[i]} == -- ]]; then
        _redlock_run_command $((i + 1))
    elif [[ ${words[i]} != -* ]]; then
        _redlock_run_command "$i"
    fi
}

complete -F _redlock_run redlock-run
