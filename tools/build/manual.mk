# The man page and the shell completions, written by a program that shares polyad's commands.

MANUAL := $(addprefix $(BUILD)/manual/polyad.,1 bash zsh fish)
MANUAL_WRITER := $(BUILD)/write-manual
MANUAL_OBJECTS := $(call objects_of,$(sort $(wildcard tools/manual/*.cpp)))

.PHONY: manual
manual: $(MANUAL) ## Write the man page and the shell completions into build/manual

ifeq ($(CROSS),)
all: manual
$(MANUAL_WRITER): $(MANUAL_OBJECTS) $(filter-out %/main.o,$(CLI_OBJECTS)) $(TOOLS_LIBRARY) \
                  $(LIBRARY) $(OPTIONS)/program
	$(call step,link   ) $(LINK) $(filter %.o %.a,$^) $(LIBS) -o $@
else
# This machine cannot run what CXX makes, so the writer is built once more, as cheaply as it can be.
CXX_FOR_BUILD ?= g++
MANUAL_WRITER := $(BUILD)/native/write-manual
$(MANUAL_WRITER): FORCE
	@$(MAKE) --no-print-directory $@ BUILD=$(BUILD)/native CXX=$(call quote,$(CXX_FOR_BUILD)) AR=ar \
	  CROSS= BLAS=none OPENMP=0 MPI=0 CXXFLAGS=-O0 SIMD_OPTIMISATION=-O0 CPPFLAGS= LDFLAGS= LDLIBS= WERROR=
endif

$(MANUAL): $(MANUAL_WRITER)
	$(call step,write  ) $< $(@F) > $@

-include $(wildcard $(MANUAL_OBJECTS:.o=.d))
