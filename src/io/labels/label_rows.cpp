#include "io/labels/label_rows.hpp"

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "io/files/file_kind.hpp"
#include "io/files/paths.hpp"
#include "io/tables/column_names.hpp"
#include "io/text/cells.hpp"
#include "io/text/names.hpp"
#include "io/text/unicode.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr std::int64_t absent = -1, ambiguous = -2;

/// A path as it is compared: with forward slashes, and without a picture's extension.
std::string loose_path(std::string_view path, bool keeps_case) {
  std::string loose = keeps_case ? normal_name(path) : fold_name(path);
  std::ranges::replace(loose, '\\', '/');
  if (has_picture_extension(loose)) loose.resize(loose.rfind('.'));
  return loose.starts_with("./") ? loose.substr(2) : loose;
}

std::string last_part(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// A spreadsheet turns the name 0007 into 7.
std::string without_zeros(const std::string& name) {
  if (name.empty() || !std::ranges::all_of(name, is_digit)) return name;
  return name.substr(std::min(name.find_first_not_of('0'), name.size() - 1));
}

/// Whether some pictures' names differ in nothing but their case, as "a.png" and "A.png" do.
bool case_matters(const std::vector<std::string>& files) {
  std::unordered_map<std::string, std::string> spellings;
  return std::ranges::any_of(files, [&](const std::string& file) {
    const std::string path = loose_path(file, true);
    return spellings.try_emplace(fold_name(path), path).first->second != path;
  });
}

struct Match {
  std::int64_t picture = absent;
  int looseness = INT_MAX;  ///< 0 for the exact path, more for looser matches. The lowest wins.
};

/// Finds the picture that a cell names, even if the cell lacks the folder, the extension or zeros.
class FileIndex {
 public:
  explicit FileIndex(const ImageSet& images)
      : keeps_case_(case_matters(images.files)),
        folder_(last_part(loose_path(without_links(images.source), keeps_case_))) {
    const auto add = [](auto& index, const std::string& key, std::int64_t picture) {
      if (!index.try_emplace(key, picture).second) index[key] = ambiguous;
    };
    for (std::int64_t i = 0; i < std::ssize(images.files); ++i) {
      const std::string loose = loose_path(images.files[i], keeps_case_);
      exact_.emplace(images.files[i], i);
      add(paths_, loose, i);
      add(names_, last_part(loose), i);
      add(numbers_, without_zeros(last_part(loose)), i);
    }
  }

  Match find(const std::string& cell) const {
    if (const auto entry = exact_.find(cell); entry != exact_.end()) return {entry->second, 0};
    const std::string loose = loose_path(cell, keeps_case_);
    // The table's paths may start further up than the folder that was given.
    for (std::size_t start = 0;; start = loose.find('/', start) + 1) {
      if (const auto entry = paths_.find(loose.substr(start)); entry != paths_.end()) {
        const bool is_within = start == 0 || last_part(loose.substr(0, start - 1)) == folder_;
        return {entry->second, is_within ? 1 : 2};
      }
      if (loose.find('/', start) == std::string::npos) break;
    }
    if (const auto entry = names_.find(loose); entry != names_.end()) return {entry->second, 1};
    const auto entry = numbers_.find(without_zeros(loose));
    return entry == numbers_.end() ? Match() : Match{entry->second, 2};
  }

 private:
  bool keeps_case_;
  std::string folder_;
  std::unordered_map<std::string_view, std::int64_t> exact_;
  std::unordered_map<std::string, std::int64_t> paths_, names_, numbers_;
};

bool is_numbering(const std::vector<std::string>& values) {
  return std::ranges::all_of(values,
                             [](auto& value) { return std::ranges::all_of(value, is_digit); });
}

/// Whether a column could identify pictures: nearly every cell differs.
bool is_key(const CodedColumn& column) {
  return (column.values.size() + 1) * 10 >= column.codes.size() * 9 &&
         column.values.size() * 2 > column.codes.size();
}

bool is_in_order(const std::vector<std::string>& values) {
  return std::ranges::is_sorted(values, natural_less);
}

/// Scores a column as the one that names the pictures' files. The highest score wins:
///   6 to 8   its cells have pictures' extensions, and none, some or enough of them match
///   2 to 5   enough cells match; a fitting heading adds 2, and an unsorted order adds 1
///   1        only its heading fits
///   0        it does not name files
///   -1       its heading fits, but only some of its cells match
///
/// Names without an extension must match half of the pictures or rows. Numbers must match all,
/// because the row numbers 1, 2, 3 would otherwise pass for the pictures 0, 1, 2.
int file_column_score(const CodedColumn& column, const std::string& name, const FileIndex& index,
                      std::int64_t pictures) {
  static const std::vector<std::string> names_for_files{
      "file",  "filename", "file_name",  "file name", "path",    "filepath",
      "image", "image_id", "image_name", "img",       "picture", "photo"};
  const std::vector<std::string>& values = column.values;
  const bool has_extensions =
      has_picture_extension(values.front()) || has_picture_extension(values.back());
  if (!has_extensions && !is_key(column)) return 0;
  const std::int64_t found = std::ranges::count_if(
      values, [&](auto& value) { return index.find(value).picture != absent; });
  const std::int64_t needed = std::min(pictures, std::ssize(values));
  if (has_extensions) return found * 2 >= needed ? 8 : found > 0 ? 7 : 6;
  const bool is_numbers = is_numbering(values), is_shuffled = !is_in_order(values);
  const bool is_named_so = is_one_of(name, names_for_files) || fold_name(name) == "id";
  // Repeated numbers under another heading are classes, not the names of files.
  if (is_numbers && !is_named_so && values.size() < column.codes.size()) return 0;
  if (found >= (is_numbers ? needed : (needed + 1) / 2))
    return 2 + (is_named_so ? 2 : 0) + (is_shuffled ? 1 : 0);
  // It is meant to identify the pictures, so matching by order would be a blind guess.
  if (!is_named_so || (is_numbers && !is_shuffled)) return 0;
  return found == 0 ? 1 : -1;
}

std::optional<std::size_t> find_file_column(const CodedTable& table, const FileIndex& index,
                                            std::int64_t pictures) {
  std::vector<int> scores;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    scores.push_back(
        file_column_score(table.columns[c], table.report.columns[c].name, index, pictures));
  }
  const auto [worst, best] = std::ranges::minmax_element(scores);
  if (*best > 0) return std::ranges::find(scores, *best) - scores.begin();
  require(*worst == 0, table.report.source, ": the column ",
          in_quotes(table.report.columns[worst - scores.begin()].name),
          " names only some of the pictures; choose it with --file-column, or match by order with "
          "--file-column none");
  return std::nullopt;
}

/// Two rows may name the same picture only if they give it the same labels.
void require_agreement(const CodedTable& table, std::size_t file_column, std::int64_t first,
                       std::int64_t second, const std::string& file) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const CodedColumn& column = table.columns[c];
    const bool numbers_the_rows =
        column.values.size() == column.codes.size() && column.codes.size() > 10;
    if (c == file_column || numbers_the_rows) continue;
    require(normal_name(column.values[column.codes[first]]) ==
                normal_name(column.values[column.codes[second]]),
            table.report.source, ": the rows ", first + 1, " and ", second + 1, " are both for ",
            in_quotes(file), ", and differ in ", in_quotes(table.report.columns[c].name));
  }
}

LabelRows match_by_name(const CodedTable& table, std::size_t file_column, const FileIndex& index,
                        const ImageSet& images) {
  const CodedColumn& column = table.columns[file_column];
  const std::string &source = table.report.source, &name = table.report.columns[file_column].name;
  LabelRows rows{std::vector(images.count(), absent), file_column};
  std::vector<int> looseness(images.count(), INT_MAX);
  std::vector<std::string> without_picture, unlabelled;
  for (std::int64_t row = 0; row < std::ssize(column.codes); ++row) {
    const std::string& cell = column.values[column.codes[row]];
    const auto [picture, how_loose] = index.find(cell);
    if (picture == ambiguous) {
      reject(source, ", row ", row + 1, ": ", in_quotes(cell), " could be several pictures in ",
             images.source, "; give its whole path within that folder");
    }
    if (picture == absent) {
      without_picture.push_back(cell);
    } else if (how_loose == looseness[picture]) {
      require_agreement(table, file_column, rows.row_of[picture], row, images.files[picture]);
    } else if (how_loose < looseness[picture]) {
      looseness[picture] = how_loose;
      rows.row_of[picture] = row;
    }
  }
  require(without_picture.size() < column.codes.size(), source, ": no name in the column ",
          in_quotes(name), ", such as ", in_quotes(column.values[0]), ", is a picture in ",
          images.source, ", such as ", in_quotes(images.files[0]),
          "; --file-column none matches by order");
  for (std::int64_t picture = 0; picture < images.count(); ++picture) {
    if (rows.row_of[picture] == absent) unlabelled.push_back(images.files[picture]);
  }
  rows.notes.push_back(
      join_text("matched ", source, " to the pictures by its column ", in_quotes(name)));
  if (!without_picture.empty())
    rows.notes.push_back("rows without a picture: " + list_names(without_picture, 3));
  if (!unlabelled.empty())
    rows.warnings.push_back("pictures without a row of labels: " + list_names(unlabelled, 3));
  return rows;
}

LabelRows match_by_order(const CodedTable& table, const ImageSet& images) {
  const std::string& source = table.report.source;
  const std::int64_t rows = std::ssize(table.columns[0].codes),
                     pictures = images.count() + std::ssize(images.skipped);
  const bool header_may_be_wrong = rows == pictures + (table.report.has_names ? -1 : 1);
  require(rows == pictures, source, " has ", rows, " rows of labels, but there are ", pictures,
          " pictures", images.source.empty() ? "" : " in ", images.source,
          header_may_be_wrong    ? "; if its first row was misjudged, use --header yes or no"
          : images.files.empty() ? ""
                                 : "; add a column of file names to match them by");
  LabelRows result;
  result.notes.push_back(join_text("matched ", source, " to the pictures by order",
                                   images.files.empty() ? "" : ": ", list_names(images.files, 3)));
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const std::vector<std::string>& values = table.columns[c].values;
    if (rows < 10 || std::ssize(values) < rows || !is_numbering(values) || is_in_order(values))
      continue;
    result.warnings.push_back(
        join_text("the column ", in_quotes(table.report.columns[c].name),
                  " looks like a shuffled index; if it is, sort the rows by it"));
  }
  auto skipped = images.skipped.begin();
  for (std::int64_t picture = 0; picture < images.count(); ++picture) {
    while (skipped != images.skipped.end() && natural_less(*skipped, images.files[picture]))
      ++skipped;
    result.row_of.push_back(picture + (skipped - images.skipped.begin()));
  }
  return result;
}

}  // namespace

LabelRows match_rows(const CodedTable& table, const ImageSet& images,
                     const std::string& file_column) {
  require(std::ssize(images.files) == images.count() ||
              (images.files.empty() && images.skipped.empty()),
          "read_labels: ", images.files.size(), " file names for ", images.count(), " pictures");
  if (file_column == "none") return match_by_order(table, images);
  if (images.files.empty()) {
    require(file_column.empty(), "the pictures in ", images.source, " have no file names to match");
    return match_by_order(table, images);
  }
  const FileIndex index(images);
  const std::optional<std::size_t> column =
      file_column.empty()
          ? find_file_column(table, index, images.count())
          : find_columns(names_in(table.report), {file_column}, table.report.source)[0];
  return column ? match_by_name(table, *column, index, images) : match_by_order(table, images);
}

}  // namespace polyad
