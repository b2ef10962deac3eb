# Every target sets up what it needs in $(VENV). Only Python and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint docs notebooks benchmarks

# Run the README's first Python block, so that the example stands in one place.
demo: $(VENV)/.base
	@$(BIN)/python -c 'import pathlib; readme = pathlib.Path("README.md").read_text("utf-8"); exec(readme.split("```python")[1].split("```")[0], {"__name__": "__main__"})'

test: $(VENV)/.extra-test
	$(BIN)/python -m pytest

lint: $(VENV)/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.extra-docs
	$(BIN)/mkdocs build --strict $(DOCS_FLAGS)

# In place, downloading three data sets. NOTEBOOK_FLAGS="--check --offline" does neither.
notebooks: $(VENV)/.extra-docs
	$(BIN)/python notebooks/run.py $(NOTEBOOK_FLAGS)

# For an idle machine with R; see docs/performance.md.
benchmarks: $(VENV)/.extra-benchmarks
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/calls.py
	$(BIN)/python benchmarks/larger_than_memory.py
	$(BIN)/python benchmarks/sampler.py
	$(BIN)/python benchmarks/specification.py
	$(BIN)/python benchmarks/plots.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: setup.cfg | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.extra-%: setup.cfg | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
