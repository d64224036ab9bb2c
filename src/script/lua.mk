# Embeds the Lua scripts in the program, and checks them.

SCRIPTS = $(BUILD)/script/scripts.h

$(SCRIPTS): src/lock/record.h src/lock/inspection.h src/lock/messages.h src/script/embed \
		$(wildcard src/script/*.* src/script/*/*.lua src/script/*/*/*.lua)
	sh src/script/embed $(@D)

$(BUILD)/lock/codec.o: $(SCRIPTS)

.PHONY: lint-lua
lint-lua:
	luacheck --quiet src
	shellcheck src/script/embed
