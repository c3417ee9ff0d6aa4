BUILD ?= build
CXXFLAGS ?= -O2
MAKEFLAGS += -j$(shell nproc)

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wold-style-cast \
            -Wnon-virtual-dtor -Woverloaded-virtual -Wno-missing-field-initializers
COMPILE = $(CXX) -std=c++20 -fopenmp -Iinclude -Isrc $(shell pkg-config --cflags openblas) -MMD -MP $(CXXFLAGS)
LIBS := -fopenmp $(shell pkg-config --libs openblas)

# Each file in src/backend/cpu/simd is compiled once per instruction set.
ISAS := portable $(if $(findstring x86_64,$(shell $(CXX) -dumpmachine)),avx2 avx512)
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma

SIMD_SOURCES := $(wildcard src/backend/cpu/simd/*.cpp)
SOURCES := $(filter-out $(SIMD_SOURCES),$(shell find src -name '*.cpp' | sort))
OBJECTS := $(SOURCES:%.cpp=$(BUILD)/%.o) $(foreach isa,$(ISAS),$(SIMD_SOURCES:%.cpp=$(BUILD)/%.$(isa).o))
CLI_OBJECTS := $(patsubst %.cpp,$(BUILD)/%.o,$(wildcard tools/cli/*.cpp))
TESTS ?= $(shell find tests -name '*_test.cpp' | sort)
TEST_OBJECTS := $(patsubst %.cpp,$(BUILD)/%.o,tests/main.cpp $(wildcard tests/support/*.cpp) $(TESTS))

all: $(BUILD)/libpolyad.a $(if $(CLI_OBJECTS),$(BUILD)/polyad)

test: $(BUILD)/polyad-tests
	$<

$(BUILD)/libpolyad.a: $(OBJECTS)
	@rm -f $@ && $(AR) rcs $@ $^
$(BUILD)/polyad: $(CLI_OBJECTS) $(BUILD)/libpolyad.a
	@$(CXX) $(LDFLAGS) $^ $(LIBS) -o $@
$(BUILD)/polyad-tests: $(TEST_OBJECTS) $(BUILD)/libpolyad.a
	@$(CXX) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/tests/%.o: tests/%.cpp
	@mkdir -p $(@D)
	@$(COMPILE) -O0 -Itests -c $< -o $@
$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	@$(COMPILE) $(WARNINGS) -c $< -o $@
define isa_rule
$(BUILD)/%.$(1).o: %.cpp
	@mkdir -p $$(@D)
	@$$(COMPILE) $(WARNINGS) -O2 -ffp-contract=fast -fno-math-errno -DPOLYAD_ISA=$(1) $(ISA_FLAGS_$(1)) -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

.PHONY: all test
-include $(OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d)
