// Takes the place of link_mpi.cpp in a build without MPI=1.
#include "polyad/require.hpp"
#include "ranks/link.hpp"

namespace polyad {
namespace {

[[noreturn]] void refuse() {
  reject("this build of Polyad has no MPI; build it with 'make MPI=1'");
}

}  // namespace

Ranks Ranks::mpi_world() { refuse(); }
Ranks Ranks::mpi_communicator(int /*handle*/) { refuse(); }

bool Ranks::has_mpi() { return false; }
void Ranks::start_mpi() { refuse(); }
void Ranks::stop_mpi() {}

}  // namespace polyad
