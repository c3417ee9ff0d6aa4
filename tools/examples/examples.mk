# The programs of docs/tour.md. Each checks its own result. They see the public headers only, as a
# user's program does, and write their files to $(BUILD)/examples.

EXAMPLES := $(patsubst docs/examples/%.cpp,%,$(sort $(wildcard docs/examples/*.cpp)))
EXAMPLE_PROGRAMS := $(addprefix $(BUILD)/examples/,$(EXAMPLES))
# These need files from elsewhere, so `make examples` only builds them.
NEED_FILES := compression resnet18
EXAMPLE_RUNS := $(addprefix example-,$(filter-out $(NEED_FILES),$(EXAMPLES)))

.PHONY: examples $(EXAMPLE_RUNS) example-embedding

examples: $(EXAMPLE_PROGRAMS) $(EXAMPLE_RUNS) example-embedding ## Build and run the programs of docs/tour.md

# They run side by side, so each one's output is held back until it is whole.
run_example = @mkdir -p $(BUILD)/examples && cd $(BUILD)/examples && \
  output=$$($(1) 2>&1); status=$$?; \
  printf '\n== %s\n%s\n' $(@:example-%=%) "$$output"; exit $$status

$(EXAMPLE_RUNS): example-%: $(BUILD)/examples/%
	$(call run_example,./$*)

example-embedding: $(BUILD)/examples/embedding $(PROGRAM)
	$(call run_example,$(call quote,$(CURDIR))/tools/examples/check_embedding.sh ../polyad ./embedding)

$(BUILD)/examples/embedding: docs/examples/embedding.c $(LIBRARY) $(OPTIONS)/link
	$(call step,compile) $(CC) -std=c99 -Wall -Wextra $(if $(WERROR),-Werror) -Iinclude -c $< -o $@.o && \
	  $(LINK) $@.o $(LIBRARY) $(LIBS) -o $@

# They link the shared library, and so notice if it hides a part of the API.
$(EXAMPLE_PROGRAMS): %: %.o $(SHARED_LIBRARY)
	$(call step,link   ) $(LINK_DYNAMIC) $^ '-Wl,-rpath,$$ORIGIN/..' -o $@

# They spend their time in the library, so optimising them would only slow the build.
$(EXAMPLE_PROGRAMS:=.o): $(BUILD)/examples/%.o: docs/examples/%.cpp $(OPTIONS)/source
	$(call step,compile) $(filter-out -Isrc -Itools,$(COMPILE_SOURCE)) -O0 -c $< -o $@

-include $(wildcard $(EXAMPLE_PROGRAMS:=.d))
