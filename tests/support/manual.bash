# The manual's examples, so that the tests run what the reader sees.
#
#   manual_example PAGE NAME    prints the literal block after the comment `.\" example: NAME`

manual_example() {
    local text
    text=$(awk -v name="$2" '
        $2 == "example:" && $3 == name { is_next = 1 }
        is_inside && $1 == ".Ed" { exit }
        is_inside { print }
        is_next && $1 == ".Bd" { is_inside = 1 }' "$REPOSITORY/man/$1")
    [[ -n $text ]] || fail "$1 has no example called $2" || return
    sed -e 's/\\&//g' -e 's/\\e/\\/g' <<<"$text"
}
