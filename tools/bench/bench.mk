PYTHON ?= python3
ENGINE_BENCH := $(BUILD)/engine-bench

.PHONY: bench bench-shared
bench: $(PROGRAM) $(ENGINE_BENCH) ## Time Polyad beside PyTorch, if PYTHON has it
	@$(PYTHON) tools/bench/compare_training.py --build $(BUILD)

bench-shared: $(PROGRAM) ## Time jobs alone, two at once, and beside other load
	@$(PYTHON) tools/bench/shared_machine.py $(PROGRAM)

$(ENGINE_BENCH): $(BUILD)/tools/bench/engine_bench.o $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(BUILD)/tools/bench/engine_bench.d)
