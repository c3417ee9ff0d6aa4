// Text encodings, CSV, numbers, gzip, zip, NPY, IDX, and labels.
#include <algorithm>
#include <cmath>

#include "fuzz.hpp"
#include "io/pictures/label_rows.hpp"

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
  if (size % 17 == 0) format.encoding = "utf-16";
  return format;
}

void read_numbers(const Bytes& file, const TableFormat& format) {
  const Table table = parse_table(file, {.format = format}, "input");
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
