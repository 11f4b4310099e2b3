PYTHON ?= python3.15
VENV ?= .venv
PACKAGE ?= -e .
BIN := $(VENV)/bin

ifeq ($(shell command -v uv),)
CREATE := $(PYTHON) -m venv $(VENV)
INSTALL := $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet -c constraints.txt
else
CREATE := uv venv --quiet --python $(PYTHON) $(VENV)
INSTALL := uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
endif

.PHONY: agents axe demo test test-unit test-models lint bench generate

demo: $(VENV)/.installed
	@$(BIN)/steward export examples/inwe-village --prefect --home demo

# Many tests start a process. Without bytecode, each would compile the package again.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q steward
	$(BIN)/pytest -n auto --dist loadfile

test-unit: $(VENV)/.installed-dev
	$(BIN)/pytest tests/unit

test-models:
	@$(MAKE) --no-print-directory VENV=.venv-models PACKAGE="-e '.[models]' pytest hypothesis" .venv-models/.installed
	.venv-models/bin/pytest tests/models

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The programs that tests/system/test_agents.py runs. It needs Node.js 26.
agents: | $(BIN)/python
	npm install --silent --ignore-scripts --prefix $(VENV)/agents @openai/codex@0.182.0 @google/gemini-cli@0.72.0

# The accessibility checker that tests/system/test_inspect.py runs.
axe: | $(BIN)/python
	npm install --silent --ignore-scripts --prefix $(VENV)/axe axe-core@4.14.2

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

generate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.generated

$(BIN)/python:
	$(CREATE)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) $(PACKAGE)
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[all,dev]'
	@touch $@ $(VENV)/.installed
