# Each target creates .venv and builds what it needs. Needs Rust and Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
TOOLS := .venv/.installed

# Cargo rebuilds pyo3 whenever these differ from the values that maturin sets.
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python
export PYO3_BUILD_EXTENSION_MODULE := 1
export PYO3_ENVIRONMENT_SIGNATURE := $(shell $(PYTHON) -c 'import sys; print("cpython-%d.%d-64bit" % sys.version_info[:2])')

.PHONY: demo test lint format build release wheel bench

demo: build
	$(BIN)/onto demo

# Always --workspace: -p selects other features, which compiles DataFusion a second time.
test: build
	$(BIN)/python tests/with_servers.py cargo test --workspace --locked
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: build
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml ontoworld._native

format: $(TOOLS)
	cargo fmt --all
	$(BIN)/ruff format

# An unoptimised build, installed in .venv.
build: $(TOOLS)
	$(BIN)/maturin develop

# The optimised build, installed in .venv in place of the other.
release: $(TOOLS)
	$(BIN)/maturin develop --release

wheel: $(TOOLS)
	$(BIN)/maturin build --release --out dist
	$(BIN)/maturin sdist --out dist

bench: release
	$(BIN)/pip install --quiet --requirement bench/requirements.txt
	$(BIN)/python -m bench $(BENCH_ARGS)

$(TOOLS): requirements-dev.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.lock
	touch $@
