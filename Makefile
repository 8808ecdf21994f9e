PYTHON ?= python3
BIN := .venv/bin
OLD_KERNELS := $(addprefix .venv/ipykernels/,6.29.5 7.0.1 7.3.0)
INSTALLED_EXTENSION := .venv/share/jupyter/labextensions/agentic-nb

.PHONY: demo lab test lint frontend reference bench

demo: .venv/.has-package
	$(BIN)/agentic-nb demo

lab: .venv/.has-extras
	$(BIN)/jupyter lab notebooks/quickstart.ipynb

# The tests start hundreds of processes, which may not be allowed to write bytecode themselves.
test: .venv/.has-extras .venv/.group-test $(OLD_KERNELS)
	$(BIN)/python -m compileall -q agentic_nb
	$(BIN)/pytest -n 3 --dist loadfile

lint: .venv/.has-extras .venv/.group-lint labextension/node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm --prefix labextension run --silent check

types = $(BIN)/python -c 'import json, pkgutil; \
	print(json.dumps(pkgutil.resolve_name("$(1)").model_json_schema(mode="serialization")))' \
	| npm --prefix labextension run --silent types $(1) $(2)

# What this builds is committed, so that installing from git needs no Node.
frontend: .venv/.has-extras labextension/node_modules
	$(call types,agentic_nb.views.wire:Protocol,src/canvas/wire.ts)
	$(call types,agentic_nb.server.routes.editor:Shapes,src/lab/shapes.ts)
	PATH="$(abspath $(BIN)):$$PATH" npm --prefix labextension run --silent build
	rm -rf $(INSTALLED_EXTENSION)
	cp -r labextension/prebuilt $(INSTALLED_EXTENSION)

reference: .venv/.has-package
	$(BIN)/python docs/generate_reference.py

bench: .venv/.has-extras .venv/.group-test .venv/.group-bench
	$(BIN)/python -m benchmarks

.venv/.has-package: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.has-extras: .venv/.has-package
	$(BIN)/python -m pip install --quiet --editable '.[all]'
	touch $@

.venv/.group-%: .venv/.has-package
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

.venv/ipykernels/%: | .venv/.has-package
	$(BIN)/python -m pip install --quiet --no-deps --target $@ ipykernel==$* nest-asyncio nest-asyncio2 psutil

labextension/node_modules: labextension/package-lock.json
	npm --prefix labextension ci
	touch $@
