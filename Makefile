PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PYSPARK ?= pyspark
BENCHMARKS ?= engine gpu job training wide scale pairs
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
# The Python that the cluster's machines have.
CLUSTER_PYTHON ?= $(shell $(BIN)/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')

.PHONY: help run test lint test-spark3 test-spark4 package bench java

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

run: java $(VENV)/.base  ## Set up, and summarise the bundled sample into out/, with a report
	$(BIN)/revsum summarize --input sample/reviews.jsonl --output out
	$(BIN)/revsum report out --output out/report.html

test: java $(VENV)/.dev  ## Set up, and run the tests
	PATH="$(BIN):$$PATH" $(BIN)/pytest --numprocesses 2 --dist loadgroup $(TESTS)

lint: $(VENV)/.dev  ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-spark3:  ## Run the tests on Spark 3.5
	$(MAKE) test VENV=.venv-spark3 PYSPARK='pyspark==3.5.*'

test-spark4:  ## Run the tests on the newest Spark 4
	$(MAKE) test VENV=.venv-spark4 PYSPARK='pyspark==4.*'

package: $(BIN)/uv  ## Build the wheel, and the archive of libraries for spark-submit, into dist/
	rm -rf build dist/revsum-*.whl
	$(BIN)/uv build --quiet --wheel --out-dir dist
	$(INSTALL) --python-version $(CLUSTER_PYTHON) --target build/environment $(PACKAGE_FLAGS) dist/revsum-*.whl
	cd build/environment && rm -rf bin pyspark pyspark-* py4j py4j-*
	(cd build/environment && tar -cf - *) | gzip -1 > dist/environment.tar.gz
	rm -rf build

bench: java $(VENV)/.bench  ## Run the benchmarks
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || \
		{ echo "Java is missing: Spark needs Java 17. Install it, or point JAVA_HOME to it." >&2; exit 1; }

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "revsum needs Python 3.10 or later.")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(VENV)/.base: pyproject.toml | $(BIN)/uv
	@echo "Installing revsum, PyTorch and Spark into $(VENV) ..."
	$(INSTALL) --editable . '$(PYSPARK)'
	@touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) --editable '.[$*]' '$(PYSPARK)'
	@touch $@
