#!/usr/bin/env bats
# The short simulation that `make test` includes.

# At the lowest priority, it takes only the CPU time that the waiting tests leave unused.
@test "a short simulation finds no violation" {
    nice -n 19 "${SIMULATOR:?run this file by make test}" --short
}

@test "a short simulated year finds no violation" {
    nice -n 19 "${SIMULATOR%/*}/year/year" --short
}
