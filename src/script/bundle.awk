# Prints the script for `operation`: loader.lua, and each module that the operation may require,
# unchanged. As in Lua, the first folder of `path` that has a module provides it.

function emit(line) {
    print line
    line_count++
}

function want(name) {
    if (!(name in is_wanted))
        wanted[++wanted_count] = name
    is_wanted[name] = 1
}

function copy(file,    line, name) {
    # The path of the build folder must not change the digest.
    match(file, /((quorum\/)?[a-z]+\/)?[a-z_]+\.lua$/)
    first_lines = first_lines " " (line_count + 1) " " substr(file, RSTART)
    while ((getline line <file) > 0) {
        emit(line)
        sub(/--.*/, "", line)
        while (match(line, /require[ (]*['"][a-z_]+['"]/)) {
            name = substr(line, RSTART, RLENGTH - 1)
            line = substr(line, RSTART + RLENGTH)
            sub(/.*['"]/, "", name)
            want(name)
        }
    }
}

function find(name,    folders, count, i, file, line) {
    count = split(path, folders, ":")
    for (i = 1; i <= count; i++) {
        file = folders[i] "/" name ".lua"
        if ((getline line <file) > 0) {
            close(file)
            return file
        }
    }
    print operation ": there is no module " name >"/dev/stderr"
    exit 1
}

BEGIN {
    emit("local run = (function()")
    copy("loader.lua")
    emit("end)()")
    emit("return run('" operation "', {")
    want("main")
    want(operation)
    for (i = 1; i <= wanted_count; i++) {
        emit("['" wanted[i] "'] = function(require)")
        copy(find(wanted[i]))
        emit("end,")
    }
    emit("}, '" first_lines "')")
}
