# Needs only make and the Python that .python-version names. Each target installs what it needs into .venv.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check
# `genbook`, kernels and tools that tests start must come from the same environment.
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: book test test-slow lint train dev bench requirements

book: $(VENV)/book.installed  ## Build the book from the stored runs, into _build/html. Needs no PyTorch
	$(BIN)/genbook build

test: lint  ## Lint, types and the quick tests
	$(BIN)/python -m pytest $(PYTEST_ARGS)

test-slow: dev  ## The tests that train, install the package, drive a browser or start Slurm
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m slow --numprocesses 2 --dist loadfile $(PYTEST_ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

train: $(VENV)/book.installed  ## Add PyTorch and the rest of what computing new runs needs
	$(PIP) --constraint requirements-dev.txt --editable '.[train]'

dev: $(VENV)/dev.installed  ## Add those, JupyterLab and the test tools

bench: dev  ## Add the tools that benchmarks/ compares with
	$(PIP) --requirement requirements-bench.txt

$(BIN)/python:
	@$(PYTHON) --version 2>/dev/null | grep -qF ' $(VERSION).' || \
		{ echo 'Python $(VERSION) is needed. Install it, or name it: make PYTHON=/path/to/python' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/book.installed: requirements.txt | $(BIN)/python
	$(PIP) --requirement requirements.txt
	$(PIP) --no-deps --editable .
	@touch $@

$(VENV)/dev.installed: requirements-dev.txt | $(VENV)/book.installed
	$(PIP) --requirement requirements-dev.txt
	@touch $@

# One resolution serves every platform. PyTorch chooses its own CUDA libraries, so they are left
# out: a CPU build must not install gigabytes of them. Pins that still fit stay, unless UPGRADE=--upgrade.
UV = _build/uv/bin/uv
COMPILE = $(UV) pip compile pyproject.toml --quiet --universal --python-version $(VERSION) --no-annotate $(UPGRADE) \
	--custom-compile-command 'make requirements'
WITHOUT_CUDA = $(PYTHON) -c 'import pathlib, re, sys; file = pathlib.Path(sys.argv[1]); \
	file.write_text(re.sub(r"(?m)^(nvidia-|cuda-|triton=).*\n", "", file.read_text()))'

requirements: $(UV)  ## Regenerate the pinned requirements from pyproject.toml
	$(COMPILE) --extra train --extra dev --output-file requirements-dev.txt
	$(WITHOUT_CUDA) requirements-dev.txt
	$(COMPILE) --constraints requirements-dev.txt --output-file requirements.txt
	$(COMPILE) --constraints requirements-dev.txt --extra train --extra bench --output-file requirements-bench.txt
	$(WITHOUT_CUDA) requirements-bench.txt

$(UV):
	$(PYTHON) -m venv _build/uv
	_build/uv/bin/python -m pip install --quiet --disable-pip-version-check uv
