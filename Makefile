VERSION = 1.0.0

PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# Each shared library adds about 7% to the cost of a run. STATIC_LIBRARIES=no links them shared.
STATIC_LIBRARIES ?= yes

LIBRARIES = hiredis uuid inih jansson
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(if $(CI),-Werror)
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE \
	-D_FORTIFY_SOURCE=2
# Recursive, so that pkg-config is asked after `make deps` has run.
PREPROCESS = -std=c11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Isrc -I$(BUILD) $(CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libssl))
COMPILE = $(CC) $(PREPROCESS) $(WARNINGS) $(HARDENING) -ffunction-sections $(CFLAGS)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,--gc-sections,--as-needed $(LDFLAGS)
LINKAGE_yes = -Wl,-Bstatic
LIBS = $(LINKAGE_$(STATIC_LIBRARIES)) $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -Wl,-Bdynamic \
	-pthread -ldl $(LDLIBS)

BUILD_PACKAGES = build-essential pkg-config libhiredis-dev uuid-dev libinih-dev libjansson-dev \
	libssl-dev
TEST_PACKAGES = redis-server redis-tools bats parallel libcmocka-dev python3 python3-redis faketime \
	procps openssl jq tzdata time strace prometheus busybox zsh fish bash-completion etcd-server \
	etcd-client
LINT_PACKAGES = clang clang-format clang-tidy libclang-rt-dev shellcheck lua-check python3-pyflakes \
	mandoc
PACKAGES = $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)

BINARY = $(BUILD)/redlock-run
MODULES = $(patsubst src/%.c,$(BUILD)/%.o,$(wildcard src/*/*.c))
SCRIPTS = $(patsubst src/%.lua,$(BUILD)/%.inc,$(wildcard src/lock/lua/*.lua))

.PHONY: all clean deps install uninstall deb
.DELETE_ON_ERROR:

all: $(BINARY)

$(BINARY): $(BUILD)/main.o $(MODULES)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# A script becomes a C string. It travels with every request, so comments and indentation go.
$(BUILD)/%.inc: src/%.lua Makefile
	@mkdir -p $(@D)
	sed -E 's/^ +//; /^(--|$$)/d; s/[\\"]/\\&/g; s/.*/"&\\n"/' $< >$@

$(BUILD)/lock/script.o: $(SCRIPTS)

include tests/tests.mk

clean:
	rm -rf $(BUILD)

-include $(BUILD)/main.d $(MODULES:.o=.d)
