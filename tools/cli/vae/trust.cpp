#include "cli/vae/trust.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace polyad::cli {
namespace {

constexpr std::int64_t most_suggestions = 3;

// `low` has the worst first. `helpful` names the others whose pictures would help that one.
void warn_of(const Vae& model, std::span<const CombinationReport> low,
             const std::vector<std::string>& helpful, Console& console) {
  const CombinationReport& worst = low.front();
  const std::string name = printable(model.describe(worst.values));
  const std::string reason = worst.determined ? join_text("its trust is ", trust_text(worst.trust))
                                              : "the training pictures do not determine it";
  std::string text =
      low.size() == 1
          ? join_text("the pictures of ", name, " may be wrong: ", reason)
          : join_text(grouped(std::ssize(low)), " combinations have low trust, and their pictures ",
                      "may be wrong.\n  The worst is ", name, ": ", reason);
  text += ".\n  Real pictures of it would help most";
  if (!helpful.empty()) text += helpful.size() == 1 ? ", or else of" : ", or else of one of";
  for (const std::string& other : helpful) text += "\n    " + printable(other);
  console.warn(text);
}

}  // namespace

std::string trust_text(double trust) {
  const std::string words(trust_in_words(trust));
  return std::isnan(trust) ? words : join_text(fixed(trust, 2), " (", words, ')');
}

void report_trust(const Vae& model, std::span<const CombinationReport> drawn, Json& result,
                  Console& console) {
  std::vector<CombinationReport> low;
  double lowest = 1;
  bool is_known = true;
  for (const CombinationReport& report : drawn) {
    if (report.trust < low_trust) low.push_back(report);
    lowest = std::fmin(lowest, report.trust);
    is_known = is_known && !std::isnan(report.trust);
  }
  std::ranges::stable_sort(low, {}, &CombinationReport::trust);
  Json listed = Json::array();
  for (const CombinationReport& report : low) {
    listed.push_back(
        Json::object({{"combination", model.describe(report.values)}, {"trust", report.trust}}));
  }
  std::vector<std::string> helpful;
  if (!low.empty()) {
    for (const Combination& other : model.most_helpful(low.front().values, most_suggestions))
      helpful.push_back(model.describe(other));
    warn_of(model, low, helpful, console);
    helpful.insert(helpful.begin(), model.describe(low.front().values));
  }
  result["trust"] = is_known || !low.empty() ? lowest : std::nan("");
  result["low_trust"] = listed;
  result["most_helpful"] = helpful;
}

}  // namespace polyad::cli
