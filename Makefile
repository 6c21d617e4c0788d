PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

export DO_NOT_TRACK := 1
export PREFECT_SERVER_ANALYTICS_ENABLED := false
export LITELLM_LOCAL_MODEL_COST_MAP := True

.PHONY: demo test test-slow lint benchmark quality

demo: $(VENV)/has-demo
	$(BIN)/python -m flows.song

test: $(VENV)/has-test
	$(BIN)/python -m pytest -q -n 2

# Needs PostgreSQL's server programs and Chromium.
test-slow: $(VENV)/has-dev
	$(BIN)/python -m pytest -q -n 2 -m "slow or services"

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/has-benchmark
	$(BIN)/python -m tests.benchmarks.speed

# Needs the recordings that docs/quality.md describes.
quality: $(VENV)/has-test
	$(BIN)/python -m tests.benchmarks.quality

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
