PYTHON ?= python3
ENGINE_BENCH := $(BUILD)/engine-bench
DECOMPOSE_BENCH := $(BUILD)/decompose-bench
NETWORKS := $(BUILD)/networks

.PHONY: bench bench-shared bench-decompositions check-networks
bench: $(PROGRAM) $(ENGINE_BENCH) $(NETWORKS) $(BUILD)/moment-bench ## Time Polyad beside PyTorch and scikit-learn, if PYTHON has them
	@$(PYTHON) tools/bench/compare_training.py --build $(BUILD)
	@$(PYTHON) tools/bench/compare_networks.py --build $(BUILD)
	@echo; $(PYTHON) tools/bench/compare_mixtures.py --build $(BUILD) iteration objective streaming

bench-shared: $(PROGRAM) ## Time jobs alone, two at once, and beside other load
	@$(PYTHON) tools/bench/shared_machine.py $(PROGRAM)

bench-decompositions: $(DECOMPOSE_BENCH) ## Time CP and Tucker beside TensorLy, if PYTHON has it
	@$(PYTHON) tools/bench/compare_decompositions.py $< $(if $(WEIGHTS),--weights $(call quote,$(WEIGHTS)))

check-networks: $(NETWORKS) ## Check five common networks against PyTorch's losses
	@$<

$(ENGINE_BENCH): $(BUILD)/tools/bench/engine_bench.o $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@
$(DECOMPOSE_BENCH): $(BUILD)/tools/bench/decompose_bench.o $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@
$(NETWORKS): $(BUILD)/tools/bench/networks.o $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(addprefix $(BUILD)/tools/bench/,engine_bench.d decompose_bench.d networks.d))
