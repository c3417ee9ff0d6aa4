// Text encodings, CSV, numbers, gzip, zip, NPY, IDX, and labels.
#include <algorithm>
#include <cmath>

#include "fuzz.hpp"
#include "io/labels/label_rows.hpp"
#include "loading/table.hpp"

namespace polyad::fuzz {
namespace {

/// Half the inputs are read with guesses alone, and the rest with some of them overridden.
TableFormat format_for(std::size_t size) {
  if (size % 2 == 0) return {};
  TableFormat format{.separator = std::string_view("\0\0,; \n", 6)[size / 2 % 6],
                     .decimal = std::string_view("\0\0\0.,", 5)[size % 5]};
  if (size % 7 < 2) format.header = size % 7 == 0;
  if (size % 11 < 3) format.skip_lines = size % 11;
  if (size % 13 == 0) format.missing = {"-1", "x"};
  if (size % 17 == 0) format.encoding = size % 3 == 0 ? "shift_jis" : "utf-16";
  if (size % 19 == 0) format.ignore_rows = {"a"};
  format.keep_empty_rows = size % 3 == 1;
  return format;
}

void read_numbers(const Bytes& file, const TableFormat& format) {
  // A third of the inputs are read as for a model, with the first column kept as text.
  const bool is_for_model = file.view.size() % 3 == 1;
  const ModelColumns model{{"x", "1"}, {{{',', "kg"}, {'.', ""}}, {"-999"}}};
  const TableData data = is_for_model ? load_table(file, {.format = format}, "input", model, {"1"})
                                      : load_table(file, {.format = format}, "input");
  KeptCells kept = data.kept;
  for (std::int64_t row = 0; is_for_model && row < data.rows; ++row) kept.next();
  const Table table = choose_columns(data, {});
  std::vector<double> values(table.rows() * table.columns());
  table.copy_rows(0, table.rows(), values.data());
  expect(!values.empty() && std::ranges::none_of(values, [](double x) { return std::isinf(x); }));
  expect(std::ranges::count_if(values, [](double x) { return std::isnan(x); }) ==
         table.missing_cells());
}

void read_labels(const Bytes& file, const TableFormat& format) {
  ImageSet images({3, 1, 1, 1}, {0, 0, 0});
  images.files = {"a/1.png", "b/1.png", "c.jpg"};
  for (const Attribute& attribute :
       labels_from(parse_text_table(file, format, "input"), images, {}).attributes) {
    expect(attribute.labels.size() == 3 &&
           std::ranges::max(attribute.labels) < std::ssize(attribute.values));
  }
}

}  // namespace
}  // namespace polyad::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace polyad::fuzz;
  const polyad::Bytes file = input(data, size);
  if (file.view.size() > 20'000) return 0;  // Unpacking was the test. Parsing would only be slow.
  attempt([&] { read_numbers(file, format_for(size)); });
  attempt([&] { read_labels(file, format_for(size)); });
  return 0;
}
