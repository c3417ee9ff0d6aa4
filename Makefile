# `make help` lists the targets. docs/building.md explains the variables.

# Names that other tools also put in the environment are taken from the command line alone.
BUILD = build
BLAS = openblas
OPENMP = 1
CUDA = 0
MPI = 0
TESTS = $(sort $(shell find tests -name '*_test.cpp'))
PREFIX ?= /usr/local
CXXFLAGS ?= -O2
PCH ?= 1

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

# A -j on the command line wins over this one, and a calling Makefile decides for itself.
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
endif
ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

quote = '$(subst ','\'',$(1))'
step = $(if $(V),,@echo '  $(1) $(patsubst $(BUILD)/%,%,$@)';) mkdir -p $(@D) &&

ifeq ($(filter openblas none,$(BLAS)),)
$(error BLAS must be openblas or none, not '$(BLAS)')
endif
ifeq ($(filter 0 1,$(OPENMP)),)
$(error OPENMP must be 1 or 0, not '$(OPENMP)')
endif
ifneq ($(filter -Ofast -ffast-math -ffinite-math-only,$(CPPFLAGS) $(CXXFLAGS)),)
$(error Polyad relies on NaN and on the order of its sums: leave out -Ofast and -ffast-math)
endif
WITH_BLAS := $(filter openblas,$(BLAS))
WITH_OPENMP := $(filter 1,$(OPENMP))

include tools/build/packages.mk
include tools/build/mpi.mk

# ---- Options

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wold-style-cast \
            -Wnon-virtual-dtor -Woverloaded-virtual -Wno-missing-field-initializers
TEST_WARNINGS := -Wall -Wextra -Wno-missing-field-initializers
# One set of objects serves both libraries, and a static link can drop what it does not call.
# Only the kernels fuse multiplications with additions, so the rest rounds alike on every CPU.
CODE := -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections -fopenmp-simd \
        -ffp-contract=off
# On aarch64, g++ remarks on a change to the calling convention in its version 10.
CODE += $(if $(filter aarch64,$(CPU)),-Wno-psabi)
INCLUDES := -Iinclude -Isrc -Itools
TEST_INCLUDES := -Itests $(CATCH_CFLAGS)

# The public headers mark what they declare as visible, so the shared library exports only that.
COMPILE = $(CXX) $(INCLUDES) $(CODE) -MMD -MP $(if $(WERROR),-Werror) $(CPPFLAGS) $(CXXFLAGS) -std=c++20 \
          -fvisibility=hidden -fvisibility-inlines-hidden
COMPILE_SOURCE = $(COMPILE) $(WARNINGS)
COMPILE_COMPACT = $(COMPILE_SOURCE) $(if $(filter -O2,$(CXXFLAGS)),-Os)
# Tests spend their time in the library, so optimising them would only slow the build.
COMPILE_TEST = $(COMPILE) $(TEST_WARNINGS) $(TEST_INCLUDES) -O0
LINK = $(CXX) $(CXXFLAGS) $(LDFLAGS)
LINK_DYNAMIC = $(filter-out -static -static-pie,$(LINK))
LIBS := $(strip $(if $(WITH_OPENMP),-fopenmp) $(BLAS_LIBS) $(LDLIBS))

# Each file in src/backend/cpu/simd is compiled once per instruction set, and always optimised.
ISAS_x86_64 := portable avx2 avx512
ISAS_aarch64 := neon
KNOWN_ISAS := $(or $(ISAS_$(CPU)),portable)
KERNELS = $(KNOWN_ISAS)
ISAS := $(filter $(KERNELS),$(KNOWN_ISAS))
ifneq ($(and $(CPU),$(if $(ISAS),$(filter-out $(ISAS),$(KERNELS)),none)),)
$(error KERNELS must be one or more of '$(KNOWN_ISAS)' on $(CPU), not '$(KERNELS)')
endif
DISPATCH_FLAGS := '-DPOLYAD_EACH_ISA(X,argument)=$(foreach isa,$(ISAS),X($(isa),argument))'
# What a tool needs to parse any one file.
LANGUAGE := -std=c++20 -fopenmp $(INCLUDES) $(BLAS_CFLAGS) $(DISPATCH_FLAGS)
SIMD_OPTIMISATION := -O2
SIMD_FLAGS := $(SIMD_OPTIMISATION) -ffp-contract=fast -fno-math-errno
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma

# ---- Files

sources_in = $(sort $(shell find $(1) -name '*.cpp'))
objects_of = $(patsubst %.cpp,$(BUILD)/%$(2).o,$(1))

# BLAS and OPENMP only choose among these files, so changing them costs little more than a link.
BLAS_SOURCES := $(addprefix src/backend/cpu/,blas.cpp blas_buffers.cpp lapack.cpp)
OPENMP_SOURCE := src/core/threads/team_openmp.cpp
LEFT_OUT := $(if $(WITH_BLAS),src/backend/cpu/no_blas.cpp,$(BLAS_SOURCES)) \
            $(if $(WITH_OPENMP),src/core/threads/team_none.cpp,$(OPENMP_SOURCE)) $(MPI_LEFT_OUT)
# KERNELS reaches only these.
DISPATCH_SOURCES := $(addprefix src/backend/,cpu/dispatch.cpp cpu/fused_kernels.cpp reference/rows.cpp) \
                    $(addprefix src/backend/reference/mixture/,em.cpp moments.cpp products.cpp)
# These load and assemble models or check operands, and leave the work to others. Optimising
# them for size takes nothing from the speed, and much from a static program.
COMPACT_SOURCES := $(wildcard src/nn/*.cpp src/io/text/json*.cpp) src/io/models/model_file.cpp \
                   $(filter-out %/indexing.cpp %/linear_algebra.cpp,$(call sources_in,src/ops)) \
                   $(addprefix src/vae/,model/autoencoder.cpp model/dcgan.cpp model/priors.cpp \
                                        settings.cpp storage.cpp)

SIMD_SOURCES := $(call sources_in,src/backend/cpu/simd)
SOURCES := $(filter-out $(SIMD_SOURCES) $(LEFT_OUT),$(call sources_in,src))
OBJECTS := $(foreach isa,$(ISAS),$(call objects_of,$(SIMD_SOURCES),.$(isa))) \
           $(call objects_of,$(SOURCES))
RECIPES := $(sort $(wildcard data/recipes/*.json))
CLI_OBJECTS := $(call objects_of,$(call sources_in,tools/cli)) $(BUILD)/recipes.o
# What the program has beside the library: its charts, its C code, and the papers' experiments.
TOOL_OBJECTS := $(call objects_of,$(call sources_in,tools/plot tools/export tools/experiments))
# The parts of the program that tests call directly.
CLI_PARTS := $(call objects_of,$(addprefix tools/cli/,arguments.cpp terminal/progress_display.cpp terminal/text.cpp))
CLI_TESTS := $(filter tests/cli/%,$(TESTS))
TEST_SOURCES := tests/main.cpp $(sort $(wildcard tests/support/*.cpp)) $(TESTS)
# `make sanitize` borrows from the ordinary build, BORROWED_FROM, the tests that are the same in both.
ORDINARY_TESTS := $(shell grep -LE 'allocations.hpp|_SANITIZE' $(TEST_SOURCES) 2>/dev/null)
BORROWED := $(if $(BORROWED_FROM),$(ORDINARY_TESTS))
TEST_OBJECTS := $(call objects_of,$(filter-out $(BORROWED),$(TEST_SOURCES))) \
                $(BORROWED:%.cpp=$(BORROWED_FROM)/%.o)

VERSION := $(shell sed -n 's/.* POLYAD_VERSION "\(.*\)"/\1/p' include/polyad/version.h)
SONAME := libpolyad.so.$(firstword $(subst ., ,$(VERSION)))
LIBRARY := $(BUILD)/libpolyad.a
TOOLS_LIBRARY := $(BUILD)/tools/libtools.a
SHARED_LIBRARY := $(BUILD)/libpolyad.so.$(VERSION)
PROGRAM := $(BUILD)/polyad
TEST_PROGRAM := $(BUILD)/polyad-tests
OPTIONS := $(BUILD)/options

include tools/build/cuda.mk

# ---- Targets

.PHONY: all static shared program demo test test-programs sanitize lint format clean help FORCE

all: static shared program ## Build the libraries, the program and its man page

static: $(LIBRARY) ## Build only the static library

shared: $(SHARED_LIBRARY) ## Build only the shared library

program: $(PROGRAM) ## Build only the program

demo: $(PROGRAM) ## Install missing packages, build, and draw the demo's pictures in demo/
	$(PROGRAM) demo --out demo

test: test-programs ## Install missing packages, build, and run the tests
	@$(TEST_RUNNER) $(TEST_PROGRAM) $(TEST_ARGUMENTS)

test-programs: $(TEST_PROGRAM) $(if $(CLI_TESTS),$(PROGRAM))

# A check on each pointer nearly doubles the time, and makes the unrolled kernels take minutes to
# compile. Without it, every access is still checked against its buffer's bounds.
POINTER_CHECKS = 0
NO_POINTER_CHECKS := -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr
SANITIZERS := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS \
              $(if $(filter 0,$(POINTER_CHECKS)),$(NO_POINTER_CHECKS))
# With less optimisation, the kernels keep their sums in checked memory, and take three times as long.
SANITIZED_SIMD := -O2 $(NO_POINTER_CHECKS) -fno-sanitize-address-use-after-scope
sanitize: $(call objects_of,$(ORDINARY_TESTS)) ## Run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=allocator_may_return_null=1 \
	  $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize CXXFLAGS='$(SANITIZERS)' \
	  SIMD_OPTIMISATION='$(SANITIZED_SIMD)' WERROR= BORROWED_FROM=$(BUILD)

include tools/build/lint.mk
include tools/build/manual.mk
include tools/build/install.mk
include tools/build/checks.mk
include $(filter-out tools/build/%,$(wildcard tools/*/*.mk))

clean: ## Remove everything that was built
	rm -rf $(BUILD) tools/python/src/polyad/libpolyad.so

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1 /p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
	  while read -r name text; do printf '  make %-16s %s\n' "$$name" "$$text"; done

# ---- Rules

# Each file in $(OPTIONS) is rewritten only when its text changes, and so rebuilds what that affects.
define record
$(OPTIONS)/$(1): $(if $(call differs,$(strip $(recorded_$(1))),$(shell cat $(OPTIONS)/$(1) 2>/dev/null)),FORCE)
	@mkdir -p $$(@D) && printf '%s\n' $$(call quote,$$(strip $$(recorded_$(1)))) > $$@
endef
differs = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))

recorded_source = $(COMPILER) $(COMPILE_SOURCE)
recorded_simd = $(recorded_source) $(SIMD_FLAGS) $(foreach isa,$(KNOWN_ISAS),$(ISA_FLAGS_$(isa)))
recorded_dispatch = $(recorded_source) $(DISPATCH_FLAGS)
recorded_compact = $(COMPILER) $(COMPILE_COMPACT)
recorded_blas = $(recorded_source) $(BLAS_CFLAGS)
recorded_test = $(COMPILER) $(COMPILE_TEST)
recorded_recipes = $(RECIPES)
recorded_library = $(OBJECTS)
recorded_tools = $(TOOL_OBJECTS)
recorded_link = $(LINK) $(LIBS)
recorded_python = $(recorded_link) $(OBJECTS)
recorded_program = $(recorded_link) $(CLI_OBJECTS)
recorded_test_program = $(recorded_link) $(TEST_OBJECTS) $(CATCH_LIBS)
$(foreach name,source simd compact dispatch blas cuda nvcc test recipes library tools link python program \
               test_program, \
  $(eval $(call record,$(name))))

$(LIBRARY): $(OBJECTS) $(OPTIONS)/library
	$(call step,archive) rm -f $@ && $(AR) rcs $@ $(OBJECTS)
$(TOOLS_LIBRARY): $(TOOL_OBJECTS) $(OPTIONS)/tools
	$(call step,archive) rm -f $@ && $(AR) rcs $@ $(TOOL_OBJECTS)
$(SHARED_LIBRARY): $(OBJECTS) tools/build/exports.map $(OPTIONS)/library $(OPTIONS)/link
	$(call step,link   ) $(filter-out -pie,$(LINK_DYNAMIC)) -shared -Wl,-soname,$(SONAME) \
	  -Wl,--version-script=tools/build/exports.map -Wl,-Bsymbolic-functions $(OBJECTS) $(LIBS) -o $@
	@ln -sf $(@F) $(BUILD)/$(SONAME) && ln -sf $(SONAME) $(BUILD)/libpolyad.so
$(PROGRAM): $(LIBRARY) $(TOOLS_LIBRARY) $(CLI_OBJECTS) $(OPTIONS)/program
	$(call step,link   ) $(LINK) $(CLI_OBJECTS) $(TOOLS_LIBRARY) $(LIBRARY) $(LIBS) -o $@
# The linker keeps the first copy of an inline function, which must not be a borrowed test's.
$(TEST_PROGRAM): $(if $(BORROWED),$(OBJECTS) $(TOOL_OBJECTS)) $(if $(CLI_TESTS),$(CLI_PARTS)) \
                 $(TEST_OBJECTS) $(TOOLS_LIBRARY) $(LIBRARY) $(OPTIONS)/test_program
	$(call step,link   ) $(LINK) $(filter %.o %.a,$^) $(LIBS) $(CATCH_LIBS) -pthread -o $@

# Parsing the system's headers is much of a small file's cost, so it is done once.
ifeq ($(PCH),1)
SOURCE_PCH := $(BUILD)/pch/source.hpp
TEST_PCH := $(BUILD)/pch/test.hpp
$(SOURCE_PCH).gch: tools/build/standard_headers.hpp $(OPTIONS)/source
	$(call step,compile) cat $< > $(SOURCE_PCH) && $(COMPILE_SOURCE) -c $(SOURCE_PCH) -o $@
$(TEST_PCH).gch: tools/build/standard_headers.hpp tests/testing.hpp $(OPTIONS)/test
	$(call step,compile) { cat $<; echo '#include "testing.hpp"'; } > $(TEST_PCH) && \
	  $(COMPILE_TEST) -c $(TEST_PCH) -o $@
endif

$(BUILD)/%.o: %.cpp $(OPTIONS)/source $(SOURCE_PCH:=.gch)
	$(call step,compile) $(COMPILE_SOURCE) $(SOURCE_PCH:%=-include %) -c $< -o $@
$(call objects_of,$(BLAS_SOURCES)): $(BUILD)/%.o: %.cpp $(OPTIONS)/blas
	$(call step,compile) $(COMPILE_SOURCE) $(BLAS_CFLAGS) -c $< -o $@
$(call objects_of,$(DISPATCH_SOURCES)): $(BUILD)/%.o: %.cpp $(OPTIONS)/dispatch
	$(call step,compile) $(COMPILE_SOURCE) $(DISPATCH_FLAGS) -c $< -o $@
$(call objects_of,$(COMPACT_SOURCES)): $(BUILD)/%.o: %.cpp $(OPTIONS)/compact
	$(call step,compile) $(COMPILE_COMPACT) -c $< -o $@
$(call objects_of,$(OPENMP_SOURCE)): $(OPENMP_SOURCE) $(OPTIONS)/source
	$(call step,compile) $(COMPILE_SOURCE) -fopenmp -c $< -o $@
$(BUILD)/tests/%.o: tests/%.cpp $(OPTIONS)/test $(TEST_PCH:=.gch)
	$(call step,compile) $(COMPILE_TEST) $(TEST_PCH:%=-include %) -c $< -o $@
$(BUILD)/tests/main.o: tests/main.cpp $(OPTIONS)/test
	$(call step,compile) $(COMPILE_TEST) -c $< -o $@

define isa_rule
$(BUILD)/%.$(1).o: %.cpp $(OPTIONS)/simd
	$$(call step,compile) $$(COMPILE_SOURCE) $$(SIMD_FLAGS) -DPOLYAD_ISA=$(1) $$(ISA_FLAGS_$(1)) \
	  -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

$(BUILD)/recipes.o: tools/build/embed.sh tools/cli/commands/recipe.hpp $(RECIPES) $(OPTIONS)/source \
                    $(OPTIONS)/recipes
	$(call step,embed  ) $< $(RECIPES) > $(@:.o=.cpp) && \
	  $(COMPILE_SOURCE) -c $(@:.o=.cpp) -o $@

-include $(wildcard $(patsubst %.o,%.d,$(OBJECTS) $(TOOL_OBJECTS) $(CLI_OBJECTS) $(TEST_OBJECTS)))
