#include "io/labels/label_search.hpp"

#include <algorithm>
#include <set>

#include "io/files/paths.hpp"
#include "io/labels/label_rows.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

/// The word such as "train" in a name such as "seg_train", "trainImages" or "testset", or "".
std::string split_word(std::string_view folder) {
  static const std::set<std::string> words{
      "train",   "training", "trainval",   "test",      "testing",   "val",
      "valid",   "validate", "validation", "dev",       "eval",      "evaluation",
      "holdout", "extra",    "pred",       "unlabeled", "unlabelled"};
  std::string letters;
  for (const char c : folder) {
    const bool is_capital = c >= 'A' && c <= 'Z';
    if (is_capital && !letters.empty() && letters.back() >= 'a') letters += ' ';
    letters += is_capital || c < ' ' || c >= 'a' ? c : ' ';
  }
  for (std::string part : split_list(fold_name(letters), ' ')) {
    for (const std::string_view ending : {"set", "data", "images"}) {
      if (part.ends_with(ending)) part.erase(part.size() - ending.size());
    }
    if (words.contains(part)) return part;
  }
  return "";
}

enum class Splits { no, perhaps, yes };

/// Whether these folders divide a set for training and testing. That takes two different words,
/// since "train" beside "car", or "flu_test" beside "eye_test", can be labels.
Splits are_splits(const std::vector<std::string>& folders) {
  std::multiset<std::string> words;
  for (const std::string& folder : folders) words.insert(split_word(folder));
  words.erase("");
  if (words.empty()) return Splits::no;
  const bool differ = *words.begin() != *words.rbegin();
  if (folders.size() == 1 || (differ && words.size() * 2 >= folders.size())) return Splits::yes;
  return differ || words.size() * 4 >= folders.size() ? Splits::perhaps : Splits::no;
}

/// Each level of folders is a column. Folders like "colour=red" also name it.
CodedTable table_of_folders(const ImageSet& images) {
  const std::size_t levels = std::ranges::count(images.files[0], '/');
  CodedTable table{std::vector<CodedColumn>(levels + 1), {.source = "the folder names"}};
  table.report.columns.resize(levels + 1);
  for (const std::string& file : images.files) {
    const std::vector<std::string> parts = split_list(file, '/');
    require(parts.size() == levels + 1, "the folders in ", images.source,
            " cannot serve as labels: ", in_quotes(images.files[0]), " and ", in_quotes(file),
            " lie at different depths; use --labels");
    for (std::size_t level = 0; level < levels; ++level) {
      const std::size_t equals = parts[level].find('=');
      std::string& name = table.report.columns[level].name;
      const std::string own_name = equals == std::string::npos ? join_text("folder_", level + 1)
                                                               : parts[level].substr(0, equals);
      require(name.empty() || fold_name(name) == fold_name(own_name), "the folders in ",
              images.source, " cannot serve as labels: one level names both ", in_quotes(name),
              " and ", in_quotes(own_name));
      name = own_name;
      table.report.has_names = table.report.has_names || equals != std::string::npos;
      table.columns[level].add(parts[level].substr(equals + 1), equals + 1 == parts[level].size());
    }
    table.columns[levels].add(file);
  }
  table.report.columns[levels].name = "file";
  return table;
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  const std::size_t at = text.rfind(old_part);
  return at == std::string::npos ? "" : text.replace(at, old_part.size(), new_part);
}

}  // namespace

Labels labels_of_folders(const ImageSet& images, const LabelOptions& options) {
  const std::vector<std::string>& attributes = options.attributes;
  const char* remedy = images.files.empty() ? ""
                                            : ", or take them from the files' names with "
                                              "--name-pattern, or sort the pictures into folders";
  require(has_labels_nearby(images), "no labels were found for ", images.source,
          "; give a table of them with --labels", remedy);
  CodedTable table = table_of_folders(images);
  std::vector<std::string> splits, doubtful;
  // A level such as train/ and test/ is dropped, unless the caller names it or names every level.
  const std::size_t levels = table.columns.size() - 1;
  const bool names_all = !table.report.has_names && attributes.size() == levels;
  for (std::size_t level = levels; level-- > 0 && !names_all;) {
    if (find_name(attributes, table.report.columns[level].name)) continue;
    const Splits answer = are_splits(table.columns[level].values);
    if (answer == Splits::perhaps && attributes.empty()) doubtful = table.columns[level].values;
    if (answer != Splits::yes) continue;
    splits = table.columns[level].values;
    table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(level));
    table.report.columns.erase(table.report.columns.begin() + static_cast<std::ptrdiff_t>(level));
  }
  require(table.columns.size() > 1, "no labels were found for ", images.source, ": the folders ",
          list_names(splits), " only divide the set. Give a table of labels with --labels", remedy,
          "; if these folders are the labels, name them with --attributes");
  LabelOptions by_file = options;
  by_file.file_column = "file";
  Labels labels = labels_from(table, images, by_file);
  labels.notes.front() = "took the labels from the folders' names";
  if (!splits.empty()) {
    const bool is_sure = std::ranges::none_of(splits, &std::string::empty, split_word);
    (is_sure ? labels.notes : labels.warnings)
        .push_back(join_text("the folders ", list_names(splits),
                             " are not an attribute unless --attributes names every level, and ",
                             "all their pictures are used"));
  } else if (!doubtful.empty()) {
    labels.warnings.push_back(join_text(
        "the folders ", list_names(doubtful), " are an attribute, but may only divide the set; ",
        "give the labels with --labels, or name the levels to use with --attributes"));
  }
  return labels;
}

std::vector<std::string> label_places(const std::string& source) {
  std::vector<std::string> paths;
  if (is_folder(source)) {
    for (const char* name : {"labels.csv", "labels.tsv", "labels.txt", "metadata.csv"})
      paths.push_back(source + '/' + name);
    const bool is_celeba = fold_name(without_links(source)).find("celeba") != std::string::npos ||
                           is_folder(source + "/img_align_celeba");
    for (const char* folder : {"/", "/Anno/", "/celeba/", "/../", "/../Anno/", "/../../",
                               "/../../Anno/", "/../../../Anno/"}) {
      if (!is_celeba && std::string_view(folder).starts_with("/..")) break;
      for (const char* ending : {".txt", ".csv"})
        paths.push_back(join_text(source, folder, "list_attr_celeba", ending));
    }
  } else {
    paths = {replaced(source, "images-idx3", "labels-idx1"),
             replaced(source, "images.idx3", "labels.idx1"),
             replaced(source, "images.npy", "labels.csv"),
             replaced(source, "images.npy", "labels.npy"), replaced(source, ".npy", ".csv")};
  }
  std::erase(paths, "");
  const auto found = std::ranges::find_if(paths, path_exists);
  if (found != paths.end()) paths.erase(found + 1, paths.end());
  return paths;
}

std::string labels_beside(const std::string& source) {
  const std::vector<std::string> places = label_places(source);
  return !places.empty() && path_exists(places.back()) ? places.back() : "";
}

bool has_labels_nearby(const ImageSet& images) {
  const auto is_nested = [](const std::string& file) {
    return file.find('/') != std::string::npos;
  };
  return std::ranges::any_of(images.files, is_nested) || !labels_beside(images.source).empty();
}

}  // namespace polyad
