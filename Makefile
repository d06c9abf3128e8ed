PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
KERNELS := $(shell find fastmr -name '*.pyx' -o -name '*.pxd')
HEADERS := fastmr/core/include
SANITIZED := build/sanitized
OLDEST := build/oldest

.PHONY: demo test lint bench bench-check race sanitized-copy sanitize fuzz fuzz-translate test-oldest test-arm dist clean

demo: $(VENV)/built
	$(BIN)/python examples/demo.py

test: $(VENV)/built $(VENV)/has-test
	$(BIN)/pytest -n auto --dist loadgroup $(ARGS)

lint: $(VENV)/built $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml --allowlist .ci/stubtest-allowlist \
		$(subst /,.,$(basename $(filter %.pyx,$(KERNELS))))
	! grep "performance hint" build/log

bench: $(VENV)/built $(VENV)/has-bench
	$(BIN)/pytest bench --benchmark-autosave $(ARGS)

# Fails if a job has become slower than in the last saved run.
bench-check: $(VENV)/built $(VENV)/has-bench
	$(BIN)/pytest bench -k fastmr --benchmark-compare --benchmark-compare-fail=median:50% $(ARGS)

race: $(VENV)/built $(VENV)/has-peers
	$(BIN)/python -m bench.race $(ARGS)

# The tests run in a copy, so that the fast build stays as it is.
sanitized-copy: $(VENV)/built
	mkdir -p $(SANITIZED)
	tar cf - --exclude='*.so' fastmr tests bench examples docs Makefile *.py pyproject.toml *.md \
		| tar xf - -C $(SANITIZED)
	cd $(SANITIZED) && FASTMR_SANITIZE=1 $(BIN)/python setup.py -q build_ext --inplace

sanitize: sanitized-copy $(VENV)/has-test
	cd $(SANITIZED) && PYTHONPATH="$$PWD" PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/python -m $(or $(RUN),pytest -n auto --capture=sys -m "not whole_process") $(ARGS)

fuzz:
	$(MAKE) sanitize RUN=tests.fuzz

# Without the sanitizers, far more functions are tried.
fuzz-translate: $(VENV)/built $(VENV)/has-test
	$(BIN)/python -m tests.fuzz translate $(ARGS)

# The tests' own packages take whatever versions fit those.
test-oldest: $(VENV)/built
	$(PYTHON) -m venv $(OLDEST)
	$(BIN)/python .ci/oldest.py > $(OLDEST)/pins.txt
	FASTMR_PREBUILT=1 $(BIN)/pip --python $(OLDEST) install -q -r $(OLDEST)/pins.txt --group test -e .
	$(OLDEST)/bin/pytest -n auto --dist loadgroup $(ARGS)

# Needs Debian's gcc-aarch64-linux-gnu and qemu-user.
test-arm:
	mkdir -p build
	aarch64-linux-gnu-gcc -O3 -static -I$(HEADERS) tests/core/simd_twins.c -o build/simd_twins_arm
	qemu-aarch64 build/simd_twins_arm

dist: $(VENV)/has-build
	$(BIN)/python -m build

clean:
	rm -rf build dist *.egg-info $(VENV)/built
	find fastmr -name '*.so' -delete

$(VENV)/made:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

.PRECIOUS: $(VENV)/has-%
$(VENV)/has-%: pyproject.toml $(VENV)/made
	$(BIN)/pip install -q --group $*
	touch $@

# Compiling in place first leaves pip nothing to compile, and keeps later builds incremental.
$(VENV)/built: $(KERNELS) $(wildcard $(HEADERS)/*.h) setup.py $(VENV)/has-build
	mkdir -p build
	@echo "Compiling the kernels takes a few minutes."
	$(BIN)/python setup.py -q build_ext --inplace > build/log 2>&1 || (cat build/log; false)
	$(BIN)/python -m compileall -q fastmr
	FASTMR_PREBUILT=1 $(BIN)/pip install -q --no-build-isolation -e . >> build/log 2>&1 \
		|| (cat build/log; false)
	touch $@
