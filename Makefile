PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-cluster lint

demo: .venv/.ready
	$(BIN)/python launch.py method=ucir reg=rfc split=b50s5 experiment=demo other_code=restart

test: .venv/.ready
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal

test-cluster: .venv/.ready
	tests/cluster/with-slurm $(BIN)/python -m pytest -v tests/cluster

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
