#include "cli/files/outputs.hpp"

#include <filesystem>

#include "cli/job.hpp"
#include "polyad/files.hpp"

namespace polyad::cli {
namespace {

Outputs* current = nullptr;

}  // namespace

Outputs& outputs() { return *current; }

Outputs::Outputs(const Command& command, const Arguments& arguments)
    : command_(command.name),
      is_forced_(arguments.has("--force")),
      inputs_(command, arguments),
      marks_(command.name) {
  current = this;
}

Outputs::~Outputs() { current = nullptr; }

void Outputs::claim(const std::string& path, const Recognizer& is_own) {
  if (reserve(path) && !is_recognized(path, is_own)) require_force(path);
}

void Outputs::claim_marked(const std::string& path, const Recognizer& is_own) {
  if (reserve(path) && !is_earlier_output(path, is_own)) require_force(path);
}

// Makes the checks that all claims share. Returns whether the output would replace any data.
bool Outputs::reserve(const std::string& path) {
  if (!is_first_rank() || is_standard_output(path)) return false;
  require_no_input(path);
  require_writable(path);
  std::error_code ignored;
  const bool is_stream = std::filesystem::is_other(path, ignored);
  require(is_stream || claimed_.insert(resolved(path)).second,
          "two of the command's outputs would go to ", path, "; choose another name for one");
  return holds_data(path);
}

void Outputs::require_no_input(const std::string& path) {
  const std::string role = holds_data(path) ? inputs_.role_of(path) : "";
  require(role.empty(), "the output ", path, " is also an input (", role,
          "), and would be lost; choose another name");
  require(!inputs_.would_label(path), "the output ", path, " would from then on be found as the ",
          "labels of the pictures that this command reads; choose another place");
}

void Outputs::add_input(const std::string& role, const std::string& path) {
  inputs_.add(role, path);
  for (const std::string& output : claimed_) require_no_input(output);
}

bool Outputs::is_earlier_output(const std::string& path, const Recognizer& is_own) {
  const std::optional<Mark> mark = marks_.find(path);
  return mark ? wrote(*mark) : is_recognized(path, is_own);
}

void Outputs::require_force(const std::string& path) {
  if (is_forced_) return;
  const std::optional<Mark> mark = marks_.find(path);
  reject(path,
         !mark || wrote(*mark)
             ? join_text(" is not recognised as an earlier output of 'polyad ", command_, "'")
         : mark->is_intact ? join_text(" is an output of 'polyad ", mark->command, "'")
                           : join_text(" has changed since 'polyad ", mark->command, "' wrote it"),
         ", and would be lost; choose another name, or replace it with --force");
}

bool holds_data(const std::string& path) {
  std::error_code failure;
  return !is_standard_output(path) && std::filesystem::file_size(path, failure) > 0 && !failure;
}

bool is_recognized(const std::string& path, const Recognizer& is_own) try {
  return holds_data(path) && is_own(read_raw_file(path).view);
} catch (const InputError&) {
  return false;
}

}  // namespace polyad::cli
