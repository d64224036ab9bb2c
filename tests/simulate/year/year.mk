# The simulated year; tests/README.md describes it.

YEAR_SIMULATOR = $(BUILD)/tests/simulate/year/year
YEAR_OBJECTS = $(patsubst tests/%.c,$(BUILD)/tests/%.o,$(wildcard tests/simulate/year/*.c))
YEAR_STAGE = $(patsubst %,$(BUILD)/tests/simulate/%.o,arena heap links network notebooks process servers \
	store trace world)
# Each is a function of the product, and the one that takes its place.
YEAR_STAND_INS = message_error=hear_message message_notice=hear_message message_step=ignore_message \
	clock_wall=simulated_clock_wall config_load=simulated_config_load \
	servers_load=simulated_servers_load isatty=simulated_isatty
YEAR_WRAPS = $(foreach pair,$(YEAR_STAND_INS), \
	-Wl,--wrap=$(firstword $(subst =, ,$(pair))),--defsym=__wrap_$(pair))

.PHONY: simulate-year simulate-year-mutants

simulate-year: $(YEAR_SIMULATOR)
	$(YEAR_SIMULATOR) --jobs $(JOBS) $(SIMULATE)

simulate-year-mutants:
	TABLE=tests/simulate/year/mutants.txt PROGRAM=build/tests/simulate/year/year \
		LIMIT=--due-runs=100000 JOBS=$(JOBS) tests/simulate/mutate $(MUTANTS)

$(YEAR_SIMULATOR): $(YEAR_OBJECTS) $(YEAR_STAGE) $(SIMULATED_MODULES)
	$(LINK) -o $@ $^ $(SIMULATION_LIBS) $(YEAR_WRAPS)

-include $(YEAR_OBJECTS:.o=.d)
