// Finds the command, runs it, and turns its failure into a message and an exit status.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "cli/command.hpp"
#include "cli/diagnostics.hpp"
#include "cli/files/outputs.hpp"
#include "cli/job.hpp"
#include "cli/terminal/help.hpp"
#include "polyad/runtime.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int failure = 1;
constexpr int wrong_call = 2;

void print_page(const std::string& text) { Console(false, false).write(text); }

// Common flags may come before the command's name. This moves those at words[at] into `flags`.
void take_leading_flags(Words& words, std::size_t at, Words& flags) {
  while (at < words.size()) {
    const std::string& word = words[at];
    const auto flag =
        std::find_if(common_flags().begin(), common_flags().end(), [&](const Flag& f) {
          return word.substr(0, word.find('=')) == f.name || (!f.alias.empty() && word == f.alias);
        });
    if (flag == common_flags().end()) return;
    const bool value_follows =
        word == flag->name && at + 1 < words.size() && flag->takes(words[at + 1]);
    const auto first = words.begin() + static_cast<std::ptrdiff_t>(at);
    const auto last = first + (value_follows ? 2 : 1);
    flags.insert(flags.end(), first, last);
    words.erase(first, last);
  }
}

bool asks_for_help(const Words& words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"),
                     [](const std::string& word) { return word == "--help" || word == "-h"; });
}

bool is_family(const std::string& word) {
  return std::any_of(commands().begin(), commands().end(),
                     [&](const Command& command) { return command.name.starts_with(word + ' '); });
}

const Command& find_command(const std::string& name) {
  Words names;
  Words completions;
  for (const Command& command : commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
    names.push_back(command.family());
    if (command.name.ends_with(join_text(' ', name))) completions.push_back(command.name);
  }
  names.emplace_back("--version");
  const std::string nearest =
      completions.empty() ? nearest_name(names, name) : joined(completions, "' or '");
  reject(name.starts_with('-') ? "unknown flag " : "unknown command ", in_quotes(name),
         nearest.empty() ? "; 'polyad --help' lists the commands"
                         : join_text("; did you mean '", nearest, "'?"));
}

// A run that fails still shows its profile, since stopping a long run early is one way to profile
// it. If that fails too, it is only a warning, so that it does not hide the first failure.
void report_unfinished(const Diagnostics& diagnostics, Console& console) try {
  if (is_first_rank()) diagnostics.report(console);
} catch (const Error& error) {
  console.warn(error.what());
}

void run_command(const Command& command, const Words& words) {
  const Arguments arguments(words, command.operands, command.flags);
  static_cast<void>(arguments.seed());  // A wrong seed is refused even where it is not used.
  require_same_call(command, arguments);
  if (!command.uses_ranks && !is_first_rank()) return;
  const int threads = arguments.number("--threads", 0, 0, 1024);
  const int fair_threads = command.uses_ranks ? job_ranks().fair_thread_count() : 0;
  set_thread_count(threads > 0 ? threads : fair_threads);
  Console console(arguments.has("--json"), arguments.has("--quiet"));
  const Ranks& ranks = job_ranks();
  if (ranks.size() > 1) {
    console.note(command.uses_ranks ? "Running on " : "This command uses only one of the ",
                 ranks.size(), " ranks; rank 0 has ", thread_count(),
                 thread_count() == 1 ? " thread" : " threads");
  }
  Outputs command_outputs(command, arguments);
  const Diagnostics diagnostics(arguments);
  Json result;
  try {
    result = command.run(arguments, console);
  } catch (const InputError&) {
    throw;
  } catch (const Error&) {
    report_unfinished(diagnostics, console);
    throw;
  }
  if (!is_first_rank()) return;
  if (command.uses_ranks && ranks.size() > 1) {
    result["ranks"] = ranks.size();
    result["bytes_sent"] = ranks.bytes_sent();
  }
  if (Json profile = diagnostics.report(console); !profile.is_null())
    result["profile"] = std::move(profile);
  if (console.json()) console.write(result.dump() + '\n');
}

// Returns the exit status. It adds the command's name to `prefix`, which starts any error message.
int run(Words words, std::string& prefix) {
  Words flags;
  if (!words.empty() && words[0] == "help") words[0] = "--help";
  take_leading_flags(words, 0, flags);
  if (!words.empty() && words[0] == "--version") {
    print_page(join_text("polyad ", version(), '\n'));
    return 0;
  }
  const std::string family = !words.empty() && is_family(words[0]) ? words[0] : "";
  const std::size_t name_length = family.empty() ? 1 : 2;
  take_leading_flags(words, name_length - 1, flags);
  if (words.size() < name_length) {
    if (!asks_for_help(flags)) {
      if (is_first_rank()) std::fputs(overview(family).c_str(), stderr);
      return wrong_call;
    }
    print_page(overview(family));
    return 0;
  }

  const Command& command = find_command(family.empty() ? words[0] : family + ' ' + words[1]);
  prefix += join_text(' ', command.name);
  flags.insert(flags.end(), words.begin() + static_cast<std::ptrdiff_t>(name_length), words.end());
  if (asks_for_help(flags)) {
    print_page(help_for(command));
  } else {
    run_command(command, flags);
  }
  return 0;
}

int report(const std::string& prefix, const char* message, int status) {
  if (reports_failures()) std::fprintf(stderr, "%s: %s\n", prefix.c_str(), message);
  return status;
}

template <class Work>
int status_of(const std::string& prefix, const Work& work) try {
  return work();
} catch (const InputError& error) {
  return report(prefix, error.what(), wrong_call);
} catch (const DeviceFull& error) {
  return report(prefix, join_text(error.what(), "; try smaller sizes").c_str(), failure);
} catch (const std::bad_alloc&) {
  return report(prefix, "out of memory; try smaller sizes or fewer --threads", failure);
} catch (const std::exception& error) {
  return report(prefix, error.what(), failure);
}

}  // namespace
}  // namespace polyad::cli

int main(int argc, char** argv) {
  using namespace polyad::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails a write, like a full disk.
  std::string prefix = "polyad";
  const int status = status_of(prefix, [&] {
    join_job();
    int result = 0;
    job_ranks().together([&] { result = run({argv + std::min(argc, 1), argv + argc}, prefix); });
    return result;
  });
  return status_of(prefix, [&] {
    leave_job();
    return status;
  });
}
