#!/usr/bin/env bats
# Seeded jobs and callers, bare and wrapped. For more of them:
#
#   DIFFERENTIAL_SEED=7 DIFFERENTIAL_CASES=1000 bats tests/suite/job/differential.bats

load ../../support/helpers

@test "status, output and survivors are as without the wrapper, except as the manual says" {
    local count=${DIFFERENTIAL_CASES:-40}
    run /usr/bin/python3 "$REPOSITORY/tests/differential" "${DIFFERENTIAL_SEED:-1}" "$count"
    assert_status 0
    assert_says "$count cases, 0 differences"
}
