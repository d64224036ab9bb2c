#!/usr/bin/env bats
# A converted crontab on three nodes leaves the files that the original leaves on one. Here a model
# stands in for cron; tests/cron-daemons has the real ones.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the shell under test.

load ../../support/helpers

# The tick of this schedule does not change during a test.
RARELY='0 0 29 2 *'

setup() {
    isolate
    start_redis
    ln -s "$SUPPORT/record" "$KIT/bin/record"
    mkdir -p {alone,fleet}/out
}

fire() (
    cd "$1" && exec "$SUPPORT/crontabs.py" fire "$2" &>/dev/null
)

# assert_equivalent DAEMON [BINARY]: for the crontab in ./original.
assert_equivalent() {
    local node
    "${2:-redlock-run}" -q --crontab original >converted
    assert_equal "$("${2:-redlock-run}" --crontab converted)" "$(<converted)"
    fire alone "$1" <original
    for node in 1 2 3; do
        SPAWN_STDIN=converted spawn "node-$node" fire fleet "$1"
    done
    for node in 1 2 3; do
        PATIENCE=120 await "node-$node"
    done
    assert diff -r alone fleet
}

assert_generated_lines_keep_their_meaning() {
    "$SUPPORT/crontabs.py" generate "${SEED:-1}$2" "${LINES_PER_SEED:-100}" "$RARELY" "$1" >original
    assert_equivalent "$1"
    assert_between $((${LINES_PER_SEED:-100} * 9 / 10)) "$(find fleet/out -type f | wc -l)" 1000000
}

@test "generated lines keep their meaning under Debian's cron" {
    assert_generated_lines_keep_their_meaning debian 1
}

@test "generated lines keep their meaning under cronie" {
    assert_generated_lines_keep_their_meaning cronie 2
}

@test "generated lines keep their meaning under busybox" {
    assert_generated_lines_keep_their_meaning busybox 3
}

# Makes the nodes web-1 to web-3, which differ in their names and in the files of their homes.
make_nodes() {
    install /dev/stdin "$KIT/bin/hostname" <<<$'#!/bin/sh\necho "${HOME##*/}"'
    install /dev/stdin "$KIT/bin/ran" <<<$'#!/bin/sh\nhostname >>"out/$1"'
    local node
    for node in web-{1..3}; do
        mkdir "$node"
        touch "$node/is-$node"
    done
    touch web-{1,2}/ready
}

# fire_on NODE FOLDER
fire_on() {
    HOME=$PWD/$1 fire "$2" debian
}

@test "a guarded line runs once if the original runs anywhere, and on a node where the original does" {
    local node job
    make_nodes
    "$SUPPORT/crontabs.py" guarded "${SEED:-1}" "${LINES_PER_SEED:-60}" "$RARELY" >original
    redlock-run -q --crontab original >converted
    assert_equal "$(redlock-run --crontab converted)" "$(<converted)"
    for node in web-{1..3}; do
        fire_on "$node" alone <original
        SPAWN_STDIN=converted spawn "$node" fire_on "$node" fleet
    done
    for node in web-{1..3}; do
        PATIENCE=120 await "$node"
    done

    assert_equal "$(ls fleet/out)" "$(ls alone/out)"
    for job in fleet/out/*; do
        assert_equal "$(wc -l <"$job")" 1
        assert grep -qxFf "$job" "alone/out/${job##*/}"
    done
    # The sample has jobs that run on one node, on two and on three.
    assert_equal "$(grep -ch '' alone/out/* | sort -u | xargs)" '1 2 3'
}

# command_of LINE: prints the command of that line, converted.
command_of() {
    redlock-run -q --crontab <<<"$1" | cut -d' ' -f6- | sed 's/\\%/%/g'
}

@test "a run that the date turns away is healthy" {
    sh -c "$(command_of "$RARELY"' [ $(date +\%Y) = 1999 ] && record never')"
    refute test -e out/never
    redlock-run --health --json >health.json
    assert_json health.json 'map(.health) == ["ok"]'
}

@test "a line that ends in & stays locked until its job ends" {
    spawn holder sh -c "$(command_of "$RARELY stamper stamps holder & # redlock-run: job")"
    wait_for_job holder
    assert_runs_on holder 300
    assert is_locked job
    finish holder
    assert_status 0
}

@test "a dispatcher's call runs once, also while that of the minute before is still running" {
    local command minute=$((EPOCHSECONDS / 60 * 60)) node
    install /dev/stdin "$KIT/bin/php" <<'END'
#!/bin/sh
echo "$CALL" >>calls
until [ -e finish ]; do sleep 0.05; done
END
    command=$(command_of '* * * * * cd . && php artisan schedule:run')
    for call in 0 1; do
        for node in 1 2 3; do
            CALL=$call spawn "call-$call-$node" with_clock "$(date -d "@$((minute + 60 * call))" '+@%F %T')" sh -c "$command"
        done
        wait_for grep -qsx "$call" calls
    done
    touch finish
    for node in call-{0,1}-{1..3}; do
        await "$node"
        assert_status 0
    done
    assert_equal "$(xargs <calls)" '0 1'
}

@test "a pipe into a shared file, and a command after &&, run once" {
    printf "$RARELY %s\n" 'seq 1000 | gzip -n >out/shared.gz' 'true && record upload' >original
    assert_equivalent debian
    assert_equal "$(zcat fleet/out/shared.gz | wc -l) $(wc -l <fleet/out/upload)" '1000 1'
}

@test "an unescaped % in a substitution still works under busybox" {
    echo "$RARELY "'echo x >>out/$(date -ud @0 +%F).log' >original
    assert_equivalent busybox
    assert test -e fleet/out/1970-01-01.log
}

@test "zsh, fish, a function from BASH_ENV and a script without #! keep their shells" {
    echo 'nightly() { record function; }' >"$HOME/functions"
    echo 'record bare "${BASH_VERSION:+bash}"' | install /dev/stdin "$HOME/bare"
    cat >original <<END
SHELL=$(type -P zsh)
$RARELY print -l 'a b' \${(U):-c} >>out/zsh # note
SHELL=$(type -P fish)
$RARELY record fish (echo 'it"s') "it's" # note
SHELL = "/bin/bash"
$RARELY $HOME/bare
BASH_ENV=$HOME/functions
$RARELY nightly
END
    assert_equivalent debian
    assert ls fleet/out/{zsh,fish,function}
    assert grep -q bash fleet/out/bare
}

@test "the binary's path and a job's name may hold anything that cron or the shell would take for syntax" {
    local folder="$PWD/it's 100% a\\\\b \$x"
    mkdir "$folder"
    cp "$BINARY" "$folder/renamed"
    printf '%s\n' "# redlock-run: 'a 5% \\\\ \$name'" "$RARELY printenv REDLOCK_NAME >>out/name" >named
    "$folder/renamed" --crontab named >converted
    assert_equal "$("$folder/renamed" --crontab converted)" "$(<converted)"
    for daemon in debian cronie busybox; do
        REDLOCK_PREFIX=$daemon fire fleet "$daemon" <converted
    done
    assert_equal "$(uniq -c fleet/out/name)" '      3 a 5% \\ $name'
}
