// A recording in Chrome's Trace Event Format, one event a line.
#include <cmath>

#include "inspect/recording.hpp"
#include "polyad/json.hpp"
#include "polyad/require.hpp"

namespace polyad::detail {
namespace {

// Eighths of a microsecond add up exactly, so rounding cannot push a call out of its caller.
double microseconds(double seconds) { return std::round(seconds * 8e6) / 8; }

Json call_event(const ProfileEntry& entry, const TracedCall& call) {
  Json details = Json::object({{"flops", call.flops}, {"allocated_bytes", call.allocated_bytes}});
  if (call.has_shape && !entry.pass.empty()) details["shape"] = to_string(call.shape);
  const double start = microseconds(call.start);
  return Json::object({{"name", entry.pass == "backward" ? entry.name + " backward" : entry.name},
                       {"cat", entry.pass.empty() ? "stage" : entry.pass},
                       {"ph", "X"},
                       {"ts", start},
                       {"dur", microseconds(call.start + call.seconds) - start},
                       {"pid", 1},
                       {"tid", call.thread},
                       {"args", details}});
}

Json memory_event(const TracedCall& call) {
  return Json::object({{"name", "memory"},
                       {"ph", "C"},
                       {"ts", microseconds(call.start + call.seconds)},
                       {"pid", 1},
                       {"args", Json::object({{"bytes", call.live_bytes}})}});
}

}  // namespace

std::string to_chrome_trace(const Recording& recording) {
  constexpr std::size_t memory_step = 64 << 10;  // Smaller changes would only double the file.
  std::string text = R"({"traceEvents":[
{"name":"process_name","ph":"M","pid":1,"args":{"name":"polyad"}})";
  std::size_t last_level = SIZE_MAX;
  for (const TracedCall& call : recording.calls) {
    if (!call.has_ended) continue;
    text += ",\n" + call_event(recording.entries[call.entry], call).dump();
    const std::size_t level = call.live_bytes / memory_step;
    if (std::exchange(last_level, level) != level) text += ",\n" + memory_event(call).dump();
  }
  return text +=
         join_text("\n],\"otherData\":{\"untraced_calls\":", recording.untraced_calls, "}}\n");
}

}  // namespace polyad::detail
