# Interactive shells on real terminals, with the completions loaded. Load it after helpers.
#
#   start_shells                  bash, zsh and fish
#   completes KEYS ARGUMENT...    in each: types `redlock-run KEYS`, where \t is Tab, and expects
#                                 the shell to make exactly these arguments of the line
#   completes_in SHELL KEYS ARGUMENT...

# shellcheck disable=SC2016 # Quoted scripts are expanded by the shell under test.

SHELLS=(bash zsh fish)
CTRL_A='\001'

write_startup_files() {
    # Without these folders, fish starts to index every manual page in the background.
    mkdir -p "$HOME"/.{local/share,cache}/fish/generated_completions "$XDG_CONFIG_HOME/fish"
    cat >"$HOME/.bashrc" <<'END'
. /usr/share/bash-completion/bash_completion
. "$COMPLETIONS/redlock-run.bash"
PS1='ready> '
END
    echo 'unsetopt global_rcs' >"$HOME/.zshenv"
    cat >"$HOME/.zshrc" <<'END'
fpath=($COMPLETIONS $fpath)
autoload compinit && compinit -u -d $BATS_FILE_TMPDIR/zcompdump
bindkey -e
PS1='ready> '
END
    cat >"$XDG_CONFIG_HOME/fish/config.fish" <<'END'
set -p fish_complete_path $COMPLETIONS
set fish_autosuggestion_enabled 0
function fish_prompt; echo 'ready> '; end
END
}

start_shells() {
    local shell
    export COMPLETIONS=$REPOSITORY/completions TERM=xterm LC_ALL=C.UTF-8 INPUTRC=/dev/null
    unset ZDOTDIR XDG_DATA_HOME XDG_CACHE_HOME
    write_startup_files
    cat >"$KIT/bin/record" <<'END'
#!/bin/sh
shift
printf '[%s]' "$@" >"$HOME/recording" && mv "$HOME/recording" "$HOME/recorded"
END
    chmod +x "$KIT/bin/record"
    for shell in "${SHELLS[@]}"; do
        spawn_on_terminal "$shell" sh -c 'stty rows 100 columns 200 && exec "$0" -i' "$shell"
    done
    for shell in "${SHELLS[@]}"; do
        wait_for has_said "$shell" 'ready>'
    done
}

line_becomes() {
    rm -f "$HOME/recorded"
    type_keys "$1" "redlock-run $2${CTRL_A}record \r"
    wait_for test -e "$HOME/recorded" && [[ $(<"$HOME/recorded") == "$3" ]]
}

# It tries again, because on a busy machine the names may miss their half second.
completes_in() {
    wait_for line_becomes "$1" "$2" "$(printf '[%s]' "${@:3}")" ||
        fail "got: $(cat "$HOME/recorded")"
}

completes() {
    local shell
    for shell in "${SHELLS[@]}"; do
        completes_in "$shell" "$@" || return
    done
}
