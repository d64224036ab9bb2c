.PHONY: lint-layers

lint: lint-layers

lint-layers:
	$(PYTHON) tests/layers/check.py src
