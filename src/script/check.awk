# Fails if a Lua file uses a member that nothing defines, since Lua would read it as nil. It checks
# MODULE.NAME wherever the file has `local MODULE = require 'MODULE'`, and require('MODULE').NAME.

function use(owner, name) {
    # A module that has its own part of a message must keep to it. Others may use any part.
    if ((owner == "request" || owner == "reply") && !((owner "." name) in defined))
        owner = ((module "_" owner) in members ? module : "any") "_" owner
    used[owner "." name] = FILENAME ":" FNR
}

FNR == 1 {
    module = FILENAME
    gsub(/.*\/|\.lua$/, "", module)
    split("", is_required)
}

$1 == "local" {
    for (i = 2; i <= NF && $i != "="; i++) {
        name = $i
        sub(/,/, "", name)
        if (index($0, "require '" name "'"))
            is_required[name] = 1
    }
}

match($0, /require\('[a-z_]+'\)\.[A-Za-z_]+/) {
    split(substr($0, RSTART, RLENGTH), parts, /'\)\.|'/)
    use(parts[2], parts[3])
}

# A module may also be one table constructor.
/^return \{$/ {
    table_module = module
}

table_module == module && /^    [a-z_]+ = / {
    defined[module "." $1] = 1
}

match($0, "^(function )?" module "\\.[A-Za-z_]+") {
    name = substr($0, 1, RLENGTH)
    sub(/function /, "", name)
    defined[name] = 1
}

{
    gsub(/'[^']*'|"[^"]*"|--.*/, "")
    while (match($0, /[A-Za-z_][A-Za-z_0-9]*(\.[A-Za-z_][A-Za-z_0-9]*)+/)) {
        split(substr($0, RSTART, RLENGTH), parts, ".")
        $0 = substr($0, RSTART + RLENGTH)
        if (parts[1] in is_required)
            use(parts[1], parts[2])
    }
}

END {
    for (name in defined)
        if (sub(/^[a-z]+_re/, "any_re", name))
            is_in_any[name] = 1
    for (name in used) {
        if (!(name in defined) && !(name in is_in_any)) {
            print used[name] ": there is no field " name >"/dev/stderr"
            has_failed = 1
        }
    }
    exit has_failed
}
