// Telling the user how far to trust the combinations that a command draws.
#pragma once

#include <span>
#include <string>

#include "cli/terminal/console.hpp"
#include "polyad/json.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

std::string trust_text(double trust);  ///< "0.82 (high)", or "unknown".

/// Warns once if any of these has low trust, and says which pictures would help the worst. Adds
/// the keys "trust", "low_trust" and "most_helpful" to `result`.
void report_trust(const Vae& model, std::span<const CombinationReport> drawn, Json& result,
                  Console& console);

}  // namespace polyad::cli
