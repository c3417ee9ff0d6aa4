MOMENT_BENCH := $(BUILD)/moment-bench

.PHONY: bench-mixtures
bench-mixtures: $(PROGRAM) $(MOMENT_BENCH) ## Compare the mixtures with scikit-learn and NumPy
	@$(PYTHON) tools/bench/compare_mixtures.py --build $(BUILD) $(MEASURES)

$(MOMENT_BENCH): $(BUILD)/tools/bench/moment_bench.o $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(BUILD)/tools/bench/moment_bench.d)
