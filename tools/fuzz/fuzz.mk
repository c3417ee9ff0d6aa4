# `make fuzz` runs each libFuzzer target in turn, and `make fuzz-tables` one. It needs clang. What a
# run learns stays in $(BUILD)/fuzz/corpus, so the next goes on from there.

FUZZ_SECONDS ?= 600
FUZZ_CXX ?= clang++
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_TARGETS := $(basename $(notdir $(wildcard tools/fuzz/*.cpp)))
FUZZ_FLAGS := -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
              -fsanitize-ignorelist=tools/fuzz/stb.ignore -D_GLIBCXX_ASSERTIONS
# Only the readers are instrumented. The rest comes from the ordinary library.
FUZZ_SOURCES := $(filter-out %_writer.cpp,$(filter src/io/% src/loading/%,$(SOURCES)))
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.cpp=$(FUZZ_BUILD)/%.o)

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
fuzz: $(FUZZ_TARGETS:%=fuzz-%) ## Fuzz the file readers under sanitizers, for FUZZ_SECONDS each

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ_BUILD)/%
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	OMP_NUM_THREADS=1 $< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=20 -verbosity=0 \
	  -print_final_stats=1 -dict=tools/fuzz/formats.dict -artifact_prefix=$(FUZZ_BUILD)/$*- \
	  $(FUZZ_BUILD)/corpus/$* tools/fuzz/seeds tests/io/samples

$(FUZZ_TARGETS:%=$(FUZZ_BUILD)/%): $(FUZZ_BUILD)/%: $(FUZZ_BUILD)/tools/fuzz/%.o $(FUZZ_OBJECTS) $(LIBRARY)
	$(call step,link   ) $(FUZZ_CXX) $(FUZZ_FLAGS) $^ $(BLAS_LIBS) \
	  $(shell $(CXX) -print-file-name=$(if $(findstring clang,$(CXX)),libomp.so,libgomp.so)) -o $@

$(FUZZ_BUILD)/%.o: %.cpp
	$(call step,compile) $(FUZZ_CXX) $(filter-out -fopenmp,$(LANGUAGE)) $(WARNINGS) $(FUZZ_FLAGS) -MMD -MP -c $< -o $@

-include $(wildcard $(FUZZ_OBJECTS:.o=.d) $(FUZZ_BUILD)/tools/fuzz/*.d)
