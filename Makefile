# Needs only make and Python 3.11 or newer. Each target installs what it needs into .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# Compiling every module of every library up front would double the wait.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# So each module is compiled at its first import, which must be kept.
unexport PYTHONDONTWRITEBYTECODE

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
constraints: | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Python 3.11 or newer is needed: name one, as in make PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing stream-miner into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing stream-miner and its test tools into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.runtime-installed

$(VENV)/.bench-installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing stream-miner and its peers into $(VENV)" >&2
	@$(INSTALL) --constraint constraints.txt --editable '.[bench]'
	@touch $@ $(VENV)/.runtime-installed

$(VENV)/quix/.installed: benchmarks/programs/quix-requirements.txt | $(BIN)/pip
	@echo "Installing Quix Streams into $(@D)" >&2
	@$(BIN)/python -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
