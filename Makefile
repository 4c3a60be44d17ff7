PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint test test-browser test-slow test-install servers test-cluster bench constraints

install: .venv/installed

# Compiling ahead halves the time that Airflow and Great Expectations take to import. It is allowed to fail,
# since PyTorch ships a file for a later Python.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[train,semantic,dev]'
	$(BIN)/python -m compileall -qq -j0 .venv/lib || true
	touch $@

demo: install
	$(BIN)/corpusmill demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Against a real scheduler and Chromium, which must be on PATH.
test-browser: install
	$(BIN)/pytest -m browser

# The demo, from a built wheel and from a git URL, outside the checkout. WHICH=wheel leaves out the second.
test-install: install
	$(BIN)/pytest tests/test_install.py -m install -k "$(WHICH)"

.venv/cluster: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster]'
	touch $@

# Each is PROGRAM:PACKAGE. Those that the system lacks come from conda-forge.
SERVERS := weed:seaweedfs=4.18 docker-compose:docker-compose initdb:postgresql redis-server:redis-server
SEARCHED := .servers/bin $(subst :, ,$(PATH)) /usr/lib/postgresql/*/bin
lacking = $(if $(wildcard $(SEARCHED:%=%/$(firstword $(1)))),,$(lastword $(1)))
MISSING = $(strip $(foreach server,$(SERVERS),$(call lacking,$(subst :, ,$(server)))))

servers:
	$(if $(MISSING),micromamba $(if $(wildcard .servers/conda-meta),install,create) --yes --quiet \
		--prefix "$(CURDIR)/.servers" --override-channels --channel conda-forge $(MISSING))

# The services of docker/compose.yaml as processes on loopback, and whole runs on S3.
test-cluster: .venv/cluster servers
	$(BIN)/pytest -m cluster --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-slow: install
	$(BIN)/pytest -m slow

bench: install
	$(BIN)/python -m benchmarks

# Pins what is installed now. The CPU build of torch is recorded under its plain version.
constraints: .venv/cluster
	$(BIN)/python -m pip list --format=freeze --exclude corpusmill --exclude pip | sed 's/+cpu$$//' > constraints.txt
