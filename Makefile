PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run demo test soak lint bench constraints

run: .venv/.base
	@$(BIN)/checkrein serve --sign-in $(ARGS)

demo: .venv/.base
	@$(BIN)/checkrein demo $(ARGS)

test: .venv/.dev node_modules/.installed .tools/.installed
	$(BIN)/pytest --numprocesses auto $(ARGS)

soak: .venv/.dev
	$(BIN)/python -m tests.faults.soak $(ARGS)
	CHECKREIN_TEST_FUZZ_EXAMPLES=5000 $(BIN)/pytest --numprocesses auto --timeout 0 tests/fuzz

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench node_modules/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# Pins what is installed now. To upgrade: empty constraints.txt, delete .venv, and run this.
constraints: .venv/.bench
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) --editable '.[models,postgres,stats]' --group dev
	@touch $@

.venv/.bench: .venv/.dev
	$(INSTALL) --group bench
	@touch $@

# The MCP servers that the tests run against. Without npm, those tests are skipped.
node_modules/.installed: package.json
	if command -v npm > /dev/null; then npm install --silent --no-package-lock --ignore-scripts && touch $@; fi

# Gitea and actionlint, from conda-forge. Without micromamba, the tests look for them on the path, or are skipped.
.tools/.installed:
	if command -v micromamba > /dev/null; then \
		micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/.tools --channel conda-forge gitea=1.25 actionlint \
		&& touch $@; fi
