#include "cli/files/picture_folder.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/files/output_kinds.hpp"
#include "cli/vae/inputs.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr const char* labels_name = "labels.csv";

// Such as "07.png" or "07_ring_green.png".
bool is_numbered_png(std::string_view name) {
  const std::string_view rest =
      name.substr(std::min(name.find_first_not_of("0123456789"), name.size()));
  return rest != name && rest.ends_with(".png") && (rest == ".png" || rest.starts_with('_'));
}

// The pictures that a labels.csv lists, if each one's name spells its labels. Otherwise none.
Names listed_pictures(const std::string& path) {
  Names names;
  const auto accepts = [&](std::size_t row, const Cells& cells) {
    if (row == 0) return cells.size() > 1 && cells[0] == "file";
    names.insert(cells[0]);
    const std::string labels = '_' + joined(Cells(cells.begin() + 1, cells.end()), "_");
    return is_numbered_png(cells[0]) && cells[0].ends_with(safe_file_name(labels) + ".png");
  };
  const auto is_list = [&](std::string_view bytes) { return all_rows_fit(bytes, accepts); };
  return is_recognized(path, is_list) ? names : Names();
}

std::string padded(std::int64_t number, std::size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

// Pictures without labels are named "01.png", "02.png" and so on. This finds such a run of names.
Names counted_pictures(const Names& names) {
  for (std::size_t digits = 8; digits > 0; --digits) {
    Names run;
    const auto next = [&] { return padded(std::ssize(run) + 1, digits) + ".png"; };
    while (names.contains(next())) run.insert(next());
    if (run.size() > 1 && std::to_string(run.size()).size() == digits) return run;
  }
  return {};
}

std::string picture_name(const Vae& model, const ImageSet& images,
                         const std::vector<Combination>& labels, std::int64_t index) {
  std::string name = padded(index + 1, std::to_string(images.count()).size());
  if (!images.files.empty()) name += '_' + fs::path(images.files[index]).stem().string();
  for (std::size_t mode = 0; !labels.empty() && mode < labels[index].size(); ++mode)
    name += '_' + model.attributes()[mode].values[labels[index][mode]];
  return safe_file_name(name) + ".png";
}

void write_list(const std::string& path, const Vae& model, const std::vector<std::string>& names,
                const std::vector<Combination>& labels) {
  CsvWriter csv(path);
  csv.text("file");
  for (const Attribute& attribute : model.attributes()) csv.text(attribute.name);
  csv.end_row();
  for (std::size_t index = 0; index < names.size(); ++index) {
    write_labels(model, labels[index], csv.text(names[index]));
    csv.end_row();
  }
  csv.commit();
  outputs().mark(path);
}

}  // namespace

PictureFolder::PictureFolder(std::string path, bool has_labels) : path_(std::move(path)) {
  if (!path_.ends_with('/')) path_ += '/';
  require_writable(path_ + "1.png");
  if (has_labels) {
    outputs().require_no_input(path_ + labels_name);
    require_writable(path_ + labels_name);
  }
  if (!is_folder(path_)) return;

  Names names;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, failure))
    names.insert(entry.path().filename());
  require(!failure, "cannot read the folder ", path_, ": ", failure.message());
  const Names listed = has_labels ? listed_pictures(path_ + labels_name) : counted_pictures(names);
  std::string other;
  for (const std::string& name : names) {
    const std::string file = path_ + name;
    if (name != labels_name && !is_numbered_png(name)) {
      if (!name.starts_with('.')) other = file;
      continue;
    }
    if (!holds_data(file)) continue;
    outputs().require_no_input(file);
    const auto looks_own = [&](std::string_view bytes) {
      if (name == labels_name) return has_labels && !listed.empty();
      return listed.contains(name) && is_drawn_png(bytes);
    };
    // A picture that the user has renamed or moved keeps its mark, but must not be removed. So a
    // mark is enough only for a file in its original place. A copy must also look like an output.
    const std::optional<Mark> mark = outputs().marks().find(file);
    const Mark::Place place = mark ? mark->place : Mark::Place::copy;
    if (place == Mark::Place::original) {
      if (!outputs().wrote(*mark)) outputs().require_force(file);
      if (mark->is_intact) earlier_.insert(name);
    } else if (place == Mark::Place::copy && (!mark || outputs().wrote(*mark)) &&
               is_recognized(file, looks_own)) {
      earlier_.insert(name);
    } else {
      if (name == labels_name) outputs().require_force(file);
      other = file;
    }
  }
  require(other.empty() || !earlier_.empty() || outputs().is_forced(), "the folder ", path_,
          " is not empty, and ", other, " is not recognised as an earlier output of this command; ",
          "choose a new folder for --out, or add to it with --force");
}

void PictureFolder::write(const Vae& model, const ImageSet& images,
                          const std::vector<Combination>& labels, Console& console) const {
  std::vector<std::string> names;
  Names stale = earlier_;
  for (std::int64_t index = 0; index < images.count(); ++index) {
    const std::string& name = names.emplace_back(picture_name(model, images, labels, index));
    if (stale.erase(name) == 0 && holds_data(path_ + name)) outputs().require_force(path_ + name);
  }
  const Shape one_picture{1, images.height(), images.width(), images.channels()};
  FileBatch batch;
  for (std::int64_t index = 0; index < images.count(); ++index) {
    const std::string path = path_ + names[index];
    const std::string png = encode_png(ImageSet(one_picture, images.picture(index), nullptr));
    outputs().marks().add(batch.add(path, png), path, png);
  }
  batch.commit();
  if (!labels.empty()) {
    write_list(path_ + labels_name, model, names, labels);
    stale.erase(labels_name);
  }
  for (const std::string& name : stale) fs::remove(path_ + name);
  if (stale.empty()) return;
  console.note("Removed ", grouped(std::ssize(stale)), stale.size() == 1 ? " file" : " files",
               " of an earlier run from ", path_);
}

}  // namespace polyad::cli
