# `make help` lists the targets. docs/building.md explains the variables.

BUILD ?= build
PREFIX ?= /usr/local
CXXFLAGS ?= -O2
PKG_CONFIG ?= pkg-config
PCH ?= 1
TESTS ?= $(sort $(shell find tests -name '*_test.cpp'))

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

include tools/build/packages.mk

# ---- Options

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wold-style-cast \
            -Wnon-virtual-dtor -Woverloaded-virtual -Wno-missing-field-initializers
TEST_WARNINGS := -Wall -Wextra -Wno-missing-field-initializers
LANGUAGE := -std=c++20 -fopenmp -Iinclude -Isrc $(BLAS_CFLAGS)
TEST_INCLUDES := -Itests -Itools $(CATCH_CFLAGS)

COMPILE = $(CXX) $(LANGUAGE) -MMD -MP $(if $(WERROR),-Werror) $(CPPFLAGS) $(CXXFLAGS)
COMPILE_SOURCE = $(COMPILE) $(WARNINGS)
# Tests spend their time in the library, so optimising them would only slow the build.
COMPILE_TEST = $(COMPILE) $(TEST_WARNINGS) $(TEST_INCLUDES) -O0
LINK = $(CXX) $(CXXFLAGS) $(LDFLAGS)
LIBS := -fopenmp $(BLAS_LIBS) $(LDLIBS)

# Each file in src/backend/cpu/simd is compiled once per instruction set, and always optimised.
ISAS := portable $(if $(findstring x86_64,$(shell $(CXX) -dumpmachine 2>/dev/null)),avx2 avx512)
SIMD_OPTIMISATION := -O2
SIMD_FLAGS := $(SIMD_OPTIMISATION) -ffp-contract=fast -fno-math-errno
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma

# ---- Files

objects_of = $(patsubst %.cpp,$(BUILD)/%$(2).o,$(1))

SIMD_SOURCES := $(sort $(wildcard src/backend/cpu/simd/*.cpp))
SOURCES := $(filter-out $(SIMD_SOURCES),$(sort $(shell find src -name '*.cpp')))
OBJECTS := $(foreach isa,$(ISAS),$(call objects_of,$(SIMD_SOURCES),.$(isa))) \
           $(call objects_of,$(SOURCES))
RECIPES := $(sort $(wildcard data/recipes/*.json))
CLI_OBJECTS := $(call objects_of,$(sort $(wildcard tools/cli/*.cpp))) $(BUILD)/recipes.o
# The parts of the program that tests call directly.
CLI_PARTS := $(call objects_of,$(addprefix tools/cli/,arguments.cpp progress_display.cpp text.cpp))
CLI_TESTS := $(filter tests/cli/%,$(TESTS))
TEST_OBJECTS := $(call objects_of,tests/main.cpp $(sort $(wildcard tests/support/*.cpp)) $(TESTS))

LIBRARY := $(BUILD)/libpolyad.a
PROGRAM := $(BUILD)/polyad
TEST_PROGRAM := $(BUILD)/polyad-tests

# ---- Targets

.PHONY: all demo test test-programs sanitize lint format clean help FORCE

all: $(LIBRARY) $(PROGRAM) ## Build the library and the program

demo: $(PROGRAM) ## Install missing packages, build, and draw the demo's pictures in demo/
	$(PROGRAM) demo --out demo

# Threads that spin while they wait make the tests crawl on a busy machine.
test: export OMP_WAIT_POLICY ?= passive
test: test-programs ## Install missing packages, build, and run the tests
	@$(TEST_RUNNER) $(TEST_PROGRAM) $(TEST_ARGUMENTS)

test-programs: $(TEST_PROGRAM) $(if $(CLI_TESTS),$(PROGRAM))

SANITIZERS := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
# A check on each pointer makes the unrolled kernels take minutes to compile. Their every access is
# still checked against its buffer's bounds.
SANITIZED_SIMD := -O1 -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr \
                  -fno-sanitize-address-use-after-scope
sanitize: ## Run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=allocator_may_return_null=1 \
	  $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize CXXFLAGS='$(SANITIZERS)' \
	  SIMD_OPTIMISATION='$(SANITIZED_SIMD)' WERROR=

include tools/build/lint.mk
include tools/build/install.mk
include $(filter-out tools/build/%,$(wildcard tools/*/*.mk))

clean: ## Remove everything that was built
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
	  while read -r name text; do printf '  make %-11s %s\n' "$$name" "$$text"; done

# ---- Rules

# Each of these files changes only when its text does, and so rebuilds what the text affects.
recorded_source = $(COMPILE_SOURCE) $(SIMD_FLAGS) $(foreach isa,$(ISAS),$(ISA_FLAGS_$(isa)))
recorded_test = $(COMPILE_TEST)
recorded_library = $(OBJECTS)
recorded_program = $(LINK) $(CLI_OBJECTS) $(LIBS) $(RECIPES)
recorded_test_program = $(LINK) $(TEST_OBJECTS) $(LIBS) $(CATCH_LIBS)
OPTIONS := $(BUILD)/options
$(addprefix $(OPTIONS)/,source test library program test_program): $(OPTIONS)/%: FORCE
	@mkdir -p $(@D); text=$(call quote,$(recorded_$*)); \
	  [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" > $@

$(LIBRARY): $(OBJECTS) $(OPTIONS)/library
	$(call step,archive) rm -f $@ && $(AR) rcs $@ $(OBJECTS)
$(PROGRAM): $(LIBRARY) $(CLI_OBJECTS) $(OPTIONS)/program
	$(call step,link   ) $(LINK) $(CLI_OBJECTS) $(LIBRARY) $(LIBS) -o $@
$(TEST_PROGRAM): $(TEST_OBJECTS) $(if $(CLI_TESTS),$(CLI_PARTS)) $(LIBRARY) $(OPTIONS)/test_program
	$(call step,link   ) $(LINK) $(filter %.o %.a,$^) $(LIBS) $(CATCH_LIBS) -o $@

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
$(BUILD)/tests/%.o: tests/%.cpp $(OPTIONS)/test $(TEST_PCH:=.gch)
	$(call step,compile) $(COMPILE_TEST) $(TEST_PCH:%=-include %) -c $< -o $@
$(BUILD)/tests/main.o: tests/main.cpp $(OPTIONS)/test
	$(call step,compile) $(COMPILE_TEST) -c $< -o $@

define isa_rule
$(BUILD)/%.$(1).o: %.cpp $(OPTIONS)/source
	$$(call step,compile) $$(COMPILE_SOURCE) $$(SIMD_FLAGS) -DPOLYAD_ISA=$(1) $$(ISA_FLAGS_$(1)) \
	  -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

$(BUILD)/recipes.o: tools/build/embed.sh tools/cli/recipe.hpp $(RECIPES) $(OPTIONS)/source \
                    $(OPTIONS)/program
	$(call step,embed  ) $< $(RECIPES) > $(@:.o=.cpp) && \
	  $(COMPILE_SOURCE) -Itools -c $(@:.o=.cpp) -o $@

-include $(wildcard $(patsubst %.o,%.d,$(OBJECTS) $(CLI_OBJECTS) $(TEST_OBJECTS)))
