PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin/python

.PHONY: demo test test-lowest test-spark lint bench bench-quick bench-shaped bench-wide bench-scorecard bench-formulas bench-segments bench-export bench-outcomes bench-next-model accuracy sweep simulation stops

demo: .venv/demo.stamp
	$(BIN)/svmscore train

# Many tests start a process, so bytecode must be kept. Each worker takes a run of tests, which share their models.
test: .venv/dev.stamp
	PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

# The same tests, on the lowest version of each dependency that pyproject.toml allows.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml > .venv-lowest/constraints.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/constraints.txt --editable ".[dev]"
	.venv-lowest/bin/pytest -q -n 2

# The export tests, on Spark. It is too large and slow for CI.
test-spark: .venv/dev.stamp
	$(BIN)/pip install --quiet pyspark
	SVMSCORE_SPARK=1 $(BIN)/pytest -q tests/export -k spark

# ruff's cache does not notice that an imported module has moved.
lint: .venv/dev.stamp
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv-bench/stamp
	$(BENCH) -m benchmarks.speed

bench-quick: .venv-bench/stamp
	$(BENCH) -m benchmarks.speed --quick

bench-shaped: .venv-bench/stamp
	$(BENCH) -m benchmarks.shaped

bench-wide: .venv-bench/stamp
	$(BENCH) -m benchmarks.wide

bench-scorecard: .venv-bench/stamp
	$(BENCH) -m benchmarks.scorecard --speed
	$(BENCH) -m benchmarks.scorecard

bench-formulas: .venv-bench/stamp
	$(BENCH) -m benchmarks.formulas

bench-segments: .venv-bench/stamp
	$(BENCH) -m benchmarks.segments

bench-export: .venv/demo.stamp
	$(BIN)/python -m benchmarks.export

accuracy: .venv-bench/stamp
	$(BENCH) -m benchmarks.accuracy
	$(BENCH) -m benchmarks.near_copies

bench-outcomes: .venv/dev.stamp
	$(BIN)/python -m benchmarks.outcomes

bench-next-model: .venv/dev.stamp
	$(BIN)/python -m benchmarks.next_model

simulation: .venv/demo.stamp
	$(BIN)/python -m benchmarks.simulation
	$(BIN)/python -m benchmarks.early_warning

sweep: .venv/demo.stamp
	$(BIN)/python -m benchmarks.sweep

stops: .venv/dev.stamp
	$(BIN)/python -m benchmarks.stops
	$(BIN)/python -m benchmarks.feeds

.venv/demo.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@

# The peers pin their own versions, so they get an environment of their own.
.venv-bench/stamp: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	$(BENCH) -m pip install --quiet --editable ".[bench]"
	touch $@
