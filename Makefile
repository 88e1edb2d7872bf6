PYTHON ?= python3.14
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
DATA ?= data

.PHONY: run test slow-test lint wheel-test bench screenshot

run: $(READY)
	@$(BIN)/textgen-tui

test: $(READY)
	$(PYTEST) -m "not slow"

slow-test: $(READY)
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tools.check_vocabulary engine tests tools tui

wheel-test: $(READY)
	bash tests/wheel.sh $(abspath $(BIN)/python)

# ARGS takes --only PART... and --rounds N.
bench: $(READY)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -u -m tools.benchmarks "$(DATA)" $(ARGS)

screenshot: $(READY)
	$(BIN)/python -m tools.screenshot

$(BIN)/python3.14:
	@if $(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' 2>/dev/null; then \
		$(PYTHON) -m venv --clear .venv; \
	elif uv --version >/dev/null 2>&1; then \
		uv venv --python 3.14 --seed --clear .venv; \
	else \
		echo "TensorFlow needs Python 3.14. Install it, or uv (https://docs.astral.sh/uv), which fetches it." >&2; \
		exit 1; \
	fi

$(READY): pyproject.toml constraints.txt | $(BIN)/python3.14
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
