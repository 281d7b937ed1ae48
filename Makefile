PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint .ci/constraints.txt

.PHONY: run test test-postgres lint bench

# The web server and worker, with a demo shop. Options for `comordo serve` go in ARGS.
run: .venv/has-comordo
	@exec $(BIN)/comordo serve --demo $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 3 --dist loadgroup $(ARGS)

# The tests that use the database, on a PostgreSQL server of their own.
test-postgres: .venv/has-dev
	$(BIN)/python -m tests.support.on_postgres --numprocesses 3 --dist loadgroup $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/has-comordo: pyproject.toml .ci/constraints.txt | $(BIN)/uv
	@echo "Installing Comordo in .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/has-dev .venv/has-bench: .venv/has-%: .venv/has-comordo
	$(INSTALL) --editable ".[$*]"
	@touch $@
