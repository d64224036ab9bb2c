VERSION = 1.2.0

PREFIX ?= /usr/local
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES = hiredis uuid jansson
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(if $(CI),-Werror)
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE \
	-D_FORTIFY_SOURCE=2
# Recursive, so that pkg-config is asked after `make deps` has run.
PREPROCESS = -std=c11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Isrc -I$(BUILD) $(CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) libssl))
COMPILE = $(CC) $(PREPROCESS) $(WARNINGS) $(HARDENING) -ffunction-sections $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(PIE) -Wl,-z,relro,-z,now,--gc-sections,--as-needed $(LDFLAGS)

# `make static` sets STATIC. Otherwise OpenSSL is not linked, but loaded by the runs that need it.
ifeq ($(STATIC),yes)
PIE = -static-pie
LIBS = $(shell $(PKG_CONFIG) --static --libs $(LIBRARIES) libssl) -pthread $(LDLIBS)
UNUSED_SOURCES = src/redis/net/openssl.c
else
PIE = -pie
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -pthread -ldl $(LDLIBS)
UNUSED_SOURCES = src/static/%
endif

BINARY = $(BUILD)/redlock-run
MODULES = $(patsubst src/%.c,$(BUILD)/%.o,$(filter-out $(UNUSED_SOURCES),$(wildcard src/*/*.c src/*/*/*.c)))

.PHONY: all static clean deps install uninstall deb
.DELETE_ON_ERROR:

all: $(BINARY)

# The linker warns that name lookup needs shared libraries. src/static/ sees to it that it does not.
static:
	$(MAKE) BUILD=$(BUILD)/static STATIC=yes

$(BINARY): $(BUILD)/main.o $(MODULES)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/%.o: src/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

include src/script/lua.mk

clean:
	rm -rf $(BUILD)

# Debian's names. `make deps-NAME` installs PACKAGES_NAME; tests/tests.mk has the other lists.
PACKAGES_build = build-essential pkg-config libhiredis-dev uuid-dev libjansson-dev libssl-dev
# SYSTEMD_OFFLINE keeps the packages from starting their services.
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
	apt-get -qq

deps: deps-test

deps-%:
	$(if $(PACKAGES_$*),,$(error No such list of packages: $*. Choose from: \
		$(sort $(patsubst PACKAGES_%,%,$(filter PACKAGES_%,$(.VARIABLES))))))
	@set -- $(PACKAGES_$*); \
	if ! command -v apt-get >/dev/null; then \
		echo "Install your system's equivalents of these Debian packages: $$*"; \
	elif [ "$$(dpkg-query -Wf '$${db:Status-Status}\n' "$$@" 2>&1 | sort -u)" != installed ]; then \
		$(APT) update && $(APT) install -y --no-install-recommends "$$@"; \
	fi

# In `make -j deps demo`, the compiler must wait for the packages.
ifneq ($(filter deps deps-%,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# Each is SOURCE:DESTINATION under PREFIX.
ZSH_FOLDER = $(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
DATA = $(foreach page,$(wildcard man/*.[1-8]),$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	completions/redlock-run.bash:share/bash-completion/completions/redlock-run \
	completions/_redlock-run:share/zsh/$(ZSH_FOLDER)/_redlock-run \
	completions/redlock-run.fish:share/fish/vendor_completions.d/redlock-run.fish

install: $(BINARY)
	install -D -m 755 $(BINARY) "$(DESTDIR)$(PREFIX)/bin/redlock-run"
	for pair in $(DATA); do \
		install -D -m 644 "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; \
	done
	@case "$(PREFIX)" in /usr | /usr/ | / | "") ;; *) \
		echo "warning: cron's PATH is /usr/bin:/bin. In a crontab, write" \
			"$(PREFIX)/bin/redlock-run or set PATH; or install with PREFIX=/usr." >&2 ;; \
	esac

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/redlock-run"
	for pair in $(DATA); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

# Whoever hands the package out should put their own address here.
MAINTAINER ?= redlock-run maintainers <maintainers@example.org>
PACKAGE = $(abspath $(BUILD))/deb
PACKAGE_DOCS = $(PACKAGE)/root/usr/share/doc/redlock-run

# libssl3 is named by hand: it is loaded at run time, where dpkg-shlibdeps cannot see it.
deb:
	rm -rf $(PACKAGE)/root
	$(MAKE) BUILD=$(PACKAGE) PREFIX=/usr DESTDIR=$(PACKAGE)/root install
	strip --remove-section=.comment $(PACKAGE)/root/usr/bin/redlock-run
	gzip -9n $(PACKAGE)/root/usr/share/man/*/*
	install -D -m 644 README.md $(PACKAGE_DOCS)/README.md
	printf '%s\n' 'redlock-run ($(VERSION)) unstable; urgency=medium' '' '  * Release $(VERSION).' '' \
		" -- $(MAINTAINER)  $$(date -R)" | gzip -9n >$(PACKAGE_DOCS)/changelog.gz
	chmod 644 $(PACKAGE_DOCS)/changelog.gz
	install -D -m 644 /dev/null $(PACKAGE)/debian/control
	install -d -m 755 $(PACKAGE)/root/DEBIAN
	cd $(PACKAGE)/root && find usr -type f -exec md5sum {} + >DEBIAN/md5sums
	cd $(PACKAGE) && shared=$$(dpkg-shlibdeps -O root/usr/bin/redlock-run) && printf '%s\n' \
		'Package: redlock-run' 'Version: $(VERSION)' "Architecture: $$(dpkg --print-architecture)" \
		'Maintainer: $(MAINTAINER)' 'Section: admin' 'Priority: optional' \
		"Depends: $${shared#*=}, libssl3" \
		'Description: run a command while holding a lock in Redis' \
		' Lets every node of a fleet carry the same crontab: each job runs once,' \
		' and never without its lock.' >root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(PACKAGE)/root $(BUILD)

include tests/tests.mk

-include $(BUILD)/main.d $(MODULES:.o=.d)
