# Each target makes the virtual environment that it needs, and builds tenprim into it.
PYTHON ?= python3
# With the folders, whose dates show that a file has gone.
SOURCES := pyproject.toml meson.build meson.options tools/generate.py tools/translate.py \
	$(shell find src tools/generators -name __pycache__ -prune -o -print)

.PHONY: demo test test-all test-checked test-oldest test-sanitized lint clean

demo: .venv/built
	@echo "Running a digit classifier in tenprim and in scikit-learn."
	@.venv/bin/python examples/digits.py

test: .venv/built
	.venv/bin/python tools/run_tests.py

test-all: .venv/built
	.venv/bin/python tools/run_tests.py --every-pair

test-checked: .venv-checked/built
	.venv-checked/bin/python tools/run_tests.py

test-oldest: .venv-oldest/built
	.venv-oldest/bin/python tools/run_tests.py

# With no pool, a read past a result meets a red zone. CPython frees little at exit, so leaks are not listed.
test-sanitized: .venv-sanitized/built
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" TENPRIM_POOL_MB=0 \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=halt_on_error=1 \
		.venv-sanitized/bin/python tools/run_tests.py -m 'not memory'

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	PATH=".venv-lint/bin:$$PATH" cython-lint $$(find src -name '*.pyx' -o -name '*.pxd')
	.venv-lint/bin/python tools/generate.py stubs build/stubs/tenprim
	.venv-lint/bin/mypy
	.venv-lint/bin/python tools/check_imports.py

# Each environment keeps its objects, so a second build compiles only what has changed.
CHECKED := -Csetup-args=-Dbounds_checks=true
.venv-sanitized/built: BUILD_OPTIONS = $(CHECKED) -Csetup-args=-Db_sanitize=address,undefined -Csetup-args=-Db_lundef=false
# Kernels see only pointers, so the checks do not change them.
.venv-checked/built: BUILD_OPTIONS = $(CHECKED) -Csetup-args=-Dkernels_from="$$(echo "$$PWD"/.venv/lib/*/site-packages/tenprim/_kernels)"
.venv-checked/built: .venv/built
.venv/built .venv-checked/built .venv-sanitized/built: $(SOURCES)
	@test -d $(@D) || { echo "Making a virtual environment in $(@D)."; $(PYTHON) -m venv $(@D); }
	@PATH="$(CURDIR)/$(@D)/bin:$$PATH" $(@D)/bin/python tools/install.py -Cbuild-dir=$(@D)/objects $(BUILD_OPTIONS) ".[test]"
	@touch $@

# Built apart, against the newest NumPy and SciPy, as a wheel is.
.venv-oldest/built: $(SOURCES)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint tools/oldest-constraints.txt ".[test]"
	touch $@

.venv-lint/ready: tools/lint-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

clean:
	rm -rf .venv .venv-* build

.PHONY: manual dashboard compare
COMMITS ?= main^!
BENCH ?= .

manual: .venv/built
	.venv/bin/python -m pip install --quiet "mkdocs>=1.6,<2" "mkdocstrings-python>=2,<3" pygments ruff
	.venv/bin/mkdocs build

dashboard: .venv-asv/ready
	cd asv_bench && ../.venv-asv/bin/asv run --skip-existing-successful --bench '$(BENCH)' '$(COMMITS)'
	cd asv_bench && ../.venv-asv/bin/asv publish

compare: .venv-asv/ready
	cd asv_bench && ../.venv-asv/bin/asv continuous --factor 1.3 --bench '$(BENCH)' main HEAD

.venv-asv/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet asv virtualenv
	test -f ~/.asv-machine.json || $(@D)/bin/asv machine --yes --config asv_bench/asv.conf.json
	touch $@

.PHONY: dist conda
RATTLER_BUILD ?= rattler-build

# The sdist holds the last commit. The wheel is built from it, and auditwheel adds libgomp.
dist: .venv-dist/ready
	rm -rf build/unrepaired dist/tenprim-*
	.venv-dist/bin/python -m build --outdir build/unrepaired
	PATH="$(CURDIR)/.venv-dist/bin:$$PATH" auditwheel repair --wheel-dir dist build/unrepaired/*.whl
	mv build/unrepaired/*.tar.gz dist

.venv-dist/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet build auditwheel patchelf
	touch $@

conda:
	@command -v $(RATTLER_BUILD) >/dev/null || \
		{ echo "make conda needs rattler-build: conda install -c conda-forge rattler-build" >&2; exit 1; }
	$(RATTLER_BUILD) build --recipe recipe --channel conda-forge --output-dir build/conda $(CONDA_OPTIONS)
