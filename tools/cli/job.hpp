// The ranks that mpirun has started for this command. Without mpirun there is one, and MPI is never
// started.
#pragma once

#include "cli/command.hpp"
#include "polyad/ranks.hpp"

namespace polyad::cli {

/// Starts MPI if a launcher made this one of several ranks. A build without MPI throws InputError
/// instead. It does so on every rank, because one that kept quiet would seem to have done its work.
void join_job();
/// Waits for the other ranks, unless they cannot be reached.
void leave_job();

const Ranks& job_ranks();
/// Whether this is the rank that prints and writes.
bool is_first_rank();
/// Whether this rank prints a failure. Rank 0 does so for all, unless the connection is broken.
bool reports_failures();

/// Refuses ranks that were given different work. Operands may differ, since each rank may have its
/// own copy of an input. The copies' contents are compared when they are read.
void require_same_call(const Command& command, const Arguments& arguments);

}  // namespace polyad::cli
