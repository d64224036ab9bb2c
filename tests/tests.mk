# Tests, checks and measurements; README.md in this folder describes them.

# Debian's, which is the one that has python3-redis.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
# The tests mostly wait, so more files than cores can run at once.
BATS_JOBS ?= $(shell echo $$((2 * $(JOBS) + 1)))
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# A run leaves by _Exit(), which would skip the search for leaks.
SANITIZERS += -D_Exit=exit
FUZZ_SECONDS ?= 30
# The tests give each node a HOME of its own for its memory, and this would override it.
unexport XDG_STATE_HOME

# For `make deps-NAME`. The first is what `make deps` installs, for the demo and `make test`.
PACKAGES_test = $(PACKAGES_build) redis-server redis-tools bats parallel libcmocka-dev python3 \
	python3-redis faketime procps openssl jq tzdata zsh fish bash-completion netbase \
	$(PACKAGES_simulate)
PACKAGES_lint = $(PACKAGES_build) libcmocka-dev liblua5.1-0-dev clang-format clang-tidy shellcheck \
	lua-check python3-pyflakes mandoc
PACKAGES_cron = $(PACKAGES_test) cron busybox-static
PACKAGES_fuzz = $(PACKAGES_build) clang libclang-rt-dev
PACKAGES_simulate = $(PACKAGES_build) lua5.1 liblua5.1-0-dev
PACKAGES_deb = $(PACKAGES_build) lintian
PACKAGES_promtool = $(PACKAGES_test)

# Installing Prometheus or etcd would set up their services, so they are only unpacked.
UNPACKED = build/unpacked
export PATH := $(PATH):$(abspath $(UNPACKED))/usr/bin
unpack = @command -v $(1) >/dev/null || { \
	$(APT) update && mkdir -p $(UNPACKED) && cd $(UNPACKED) && apt-get -qq download $(2) && \
	dpkg-deb --extract $(2)_*.deb . && rm $(2)_*.deb; }

# The files that tell the most in the least time. acl.bats passes through every mode.
QUICK_TESTS = $(patsubst %,tests/suite/%.bats,job/overlap lock/wait redis/acl job/run cron/ticks \
	lock/ownership lock/stored-format cli/usage)

UNIT_TESTS = $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))
FUZZERS = $(patsubst tests/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/*.c))
STAMPER = build/tests/stamper
WITH_BINARY = BINARY=$(abspath $(BINARY))
RUN_TESTS = $(WITH_BINARY) BATS_JOBS=$(BATS_JOBS) tests/run

C_FILES = $(shell find src tests completions -name '*.[ch]')
SHELL_FILES = .ci/run completions/redlock-run.bash $(shell find tests -name '*.bats' -o -name '*.bash') \
	$(shell grep -rlE '^\#!.*[/ ](ba)?sh$$' tests)

.PHONY: demo test test-quick test-programs test-promtool test-cron sanitized test-sanitized \
	chaos fuzz fuzz-programs fuzzers compat lint lint-deb unpack-promtool

deps-promtool: unpack-promtool

unpack-promtool:
	$(call unpack,promtool,prometheus)

demo: $(BINARY)
	$(WITH_BINARY) tests/demo

# `make test TESTS='tests/suite/lock tests/suite/job/run.bats'` runs only those.
test:
	$(MAKE) -j $(JOBS) test-programs $(SIMULATOR) $(YEAR_SIMULATOR)
	SIMULATOR=$(abspath $(SIMULATOR)) $(RUN_TESTS) $(or $(TESTS),$(UNIT_TESTS) tests/suite tests/simulation.bats)

test-quick: test-programs
	$(RUN_TESTS) $(UNIT_TESTS) $(QUICK_TESTS)

sanitized:
	$(MAKE) -j $(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' test-programs

test-sanitized: sanitized
	$(RUN_TESTS) $(or $(TESTS),$(UNIT_TESTS:$(BUILD)/%=$(BUILD)/sanitized/%) tests/suite)

test-sanitized: WITH_BINARY = BINARY=$(abspath $(BUILD))/sanitized/redlock-run

# `make test` skips some tests of these files where promtool is missing.
test-promtool: $(BINARY) $(STAMPER)
	@command -v promtool >/dev/null || { echo 'promtool is missing; run make deps-promtool' >&2; exit 1; }
	$(RUN_TESTS) $$(grep -rlw promtool tests/suite)

test-programs: $(BINARY) $(UNIT_TESTS) $(STAMPER)

test-cron: $(BINARY)
	bats --jobs 2 --no-parallelize-within-files tests/cron-daemons

chaos: $(BINARY) $(STAMPER)
	$(WITH_BINARY) $(PYTHON) tests/chaos $(CHAOS)

compat: $(BINARY) $(STAMPER)
	JOBS=$(JOBS) BATS_JOBS=$(BATS_JOBS) tests/compat

fuzz: fuzz-programs
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS)

fuzz-programs:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' fuzzers

fuzzers: $(FUZZERS)

lint: lint-lua $(SCRIPTS)
	clang-format --dry-run -Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- $(PREPROCESS) $(WARNINGS)
	shellcheck -x $(sort $(SHELL_FILES))
	$(PYTHON) -m pyflakes tests
	mandoc -T lint -W warning man/*

# The project has no licence yet, so the package has no copyright file.
lint-deb: deb
	lintian --fail-on error,warning --suppress-tags no-copyright-file $(BUILD)/redlock-run_$(VERSION)_*.deb

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(MODULES)
	$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(MODULES)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

.PRECIOUS: $(BUILD)/tests/%.o
$(BUILD)/tests/%.o: tests/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# The job under test stays plain, whatever the binary is built with.
$(STAMPER): tests/support/stamper.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE -O2 $(WARNINGS) -o $@ $<

include $(wildcard tests/*/*.mk)

-include $(UNIT_TESTS:=.d) $(FUZZERS:=.d)
