#include "picture_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "io/array_writer.hpp"
#include "io/names.hpp"
#include "output_kinds.hpp"
#include "vae_inputs.hpp"

namespace polyad::cli {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr const char* labels_name = "labels.csv";

std::string_view after_number(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of("0123456789"), name.size()));
}

// Such as "07.png" or "07_ring_green.png".
bool is_numbered_png(std::string_view name) {
  const std::string_view rest = after_number(name);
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

std::string picture_name(const Vae& model, const ImageSet& images,
                         const std::vector<Combination>& labels, std::int64_t index) {
  std::string name = std::to_string(index + 1);
  name.insert(0, std::to_string(images.count()).size() - name.size(), '0');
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
  if (has_labels) require_writable(path_ + labels_name);
  if (!is_folder(path_)) return;

  Names names;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, failure))
    names.insert(entry.path().filename());
  require(!failure, "cannot read the folder ", path_, ": ", failure.message());
  const Names listed = listed_pictures(path_ + labels_name);
  bool holds_others = false;
  for (const std::string& name : names) {
    const std::string file = path_ + name;
    if (name != labels_name && !is_numbered_png(name)) {
      holds_others = holds_others || !name.starts_with('.');
      continue;
    }
    if (!holds_data(file)) continue;
    outputs().require_no_input(file);
    const auto is_own = [&](std::string_view bytes) {
      if (name == labels_name) return has_labels && !listed.empty();
      return (has_labels ? listed.contains(name) : after_number(name) == ".png") &&
             is_drawn_png(bytes);
    };
    if (!outputs().is_earlier_output(file, is_own)) {
      outputs().require_force(file);
      // Even under --force, only what some command wrote and nobody changed is cleared away.
      if (!outputs().marks().find(file).value_or(Mark()).is_intact) continue;
    }
    earlier_.push_back(name);
  }
  require(!holds_others || !earlier_.empty() || outputs().is_forced(), "the folder ", path_,
          " is not empty, and holds no earlier output of this command; choose a new one for ",
          "--out, or add to it with --force");
}

void PictureFolder::write(const Vae& model, const ImageSet& images,
                          const std::vector<Combination>& labels) const {
  std::vector<std::string> names;
  FileBatch batch;
  for (std::int64_t index = 0; index < images.count(); ++index) {
    const std::string path = path_ + names.emplace_back(picture_name(model, images, labels, index));
    const std::string png =
        encode_png(images.height(), images.width(), images.channels(), images.picture(index));
    outputs().marks().add(batch.add(path, png), path, png);
  }
  batch.commit();
  if (!labels.empty()) {
    write_list(path_ + labels_name, model, names, labels);
    names.emplace_back(labels_name);
  }
  std::ranges::sort(names);
  for (const std::string& name : earlier_) {
    if (!std::ranges::binary_search(names, name)) fs::remove(path_ + name);
  }
}

}  // namespace polyad::cli
