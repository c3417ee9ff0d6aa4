# Checking and timing a build with MPI=1, under a real mpirun. See docs/mpi.md.

.PHONY: mpi-build check-mpi bench-mpi

MPI_BUILD = $(BUILD)/mpi

# It starts from a copy of this build's objects, and leaves this build as it is.
mpi-build: program
	@$(call copy_objects,$(MPI_BUILD))
	+@$(again) BUILD=$(MPI_BUILD) MPI=1 program $(MPI_BUILD)/in-a-program

check-mpi: mpi-build ## Install missing packages, build with MPI=1, and test that under mpirun
	@$(PYTHON) -B tools/mpi/check_mpi.py $(MPI_BUILD) $(if $(filter 0,$(MPI)),--plain $(PROGRAM))

bench-mpi: mpi-build ## Time two one-thread ranks beside one process
	@$(PYTHON) -B tools/mpi/bench_mpi.py $(MPI_BUILD) $(MEASURES)

# Like a user's program, it sees only the public headers and the shared library.
$(BUILD)/in-a-program: tools/mpi/in_a_program.cpp $(SHARED_LIBRARY)
	$(call step,compile) $(filter-out -Isrc -Itools -MMD -MP,$(COMPILE_SOURCE)) -O0 $(MPI_CFLAGS) $(LDFLAGS) $< \
	  -L$(BUILD) -lpolyad $(MPI_LIBS) '-Wl,-rpath,$$ORIGIN' -o $@
