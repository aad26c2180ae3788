PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
# A file's tests share their fixtures, so each file goes to one process. Reordering would leave Flink's long test last.
WORKERS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test quick check kafka flink

install: $(READY)

# uv installs torch in seconds, where pip takes minutes.
$(READY): setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip >/dev/null && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[test,benchmarks,reportit]'
	touch $@

demo: $(READY)
	$(BIN)/conro demo

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p conro -p deploy -p benchmarks
	$(BIN)/lint-imports

# Beam's Google libraries slow its every import, so they get an environment of their own.
.local/dataflow/.installed: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .local/dataflow
	$(BIN)/uv pip install --quiet --python .local/dataflow/bin/python --editable '.[dataflow]' google-cloud-dataflow-client
	touch $@

test: check .local/dataflow/.installed
	$(BIN)/pytest $(WORKERS) $(TESTS)

quick: check
	$(BIN)/pytest $(WORKERS) -m "not slow" $(TESTS)

kafka: $(READY)
	@$(BIN)/python -m deploy.local_kafka

# make flink RUN='COMMAND' runs a command instead of a shell.
flink: $(READY)
	@$(BIN)/python -m deploy.local_flink $(RUN)
