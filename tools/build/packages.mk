# Finds the system's packages. `make demo`, `test` and `check-mpi` first install any that are
# missing; other targets only name them. This happens while make reads its files, because the lines
# after it ask the compiler and pkg-config, which a fresh machine lacks until then.

GOALS := $(or $(MAKECMDGOALS),all)
GOALS_WITHOUT_TOOLS := help clean uninstall format dist gpu-check
DRY_RUN := $(findstring n,$(firstword -$(MAKEFLAGS)))
INSTALLING := $(if $(DRY_RUN),,$(filter demo test check-mpi,$(GOALS)))
NEEDS := compiler stb $(if $(WITH_BLAS),$(if $(BLAS_LIBS),,pkg-config openblas)) \
         $(if $(filter test test-programs sanitize lint,$(GOALS)),catch2) \
         $(if $(filter 1,$(MPI)),$(if $(MPI_LIBS),,pkg-config mpi)) \
         $(if $(filter check-mpi bench-mpi,$(GOALS)),pkg-config mpi mpirun) \
         $(if $(filter demo,$(INSTALLING)),fashion-mnist)

# A cross compiler must not be offered this machine's own OpenBLAS.
triple_of = $(subst -unknown-,-,$(subst -pc-,-,$(shell $(1) -dumpmachine 2>/dev/null)))
cpu_in = $(firstword $(subst -, ,$(1)))
TRIPLE := $(call triple_of,$(CXX))
CROSS := $(filter-out $(shell uname -m),$(call cpu_in,$(TRIPLE)))
PKG_CONFIG ?= $(if $(CROSS),$(TRIPLE)-)pkg-config

ifneq ($(filter-out $(GOALS_WITHOUT_TOOLS),$(GOALS)),)
PACKAGE_PATH := $(if $(PKG_CONFIG_PATH),PKG_CONFIG_PATH=$(call quote,$(PKG_CONFIG_PATH)))
FINDERS := $(PACKAGE_PATH) PKG_CONFIG=$(call quote,$(PKG_CONFIG)) \
           CXX=$(call quote,$(CXX) $(CPPFLAGS) $(CXXFLAGS))
PACKAGES_FOUND := $(shell $(FINDERS) \
                    tools/build/packages.sh $(if $(INSTALLING),install,check) $(NEEDS) >&2 && echo yes)
ifeq ($(PACKAGES_FOUND),)
$(error Packages are missing)
endif

TRIPLE := $(or $(TRIPLE),$(call triple_of,$(CXX)))
CPU := $(call cpu_in,$(TRIPLE))
COMPILER := $(shell $(CXX) --version | head -n 1)
ifeq ($(origin AR),default)
AR := $(shell $(CXX) -print-prog-name=ar)
endif

# -isystem keeps the compiler's warnings to our own code.
flags_from = $(patsubst -I%,-isystem %,$(shell $(FINDERS) $(1) 2>/dev/null))
package = $(call flags_from,$(PKG_CONFIG) $(1))
openblas = $(call flags_from,tools/build/openblas.sh $(1))
ifdef WITH_BLAS
BLAS_STATIC_LIBS := $(or $(BLAS_LIBS),$(call openblas,--static --libs))
BLAS_CFLAGS ?= $(call openblas,--cflags)
BLAS_LIBS ?= $(call openblas,--libs)
# Expanded here, so that the script does not run again at each use.
BLAS_CFLAGS := $(BLAS_CFLAGS)
BLAS_LIBS := $(BLAS_LIBS)
# blas.cpp checks the header, but on Fedora one header serves the libraries of both kinds.
ifneq ($(filter -lopenblas%64 -lopenblas%64_,$(BLAS_LIBS)),)
$(error $(BLAS_LIBS) has 64-bit integers (ILP64). Polyad needs the usual OpenBLAS, or BLAS=none)
endif
else
override BLAS_LIBS :=
endif
CATCH_CFLAGS := $(call package,--cflags catch2)
CATCH_LIBS := $(call package,--libs catch2)
endif
