# Checks of the other ways to build and to use Polyad. docs/building.md says which of them CI runs.

.PHONY: check-all check-symbols check-no-avx check-install check-libraries check-minimal bench-minimal \
        check-clang check-threads check-neon check-aarch64

again = $(MAKE) --no-print-directory

# A build without OpenBLAS and OpenMP, which starts from a copy of this one's objects.
MINIMAL = BUILD=$(BUILD)/minimal BLAS=none OPENMP=0
copy_objects = BUILD=$(BUILD) sh -c '. tools/build/check_support.sh; copy_objects $(1)'

# One after the other, since some of them link this build's tests anew.
check-all: ## Run the checks that CI leaves out, except check-aarch64
	+@$(again) check-install check-minimal $(if $(filter x86_64,$(CPU)),check-neon)
	+@$(if $(filter x86_64,$(CPU)),$(again) check-no-avx)
	+@$(again) lint PCH=0
	+@$(again) sanitize POINTER_CHECKS=1
	+@$(again) check-threads check-clang

check-symbols: static shared $(CLI_OBJECTS) ## Check what the libraries export, and what a static program links
	@tools/build/check_exports.sh $(SHARED_LIBRARY) $(LIBRARY) $(CLI_OBJECTS)
	@tools/build/check_isa_symbols.sh $(filter %.avx2.o %.avx512.o,$(OBJECTS))
	@$(call settings,BUILD CXX) tools/build/check_emulation_link.sh

check-no-avx: ## Run the kernels' tests on an emulated x86-64 CPU without AVX
	+@POLYAD_TEST_DEVICE=cpu $(again) test TESTS='$(wildcard tests/backend/*_test.cpp)' \
	  TEST_RUNNER='qemu-x86_64 -cpu Nehalem'

check-libraries: all ## Build against a mock of Fedora's OpenBLAS, and refuse libraries that cannot work
	@MAKE=$(call quote,$(MAKE)) $(call settings,BUILD VERSION CXX BLAS_CFLAGS) tools/build/check_libraries.sh

check-install: all $(if $(WITH_BLAS),check-libraries) ## Use an installation, both packages and a subfolder build, as a user would
	@MAKE=$(call quote,$(MAKE)) $(call settings,BUILD VERSION CC CXX) tools/build/check_install.sh

check-minimal: all test-programs ## Test a build with BLAS=none OPENMP=0, and a small static C program
	@MAKE=$(call quote,$(MAKE)) $(call settings,BUILD CC CPU) tools/build/check_minimal.sh

bench-minimal: program $(BUILD)/engine-bench ## Time a build with BLAS=none OPENMP=0 beside this one
	@$(call copy_objects,$(BUILD)/minimal)
	+@$(again) $(MINIMAL) program $(BUILD)/minimal/engine-bench
	@$(PYTHON) tools/bench/compare_minimal.py $(BUILD) $(BUILD)/minimal

check-clang: ## Build with clang, with warnings as errors, and run the tests
	+@$(again) all test BUILD=$(BUILD)/clang CXX=clang++ WERROR=1

# Without OpenMP and OpenBLAS, whose own synchronisation the sanitizer cannot see.
check-threads: ## Run the C API's tests under ThreadSanitizer
	+@TSAN_OPTIONS=halt_on_error=1 $(again) test BUILD=$(BUILD)/threads BLAS=none OPENMP=0 WERROR= \
	  CXXFLAGS='-Og -g1 -fsanitize=thread' SIMD_OPTIMISATION=-O1 KERNELS=$(firstword $(ISAS)) \
	  TESTS='$(wildcard tests/capi/*_test.cpp)' TEST_RUNNER='setarch -R'

AARCH64 = BUILD=$(BUILD)/aarch64 CXX=$(call quote,$(AARCH64_CXX)) BLAS=none
AARCH64_CXX = aarch64-linux-gnu-g++
AARCH64_RUNNER = qemu-aarch64 -L /usr/aarch64-linux-gnu
NEON_OBJECTS = $(SIMD_SOURCES:%.cpp=$(BUILD)/aarch64/%.neon.o)

check-neon: ## Cross-compile the kernels for aarch64, and look for NEON's fused multiply-adds
	+@$(again) $(AARCH64) $(NEON_OBJECTS)
	@tools/build/check_neon.sh $(BUILD)/aarch64/src/backend/cpu/simd

check-aarch64: check-neon program ## Cross-compile for aarch64; under qemu, compare samples and run the tests
	+@$(again) $(AARCH64) all
	@RUNNER=$(call quote,$(AARCH64_RUNNER)) tools/build/check_same_samples.sh $(BUILD) $(BUILD)/aarch64
	+@POLYAD_PROGRAM=$(abspath $(BUILD))/aarch64/polyad-emulated $(again) $(AARCH64) test \
	  TEST_RUNNER=$(call quote,$(AARCH64_RUNNER))
