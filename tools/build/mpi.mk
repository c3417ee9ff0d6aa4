# MPI=1 swaps one file, and adds MPI's library to every link. See docs/mpi.md.

ifeq ($(filter 0 1,$(MPI)),)
$(error MPI must be 1 or 0, not '$(MPI)')
endif

# Debian calls its chosen MPI mpi-c. Elsewhere, Open MPI is ompi-c.
mpi_package = $(or $(call package,$(1) mpi-c),$(call package,$(1) ompi-c))
MPI_CFLAGS ?= $(call mpi_package,--cflags)
MPI_LIBS ?= $(call mpi_package,--libs)
MPI_SOURCE := src/ranks/link_mpi.cpp
MPI_LEFT_OUT := $(MPI_SOURCE)

ifeq ($(MPI),1)
MPI_LEFT_OUT := src/ranks/link_none.cpp
# From here it also reaches pkg-config, CMake and polyad.mk.
override LDLIBS += $(MPI_LIBS)
$(BUILD)/$(MPI_SOURCE:.cpp=.o): $(MPI_SOURCE) $(BUILD)/options/source $(BUILD)/options/link
	$(call step,compile) $(COMPILE_SOURCE) $(MPI_CFLAGS) -c $< -o $@
endif
