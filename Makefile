# Everyday commands. `make` alone lists them. Paths are relative, so this folder may have any name.

PYTHON ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt
PACKAGING := pyproject.toml constraints.txt launcher.py
RUNTIME := .venv/.runtime
DEV := .venv/.dev
# Without npm, pytest skips the tests of JavaScript clients and says why.
CLIENTS := $(if $(shell command -v npm),$(patsubst %/package.json,%/node_modules/.package-lock.json,$(wildcard tests/clients/package.json examples/clients/package.json)))
WEB := $(if $(shell command -v npm),web/node_modules/.package-lock.json)

.PHONY: help run install test pytest check generate check-python check-web web format schema reference migration constraints graphiql bench bench-backups chaos soak fuzz limits install-peers bench-peers

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1|/p' Makefile | awk -F'|' '{ printf "%-18s%s\n", $$1, $$2 }'

run: $(RUNTIME) ## Start the server. Options go in ARGS, as in ARGS="--port 9000".
	@$(BIN)/antiphon serve $(ARGS)

test: check pytest ## Run the checks, then the tests. ARGS goes to pytest. With -j they run together.

# The first command compiles what the workers would otherwise each compile for themselves.
pytest: install
	@PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --collect-only -qq >/dev/null || true
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 5 --dist worksteal $(ARGS)

check: check-python check-web ## Check lint, formatting, types and imports, and run the unit tests in web/.

install: $(DEV) $(CLIENTS) $(if $(WEB),generate)

generate: $(WEB)
	cd web && npm run --silent generate -- --silent

check-web: $(if $(WEB),generate)
ifdef WEB
	cd web && nice npm run --silent check && npm test --silent
	@for part in console widget; do \
		built="$$PWD/web/node_modules/.cache/built/$$part"; \
		(cd web && npm run --silent build -w $$part -- --logLevel warn --outDir "$$built") || exit 1; \
		diff -rq --strip-trailing-cr "$$built" server/static/$$part || { echo "Run \`make web\`, and commit what it builds." >&2; exit 1; }; \
	done
else
	@echo "Skipping the checks and tests of web/: they need Node.js 20 and npm."
endif

check-python: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice $(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(DEV) ## Format the code, and fix what lint can.
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

schema: $(RUNTIME) ## Export the API to schema.graphql, and write the reference.
	$(BIN)/antiphon schema > .venv/schema.graphql
	@mv .venv/schema.graphql schema.graphql
	@$(MAKE) --no-print-directory reference

reference: $(RUNTIME) ## Write docs/reference from schema.graphql and the settings.
	$(BIN)/python scripts/write_reference.py

migration: $(DEV) ## Write a migration from the changed models, as in NAME="add routines".
	@test -n "$$NAME" || { echo 'Name the migration: make migration NAME="add routines"' >&2; exit 1; }
	$(BIN)/python -m models.migrations "$$NAME"

constraints: $(DEV) ## Pin the newest versions of all dependencies in constraints.txt.
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--quiet --no-annotate --custom-compile-command "make constraints" -o constraints.txt

bench: $(DEV) ## Time every operation on small and large workspaces. ARGS="--help" lists the options.
	$(BIN)/python -m benchmarks.everything $(ARGS)

bench-backups: $(DEV) ## Time a backup, a restore and a move. ARGS="--size 100000" is quicker.
	$(BIN)/python -m benchmarks.backups .venv/bench $(ARGS)

chaos: $(DEV) ## Break servers, stores and clients for ten minutes, and check that nothing was lost.
	$(BIN)/python -m benchmarks.chaos $(ARGS)

soak: $(DEV) ## Work steadily for 30 minutes, and check that nothing grows.
	$(BIN)/python -m benchmarks.soak $(ARGS)

fuzz: $(DEV) ## Fuzz the schema and the parsers, with SEEDS=20 seeds from SEED=0. ARGS goes to pytest.
	ANTIPHON_TEST_SEED=$(or $(SEED),0) ANTIPHON_TEST_SEEDS=$(or $(SEEDS),20) $(BIN)/pytest tests/fuzz -q $(ARGS)

limits: $(DEV) ## Try every limit from both sides, under caps on time and memory. ARGS="--help" lists the options.
	$(BIN)/python -m benchmarks.limits $(ARGS)

bench-peers: install-peers ## Measure Antiphon beside its peers, as in docs/performance.md.
	.venv/peers/bin/python -m benchmarks.peers published --repeat 3 $(ARGS)

# The peers need Python 3.12, so Antiphon gets it too, and is installed as a release would be.
install-peers: | $(DEV)
	$(BIN)/uv venv --quiet --clear --python "$(or $(PYTHON),3.12)" .venv/peers
	$(BIN)/uv pip install --quiet --python .venv/peers/bin/python --compile-bytecode -c constraints.txt \
		-r benchmarks/peers/requirements.txt --reinstall-package antiphon .

web: web/node_modules/.package-lock.json ## Build the client, the widget and the console. Needs Node.js.
	cd web && npm run build

graphiql: ## Rebuild server/static/graphiql from web/graphiql. Needs Node.js.
	cd web/graphiql && npm ci --ignore-scripts && npm run build

$(BIN)/pip:
	@PYTHON="$(PYTHON)" sh scripts/create_venv.sh

$(RUNTIME): $(PACKAGING) | $(BIN)/pip
	@echo "Installing Antiphon into .venv"
	@$(INSTALL) -e .
	@touch $@

# uv takes a fifth of pip's time, but does not read pip's settings, which may name a mirror.
$(DEV): $(PACKAGING) | $(BIN)/pip
	@echo "Installing Antiphon and its development tools into .venv"
	@$(INSTALL) uv
	@$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e ".[dev]" || $(INSTALL) -e ".[dev]"
	@touch $@ $(RUNTIME)

%/clients/node_modules/.package-lock.json: %/clients/package.json %/clients/package-lock.json
	cd $*/clients && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

web/node_modules/.package-lock.json: web/package-lock.json
	cd web && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
