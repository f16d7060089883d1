# Every target makes what it needs in .venv, at the versions in constraints.txt.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# Compiling every file of the tools would double the time to install them. Python compiles the few
# that are imported, and must be allowed to keep those.
unexport PYTHONDONTWRITEBYTECODE

BUILD_TOOLS := hatchling editables
EXTRAS := langchain openai-agents psycopg psycopg-binary starlette uvicorn zstandard
LINT_TOOLS := $(EXTRAS) import-linter mypy ruff types-PyYAML
TEST_TOOLS := $(EXTRAS) aiohttp anthropic build google-genai grimp hypothesis jsonschema \
	langchain-anthropic openai opentelemetry-proto playwright pytest pytest-timeout pytest-xdist

.PHONY: help demo test test-quick lint bench real faults fuzz agents wheels

help:
	@echo "make demo     record, show, export and verify a run in a scratch folder"
	@echo "make test     run the tests (ARGS='tests/scrub -x' passes arguments to pytest)"
	@echo "make test-quick  run all tests but those with the real agents or the browser"
	@echo "make lint     check style, types and the direction of imports"
	@echo "make bench    run the benchmarks (ARGS=NAME runs one)"
	@echo "make real     measure on a folder of real transcripts (CORPUS=FOLDER; ARGS=--list)"
	@echo "make faults   run the long form of the fault tests, sweeps and load tests"
	@echo "make fuzz     fuzz each parser with atheris (ARGS='600 policy' is one, for 600 s)"
	@echo "make agents   install the real agents that some tests drive (Node 20, micromamba, 2.3 GB)"
	@echo "make wheels   check that macOS, Windows and Linux on ARM can install without compiling"

demo: $(VENV)/.product
	@$(BIN)/hushtrail demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -n 4 --dist worksteal $(ARGS)

test-quick: $(VENV)/.test
	$(BIN)/python -m pytest -n 3 --dist worksteal -m "not agent and not browser" $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.test
	$(BIN)/python -m bench $(ARGS)

real: $(VENV)/.test
	@test -n "$(CORPUS)" || { echo "Name a folder of transcripts: make real CORPUS=FOLDER" >&2; exit 2; }
	$(BIN)/python -m bench.real "$(CORPUS)" $(ARGS)

faults: $(VENV)/.test
	HUSHTRAIL_TEST_LONG=1 $(BIN)/python -m pytest --timeout=3600 -v -m faults $(ARGS)

fuzz: $(VENV)/.test
	@$(INSTALL) atheris
	$(BIN)/python -m tests.faults.fuzz $(ARGS)

agents:
	$(PYTHON) tests/rig/install.py .tools/agents

wheels:
	$(PYTHON) .ci/wheels

# The build backend is installed first because pip's isolated builds ignore the constraints.
$(VENV)/.product: pyproject.toml constraints.txt Makefile
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Hushtrail needs Python 3.11 or later. Name one, as in: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	@echo "Installing Hushtrail in $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(INSTALL) $(BUILD_TOOLS)
	@$(INSTALL) --no-build-isolation --editable .
	@touch $@

$(VENV)/.test: $(VENV)/.product
	@echo "Installing the test tools"
	@$(INSTALL) --no-compile $(TEST_TOOLS)
	@touch $@

$(VENV)/.lint: $(VENV)/.product
	@echo "Installing the linters"
	@$(INSTALL) --no-compile $(LINT_TOOLS)
	@touch $@
