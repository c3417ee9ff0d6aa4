#include "cli/diagnostics.hpp"

#include <algorithm>
#include <cstdlib>

#include "cli/files/outputs.hpp"
#include "polyad/files.hpp"
#include "polyad/runtime.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

void claim_trace(const std::string& path) {
  require(has_extension(path, ".json"), "--profile: the trace's name must end in .json, but is ",
          in_quotes(path));
  outputs().claim(path, [](std::string_view bytes) {
    return bytes.starts_with(R"({"traceEvents":[
{"name":"process_name","ph":"M","pid":1,"args":{"name":"polyad"}})");
  });
}

void choose_kernels(const std::string& name) {
  const std::vector<std::string> known = available_kernels();
  require(std::ranges::count(known, name) > 0, "--kernels must be one of ", joined(known),
          " on this CPU, not ", in_quotes(name));
  use_kernels(name);
}

void choose_device(const Arguments& arguments) {
  if (arguments.has("--device")) return use_device(arguments.text("--device"));
  const char* const wanted = std::getenv("POLYAD_DEVICE");
  try {
    if (wanted != nullptr && *wanted != '\0') use_device(wanted);
  } catch (const InputError& error) {
    reject("POLYAD_DEVICE: ", error.what());
  }
}

Json profile_json(const Profile& profile) {
  Json entries = Json::array();
  for (const ProfileEntry& entry : profile.entries) {
    entries.push_back(Json::object({{"name", entry.name},
                                    {"pass", entry.pass},
                                    {"calls", entry.calls},
                                    {"seconds", entry.seconds},
                                    {"inclusive_seconds", entry.inclusive_seconds},
                                    {"flops", entry.flops},
                                    {"gflops_per_second", entry.gflops_per_second()},
                                    {"allocated_bytes", entry.allocated_bytes},
                                    {"peak_bytes", entry.peak_bytes}}));
  }
  return Json::object({{"seconds", profile.seconds},
                       {"outside_seconds", profile.outside_seconds},
                       {"peak_bytes", profile.peak_bytes},
                       {"threads", thread_count()},
                       {"kernels", active_kernels()},
                       {"device", active_device()},
                       {"entries", entries}});
}

}  // namespace

Diagnostics::Diagnostics(const Arguments& arguments) : trace_path_(arguments.text("--profile")) {
  if (!trace_path_.empty()) claim_trace(trace_path_);
  if (arguments.has("--kernels")) choose_kernels(arguments.text("--kernels"));
  choose_device(arguments);
  allow_tf32(arguments.has("--tf32"));
  if (arguments.has("--check-nan")) nan_check_.emplace();
  if (arguments.has("--profile"))
    profiler_.emplace(trace_path_.empty() ? 0 : Profiler::usual_traced_calls);
}

Json Diagnostics::report(Console& console) const {
  if (!profiler_) return {};
  const Profile profile = profiler_->profile();
  console.aside("\nProfile (threads: ", thread_count(), ", kernels: ", active_kernels(),
                ", device: ", active_device(), ")\n", profile);
  Json result = profile_json(profile);
  if (trace_path_.empty()) {
    console.note("For a Chrome trace too, use --profile trace.json");
    return result;
  }
  write_file(trace_path_, profiler_->chrome_trace());
  console.note("Wrote ", trace_path_, ", which Perfetto and chrome://tracing open",
               profile.untraced_calls > 0
                   ? join_text(". It lacks the last ", grouped(profile.untraced_calls), " calls")
                   : "");
  result["trace"] = trace_path_;
  result["untraced_calls"] = profile.untraced_calls;
  return result;
}

}  // namespace polyad::cli
