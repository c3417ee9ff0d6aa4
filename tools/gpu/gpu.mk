# Checking the GPU's code: here without one, and elsewhere on one. See docs/gpu.md.

.PHONY: check-cuda gpu-bundle gpu-check

GPU_BUNDLE = $(BUILD)/gpu-bundle
GPU_TESTS = $(sort $(wildcard tests/device/*_test.cpp tests/cli/device_test.cpp) \
                   $(shell grep -rlE --include='*_test.cpp' 'ON_EACH_DEVICE|large_case_device|check_against_plain' tests))
GPU_TESTS_LEFT_OUT = tests/device/emulation_test.cpp
# OpenBLAS alone would be most of the bundle. The GPU's products do not use it.
WITH_GPU = BUILD=$(BUILD)/cuda CUDA=1 BLAS=none MPI=0 TESTS='$(filter-out $(GPU_TESTS_LEFT_OUT),$(GPU_TESTS))'

# It starts from this build's objects, and keeps nvcc's for the next time.
gpu-bundle: program ## Pack what gpu-check needs into build/gpu-bundle, to carry to a GPU
	@mkdir -p $(BUILD)/cuda && cd $(BUILD) && \
	  for part in src tools tests pch options recipes.o; do [ ! -e $$part ] || cp -Rpu $$part cuda; done
	+@$(again) $(WITH_GPU) program test-programs
	@tools/gpu/bundle.sh $(BUILD)/cuda $(GPU_BUNDLE)

gpu-check: ## On a GPU, run the bundle's parity tests, and time its step and EM
	@[ -x $(GPU_BUNDLE)/check ] || \
	  { echo "There is no $(GPU_BUNDLE). Run 'make gpu-bundle' where nvcc is, and bring it here." >&2; exit 1; }
	@$(call settings,PYTHON) $(GPU_BUNDLE)/check $(GPU_DEVICE)

ifeq ($(HAS_NVCC),)
check-cuda: ## Build with CUDA=1, and test all of it that runs without a GPU
	@echo '  skipped check-cuda: there is no nvcc'
else
check-cuda: gpu-bundle
	+@$(again) $(WITH_GPU) static shared $(BUILD)/cuda/runtime-tests
	@$(call settings,BUILD CC CUDA_LIBRARIES GPU_BUNDLE) tools/gpu/check_cuda.sh
endif

# The calls of CUDA's runtime and of cuBLAS, against stand-ins for both.
CUBLAS_SONAME = libcublas.so.$(shell $(CXX) $(CUDA_CFLAGS) -E -dM -include cublas_v2.h -x c++ /dev/null | \
                                     sed -n 's/.* CUBLAS_VER_MAJOR //p')
$(BUILD)/mock/libmock.so: tools/gpu/mock_cuda.cpp tools/gpu/mock_cuda.hpp $(OPTIONS)/cuda
	$(call step,compile) $(COMPILE_SOURCE) $(CUDA_CFLAGS) -O0 -fvisibility=default -shared \
	  -Wl,-soname,$(CUBLAS_SONAME) $< -o $@
	@ln -sf $(@F) $(@D)/$(CUBLAS_SONAME)
$(BUILD)/tools/gpu/runtime_test.o: tools/gpu/runtime_test.cpp $(OPTIONS)/test $(OPTIONS)/cuda $(TEST_PCH:=.gch)
	$(call step,compile) $(COMPILE_TEST) $(TEST_PCH:%=-include %) $(CUDA_CFLAGS) -c $< -o $@
$(BUILD)/runtime-tests: $(BUILD)/tools/gpu/runtime_test.o $(BUILD)/tests/main.o $(BUILD)/mock/libmock.so $(LIBRARY)
	$(call step,link   ) $(LINK) $^ $(filter-out -lcudart_static,$(LIBS)) $(CATCH_LIBS) '-Wl,-rpath,$$ORIGIN/mock' -o $@

-include $(wildcard $(BUILD)/tools/gpu/runtime_test.d)
