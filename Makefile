PYTHON ?= python$(shell cat .python-version)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install demo test test-slow test-condor lint docs

install: .venv/installed

demo: .venv/installed
	rm -rf outdir_demo
	mkdir outdir_demo
	@echo "Running bilby_pipe on a simulated ringdown. Its log is outdir_demo/demo.log."
	@.venv/bin/bilby_pipe ini_examples/demo.ini --local --overwrite-outdir > outdir_demo/demo.log 2>&1 \
		|| { tail -n 30 outdir_demo/demo.log; exit 1; }
	@.venv/bin/python ini_examples/demo_summary.py outdir_demo

test: .venv/installed-for-tests
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-slow: .venv/installed-for-tests
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 -m slow

test-condor: .venv/installed-for-tests
	OMP_NUM_THREADS=1 .venv/bin/pytest tests/condor

docs: .venv/installed-for-docs
	.venv/bin/sphinx-build --quiet --fail-on-warning --fresh-env --doctree-dir .venv/doctrees docs site

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | .venv/bin/pip
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-for-docs: setup.cfg | .venv/bin/pip
	.venv/bin/pip install --quiet --editable '.[docs]'
	touch $@ .venv/installed

.venv/installed-for-tests: setup.cfg | .venv/bin/pip
	.venv/bin/pip install --quiet --editable '.[test]'
	touch $@ .venv/installed .venv/installed-for-docs
