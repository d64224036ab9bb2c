#!/usr/bin/env bats
# How the Lua files become scripts, and what a bug in one looks like.

load ../../support/helpers

# Bundles a copy of the source, with these lines at the end of lib/pauses.lua.
bundle_with() {
    rm -rf lock script
    cp -r "$REPOSITORY"/src/{lock,script} .
    sed -i '$d' script/lib/pauses.lua
    printf '%s\n' "$@" 'return pauses' >>script/lib/pauses.lua
    sh script/embed out 2>&1
}

inspect() {
    redis EVAL "$(<out/generated/inspect.ALONE.script)" 2 lock state '{"run_count":1}'
}

@test "a name that nothing defines fails the build" {
    run -1 bundle_with 'function pauses.extra()' '    return state.gte("pause")' end
    assert_says 'there is no field state.gte'
    run -1 bundle_with "local caller = require 'caller'" 'local _ = caller.tokn'
    assert_says 'there is no field caller.tokn'
    run -1 bundle_with "local _ = require('queue').haed"
    assert_says 'there is no field queue.haed'
    run -1 bundle_with "local queeu = require 'queeu'"
    assert_says 'there is no module queeu'
}

@test "ordinary Lua means what it says" {
    run -0 bundle_with '--[[' 'error("a comment")' '--]]' 'local s = state' \
        'require("reply").sum = s.number("runs") + #require("key").NOT_A_STRING + #[[' '  -- ]]'
    run inspect
    assert_matches $'sum\n19(\n|$)'
}

@test "a bug in a script names its file and line, and is not taken for damaged data" {
    run -0 bundle_with 'function pauses.latest()' '    return nil + 1' end
    run inspect
    assert_says "lib/pauses.lua:$(grep -n 'nil + 1' script/lib/pauses.lua | cut -d: -f1): attempt to"
    refute_says unreadable
}

@test "the scripts for one server have none of the quorum's modules" {
    run -0 bundle_with
    assert grep -q ' quorum/trust.lua' out/generated/acquire.IN_QUORUM.script
    refute grep -qE '[0-9] quorum/' out/generated/*.ALONE.script
}
