PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-cluster lint bench gpu-check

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

bench: .venv/.ready
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.commands

gpu-check: .venv/.ready
	$(BIN)/python -c "import torch; torch.cuda.is_available() or exit('PyTorch finds no GPU.')"
	$(BIN)/python -m pytest -q -n 4 tests/gpu
	$(BIN)/python -m benchmarks.training resnet18
	$(BIN)/python -m benchmarks.paper

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
