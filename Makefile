PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup demo test test-slow samples benchmarks ngspice klayout chromium git xschem

setup: .venv/installed ngspice
	$(BIN)/hamvlsi doctor --prepare

demo: setup
	$(BIN)/hamvlsi build examples/chain.toml -o out/chain

test: setup klayout chromium git xschem
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1 $(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: setup klayout
	OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1 $(BIN)/pytest -n auto --dist worksteal -m slow

samples: setup
	PYTHONPATH=tests $(BIN)/python tests/circuit/test_samples.py

benchmarks: setup
	$(BIN)/python benchmarks/run.py $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

ngspice klayout chromium git xschem:
	@command -v $@ >/dev/null || { \
	  echo "$@ is missing: installing it with this machine's package manager."; \
	  if command -v apt-get >/dev/null; then \
	    $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $@; \
	  elif command -v dnf >/dev/null; then $(SUDO) dnf install -y $@; \
	  elif command -v pacman >/dev/null; then $(SUDO) pacman -S --noconfirm $@; \
	  elif command -v brew >/dev/null; then brew install $@; \
	  else echo "None of apt-get, dnf, pacman and brew is here. Install $@ yourself."; exit 3; fi; }
