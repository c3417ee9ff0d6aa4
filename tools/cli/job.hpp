// The ranks that mpirun has started for this command. Without mpirun there is one, and MPI is never
// started.
#pragma once

#include "cli/command.hpp"
#include "polyad/ranks.hpp"

namespace polyad::cli {

/// Starts MPI if a launcher made this one of several ranks. A build without MPI throws InputError
/// instead, on every rank: one that kept quiet would seem to have done its work.
void join_job();
/// Waits for the other ranks, unless they cannot be reached.
void leave_job();

const Ranks& job_ranks();
/// Whether this is the rank that prints and writes.
bool is_first_rank();
/// False if rank 0 knows of any failure too, and reports it.
bool reports_failures();

/// Refuses ranks that were given different work. Operands may differ, as the paths of local copies
/// do: their contents are compared when they are read.
void require_same_call(const Command& command, const Arguments& arguments);

/// The threads that this rank can have without taking cores from others on its machine, or 0 to
/// leave the default. Collective.
int fair_thread_count();

}  // namespace polyad::cli
