# Embeds the Lua script in the program, and checks it.

SCRIPTS = $(BUILD)/lock/generated.h

$(SCRIPTS): src/lock/record.h src/lock/messages.h $(wildcard src/script/*.* src/script/*/*.lua) \
		src/script/embed
	@mkdir -p $(@D)
	sh src/script/embed $(@D)

$(BUILD)/lock/codec.o: $(SCRIPTS)

# The joined script is checked too, as that is what Redis runs.
.PHONY: lint-lua
lint-lua: $(SCRIPTS)
	luacheck --quiet src
	luacheck --quiet --no-max-line-length $(BUILD)/lock/script.lua
	shellcheck src/script/embed
