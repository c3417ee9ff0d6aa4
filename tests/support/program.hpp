// Running the built program as a user would.
#pragma once

#include <string>
#include <vector>

namespace polyad::testing {

struct RunOptions {
  std::string input;                     ///< What it reads from standard input.
  std::string folder;                    ///< Where it runs. By default, where the tests do.
  std::vector<std::string> environment;  ///< Extra "NAME=value" settings.
  int signal = 0;                        ///< If not 0, sent as soon as the file below exists.
  std::string signal_when_exists;
  std::vector<std::string> launcher;  ///< A command that is given the program's, and runs it.
};

struct RunResult {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs any other program, which is looked for on the PATH.
RunResult run_command(const std::vector<std::string>& command, const RunOptions& options = {});

/// For example `run_polyad({"gmm", "fit", table, "--out", model})`.
RunResult run_polyad(const std::vector<std::string>& arguments, const RunOptions& options = {});

}  // namespace polyad::testing
