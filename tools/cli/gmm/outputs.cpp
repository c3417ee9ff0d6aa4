#include "cli/gmm/outputs.hpp"

#include <algorithm>

#include "cli/files/output_kinds.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

void require_csv_name(const std::string& path) {
  for (const char* extension : {".npy", ".npz", ".gz", ".xlsx", ".parquet"}) {
    require(!has_extension(path, extension), "--out ", path, " would hold CSV; name it .csv");
  }
}

// Only the columns that this call keeps may come before the results. The user may have added any
// other, and it would be lost.
bool holds_predictions(std::string_view bytes, const std::vector<std::string>& kept) {
  const Cells results{"cluster", "probability", "log_density", "anomaly"};
  const auto is_kept = [&](const std::string& name) {
    return find_name(kept, name) || (name.starts_with("input_") && find_name(kept, name.substr(6)));
  };
  std::ptrdiff_t first_result = 0, numbers = 0;
  return all_rows_fit(bytes, [&](std::size_t row, const Cells& cells) {
    if (row > 0) return are_numbers(std::span(cells).subspan(first_result, numbers));
    const auto found = std::search(cells.begin(), cells.end(), results.begin(), results.end());
    if (found == cells.end()) return false;
    auto last = cells.end() - (cells.back() == "strange_columns" ? 1 : 0);
    first_result = found - cells.begin();
    numbers = last - found;
    for (const char* name : {"tail_probability", "anomaly_score", "component"})
      last -= last[-1] == name ? 1 : 0;
    return std::all_of(cells.begin(), found, is_kept) &&
           are_numbered({found + std::ssize(results), last}, "probability_", 0);
  });
}

}  // namespace

void claim_predictions(const std::string& path, const std::vector<std::string>& kept) {
  require_csv_name(path);
  outputs().claim_marked(path,
                         [&](std::string_view bytes) { return holds_predictions(bytes, kept); });
}

// A filled table looks like any other, so only its mark can show that it is ours.
void claim_imputed(const std::string& path) {
  if (!has_extension(path, ".npy")) require_csv_name(path);
  outputs().claim_marked(path, [](std::string_view /*bytes*/) { return false; });
}

void claim_samples(const std::string& path, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed,
                   std::int64_t batch) {
  if (has_extension(path, ".npy")) return outputs().claim(path, named_format(path));
  require_csv_name(path);
  outputs().claim_marked(path, [&](std::string_view bytes) {
    return holds_samples(bytes, mixture, heading, seed, batch);
  });
}

bool holds_samples(std::string_view bytes, const Mixture& mixture,
                   const std::vector<std::string>& heading, std::uint64_t seed,
                   std::int64_t batch) {
  Cells first;
  std::int64_t rows = 0;
  const bool has_form = all_rows_fit(bytes, [&](std::size_t row, const Cells& cells) {
    if (row == 0) return cells == heading;
    if (rows++ == 0) first = cells;
    return are_numbers(cells);
  });
  if (!has_form || rows == 0) return false;
  Rng rng(seed);
  const Tensor drawn = mixture.sample(std::min(rows, batch), rng).rows;
  for (std::int64_t column = 0; column < mixture.dimensions(); ++column) {
    if (first[column] != exact_text(drawn.at({0, column}))) return false;
  }
  return true;
}

}  // namespace polyad::cli
