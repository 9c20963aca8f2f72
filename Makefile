# Everyday commands. `make` alone lists them. Paths are relative, so this folder may have any name.

PYTHON ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt -e
PACKAGING := pyproject.toml constraints.txt launcher.py
RUNTIME := .venv/.runtime
DEV := .venv/.dev
# Without npm, pytest skips the tests of JavaScript clients and says why.
CLIENTS := $(if $(shell command -v npm),$(patsubst %/package.json,%/node_modules/.package-lock.json,$(wildcard tests/clients/package.json)))

.PHONY: help run test check format schema migration constraints graphiql

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1|/p' Makefile | awk -F'|' '{ printf "%-18s%s\n", $$1, $$2 }'

run: $(RUNTIME) ## Start the server. Options go in ARGS, as in ARGS="--port 9000".
	@$(BIN)/antiphon serve $(ARGS)

test: check $(CLIENTS) ## Run the checks, then the tests. ARGS goes to pytest.
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

check: $(DEV) ## Check lint, formatting, types and the order of imports between folders.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(DEV) ## Format the code, and fix what lint can.
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

schema: $(RUNTIME) ## Export the API to schema.graphql.
	$(BIN)/antiphon schema > .venv/schema.graphql
	@mv .venv/schema.graphql schema.graphql

migration: $(DEV) ## Write a migration from the changed models, as in NAME="add routines".
	@test -n "$$NAME" || { echo 'Name the migration: make migration NAME="add routines"' >&2; exit 1; }
	$(BIN)/python -m models.migrations "$$NAME"

constraints: $(DEV) ## Pin the newest versions of all dependencies in constraints.txt.
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--quiet --no-annotate --custom-compile-command "make constraints" -o constraints.txt

graphiql: ## Rebuild server/static/graphiql from web/graphiql. Needs Node.js.
	cd web/graphiql && npm ci --ignore-scripts && npm run build

$(BIN)/pip:
	@PYTHON="$(PYTHON)" sh scripts/create_venv.sh

$(RUNTIME): $(PACKAGING) | $(BIN)/pip
	@echo "Installing Antiphon into .venv"
	@$(INSTALL) .
	@touch $@

$(DEV): $(PACKAGING) | $(BIN)/pip
	@echo "Installing Antiphon and its development tools into .venv"
	@$(INSTALL) ".[dev]"
	@touch $@ $(RUNTIME)

tests/clients/node_modules/.package-lock.json: tests/clients/package.json tests/clients/package-lock.json
	cd tests/clients && npm ci
	@touch $@
