#!/usr/bin/env bats
# The option table, --help, the manual and the three completions agree.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the shell under test.

load ../../support/helpers
load ../../support/shells

setup() {
    isolate
}

# table FILTER: applies the jq filter to each row of the table of options.
table() {
    jq -rRs 'split("\nOPTION(")[1:][] | {
            name: capture("\"(?<it>[^\"]+)\"").it,
            argument: (capture("TAKES\\(\\w+, \"(?<it>[A-Z]+)\"").it
                // (select(test("DURATION")) | "D") // (select(test("NUMBER")) | "N")
                // (select(test("PATH")) | "FILE") // ""),
            letter: (capture("letter = .(?<it>.)").it // ""),
            is_option: (test("\", NULL, SETTING") | not),
            is_setting: test("SETTING|is_setting"),
            is_mode: test("MODE\\(")
        } | '"$1" "$REPOSITORY/src/cli/options.def"
}

# As "-t, --ttl D".
synopses() {
    table 'select(.is_option) | (if .letter == "" then "" else "-\(.letter), " end)
        + "--\(.name) \(.argument)" | rtrimstr(" ")'
}

spellings() {
    table 'select(.is_option) | "--\(.name)", "-\(.letter)" | select(. != "-")'
}

assert_same_lines() {
    [[ -n $1 ]] || fail "nothing to compare" || return
    diff <(sort <<<"$1") <(sort <<<"$2")
}

@test "--help lists the table's options, with their letters and arguments" {
    assert_same_lines "$(synopses)" \
        "$(redlock-run --help | grep -oP '^ +\K(-., )?--[a-z-]+( [A-Z]+(?=  ))?')"
}

@test "redlock-run(1) lists the table's options, with their letters and arguments" {
    assert_same_lines "$(synopses)" "$(sed -nE \
        '/^\.It Fl / { s/^\.It //; s/Fl /-/g; s/ ,/,/; s/Ar (.*)/\U\1/; p; }' \
        "$REPOSITORY/man/redlock-run.1")"
}

@test "redlock-run.conf(5) lists the table's settings" {
    assert_same_lines "$(table 'select(.is_setting).name')" \
        "$(grep -oP '^\.It Ic \K\S+' "$REPOSITORY/man/redlock-run.conf.5")"
}

@test "bash offers the table's long options" {
    assert_same_lines "$(spellings | grep '^--')" "$(bash -c '
        . /usr/share/bash-completion/bash_completion; . "$1"
        COMP_LINE="redlock-run -" COMP_POINT=13 COMP_WORDS=(redlock-run -) COMP_CWORD=1
        _redlock_run; printf "%s\n" "${COMPREPLY[@]}"' - "$REPOSITORY/completions/redlock-run.bash")"
}

@test "zsh offers the table's options" {
    assert_same_lines "$(spellings)" \
        "$(zsh -fc '_arguments() { print -rl -- $@ }; . $1' - "$REPOSITORY/completions/_redlock-run" |
            grep -oP '^(\(.*?\))?\*?\K-[\w-]+(?=[+=]?\[)')"
}

@test "fish offers the table's options" {
    assert_same_lines "$(spellings)" \
        "$(fish --no-config -c 'source $argv; complete -C "redlock-run -"' \
            "$REPOSITORY/completions/redlock-run.fish" | cut -f1)"
}

@test "in every shell, each option is followed by its kind of value, and then by NAME" {
    local -A typed=([D]='7d\t' [FILE]='no\t' [N]='2 ' [T]='t ' [P]='redlock: ' [EXPR]='@dai\t' [DIR]='dir ')
    local -A meant=([D]=7d [FILE]=notes.txt [N]=2 [T]=t [P]=redlock: [EXPR]=@daily [DIR]=dir)
    local option argument
    for argument in OTHER TEXT USER CMD TOKEN; do
        typed[$argument]='word ' meant[$argument]=word
    done
    start_redis
    redlock-run backup true
    typed[URL]="$REDLOCK_URL " meant[URL]=$REDLOCK_URL
    echo '#' >notes.txt
    start_shells

    while read -r option argument; do
        case $option in
        -[hV] | --help | --version | --metrics | --check) completes "$option b\t" "$option" b ;;
        --crontab) completes '--crontab no\t' --crontab notes.txt ;;
        # With these, our server would not answer.
        --tls-verify) completes '--tls-verify fu\tjob stamp\t' --tls-verify full job stamper ;;
        --sentinel-user) completes '--sentinel-user u job stamp\t' --sentinel-user u job stamper ;;
        --*password-file | --tls-*) completes "$option no\tjob stamp\t" "$option" notes.txt job stamper ;;
        *) completes "$option ${argument:+${typed[$argument]}}b\t" \
            "$option" ${argument:+"${meant[$argument]}"} backup ;;
        esac
    done < <(table 'select(.is_option) | ("--\(.name)", "-\(.letter)" | select(. != "-")) + " " + .argument')
}

@test "in every shell, no mode is followed by COMMAND" {
    start_shells
    for mode in $(table 'select(.is_mode).name'); do
        completes "--$mode job stamp\t" "--$mode" job stamp
    done
    completes '--cron job stamp\t' --cron job stamper
}
