PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile the source again.
PYTEST := env -u PYTHONDONTWRITEBYTECODE OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

.PHONY: run test test-quick check

run:
	$(PYTHON) start.py

test: check
	$(PYTEST)

test-quick: .venv/installed-dev
	$(PYTEST) -m "not browser and not data and not slow"

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) start.py --set-up-only

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
