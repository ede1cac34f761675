# Every target sets up what it needs. The machine needs only Python 3.11 or later, and make.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
QUICK ?= 1
INSTALL ?= $(BIN)/python -m pip install --quiet

# The R packages that the tests compare with, by their names on conda-forge.
ORACLES := pre mboost survey sandwich lme4 mass nnet survival riskregression rms marginaleffects estimatr jsonlite mice
with = $(BIN)/pyrulefit install-r $(addprefix --with r-,$(1))

.PHONY: demo test lint docs bench scale calibration audit sanitize accuracy r test-r

demo: r
	$(BIN)/pyrulefit demo

# One thread for each of the two test processes, or they would fight over the cores. Each
# takes an unbroken run of tests, so that few fixtures are built twice.
test: test-r
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal $(PYTEST_ARGS)

lint: test-r
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tests/lint_r.py
	$(BIN)/python tests/lint_c.py

docs: test-r $(VENV)/.installed-docs
	NO_MKDOCS_2_WARNING=1 PYRULEFIT_QUICK=$(QUICK) $(BIN)/mkdocs build

bench: $(VENV)/.installed-bench
	$(call with,pre dbarts mice)
	$(BIN)/python -m benchmarks $(SECTIONS)

scale: r
	$(BIN)/python -m benchmarks.scale

calibration: $(VENV)/.installed-test
	$(call with,dbarts mgcv grf)
	$(BIN)/python -m benchmarks.calibration --jobs -1

audit: test-r
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.audit --jobs -1 $(AUDIT_ARGS)

sanitize: r $(VENV)/.installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.sanitize $(SANITIZE_ARGS)

accuracy: $(VENV)/.installed-bench
	$(call with,dbarts mgcv pre mboost randomforestsrc survival)
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.external_validation

r: $(VENV)/.installed
	$(BIN)/pyrulefit install-r

test-r: $(VENV)/.installed-test
	$(call with,$(ORACLES) lintr)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	touch $@ $(VENV)/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("pyrulefit needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12 demo")'
	$(PYTHON) -m venv $(VENV)
