PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes, so what they import is compiled once, when first needed.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --prefer-binary --editable

.PHONY: run test test-long test-firefox fuzz chaos chips bench windows

run: .venv/installed
	$(BIN)/skerry run tracker

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 3 --dist worksteal -m 'not long'

test-long: .venv/installed-test
	$(BIN)/pytest -q -n 3 --dist worksteal -m long

# Later releases of Playwright send Firefox ESR a command that it does not know.
test-firefox: .venv/installed-test
	test -d .venv/firefox || $(BIN)/pip install --quiet --target .venv/firefox playwright==1.62.0
	TEST_BROWSER=firefox PYTHONPATH=.venv/firefox $(BIN)/pytest -q tests/test_browser.py tests/test_live_page.py

fuzz: .venv/installed-test
	FUZZ_SCALE=$${FUZZ_SCALE:-50} $(BIN)/pytest -q -n 2 tests/test_fuzz.py

chaos: .venv/installed-test
	CHAOS=long $(BIN)/pytest -q tests/test_chaos.py tests/test_peers.py

chips: .venv/installed-chips
	$(BIN)/pytest -q tests/emulated/test_chips.py

windows: .venv/installed-test .wine/python/bcryptprimitives.dll
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/pytest -q tests/emulated/test_windows.py

.wine/python/bcryptprimitives.dll: | .venv/installed-test
	tests/emulated/wine.sh "$(CURDIR)/.wine/python"

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.whole > .venv/timings.md
	mv .venv/timings.md docs/timings.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@
