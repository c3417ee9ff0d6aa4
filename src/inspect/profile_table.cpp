// A profile as text.
#include <ostream>

#include "polyad/inspect.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

std::string milliseconds(double seconds) { return fixed(1000 * seconds, 2); }
std::string mebibytes(double bytes) { return fixed(bytes / (1 << 20), 2); }

}  // namespace

std::string to_string(const Profile& profile) {
  double total = profile.outside_seconds;
  for (const ProfileEntry& entry : profile.entries) total += entry.seconds;
  const auto percentage = [&](double seconds) { return percent(total > 0 ? seconds / total : 0); };

  AlignedTable table({"op or stage", "pass", "calls", "ms", "share", "with nested", "GFLOP/s",
                      "MiB a call", "peak MiB"});
  for (const ProfileEntry& entry : profile.entries) {
    const bool has_nested = entry.inclusive_seconds > entry.seconds;
    table.add_row(
        {entry.name, entry.pass, grouped(entry.calls), milliseconds(entry.seconds),
         percentage(entry.seconds), has_nested ? milliseconds(entry.inclusive_seconds) : "",
         entry.flops > 0 ? fixed(entry.gflops_per_second(), 2) : "",
         mebibytes(static_cast<double>(entry.allocated_bytes) / static_cast<double>(entry.calls)),
         mebibytes(static_cast<double>(entry.peak_bytes))});
  }
  table.add_row({"(outside these)", "", "", milliseconds(profile.outside_seconds),
                 percentage(profile.outside_seconds)});
  const bool overlaps = total > 1.01 * profile.seconds;
  return join_text(table, '\n', milliseconds(profile.seconds), " ms on the clock",
                   overlaps ? join_text(", ", milliseconds(total), " ms over all threads") : "",
                   "; at most ", mebibytes(static_cast<double>(profile.peak_bytes)),
                   " MiB of the pool in use");
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return stream << to_string(profile);
}

}  // namespace polyad
