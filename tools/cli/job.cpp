#include "cli/job.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/threads/cpu_quota.hpp"
#include "polyad/runtime.hpp"
#include "polyad/text.hpp"
#include "ranks/collective.hpp"

namespace polyad::cli {
namespace {

Ranks ranks;
bool has_started_mpi = false;

// What Open MPI's mpirun, MPICH's, or a Slurm step with PMIx tells its processes.
long launched_ranks() {
  const char* const choice = std::getenv("POLYAD_MPI");
  if (choice != nullptr && std::string_view(choice) == "0") return 1;
  for (const auto& [rank_name, size_name] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}) {
    const char* const size = std::getenv(size_name);
    if (size != nullptr && std::getenv(rank_name) != nullptr) return std::strtol(size, nullptr, 10);
  }
  return 1;
}

struct Seat {
  char machine[256] = "";
  cpu_set_t cores{};
};

}  // namespace

void join_job() {
  const long launched = launched_ranks();
  if (launched <= 1) return;
  require(has_mpi(), "this program was started as ", launched, " ranks, but was built without ",
          "MPI; build it with 'make MPI=1', or start it without mpirun. If each is meant to do a ",
          "job of its own, set POLYAD_MPI=0");
  start_mpi();
  has_started_mpi = true;
  ranks = Ranks::mpi_world();
  require(ranks.size() == launched, "the launcher started ", launched, " ranks, but MPI sees ",
          ranks.size(), "; use the mpirun of the MPI that Polyad was built with");
}

void leave_job() {
  // A rank that ends without MPI_Finalize makes the launcher end all the others.
  if (!has_started_mpi || (ranks.size() > 1 && detail::link_of(ranks).is_broken)) return;
  ranks = {};
  stop_mpi();
}

const Ranks& job_ranks() { return ranks; }
bool is_first_rank() { return ranks.rank() == 0; }
bool reports_failures() { return is_first_rank() || detail::link_of(ranks).is_broken; }

void require_same_call(const Command& command, const Arguments& arguments) {
  if (ranks.size() == 1) return;
  require_same(ranks, "the command", in_quotes(command.name));
  const auto compare = [&](const std::string& name) {
    const std::string value = joined(arguments.texts(name), " ");
    require_same(ranks, name, !arguments.has(name) ? "absent" : value.empty() ? "given" : value);
  };
  compare("--seed");
  for (const Flag& flag : command.flags) compare(flag.name);
  if (command.uses_ranks) return;
  for (const Operand& operand : command.operands) compare(operand.name);
}

int fair_thread_count() {
  if (ranks.size() == 1) return 0;
  Seat own;
  gethostname(own.machine, sizeof own.machine - 1);
  if (sched_getaffinity(0, sizeof own.cores, &own.cores) != 0) {
    std::memset(&own.cores, 0xFF, sizeof own.cores);
  }
  int on_machine = 0, on_cores = 0;
  for (Seat& other : concatenated(ranks, std::vector{own})) {
    if (std::string_view(other.machine) != own.machine) continue;
    CPU_AND(&other.cores, &other.cores, &own.cores);
    ++on_machine;
    if (CPU_COUNT(&other.cores) > 0) ++on_cores;
  }
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return 0;
  int threads = std::min(thread_count(), CPU_COUNT(&own.cores) / on_cores);
  if (const auto quota = cpu_quota()) threads = std::min(threads, *quota / on_machine);
  return std::max(threads, 1);
}

}  // namespace polyad::cli
