# Needs only Python 3.11+ and make. Everything is installed inside this folder.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# Many tests start a process, which takes several times as long with no cached bytecode.
TEST_ENV := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=
IN_PARALLEL := -q -rfEs -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo demo-watch test test-lowest lint install lock promises

demo: install
	$(BIN)/tocsin demo

demo-watch: install
	$(BIN)/tocsin watch --demo

test: lint
	$(TEST_ENV) $(BIN)/pytest $(IN_PARALLEL)

test-lowest: | $(UV)
	$(UV) venv --quiet --clear --python .tools/bin/python .tools/lowest
	$(UV) pip install --quiet --python .tools/lowest --resolution lowest-direct --group dev --editable ".[all]"
	$(TEST_ENV) .tools/lowest/bin/pytest $(IN_PARALLEL)

# For a release: adds its documented names and saved files to those that later releases must keep.
promises: install
	cd tests && for part in manual frozen_models releases; do \
		../$(BIN)/python -m promises.$$part || exit; done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: requirements.lock pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python .tools/bin/python .venv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --requirement requirements.lock
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

# Names and versions only, so that the lock holds for any package index.
lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --all-extras \
		--group dev --custom-compile-command "make lock" --output-file requirements.lock pyproject.toml

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check uv
