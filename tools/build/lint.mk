# `make lint FILES="a.cpp a.hpp"` formats and tidies only those.

FILES ?= $(sort $(shell find include src tools tests docs -name '*.[ch]pp' -o -name '*.[ch]' 2>/dev/null))
# Version 22 skips the system's headers, which halves the time.
CLANG_TIDY ?= $(if $(shell command -v clang-tidy-22),clang-tidy-22,clang-tidy)
SCRIPTS := $(wildcard .ci/run tools/*/*.sh)
NEED_CUDA_HEADERS := $(CUDA_SOURCES) tools/gpu/%
PYTHON_FILES := $(wildcard tools/*/*.py tools/python/src/*/*.py docs/examples/*.py)
PYTHON_TESTS := $(wildcard tests/python/*.py)
NEED_MPI_HEADERS := $(MPI_SOURCE) $(wildcard tools/mpi/*.cpp)
LACK_HEADERS := $(if $(HAS_NVCC),,$(NEED_CUDA_HEADERS)) $(if $(MPI_LIBS),,$(NEED_MPI_HEADERS))
TIDY := $(addprefix tidy/,$(filter-out $(LACK_HEADERS),$(filter %.cpp,$(FILES))))

.PHONY: lint-format lint-layers lint-scripts lint-python $(TIDY)

lint: lint-format lint-layers $(TIDY) ## Check formatting and layers; run clang-tidy, shellcheck, ruff and mypy
ifeq ($(origin FILES),file)
lint: lint-scripts lint-python
endif

format: ## Format the C++ files
	@clang-format -i $(FILES)

lint-format:
	@clang-format --dry-run --Werror $(FILES)

lint-layers:
	@tools/build/check_layers.sh

lint-scripts:
	@shellcheck $(SCRIPTS)

lint-python:
	@ruff check --quiet --no-cache $(PYTHON_FILES) $(PYTHON_TESTS)
	@ruff format --quiet --no-cache --diff $(PYTHON_FILES) $(PYTHON_TESTS)
	@mypy --strict --allow-subclassing-any --config-file tools/bench/pyproject.toml \
	  --cache-dir $(BUILD)/mypy --no-error-summary $(PYTHON_FILES)

# This is also where clang's own warnings are checked.
TIDY_LANGUAGE = $(LANGUAGE) -DPOLYAD_ISA=portable
TIDY_FLAGS = $(TIDY_LANGUAGE) $(WARNINGS)
TIDY_TEST_FLAGS = $(TIDY_LANGUAGE) $(TEST_WARNINGS) $(TEST_INCLUDES)
# libstdc++ 12 calls what it has itself deprecated, and clang blames the caller.
TIDY_QUIET := -fno-caret-diagnostics -Wno-deprecated-declarations
TIDY_TESTS := $(filter tidy/tests/% tidy/tools/gpu/%,$(TIDY))
$(TIDY_TESTS): TIDY_FLAGS = $(TIDY_TEST_FLAGS)
$(addprefix tidy/,$(NEED_CUDA_HEADERS)): TIDY_HEADERS = $(CUDA_CFLAGS)
$(addprefix tidy/,$(NEED_MPI_HEADERS)): TIDY_HEADERS = $(MPI_CFLAGS)
# clang has an omp.h only if its own OpenMP is installed.
tidy/$(OPENMP_SOURCE): TIDY_HEADERS = -idirafter $(shell $(CXX) -print-file-name=include)
$(TIDY): tidy/%:
	@echo '  tidy    $*'
	@$(CLANG_TIDY) --quiet $* -- $(TIDY_FLAGS) $(TIDY_HEADERS) $(TIDY_QUIET) \
	  $(addprefix -include-pch ,$(filter %.pch,$^))

# With PCH=0, lint also shows that every file includes what it needs.
ifeq ($(PCH),1)
$(filter-out $(TIDY_TESTS),$(TIDY)): $(BUILD)/tidy/source.pch
$(filter-out tidy/tests/main.cpp,$(TIDY_TESTS)): $(BUILD)/tidy/test.pch
$(BUILD)/tidy/test.pch: ALSO = -include tests/testing.hpp
$(BUILD)/tidy/%.pch: FORCE
	$(call step,compile) $(subst clang-tidy,clang++,$(CLANG_TIDY)) $(TIDY_LANGUAGE) $(CATCH_CFLAGS) $(ALSO) \
	  -fpch-instantiate-templates -x c++-header tools/build/standard_headers.hpp -o $@
endif
