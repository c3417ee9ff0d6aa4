#include "io/tables/column_names.hpp"

#include <charconv>
#include <set>

#include "io/text/names.hpp"
#include "polyad/require.hpp"

namespace polyad {

std::string unnamed_column(std::size_t index) { return join_text("column_", index + 1); }

std::vector<std::string> names_in(const TableReport& report) {
  std::vector<std::string> names;
  names.reserve(report.columns.size());
  for (const ColumnReport& column : report.columns) names.push_back(column.name);
  return names;
}

void complete_names(TableReport& report) {
  std::set<std::string> taken;
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    std::string& name = report.columns[c].name;
    if (name.empty()) name = unnamed_column(c);
    if (taken.insert(name).second) continue;
    const std::string repeated = name;
    while (!taken.insert(name).second) name += join_text('_', c + 1);
    report.notes.push_back(
        join_text("renamed a second ", in_quotes(repeated), " to ", in_quotes(name)));
  }
}

std::vector<std::size_t> find_columns(const std::vector<std::string>& names,
                                      const std::vector<std::string>& wanted,
                                      const std::string& source) {
  std::vector<std::size_t> indices;
  if (wanted.empty()) return indices;
  const NameIndex index(names);
  for (const std::string& name : wanted) {
    std::size_t position = 0;
    const char* end = name.data() + name.size();
    if (const auto found = index.find(name)) {
      indices.push_back(*found);
    } else if (std::from_chars(name.data(), end, position).ptr == end && position >= 1 &&
               position <= names.size()) {
      indices.push_back(position - 1);
    } else {
      indices.push_back(require_name(names, name, source, "column"));
    }
  }
  return indices;
}

}  // namespace polyad
