PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Many tests start Checkrein anew. Without cached bytecode, each start takes about twice as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-all soak lint bench constraints

run: .venv/.base
	@$(BIN)/checkrein serve --sign-in $(ARGS)

demo: .venv/.base
	@$(BIN)/checkrein demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto -m 'not full' $(ARGS)

test-all: .venv/.dev node_modules/.installed .tools/.installed .tools/mcp/.installed .tools/agents/.installed .tools/oidc/.installed \
		.tools/postgresql-18/.installed
	$(BIN)/pytest --numprocesses auto $(ARGS)

soak: .venv/.dev
	$(BIN)/python -m tests.faults.soak $(ARGS)
	CHECKREIN_TEST_FUZZ_EXAMPLES=5000 $(BIN)/pytest --numprocesses auto --timeout 0 -m hypothesis

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench node_modules/.installed .tools/guards/.installed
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
	$(INSTALL) --editable '.[models,otel,postgres,stats]' --group dev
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

# The newest PostgreSQL. Under root it runs as nobody, who may have no way into this folder, so here is only a link.
.tools/postgresql-18/.installed: | .tools/.installed
	if command -v micromamba > /dev/null; then set -e; \
		home=$$(mktemp -d /var/tmp/checkrein-postgresql-18.XXXXXX); chmod 755 $$home; \
		micromamba create --yes --quiet --prefix $$home/env --channel conda-forge postgresql=18; \
		ln -sfn $$home/env .tools/postgresql-18; touch $@; fi

# MCP servers, each in a folder of its own, as their READMEs install them. Before November 2025 they need zod 3.
NPM_INTO := npm install --silent --no-package-lock --ignore-scripts --prefix .tools/mcp
MCP_RELEASES := filesystem@2026.8.31 filesystem@2025.11.25 memory@2026.8.31 memory@2025.4.25 \
	sequential-thinking@2026.8.31 everything@2026.8.31
.tools/mcp/.installed: | .tools/.installed
	$(PYTHON) -m venv .tools/mcp/python
	.tools/mcp/python/bin/python -m pip install --quiet \
		mcp-server-git==2026.10.19 mcp-server-time==2026.10.19 mcp-server-fetch==2026.10.24
	if command -v npm > /dev/null; then set -e; \
		for one in $(MCP_RELEASES); do $(NPM_INTO)/$$one @modelcontextprotocol/server-$$one; done; \
		$(NPM_INTO)/filesystem@2025.3.28 @modelcontextprotocol/server-filesystem@2025.3.28 zod@3; \
		$(NPM_INTO)/playwright @playwright/mcp@0.0.86; \
		touch $@; fi

# The coding agents that the tests drive with a scripted model. Without npm, those tests are skipped.
.tools/agents/.installed: | .tools/.installed
	if command -v npm > /dev/null; then \
		npm install --silent --no-package-lock --ignore-scripts --prefix .tools/agents \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 && touch $@; fi

# The shell guards that a benchmark compares with, and two collections of commands to try them on.
.tools/guards/.installed: | .tools/.installed
	$(PYTHON) -m venv .tools/guards
	.tools/guards/bin/python -m pip install --quiet --no-deps nah==0.11.0 cheat==2.5.1 eg==1.2.3
	npm install --silent --no-package-lock --ignore-scripts --prefix .tools/guards cc-safety-net@2.4.5
	@touch $@

# An OpenID provider, for the tests of single sign-on.
.tools/oidc/.installed: | .tools/.installed
	if command -v npm > /dev/null; then \
		npm install --silent --no-package-lock --ignore-scripts --prefix .tools/oidc oidc-provider@9.16.1 && touch $@; fi
