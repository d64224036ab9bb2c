#!/usr/bin/env bats
# The build fails on Lua that names nothing, or that the linker would get wrong.

load ../../support/helpers

setup() {
    isolate
}

# Links a copy of the script, with these lines at the end of one module.
link_with() {
    rm -rf lock
    cp -r "$REPOSITORY"/src/{lock,script} .
    sed -i '$d' script/lib/pauses.lua
    printf '%s\n' "$@" 'return pauses' >>script/lib/pauses.lua
    sh script/embed . 2>&1
}

@test "a name that nothing defines fails the build" {
    run -1 link_with 'function pauses.extra()' '    return state.gte("pause")' end
    assert_says 'there is no field state.gte'
    run -1 link_with "local caller = require 'caller'" 'local _ = caller.tokn'
    assert_says 'there is no field caller.tokn'
    run -1 link_with "local queeu = require 'queeu'"
    assert_says 'there is no module queeu'
}

@test "Lua that the linker cannot follow fails the build" {
    run -1 link_with '--[[' 'state.destroy()' '--]]'
    assert_says 'long brackets'
    run -1 link_with "local trust = require('trust')"
    assert_says "local NAME = require 'NAME'"
    run -1 link_with 'function pauses.extra() return 1 end'
    assert_says 'left margin'
}

@test "a function that no operation reaches is never made" {
    run -0 link_with 'function pauses.extra(unheard_of)' '    return unheard_of' end
    assert_equal "$(grep -B1 'function(unheard_of)' script.lua | head -1)" 'if false then'
}
