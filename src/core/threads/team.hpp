// The threads behind parallel_for. The build links team_openmp.cpp, or team_none.cpp for OPENMP=0.
#pragma once

namespace polyad::team {

inline constexpr int most_threads = 1024;

/// How many threads a team has if `wanted` are asked for. 0 asks for the default.
int size(int wanted);

/// Whether a team of this size is ours to shrink when the machine is busy.
bool may_shrink(int threads);

/// True on every thread of a running team, be it ours or the host program's.
bool is_running();

/// Calls work(context, member) on up to `threads` threads, and waits for them all.
void run(int threads, void (*work)(void* context, int member) noexcept, void* context);

}  // namespace polyad::team
