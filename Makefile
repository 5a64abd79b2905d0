PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup demo test test-slow samples benchmarks ngspice klayout chromium git xschem micropython

setup: .venv/installed ngspice
	$(BIN)/hamvlsi doctor --prepare

demo: setup
	$(BIN)/hamvlsi build examples/chain.toml -o out/chain

test: setup klayout chromium git xschem micropython
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1 $(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: setup klayout micropython
	OPENBLAS_NUM_THREADS=1 OMP_THREAD_LIMIT=1 $(BIN)/pytest -n auto --dist worksteal -m slow

samples: setup
	PYTHONPATH=tests $(BIN)/python tests/circuit/test_samples.py

benchmarks: setup
	$(BIN)/python benchmarks/run.py $(ONLY)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The driver's tests need the raw REPL of MicroPython's Unix port. Debian 12 has no MicroPython.
micropython: .venv/installed
	@if test -x $(BIN)/$@; then :; elif command -v micromamba >/dev/null; then \
	  micromamba create -q -y -p "$(CURDIR)/.venv/$@" -c conda-forge 'micropython>=1.29' && \
	  ln -sf ../$@/bin/$@ $(BIN)/$@; \
	else echo "Without micromamba, or MicroPython 1.29 on the PATH, the driver's tests are skipped."; fi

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
