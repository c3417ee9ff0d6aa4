# The Python package. docs/python.md explains it.

.PHONY: wheel check-python bench-python

# It is built with BLAS=none, and holds its own C++ runtime.
PYTHON_LIBRARY := $(BUILD)/python/libpolyad.so
WHEEL_TOOLS := $(BUILD)/python/tools
WHEELS := $(BUILD)/polyad-$(VERSION)-*.whl

$(PYTHON_LIBRARY): $(OBJECTS) tools/python/exports.map $(OPTIONS)/python
	$(call step,link   ) $(filter-out -pie,$(LINK_DYNAMIC)) -shared -s -static-libstdc++ -static-libgcc \
	  -Wl,--version-script=tools/python/exports.map -Wl,--gc-sections $(OBJECTS) $(LIBS) -o $@

# auditwheel refuses the patchelf of Debian 12 as too old.
$(WHEEL_TOOLS)/bin/auditwheel:
	$(call step,install) $(PYTHON) -m venv $(WHEEL_TOOLS) && \
	  $(WHEEL_TOOLS)/bin/pip install --quiet --disable-pip-version-check auditwheel patchelf

# auditwheel adds a private copy of OpenMP's runtime, and finds the oldest glibc that will do.
# The shared objects come first, so that no two makes compile one file at once.
wheel: $(filter-out $(call objects_of,$(BLAS_SOURCES)),$(OBJECTS)) $(WHEEL_TOOLS)/bin/auditwheel ## Build the Python package, as build/polyad-VERSION-*.whl
	+@$(again) BLAS=none CUDA=0 MPI=0 $(PYTHON_LIBRARY)
	@rm -rf $(WHEELS) $(BUILD)/python/plain
	@POLYAD_PYTHON_LIBRARY=$(PYTHON_LIBRARY) $(WHEEL_TOOLS)/bin/pip wheel --quiet --no-deps \
	  --disable-pip-version-check --wheel-dir $(BUILD)/python/plain ./tools/python
	@PATH="$$(realpath $(WHEEL_TOOLS)/bin):$$PATH" auditwheel repair --wheel-dir $(BUILD) \
	  $(BUILD)/python/plain/*.whl >$(BUILD)/python/log 2>&1 || { cat $(BUILD)/python/log; exit 1; }
	@echo '  packed ' $(WHEELS)

check-python: wheel program ## Install the wheel in a fresh environment, and test it there
	@$(call settings,BUILD PYTHON) tools/python/check_wheel.sh $(WHEELS)

bench-python: $(PROGRAM) $(BUILD)/call-bench ## Time the installed Python package beside the same calls from C++
	@$(PYTHON) tools/bench/compare_python.py $(BUILD)

$(BUILD)/call-bench: $(BUILD)/tools/bench/call_bench.o $(LIBRARY) $(OPTIONS)/link
	$(call step,link   ) $(LINK) $< $(LIBRARY) $(LIBS) -o $@

-include $(wildcard $(BUILD)/tools/bench/call_bench.d)
