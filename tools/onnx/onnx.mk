PYTHON ?= python3
ONNX_NODE := $(BUILD)/onnx-node

.PHONY: check-onnx
check-onnx: $(ONNX_NODE) ## Run ONNX's node cases for the ops that Polyad has, if PYTHON has onnx
	@$(PYTHON) tools/onnx/check_nodes.py $<

$(ONNX_NODE): $(call objects_of,$(wildcard tools/onnx/*.cpp)) $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(BUILD)/tools/onnx/*.d)
