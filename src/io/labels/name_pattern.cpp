#include "io/labels/name_pattern.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/file_kind.hpp"
#include "io/files/paths.hpp"
#include "io/labels/label_rows.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

std::string_view without_extension(std::string_view name) {
  const bool has_one = has_picture_extension(name) || name.ends_with(".*");
  return has_one ? name.substr(0, name.rfind('.')) : name;
}

/// Such as "{person}/{pose}_{eyes}*".
class NamePattern {
 public:
  explicit NamePattern(std::string_view pattern);

  const std::vector<std::string>& fields() const { return fields_; }
  /// How many folders lie above the file's own name in it.
  std::int64_t folders() const { return folders_; }
  /// The fields' values, if the end of the path fits.
  std::optional<std::vector<std::string>> match(std::string_view path) const;

 private:
  enum class Kind { character, anything, field };
  struct Part {
    Kind kind = Kind::character;
    std::string characters;  // The one that must stand here, or else those that must not.
  };

  std::string separators_of(std::size_t field) const;

  std::vector<Part> parts_;
  std::vector<std::string> fields_;
  std::int64_t folders_ = 0;
};

NamePattern::NamePattern(std::string_view pattern) {
  const std::string whole = "the name pattern " + in_quotes(pattern);
  std::string_view rest = without_extension(pattern);
  if (rest.starts_with("./")) rest.remove_prefix(2);
  for (; !rest.empty(); rest.remove_prefix(1)) {
    const char first = rest.front();
    require(first != '}', whole, " has a } without a {");
    if (first != '{') {
      parts_.push_back(first == '*' ? Part{Kind::anything, "/"} : Part{Kind::character, {first}});
      folders_ += first == '/' ? 1 : 0;
      continue;
    }
    const std::size_t end = rest.find_first_of("{}", 1);
    require(end < rest.size() && rest[end] == '}', whole, " has a { without a }");
    const std::string name(trim(rest.substr(1, end - 1)));
    require(!name.empty(), whole, " has a field without a name; * skips a part");
    require(!find_name(fields_, name), whole, " has the field ", in_quotes(name),
            " twice; put * for one of them");
    require(parts_.empty() || parts_.back().kind != Kind::field, whole,
            " needs a separator before the field ", in_quotes(name));
    fields_.push_back(name);
    parts_.push_back({Kind::field, ""});
    rest.remove_prefix(end);
  }
  require(!fields_.empty(), whole, " has no field; write it like '{age}_{gender}_*', in quotes");
  for (std::size_t index = 0; index < parts_.size(); ++index) {
    if (parts_[index].kind == Kind::field) parts_[index].characters = '/' + separators_of(index);
  }
}

// A field never holds the punctuation beside it. Otherwise a name with one part too many would fit,
// and its labels would shift unnoticed.
std::string NamePattern::separators_of(std::size_t field) const {
  constexpr std::string_view punctuation = " !#$%&'()+,-.:;=@[]^_~";
  std::string separators;
  bool is_open = false;
  for (const std::size_t beside : {field - 1, field + 1}) {
    if (beside >= parts_.size()) continue;
    const Part& part = parts_[beside];
    is_open = is_open || part.kind == Kind::anything;
    if (part.kind == Kind::character && punctuation.find(part.characters) != std::string::npos)
      separators += part.characters;
  }
  return separators.empty() && is_open ? "_-. " : separators;
}

std::optional<std::vector<std::string>> NamePattern::match(std::string_view path) const {
  std::string_view name = without_extension(path);
  while (std::ranges::count(name, '/') > folders_) name.remove_prefix(name.find('/') + 1);
  // ends[part][at] is where the part ends if it starts there and the rest then fits, or else npos.
  // Filling it from the back takes no backtracking, which many stars could make endless.
  constexpr std::size_t none = std::string_view::npos;
  std::vector ends(parts_.size() + 1, std::vector(name.size() + 1, none));
  ends.back().back() = name.size();
  for (std::size_t index = parts_.size(); index-- > 0;) {
    const auto& [kind, characters] = parts_[index];
    std::vector<std::size_t>&own = ends[index], &next = ends[index + 1];
    for (std::size_t at = name.size() + 1; at-- > 0;) {
      const bool takes_this =
          at < name.size() && (characters.find(name[at]) != none) == (kind == Kind::character);
      // A star takes as little as it can, and a field as much.
      if (kind == Kind::anything && next[at] != none) {
        own[at] = at;
      } else if (takes_this && kind != Kind::character && own[at + 1] != none) {
        own[at] = own[at + 1];
      } else if (takes_this && next[at + 1] != none) {
        own[at] = at + 1;
      }
    }
  }
  if (ends[0][0] == none) return std::nullopt;
  std::vector<std::string> values;
  for (std::size_t index = 0, at = 0; index < parts_.size(); at = ends[index++][at]) {
    if (parts_[index].kind == Kind::field)
      values.emplace_back(trim(name.substr(at, ends[index][at] - at)));
  }
  return values;
}

}  // namespace

Labels labels_of_names(const ImageSet& images, const LabelOptions& options) {
  const NamePattern pattern(options.name_pattern);
  require(std::ssize(images.files) == images.count(), "the pictures in ", images.source,
          " have no file names for --name-pattern; give their labels with --labels");
  // One picture, or one of the set's folders, may be given alone. The pattern then reaches above
  // it.
  const bool is_part = std::ranges::all_of(images.files, [&](const std::string& file) {
    return std::ranges::count(file, '/') < pattern.folders();
  });
  const std::string above =
      is_part ? without_links(is_folder(images.source) ? images.source : folder_of(images.source))
              : "";

  CodedTable table{std::vector<CodedColumn>(pattern.fields().size()),
                   {.source = "the name pattern", .has_names = true}};
  for (const std::string& field : pattern.fields()) table.report.columns.push_back({field});
  for (CodedColumn& column : table.columns) column.decimal = options.format.decimal;
  LabelRows rows{.notes = {"took the labels from the files' names"}};
  std::vector<std::string> unmatched;
  for (const std::string& file : images.files) {
    const auto values = pattern.match(is_part ? join_text(above, '/', file) : file);
    rows.row_of.push_back(values ? std::ssize(table.columns[0].codes) : -1);
    if (!values) unmatched.push_back(file);
    for (std::size_t c = 0; values && c < values->size(); ++c) {
      const std::string& value = (*values)[c];
      table.columns[c].add(value, value.empty() || is_one_of(value, options.format.missing));
    }
  }
  if (!unmatched.empty()) {
    const std::string problem =
        join_text("the pattern ", in_quotes(options.name_pattern), " does not fit ",
                  unmatched.size(), " of the ", images.count(), " names in ", images.source, " (",
                  list_names(unmatched, 3), ')');
    require(unmatched.size() * 2 <= images.files.size(), problem,
            "; it must cover the whole name, and * stands for any part that is no label");
    rows.warnings.push_back(problem + ", so those pictures have no labels");
  }
  return labels_of_rows(table, rows, options);
}

}  // namespace polyad
