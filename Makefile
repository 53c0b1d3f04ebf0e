# Needs Python 3.11 or later. Each target first installs what it needs, inside this folder.

PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --locked --inexact --python $(PYTHON) --no-python-downloads

.PHONY: demo test lint install develop recipe

demo: install
	$(BIN)/reidstream demo $(ARGS)

test: develop
	$(BIN)/pytest -n 2 $(ARGS)

lint: develop
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The command alone, as .venv/bin/reidstream.
install: GROUPS := --no-dev
# With the tools and extras that the tests need.
develop: GROUPS := --all-extras
install develop: $(UV)
	$(SYNC) $(GROUPS)
	$(BIN)/python -m compileall -q reidstream

# With PyTorch too, to train the networks.
recipe: develop
	.tools/uv/bin/pip --python $(BIN)/python install --quiet --requirement tools/recipe/requirements.txt

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet 'uv>=0.14,<0.15'
