# Reads the C headers that define the messages. Writes out/members.h for the codec, and the modules
# `constants` and `verdict` for the script. Tells check.awk which names exist.

BEGIN {
    header = out "/members.h"
}

# An origin, a run or a sighting lends its members to the struct around it.
function take_member(type, name,    count, inner, i) {
    if (type ~ /^struct_(origin|run|sighting)$/) {
        count = split(members[substr(type, 8)], inner, " ")
        for (i = 1; i <= count; i++)
            add_member(inner[i])
    }
    add_member(name)
    printf " X(%s, %s)", type, name >header
}

function add_member(name) {
    defined[struct "." name] = 1
    members[struct] = members[struct] " " name
}

function add_constant(module, name, value) {
    defined[module "." name] = 1
    constants[module] = constants[module] name " = " value ", "
}

FILENAME ~ /\.h$/ {
    sub(/ *\/\*.*/, "")
    if ($1 == "#define" && NF == 3 && $3 ~ /^["0-9]/) {
        add_constant("constants", $2, $3)
    } else if ($1 ~ /^VERDICT_[A-Z_]+,$/) {
        name = substr($1, 9, length($1) - 9)
        add_constant("verdict", name, "'" name "'")
        verdict_names = verdict_names " \"" name "\","
    } else if ($0 ~ /^struct [a-z_]+ \{$/) {
        struct = $2
        printf "#define MEMBERS_%s(X)", struct >header
    } else if (struct && $0 == "};") {
        struct = ""
        print "" >header
    } else if (struct && $0 ~ /^    [a-z].* \*?[a-z_]+;$/) {
        name = $NF
        gsub(/[*;]/, "", name)
        take_member($0 ~ /char \*/ ? "text" : $1 ~ /^(enum|struct)$/ ? $1 "_" $2 : $1, name)
    }
    next
}

END {
    print "#define VERDICT_NAMES" verdict_names >header
    for (module in constants)
        print "return {" constants[module] "}" >(out "/generated/" module ".lua")
}
