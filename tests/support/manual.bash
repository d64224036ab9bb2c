# The examples of the manual and the README, so that the tests run what the reader sees.
#
#   manual_example PAGE NAME    prints the literal block after the comment `.\" example: NAME`
#   any_example NAME            the same, from whichever page has it
#   readme_example NAME         prints the fenced block after the comment `<!-- example: NAME -->`

# block_after FILE NAME START END: the lines between the next matches of START and END.
block_after() {
    local text
    text=$(awk -v name="$2" -v start="$3" -v end="$4" '
        $2 == "example:" && $3 == name { is_next = 1 }
        is_inside && $0 ~ end { exit }
        is_inside { print }
        is_next && $0 ~ start { is_inside = 1 }' "$REPOSITORY/$1")
    [[ -n $text ]] || fail "$1 has no example called $2" || return
    echo "$text"
}

manual_example() {
    local text
    text=$(block_after "man/$1" "$2" '^[.]Bd' '^[.]Ed') || return
    sed -e 's/\\&//g' -e 's/\\e/\\/g' <<<"$text"
}

any_example() {
    local page
    page=$(grep -lx ".*\" example: $1" "$REPOSITORY"/man/*) || fail "no example is called $1" || return
    manual_example "${page##*/}" "$1"
}

readme_example() {
    block_after README.md "$1" '^```' '^```'
}
