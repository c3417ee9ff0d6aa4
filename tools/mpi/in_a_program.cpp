// Polyad within a program that runs MPI itself. The even and the odd ranks each fit a mixture of
// their own to one table. Every rank prints its number, its rows and the log-likelihood.
//
// Usage: mpirun -n 3 in-a-program TABLE
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>

#include "polyad/mixture.hpp"
#include "polyad/table.hpp"

int main(int argc, char** argv) {
  int provided = 0, world_rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &half);

  int status = 0;
  try {
    const auto ranks = polyad::Ranks::mpi_communicator(MPI_Comm_c2f(half));
    const polyad::Table own_rows = polyad::read_table(argc > 1 ? argv[1] : "", {.ranks = ranks});
    const polyad::MixtureFit fit = polyad::fit_mixture(own_rows, {.components = 3, .ranks = ranks});
    std::printf("%d %ld %.17g\n", world_rank, static_cast<long>(own_rows.rows()),
                fit.log_likelihood);
  } catch (const polyad::Error& error) {
    // All the ranks of the group arrive here, so none is left waiting.
    std::fprintf(stderr, "rank %d: %s\n", world_rank, error.what());
    status = 1;
  }
  MPI_Comm_free(&half);
  MPI_Finalize();
  return status;
}
