# Needs only make and the Python that .python-version names. Each target installs what it needs into .venv.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV := .venv
BIN := $(VENV)/bin
# Compiling every module of every library up front would double the wait.
PIP_OPTIONS := --quiet --disable-pip-version-check --no-compile
# So each module is compiled at its first import, which must be kept.
unexport PYTHONDONTWRITEBYTECODE
# Only wheels, so that no compiler is needed. The exception is pyfim, a peer in the benchmarks, which has none.
PIP_OPTIONS += --only-binary :all: --no-binary pyfim
INSTALL := $(BIN)/python -m pip install $(PIP_OPTIONS)

.PHONY: demo test chaos lint bench constraints

demo: $(VENV)/.runtime-installed
	@$(BIN)/stream-miner demo $(ARGS)

test: $(VENV)/.dev-installed
	$(BIN)/pytest $(if $(ARGS),$(ARGS),--numprocesses 3 --dist worksteal)

# ARGS picks parts and seeds, as in ARGS="faults --seed 7".
chaos: $(VENV)/.dev-installed
	@$(BIN)/python -m tests.chaos $(ARGS)

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA names a folder of data files. ARGS picks suites and options, as in ARGS="slide scratch --quick".
bench: $(VENV)/.bench-installed $(VENV)/quix/.installed
	@$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ARGS)

# Run after a change to the dependencies. Pins that still fit stay, unless ARGS=--upgrade.
constraints: $(VENV)/.made
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version $(PYTHON_VERSION) \
		--fork-strategy fewest --no-header --no-annotate --output-file constraints.txt $(ARGS)

$(VENV)/.made: .python-version
	@$(PYTHON) -c '' 2>/dev/null || { echo "$(PYTHON) is missing: get it with" \
		"'uv python install $(PYTHON_VERSION)' or from python.org, or name yours with make PYTHON=..." >&2; exit 1; }
	@$(PYTHON) -m venv --clear $(VENV)
	@touch $@

$(VENV)/.runtime-installed: pyproject.toml constraints.txt $(VENV)/.made
	@echo "Installing stream-miner into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev-installed: pyproject.toml constraints.txt $(VENV)/.made
	@echo "Installing stream-miner and its test tools into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.runtime-installed

$(VENV)/.bench-installed: pyproject.toml constraints.txt $(VENV)/.made
	@echo "Installing stream-miner and its peers into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable '.[bench]'
	@touch $@ $(VENV)/.runtime-installed

$(VENV)/quix/.installed: benchmarks/programs/quix-requirements.txt $(VENV)/.made
	@echo "Installing Quix Streams into $(@D)" >&2
	@$(BIN)/python -m venv $(@D)
	@$(@D)/bin/python -m pip install $(PIP_OPTIONS) --requirement $<
	@touch $@
