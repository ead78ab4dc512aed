VENV ?= .venv
PROFILE ?= laptop
PORT ?= 8000
BIN := $(VENV)/bin
VERSION := $(shell cat .python-version)

# The recipes read these from the environment, unexpanded, so that they stay text and never become make or shell code.
OPTIONS := PROFILE PART SCENARIOS HALODANCE SET STUDIES TABLES SCHEDULER DEVICE AAU CATALOG COLUMNS INDEX NEAR OLDEST OUT
$(foreach name,$(OPTIONS),$(eval export GIVEN_$(name) := $$(value $(name))))
unexport $(OPTIONS)
MAKEOVERRIDES :=
# In the environment, COLUMNS is the terminal's width, and these other names may be anyone's.
$(foreach name,COLUMNS DEVICE INDEX NEAR OLDEST OUT TABLES,$(if $(filter command,$(origin $(name))),,$(eval GIVEN_$(name) :=)))

WHERE := --scheduler="$$GIVEN_SCHEDULER" --device="$$GIVEN_DEVICE"
RUNNING := --set="$$GIVEN_SET" $(WHERE)
BOOK := --profile="$$GIVEN_PROFILE" --part="$$GIVEN_PART" --scenarios="$$GIVEN_SCENARIOS" --halodance="$$GIVEN_HALODANCE" $(RUNNING)

# Prints the interpreter's own path, if it is of that version and can make an environment.
PROBE := -c 'import ensurepip, sys; sys.version.startswith("$(VERSION).") and not sys.abiflags and print(sys._base_executable)'
# Each candidate is run, since a pyenv shim can exist and fail, and so hide a sound one further along the PATH.
SEARCH := IFS=:; for each in $$PATH; do set -- "$$@" "$$each/python$(VERSION)"; done; \
	for each in "$$@" python3 "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/$(VERSION)*/bin/python "$$(uv python find --system $(VERSION))"; \
	do "$$each" $(PROBE) | grep . && break; done
MISSING := There is no Python $(VERSION): get it with "uv python install $(VERSION)" or "pyenv install $(VERSION)", or give PYTHON=its path.
ifdef PYTHON
SEARCH := $(PYTHON) $(PROBE)
MISSING := PYTHON does not name a Python $(VERSION) that has the venv module: name one, or leave PYTHON out.
endif
FIND_PYTHON := python=$$(exec 2>/dev/null; $(SEARCH)); test -n "$$python" || { echo '$(MISSING)' >&2; exit 1; }
# Cleaning installs nothing.
DELETE := python=$(BIN)/python; test -x "$$python" || { $(FIND_PYTHON); }; "$$python" -I src/helpers/pipeline/building/ownership.py

.PHONY: help environment book infer example aau studies measured test lint bench lab serve clean clean-results

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile
	@echo
	@echo 'make book takes PROFILE=quick|laptop|full, PART=stream|halo, SCENARIOS="present_6d future_6d", HALODANCE=folder,'
	@echo 'SET="phi_a=-6", DEVICE=cpu or cuda:1, and SCHEDULER=tcp://host:8786.'
	@echo 'make infer takes COLUMNS="vr=V_helio", INDEX=0, NEAR="-45 -30", OLDEST=1 and OUT=folder.'

# Only a virtual environment in .venv itself is ours to remake. pip's script fails in one that was moved.
environment:
	@if ! { $(BIN)/python $(PROBE) | grep . && $(BIN)/pip --version; } >/dev/null 2>&1; then \
		if [ -n "$$(ls -A $(VENV) 2>/dev/null)" ] && ! { [ $(VENV) = .venv ] && [ ! -L .venv ] && [ -f .venv/pyvenv.cfg ]; }; then \
			echo "$(VENV) is not a working environment of Python $(VERSION), and is not ours to remake: give another VENV=." >&2; exit 1; \
		fi; \
		$(FIND_PYTHON); \
		echo "Making $(VENV) with $$python"; \
		"$$python" -m venv --clear $(VENV); \
	fi
	@if [ ! -f $(VENV)/.installed ] || [ pyproject.toml -nt $(VENV)/.installed ]; then \
		$(BIN)/python -m pip install --editable ".[book,dev]" && touch $(VENV)/.installed; \
	fi

book: environment ## Run the stale notebooks, and render the site into book/_build/html
	@$(BIN)/python -m helpers book $(BOOK)

infer: environment ## Write a report and posterior samples for CATALOG=members.csv
	@$(BIN)/python -m helpers infer --columns="$$GIVEN_COLUMNS" --index="$$GIVEN_INDEX" --near="$$GIVEN_NEAR" --oldest="$$GIVEN_OLDEST" --out="$$GIVEN_OUT" -- "$$GIVEN_CATALOG"

example: environment ## Write a simulated catalogue to data/example.csv
	@$(BIN)/python -m helpers example --replace data/example.csv

aau: environment ## Fetch the real AAU's members, or take them from AAU=folder, report on them, and build the book
	@$(BIN)/python -m helpers aau --folder="$$GIVEN_AAU" $(BOOK)

studies: environment ## Run the long experiments, or those that STUDIES names, into data/studies
	@$(BIN)/python -m helpers studies --only="$$GIVEN_STUDIES" $(RUNNING)

measured: environment ## Write the tables of book/measured.md, or those that TABLES names, from the full profile
	@$(BIN)/python -m helpers measured --tables="$$GIVEN_TABLES" $(WHERE)

test: environment ## Run the tests
	$(BIN)/python -m pytest

lint: environment ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: environment ## Time the simulators against gala, and the rest of the package
	@$(BIN)/python -m helpers bench --part="$$GIVEN_PART"

lab: environment ## Open the notebooks, live, in JupyterLab
	$(BIN)/python -m jupyterlab --config=.jupyter/lab.py

serve: environment ## Serve the built site at http://localhost:8000
	@test -f book/_build/html/index.html || { echo "There is no site yet: run make book." >&2; exit 1; }
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory book/_build/html $(PORT)

clean: ## Delete the site; simulations and estimators stay
	@$(DELETE) site book/_build/html

clean-results: ## Delete every profile's simulations, estimators and executed notebooks
	@$(DELETE) results data/runs
