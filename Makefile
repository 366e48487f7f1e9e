PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-slow lint manual site benchmarks

demo: .venv/runnable
	$(BIN)/biobench run demo --out results/demo
	@$(BIN)/biobench report results/demo --html results/site

# The harness's tests fork often, which takes twice as long in a process that has loaded torch.
test: .venv/installed .venv-contrib/installed
	$(PYTEST) -m "not slow" tests/harness
	$(PYTEST) -m "not slow" --ignore tests/harness --no-loadscope-reorder

test-slow: .venv/installed
	$(PYTEST) -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

manual: .venv/installed
	$(BIN)/mkdocs build --strict

site: manual
	$(BIN)/biobench report leaderboard/results --html site

.venv/runnable: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/runnable

# OpenCV's contrib build is a test oracle only, and clashes with the plain build.
.venv-contrib/installed: constraints.txt
	$(PYTHON) -m venv .venv-contrib
	.venv-contrib/bin/pip install --quiet --constraint constraints.txt opencv-contrib-python-headless
	touch $@

# bob and metric-learn each need older libraries than biobench does.
.venv-bob/installed: benchmarks/requirements-scores.txt
	$(PYTHON) -m venv --clear .venv-bob
	.venv-bob/bin/pip install --quiet --no-deps --requirement $<
	touch $@

.venv-peers/installed: benchmarks/requirements-makeup.txt
	$(PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

# make benchmarks LFWCROP=PATH LONDON=PATH LFW=PATH CFP=PATH FAM=PATH
benchmarks: .venv/installed .venv-peers/installed .venv-bob/installed
	$(BIN)/pip install --quiet --constraint constraints.txt -r benchmarks/requirements-pores.txt
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/components.py $(LFWCROP) $(LONDON)
	$(BIN)/python benchmarks/makeup.py $(LFWCROP)
	$(BIN)/python benchmarks/pore_steps.py $(LONDON)
	$(BIN)/python benchmarks/pore_protocol.py $(LONDON)
	$(BIN)/python benchmarks/networks.py $(LFW) $(CFP)
	$(BIN)/python benchmarks/study.py $(LONDON)
	$(BIN)/python benchmarks/copies.py $(LFWCROP) $(LONDON) $(LFW) $(CFP) $(FAM)
	$(BIN)/python benchmarks/large.py
	$(BIN)/python benchmarks/scores.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/places.py
	$(BIN)/python benchmarks/scale.py
