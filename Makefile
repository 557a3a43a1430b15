# Everything is installed under .venv, except programs that come from the system's package manager.
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.venv/tools/bin
BIN := .venv/bin
# The tests start hundreds of processes, and each would otherwise compile Gradewire again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test example smoke bench faults lint schemas public-names format-dump servers

demo: .venv/installed servers
	$(BIN)/gradewire demo $(ARGS)

test: lint servers
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

# The plug-in gets a folder of its own, so that the other tests see only the built-in systems.
example: .venv/installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --upgrade --target .venv/example examples/linked-skills
	PYTHONPATH=.venv/example $(BIN)/pytest --rootdir . examples/linked-skills

smoke: .venv/installed-dev servers
	scripts/smoke-test

faults: .venv/installed-dev servers
	$(BIN)/python -m tests.faults $(ARGS)

bench: .venv/installed servers
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: .venv/installed
	$(BIN)/python -m gradewire.schemas schemas

public-names: .venv/installed-dev
	$(BIN)/python -m tests.ops.public_names

format-dump: .venv/installed-dev servers
	$(BIN)/python -m tests.ops.format_dump

servers: | $(BIN)/pip
	@scripts/install-tools redis maven

$(BIN)/pip:
	@scripts/make-venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing Gradewire into .venv" >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing Gradewire and its development tools into .venv" >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@
