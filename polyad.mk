# For a Makefile that keeps Polyad in a subfolder:
#
#   POLYAD_OPTIONS = BLAS=none OPENMP=0    # Optional: any of the variables in docs/building.md.
#   include third_party/polyad/polyad.mk
#
#   app: app.c $(POLYAD_LIBRARY)
#   	$(CC) $(POLYAD_CFLAGS) app.c $(POLYAD_LIBS) -o $@
#
# It defines only names that start with POLYAD_ or polyad-, and leaves the default goal alone.

POLYAD_GOAL := $(.DEFAULT_GOAL)
POLYAD_FOLDER := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
POLYAD_BUILD ?= $(POLYAD_FOLDER)/build

POLYAD_LIBRARY := $(POLYAD_BUILD)/libpolyad.a
POLYAD_PROGRAM := $(POLYAD_BUILD)/polyad
POLYAD_CFLAGS := -I$(POLYAD_FOLDER)/include
POLYAD_CXXFLAGS := $(POLYAD_CFLAGS) -std=c++20
# For recipes only, because the library's build writes that file.
POLYAD_LIBS = $(POLYAD_LIBRARY) $(shell cat $(POLYAD_BUILD)/runtime-libs 2>/dev/null)

# A relative path would be taken from Polyad's folder.
POLYAD_ARGUMENTS = --no-print-directory -C $(POLYAD_FOLDER) CXX='$(CXX)' $(POLYAD_OPTIONS) \
                   BUILD=$(if $(filter $(POLYAD_FOLDER)/build,$(POLYAD_BUILD)),build,$(abspath $(POLYAD_BUILD)))

.PHONY: polyad-always polyad-clean

# Your command line's variables, such as SOURCES, must not replace Polyad's own.
$(POLYAD_LIBRARY) $(POLYAD_PROGRAM) polyad-clean: MAKEOVERRIDES =

# Polyad's own Makefile knows what is out of date. Your program is linked again only if something was.
$(POLYAD_LIBRARY): polyad-always
	@$(MAKE) $(POLYAD_ARGUMENTS) static
$(POLYAD_PROGRAM): $(POLYAD_LIBRARY) polyad-always
	@$(MAKE) $(POLYAD_ARGUMENTS) program
polyad-clean:
	@$(MAKE) $(POLYAD_ARGUMENTS) clean

.DEFAULT_GOAL := $(POLYAD_GOAL)
