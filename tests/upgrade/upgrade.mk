# Holds today's program to the promises of earlier releases; `run` in this folder has the details.

COMMIT_1.0.0 = 211c9e0e784e48eb4e7173231733223e8270a539
COMMIT_1.1.0 = d01fb48afd1186e7c7523bb14552e15c69901a7e
# The latest release runs beside today's program. Of the earlier ones, only the stored data counts.
RELEASE = build/release-1.1.0
EARLIER_RELEASES = build/release-1.0.0
# Release 1.0.0 links inih.
PACKAGES_upgrade = $(PACKAGES_test) git libinih-dev

.PHONY: test-upgrade releases

deps-upgrade: unpack-promtool

releases: $(addsuffix /build/redlock-run,$(RELEASE) $(EARLIER_RELEASES))

test-upgrade: $(BINARY) $(STAMPER) releases
	$(WITH_BINARY) BATS_JOBS=$(BATS_JOBS) PYTHON=$(PYTHON) RELEASE=$(abspath $(RELEASE)) \
		EARLIER_RELEASES='$(EARLIER_RELEASES)' tests/upgrade/run $(UPGRADE)

# A release is built as it was released, so none of our variables may reach its Makefile.
build/release-%/build/redlock-run:
	@git cat-file -e '$(COMMIT_$*)^{commit}' 2>/dev/null || { \
		echo "Release $* is built from commit $(COMMIT_$*), which is not in this copy's history." \
			"Use a full clone, or run: git fetch --unshallow" >&2; exit 1; }
	mkdir -p build/release-$*
	git archive $(COMMIT_$*) | tar -x -C build/release-$*
	env -i PATH="$$PATH" make -s -j $(JOBS) -C build/release-$* build/tests/stamper all
