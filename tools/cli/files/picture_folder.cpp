#include "cli/files/picture_folder.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/files/output_kinds.hpp"
#include "cli/vae/inputs.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/files.hpp"
#include "polyad/inputs.hpp"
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

// The pictures that a labels.csv lists, if each is named as the command would. Otherwise none.
Names listed_pictures(const std::string& path, FolderList list) {
  const bool has_trust = list == FolderList::labels_and_trust;
  Names names;
  const auto accepts = [&](std::size_t row, const Cells& cells) {
    if (row == 0)
      return cells.size() > 1 && cells[0] == "file" &&
             (!has_trust || cells.back().ends_with("trust"));
    names.insert(cells[0]);
    if (has_trust) return is_filled_picture(cells[0]);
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

std::string picture_name(const Vae& model, const FolderPictures& pictures, std::int64_t index) {
  const std::vector<Combination>& labels = pictures.labels;
  std::string name = padded(index + 1, std::to_string(pictures.stems.size()).size());
  if (!pictures.stems[index].empty()) name += '_' + pictures.stems[index];
  for (std::size_t mode = 0; !labels.empty() && mode < labels[index].size(); ++mode)
    name += '_' + model.attributes()[mode].values[labels[index][mode]];
  return safe_file_name(name) + ".png";
}

void write_list(const std::string& path, const Vae& model, const std::vector<std::string>& names,
                const FolderPictures& pictures) {
  const bool has_trust = !pictures.trust.empty();
  CsvWriter csv(path);
  csv.text("file");
  for (const Attribute& attribute : model.attributes()) csv.text(attribute.name);
  if (has_trust)
    csv.text(find_name(attribute_names(model.attributes()), "trust") ? "drawn_trust" : "trust");
  csv.end_row();
  for (std::size_t index = 0; index < names.size(); ++index) {
    write_labels(model, pictures.labels[index], csv.text(names[index]));
    // Even 0 and 1 get decimals, by which read_labels() tells this column from an attribute.
    if (has_trust)
      csv.text(std::isnan(pictures.trust[index]) ? "" : fixed(pictures.trust[index], 3));
    csv.end_row();
  }
  csv.commit();
  outputs().mark(path);
}

// The training folder is a likely --out for pictures that are to join it. A new labels.csv there
// would replace or hide the set's own labels, so not even --force allows that.
void require_own_folder(const std::string& path, const Names& names, const Names& listed) {
  if (!listed.empty()) return;
  const bool has_filled = std::ranges::any_of(names, is_filled_picture);
  for (const std::string& name : names) {
    require(name.starts_with('.') || is_filled_picture(name) || (name == labels_name && has_filled),
            "the folder ", path, " holds other files, such as ", in_quotes(name),
            "; give the new pictures a folder of their own, such as ", path, "filled/");
  }
}

}  // namespace

PictureFolder::PictureFolder(std::string path, FolderList list) : path_(std::move(path)) {
  const bool has_labels = list != FolderList::none;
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
  const Names listed =
      has_labels ? listed_pictures(path_ + labels_name, list) : counted_pictures(names);
  if (list == FolderList::labels_and_trust) require_own_folder(path_, names, listed);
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

void PictureFolder::write(const Vae& model, const FolderPictures& pictures,
                          Console& console) const {
  const std::int64_t count = std::ssize(pictures.stems);
  std::vector<std::string> names;
  Names stale = earlier_;
  for (std::int64_t index = 0; index < count; ++index) {
    const std::string& name = names.emplace_back(picture_name(model, pictures, index));
    if (stale.erase(name) == 0 && holds_data(path_ + name)) outputs().require_force(path_ + name);
  }
  // Filled pictures become training data, and a later model may have counted them.
  require(pictures.trust.empty() || std::ranges::none_of(stale, is_filled_picture) ||
              outputs().is_forced(),
          "the folder ", path_,
          " holds the pictures of another fill; choose a new folder for --out, or replace them "
          "with --force");
  const ProgressCallback progress = console.progress();
  FileBatch batch;
  for (std::int64_t done = 0; done < count;) {
    const ImageSet images = pictures.draw_from(done);
    const Shape one_picture{1, images.height(), images.width(), images.channels()};
    for (std::int64_t index = 0; index < images.count(); ++index) {
      const std::string path = path_ + names[done++];
      const std::string png = encode_png(ImageSet(one_picture, images.picture(index), nullptr));
      outputs().marks().add(batch.add(path, png), path, png);
      if (progress) progress({"writing pictures", done, count, ""});
    }
  }
  batch.commit();
  if (!pictures.labels.empty()) {
    write_list(path_ + labels_name, model, names, pictures);
    stale.erase(labels_name);
  }
  for (const std::string& name : stale) fs::remove(path_ + name);
  if (stale.empty()) return;
  console.note("Removed ", grouped(std::ssize(stale)), stale.size() == 1 ? " file" : " files",
               " of an earlier run from ", path_);
}

}  // namespace polyad::cli
