# Each target sets up what it needs in $(VENV). Only Python 3.11 or later, pip and make are assumed.

PYTHON ?= python3
VENV ?= .venv
ARGS ?=
JOBS ?= 1

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
ORTHOFIT := $(BIN)/python -m pipeline
LAUNCHER := $(if $(filter-out 1,$(JOBS)),hydra/launcher=joblib hydra.launcher.n_jobs=$(JOBS))

.DEFAULT_GOAL := help
.PHONY: help run sweep ui test lint bench accuracy stability pins compiled

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile
	@echo "ARGS passes settings or options on, as in: make run ARGS='solver=qr basis=spline'"

run: compiled ## Fit a model and log it to MLflow
	$(ORTHOFIT) $(ARGS)

sweep: compiled ## Fit every solver with every basis; JOBS=2 runs two at a time
	$(ORTHOFIT) --multirun 'solver=glob(*)' 'basis=glob(*)' $(LAUNCHER) $(ARGS)

ui: compiled ## Open the runs in MLflow's UI, on a leaderboard
	$(ORTHOFIT) task=ui $(ARGS)

# The workers fill the cores already, and BLAS threads would spin while they wait for one another.
test: export OPENBLAS_NUM_THREADS = 1
test: $(VENV)/.dev compiled ## Run the tests
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.dev ## Check style, types and the layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench compiled ## Time orthofit beside its peers
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: $(VENV)/.dev compiled ## Count correct digits beside NumPy, SciPy, scikit-learn and statsmodels
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

stability: compiled ## Log how each solver loses digits as the condition number rises
	$(BIN)/python -m benchmarks.stability $(ARGS)

pins: $(VENV)/.dev ## Move constraints.txt to the newest versions that pyproject.toml allows
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --upgrade --all-extras --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt

# Start-up is three times slower without bytecode, which PYTHONDONTWRITEBYTECODE never writes.
compiled: $(VENV)/.base
	@$(BIN)/python -m compileall -q pipeline

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) '.[dev]'
	@touch $@

$(VENV)/.bench: $(VENV)/.dev
	$(INSTALL) '.[bench]'
	@touch $@
