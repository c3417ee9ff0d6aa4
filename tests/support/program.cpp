#include "support/program.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "support/files.hpp"

namespace polyad::testing {
namespace {

std::string program_path() {
  const char* name = std::getenv("POLYAD_PROGRAM");
  if (name == nullptr || access(name, X_OK) != 0) throw std::runtime_error("polyad is not built");
  return name[0] == '/' ? name : source_path(name);
}

void redirect(int descriptor, const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0 || dup2(file, descriptor) < 0) _exit(127);
}

int wait_for(pid_t child, const RunOptions& options) {
  int status = 0;
  pid_t ended = 0;
  if (options.signal != 0) {
    while (ended == 0 && access(options.signal_when_exists.c_str(), F_OK) != 0) {
      usleep(1000);
      ended = waitpid(child, &status, WNOHANG);
    }
    if (ended == 0) kill(child, options.signal);
  }
  if (ended == 0) ended = waitpid(child, &status, 0);
  if (ended != child) throw std::runtime_error("cannot wait for polyad");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

RunResult run_polyad(const std::vector<std::string>& arguments, const RunOptions& options) {
  std::vector<std::string> command = {program_path()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_command(command, options);
}

RunResult run_command(const std::vector<std::string>& command, const RunOptions& options) {
  const TemporaryFolder streams;
  const std::string in = streams.write("in", options.input);
  const std::string out = streams.write("out", "");
  const std::string err = streams.write("err", "");

  // All is prepared before the fork: the child of a threaded process must not allocate.
  std::vector<std::string> words = {"/usr/bin/env", "XDG_CACHE_HOME=" + streams.path("cache")};
  words.insert(words.end(), options.environment.begin(), options.environment.end());
  words.insert(words.end(), options.launcher.begin(), options.launcher.end());
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();

  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start polyad");
  if (child == 0) {
    redirect(STDIN_FILENO, in);
    redirect(STDOUT_FILENO, out);
    redirect(STDERR_FILENO, err);
    if (options.folder.empty() || chdir(options.folder.c_str()) == 0) {
      execv(pointers[0], pointers.data());
    }
    _exit(127);
  }
  const int status = wait_for(child, options);
  return {status, file_bytes(out), file_bytes(err)};
}

}  // namespace polyad::testing
