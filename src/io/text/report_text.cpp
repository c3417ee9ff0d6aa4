// Numbers and aligned tables, for people to read.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

// Accepts numbers such as "-12.5", "84.6%" and "1,024", and a blank or a dash in place of one.
bool fits_number_column(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-.,%e/ ") == std::string_view::npos &&
         !cell.starts_with('e');
}

}  // namespace

std::string fixed(double value, int decimals) {
  if (!(std::abs(value) < 1e15)) return format_number(value);
  std::array<char, 64> digits{};
  char* const first = digits.data();
  const std::string text(first, std::to_chars(first, first + digits.size(), value,
                                              std::chars_format::fixed, std::min(decimals, 30))
                                    .ptr);
  const bool negative_zero = text[0] == '-' && text.find_first_not_of("-0.") == std::string::npos;
  return text.substr(negative_zero ? 1 : 0);
}

std::string percent(double fraction, int decimals) { return fixed(100 * fraction, decimals) + '%'; }

std::string grouped(std::int64_t count) {
  std::string text = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::size_t text_width(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

AlignedTable::AlignedTable(std::vector<std::string> heading) : has_heading_(true) {
  add_row(std::move(heading));
}

void AlignedTable::add_row(std::vector<std::string> cells) {
  // Cells come from users' files, and a control character would upset the layout or the terminal.
  for (std::string& cell : cells) {
    std::replace_if(
        cell.begin(), cell.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  }
  rows_.push_back(std::move(cells));
}

std::string to_string(const AlignedTable& table) {
  struct Column {
    std::size_t width = 0;
    bool numeric = true;
  };
  std::vector<Column> columns;
  for (const auto& row : table.rows_) {
    const bool is_heading = table.has_heading_ && &row == table.rows_.data();
    columns.resize(std::max(columns.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      columns[i].width = std::max(columns[i].width, text_width(row[i]));
      if (!is_heading && !fits_number_column(row[i])) columns[i].numeric = false;
    }
  }
  std::string text;
  for (const auto& row : table.rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(columns[i].width - text_width(row[i]), ' ');
      line += "  ";
      line += columns[i].numeric ? padding + row[i] : row[i] + padding;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += join_text(&row == table.rows_.data() ? "" : "\n", line);
  }
  return text;
}

}  // namespace polyad
