PYTHON ?= python3
# The Python that `test-install` installs into. The lowest versions of the dependencies have wheels for 3.11.
OLDEST_PYTHON ?= $(PYTHON)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --config-settings editable_mode=strict
SOURCES := $(shell find app envs storage agents wrappers arena recipes -type f -not -path '*/__pycache__/*' | sort)

# The tests start about a hundred Pythons. Without cached bytecode, each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup lint check test docs test-install demo bench strength

# A strict editable install links each file, so it is redone whenever a file comes or goes.
setup: .venv/installed
	@echo $(SOURCES) | cmp -s - build/linked || \
		{ $(INSTALL) --no-deps --no-build-isolation --editable . 2> build/link.log && echo $(SOURCES) > build/linked; }

.venv/installed: pyproject.toml setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip setuptools
	@$(INSTALL) --editable '.[dev]'
	@echo $(SOURCES) > build/linked
	touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

check: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --quiet -m "not slow" --ignore tests/release

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

docs: setup
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs build/site

test-install: setup
	$(BIN)/python tests/check_install.py $(OLDEST_PYTHON)

demo: setup
	$(BIN)/bonspiel train duel ppo --out runs/demo
	$(BIN)/bonspiel match duel runs/demo alphabeta:depth=4 --games 1000
	@echo "Report: runs/demo/report.html"

bench: setup
	$(BIN)/pip install --quiet --constraint constraints.txt pgx
	for benchmark in benchmarks/*_speed.py; do $(BIN)/python $$benchmark || exit 1; done

strength: setup
	$(BIN)/python benchmarks/strength.py
