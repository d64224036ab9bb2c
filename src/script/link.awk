# Reads the Lua files, and prints them as one script, since Redis has no require(). Every
# MODULE.NAME that they mention must be defined: by that module, or by the C struct that the module
# stands for.
#
# Redis keeps nothing between calls, so every table and function is made anew each time, and that
# is most of what a call costs. Hence the members of all modules in lib/ share one array, M, and a
# function is made only for the operations that can reach it.
#
# A "part" is a function at the left margin of a module, or else the rest of that module.

BEGIN {
    split("caller request reply constants verdict", given, " ")
    for (i in given)
        modules[given[i]] = "given"
}

function refuse(why) {
    print FILENAME ":" FNR ": " why >"/dev/stderr"
    has_failed = 1
}

function mention(name) {
    mentions[part] = mentions[part] " " name
}

function check(owner, name) {
    if ((owner == "request" && module != "main") || (owner == "reply" && !(("reply." name) in defined)))
        owner = module "_" owner
    wanted[owner "." name] = FILENAME ":" FNR
}

# Takes a name with its members, such as a.b.c, and returns how the script spells it.
function resolve(text,    path, name) {
    split(text, path, ".")
    name = path[1] "." path[2]
    if (module != "main" && text == "require")
        refuse("write: local NAME = require 'NAME'")
    if (!(path[1] in visible) || path[2] == "") {
        mention(module ":" path[1])
        return text
    }
    check(path[1], path[2])
    mention(name)
    if (!(name in spelling) && modules[path[1]] != "given")
        spelling[name] = "M[" ++member_count "]"
    return name in spelling ? spelling[name] substr(text, length(name) + 1) : text
}

function translate(line,    done, text) {
    while (match(line, /'[^']*'|"[^"]*"|--.*|[A-Za-z_][A-Za-z_0-9]*(\.[A-Za-z_][A-Za-z_0-9]*)*/)) {
        done = done substr(line, 1, RSTART - 1)
        text = substr(line, RSTART, RLENGTH)
        line = substr(line, RSTART + RLENGTH)
        done = done (text ~ /^--/ ? "" : text ~ /^['"]/ ? text : resolve(text))
    }
    return done line
}

function keep(line) {
    if (line ~ /[^ ]/) {
        lines[module, ++line_count[module]] = line
        part_at[module, line_count[module]] = part
    }
}

function begin_function(    name, parameters) {
    if (part != module || $NF == "end")
        refuse("a function must close with a line of its own, at the left margin")
    name = $1 == "local" ? $3 : $2
    sub(/\(.*/, "", name)
    parameters = substr($0, index($0, "("))
    if ($1 == "local")
        keep("local " name)
    part = $1 == "local" ? module ":" name : name
    keep(resolve(name) " = function" parameters)
}

FNR == 1 {
    module = FILENAME
    gsub(/.*\/|\.lua$/, "", module)
    modules[module] = FILENAME ~ /^lib/ ? "lib" : FILENAME ~ /^ops/ ? "operation" : "main"
    part = module
    in_order[++module_count] = module
    split("", visible)
    if (modules[module] == "lib")
        visible[module] = 1
}

/\[=*\[|\\['"]/ {
    refuse("long brackets and escaped quotes are not supported")
}

$1 == "local" && $4 == "require" {
    visible[$2] = 1
    requires[module] = requires[module] " " $2
    imports[substr($5, 2, length($5) - 2)] = FILENAME ":" FNR
    next
}

$0 == "local " module " = {}" || $0 == "return " module {
    next
}

match($0, "^(function )?" module "\\.[A-Za-z_]+") {
    name = substr($0, 1, RLENGTH)
    sub(/function /, "", name)
    defined[name] = 1
}

modules[module] == "lib" && /^(local )?function / {
    begin_function()
    next
}

{
    keep(translate($0))
    if ($0 ~ /^end( |$)/)
        part = module
}

function reach(name, operation,    count, next_names, i) {
    if ((name, operation) in reached)
        return
    reached[name, operation] = 1
    users[name] = users[name] (users[name] ? " or " : "") "for_" operation
    count = split(mentions[name] requires[name], next_names, " ")
    for (i = 1; i <= count; i++)
        reach(next_names[i], operation)
}

function guard(name) {
    return "if " (users[name] ? users[name] : "false") " then"
}

function print_lines(name,    i, owner) {
    for (i = 1; i <= line_count[name]; i++) {
        owner = part_at[name, i]
        if (owner != name && owner != part_at[name, i - 1])
            print guard(owner)
        print lines[name, i]
        if (owner != name && owner != part_at[name, i + 1])
            print "end"
    }
}

# A module comes after those that it requires.
function print_library(name,    count, required, i) {
    if (modules[name] != "lib" || is_printed[name]++)
        return
    count = split(requires[name], required, " ")
    for (i = 1; i <= count; i++)
        print_library(required[i])
    print guard(name) " -- " name
    print_lines(name)
    print "end"
}

function print_script(    i, name, room) {
    print "local caller = cjson.decode(ARGV[1])"
    print "local request, reply = caller, {}"
    for (i = 1; i <= member_count; i++)
        room = room "nil, "
    print "local M = {" room "}"
    for (i = 1; i <= module_count; i++) {
        if (modules[name = in_order[i]] == "operation") {
            print "local for_" name " = request.operation == '" name "'"
            reach(name, name)
            reach("main", name)
        }
    }
    for (i = 1; i <= module_count; i++)
        print_library(in_order[i])
    print "local function require(operation)"
    for (i = 1; i <= module_count; i++) {
        if (modules[name = in_order[i]] == "operation") {
            print "if operation == '" name "' then"
            print_lines(name)
            print "end"
        }
    }
    print "end"
    print_lines("main")
}

function require_all(names, known, kind,    name) {
    for (name in names) {
        if (!(name in known)) {
            print names[name] ": there is no " kind " " name >"/dev/stderr"
            has_failed = 1
        }
    }
}

END {
    require_all(imports, modules, "module")
    require_all(wanted, defined, "field")
    if (!has_failed)
        print_script()
    exit has_failed
}
