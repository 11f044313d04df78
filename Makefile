# Each target sets up its own virtual environment. They need Python 3.11+ and a C++17 compiler.
PYTHON ?= python3
SEED ?= 0
FILTER ?=

SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp python bench/native -type f -not -name '*.pyc')
NATIVE := $(shell find cpp python bench examples -name '*.cpp' -o -name '*.hpp')
JOBS := $(shell getconf _NPROCESSORS_ONLN)
EIGEN = $(abspath $(dir $(firstword $(shell find .venv-test -type d -name Eigen))))

.PHONY: demo test lint sanitize docs pictures bench
.SECONDARY:

test lint sanitize docs pictures: export PATH := $(CURDIR)/.venv-test/bin:$(PATH)

demo: .venv-demo/loofit
	.venv-demo/bin/python examples/demo.py

test: .venv-test/loofit
	ctest --test-dir build/test --output-on-failure --parallel $(JOBS)
	cmake --install build/test --prefix build/prefix > /dev/null
	LOOFIT_PREFIX=$(CURDIR)/build/prefix python -m pytest -n 2

# clang-tidy cannot read the compiler's precompiled header, so it has a build tree of its own.
lint: .venv-test/loofit
	pip install -q --group lint
	ruff check
	ruff format --check
	mypy
	clang-format --dry-run --Werror $(NATIVE)
	cmake -S . -B build/lint -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DLOOFIT_UNITY=ON \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DLOOFIT_PYTHON=ON -DLOOFIT_TESTS=ON -DLOOFIT_BENCH=ON \
	  -DLOOFIT_EIGEN_DIR=$(EIGEN) -Dpybind11_DIR=$$(python -m pybind11 --cmakedir) > /dev/null
	printf '%s\n' build/lint/cpp/CMakeFiles/loofit.dir/Unity/*.cxx cpp/src/simd/*_loops.cpp \
	  $(filter-out cpp/src/% %.hpp,$(NATIVE)) | xargs -P $(JOBS) -n 1 clang-tidy -p build/lint --quiet

# The wide variants of the hot loops start no threads, so only the first kind builds them.
sanitize: .venv-test/tools
	set -e; for kind in address,undefined thread; do \
	  tree=build/sanitize-$${kind%%,*}; \
	  cmake -S . -B $$tree -G Ninja -DLOOFIT_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize -DLOOFIT_UNITY=ON \
	    -DLOOFIT_EIGEN_DIR=$(EIGEN) -DLOOFIT_DISPATCH=$$([ $$kind = thread ] && echo OFF || echo ON) \
	    -DCMAKE_CXX_FLAGS="-Og -w -fsanitize=$$kind -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"; \
	  cmake --build $$tree --parallel $(JOBS); \
	  ctest --test-dir $$tree --output-on-failure --parallel $(JOBS); \
	done

docs: .venv-test/tools
	pip install -q --group docs
	mkdocs build --strict

pictures: .venv-test/loofit
	python docs/render.py

# A peer that does not install is reported as missing, so these may fail.
bench: .venv-bench/loofit
	-.venv-bench/bin/pip install -q kernelsmooth
	-.venv-bench/bin/pip install -q bbai
	-.venv-bench/bin/pip install -q catboost lightgbm interpret-core
	-.venv-bench/bin/pip install -q dask-ml
	-$(PYTHON) -m venv .venv-adelie && .venv-adelie/bin/pip install -q adelie
	.venv-bench/bin/python -m bench --seed $(SEED) --filter '$(FILTER)' --chart build/speed.png

GROUPS_test := --group test
GROUPS_demo := --group demo
GROUPS_bench := --group bench
CMAKE_test := LOOFIT_TESTS=ON;LOOFIT_BENCH=ON
CMAKE_bench := LOOFIT_BENCH=ON

.venv-%/tools: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install -q 'pip>=25.1'
	.venv-$*/bin/pip install -q --group build $(GROUPS_$*)
	touch $@

.venv-%/loofit: .venv-%/tools $(SOURCES)
	@echo 'Compiling loofit. The first time takes a few minutes.'
	PATH="$(CURDIR)/.venv-$*/bin:$$PATH" SKBUILD_CMAKE_DEFINE='$(CMAKE_$*)' \
	  CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) pip install -q --no-build-isolation -Cbuild-dir=build/$* .
	touch $@
