.PHONY: check-cortex-m

check-cortex-m: test-programs ## Run exported mixtures on an emulated Cortex-M4, and measure their size and stack
	+@MAKE=$(call quote,$(MAKE)) $(call settings,BUILD) tools/export/check_cortex_m.sh
