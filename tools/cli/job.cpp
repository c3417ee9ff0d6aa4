#include "cli/job.hpp"

#include <cstdlib>

#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

Ranks ranks;
bool has_started_mpi = false;

// The number of ranks, from the variables that Open MPI, MPICH or Slurm with PMIx set.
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

}  // namespace

void join_job() {
  const long launched = launched_ranks();
  if (launched <= 1) return;
  require(Ranks::has_mpi(), "this program was started as ", launched,
          " ranks, but was built without ",
          "MPI; build it with 'make MPI=1', or start it without mpirun. If each is meant to do a ",
          "job of its own, set POLYAD_MPI=0");
  Ranks::start_mpi();
  has_started_mpi = true;
  ranks = Ranks::mpi_world();
  require(ranks.size() == launched, "the launcher started ", launched, " ranks, but MPI sees ",
          ranks.size(), "; use the mpirun of the MPI that Polyad was built with");
}

void leave_job() {
  // With a broken connection, MPI_Finalize could wait for ever. If a rank exits without it, the
  // launcher ends all the others.
  if (!has_started_mpi || !ranks.connected()) return;
  ranks = {};
  Ranks::stop_mpi();
}

const Ranks& job_ranks() { return ranks; }
bool is_first_rank() { return ranks.rank() == 0; }
bool reports_failures() { return is_first_rank() || !ranks.connected(); }

void require_same_call(const Command& command, const Arguments& arguments) {
  if (ranks.size() == 1) return;
  ranks.require_same("the command", in_quotes(command.name));
  const auto compare = [&](const std::string& name) {
    const std::string value = joined(arguments.texts(name), " ");
    ranks.require_same(name, !arguments.has(name) ? "absent" : value.empty() ? "given" : value);
  };
  compare("--seed");
  for (const Flag& flag : command.flags) compare(flag.name);
  if (command.uses_ranks) return;
  for (const Operand& operand : command.operands) compare(operand.name);
}

}  // namespace polyad::cli
