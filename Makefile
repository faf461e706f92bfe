PYTHON ?= python3
VENV := .venv

.PHONY: demo test lint generate

demo: $(VENV)/.runs
	@$(VENV)/bin/python -m examples.demo

test: $(VENV)/.tests
	$(VENV)/bin/python -m pytest -q

lint: $(VENV)/.develops
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

generate: $(VENV)/.runs
	$(VENV)/bin/python -m tools.generate

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: EXTRA :=
$(VENV)/.tests: EXTRA := [test]
$(VENV)/.develops: EXTRA := [dev]
$(VENV)/.runs $(VENV)/.tests $(VENV)/.develops: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --editable ".$(EXTRA)"
	@$(VENV)/bin/python -m compileall -q npu_insight
	@touch $@
