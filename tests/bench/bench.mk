# The benchmarks; __main__.py in this folder has the details.

PACKAGES_bench = $(PACKAGES_test) git time etcd-client
FLOOR = $(BUILD)/tests/bench/floor

.PHONY: bench unpack-etcd

deps-bench: unpack-etcd

unpack-etcd:
	$(call unpack,etcd,etcd-server)

bench: $(BINARY) $(FLOOR) build/release-1.1.0/build/redlock-run $(if $(filter peers --all,$(BENCH)),static)
	$(WITH_BINARY) RELEASE_BINARY=build/release-1.1.0/build/redlock-run FLOOR_BINARY=$(FLOOR) \
		STATIC_BINARY=$(BUILD)/static/redlock-run $(PYTHON) -B tests/bench $(BENCH)

$(FLOOR): $(FLOOR).o
	$(LINK) -o $@ $^ $(LIBS)
