# The deterministic simulation; tests/README.md describes it.

PACKAGES_simulate += lua-cjson redis-server redis-tools bats python3 python3-redis procps

SIMULATOR = $(BUILD)/tests/simulate/simulate
STORE_COMPARER = $(BUILD)/tests/simulate/compare
SIMULATION = $(patsubst tests/%.c,$(BUILD)/tests/%.o,$(wildcard tests/simulate/*.c))
# links.c takes the place of redis/link.c, and the product's messages go to the trace.
SIMULATED_MODULES = $(filter-out %/redis/link.o,$(MODULES))
SIMULATED_MESSAGES = $(foreach kind,error notice step, \
	-Wl,--wrap=message_$(kind),--defsym=__wrap_message_$(kind)=trace_message)
# Lua is an eighth faster when it is linked in. The cjson module needs its symbols.
SIMULATION_LIBS = $(LIBS) '-Wl,--export-dynamic-symbol=lua*' -l:liblua5.1.a -lm $(shell $(PKG_CONFIG) --libs libcrypto)

.PHONY: simulate simulate-mutants test-simulator lint-simulate

simulate: $(SIMULATOR)
	$(SIMULATOR) $(SIMULATE)

simulate-mutants:
	JOBS=$(JOBS) tests/simulate/mutate $(MUTANTS)

test-simulator: $(BINARY) $(STAMPER) $(SIMULATOR) $(STORE_COMPARER)
	$(WITH_BINARY) bats tests/simulate

lint: lint-simulate

lint-simulate:
	luacheck --quiet tests/simulate

$(SIMULATOR): $(filter-out %/compare.o,$(SIMULATION)) $(SIMULATED_MODULES)
	$(LINK) -o $@ $^ $(SIMULATION_LIBS) $(SIMULATED_MESSAGES)

$(STORE_COMPARER): $(filter %/compare.o %/store.o %/heap.o %/arena.o,$(SIMULATION)) $(MODULES)
	$(LINK) -o $@ $^ $(SIMULATION_LIBS)

-include $(SIMULATION:.o=.d)
-include tests/simulate/year/year.mk
