# The completions' lists of options come from src/cli/options.def. They are kept in the repository,
# so that installing needs no program built for the build machine.
.PHONY: completions lint-completions

COMPLETIONS = bash:redlock-run.bash zsh:_redlock-run fish:redlock-run.fish

# Runs $(1) NEW OLD for each script.
with_new_completions = for pair in $(COMPLETIONS); do \
		old=completions/$${pair\#*:}; \
		$< $${pair%:*} <$$old >$<.out && $(1) $<.out $$old || exit; \
	done

$(BUILD)/generate-completions: completions/generate.c $(BUILD)/cli/options.o
	$(COMPILE) -o $@ $^

completions: $(BUILD)/generate-completions
	$(call with_new_completions,cp)

lint: lint-completions

lint-completions: $(BUILD)/generate-completions
	@($(call with_new_completions,diff)) || { echo 'run make completions' >&2; exit 1; }
