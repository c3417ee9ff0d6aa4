// Where labels come from: a given file, one that lies with the pictures, or the folders' names.
#include <algorithm>

#include "core/collective.hpp"
#include "core/fail.hpp"
#include "core/watch.hpp"
#include "io/names.hpp"
#include "io/pictures/label_rows.hpp"
#include "loading/common_file.hpp"

namespace polyad {
namespace {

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
      table.columns[level].add(parts[level].substr(equals + 1));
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

Labels find_labels(const std::string& path, const ImageSet& images, const LabelOptions& options) {
  require(images.count() > 0, "read_labels: there are no pictures");
  const std::string file = path.empty() ? labels_beside(images.source) : path;
  require_same(options.ranks, "the file of labels", file.empty() ? "none" : "present");
  if (!file.empty()) {
    const Bytes bytes = read_common_file(file, options.ranks);
    return labels_from(parse_text_table(bytes, options.format, display_name(file)), images,
                       options);
  }
  require(has_labels_nearby(images), "no labels were found for ", images.source,
          "; give a table of them with --labels",
          images.files.empty() ? "" : ", or sort the pictures into folders");
  Labels labels = labels_from(table_of_folders(images), images, {options.attributes, "file"});
  labels.notes.front() = "took the labels from the folders' names";
  return labels;
}

}  // namespace

std::string labels_beside(const std::string& source) {
  std::vector<std::string> paths;
  if (is_folder(source)) {
    for (const char* name : {"labels.csv", "labels.tsv", "labels.txt", "metadata.csv"})
      paths.push_back(source + '/' + name);
    const bool is_celeba = fold_name(without_links(source)).find("celeba") != std::string::npos;
    for (const char* folder : {"/", "/Anno/", "/../", "/../Anno/", "/../../", "/../../Anno/"}) {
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
  const auto found = std::ranges::find_if(paths, path_exists);
  return found == paths.end() ? "" : *found;
}

Labels read_labels(const std::string& path, const ImageSet& images, const LabelOptions& options) {
  const Stage stage("read labels");
  const Ranks& ranks = options.ranks;
  if (ranks.size() == 1) return find_labels(path, images, options);
  // Rows meet pictures by their names or their order, so every rank matches the whole set.
  return together(ranks, [&] {
    const Shares shares = Shares::held(ranks, images.count());
    ImageSet without_pixels({shares.total(), 0, 0, 0}, {});
    without_pixels.source = images.source;
    without_pixels.files = concatenated(ranks, images.files);
    without_pixels.skipped = concatenated(ranks, images.skipped);
    Labels labels = find_labels(path, without_pixels, options);
    for (Attribute& attribute : labels.attributes)
      attribute.labels = shares.own_part(attribute.labels);
    return labels;
  });
}

bool has_labels_nearby(const ImageSet& images) {
  const auto is_nested = [](const std::string& file) {
    return file.find('/') != std::string::npos;
  };
  return std::ranges::any_of(images.files, is_nested) || !labels_beside(images.source).empty();
}

}  // namespace polyad
