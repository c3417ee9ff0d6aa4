// A folder, an array or one picture, as a list of pictures that can be loaded one by one.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/arrays/array.hpp"
#include "io/pictures/picture.hpp"
#include "polyad/inputs.hpp"

namespace polyad {

struct PictureSource {
  std::string name;
  std::int64_t count = 0;
  std::vector<std::string> files;  ///< Empty for an array.
  /// These two may be called from several threads. They throw InputError for a corrupt picture.
  std::function<PictureShape(std::int64_t)> peek;
  std::function<DecodedPicture(std::int64_t)> load;
  Bytes pixels;  ///< Of an array whose pictures lie one after the other.
  std::vector<std::string> notes;

  std::string name_of(std::int64_t index) const;
};

/// The paths of `files` are within the folder. The list must outlive the source.
PictureSource folder_source(const std::string& folder, const std::vector<std::string>& files);
PictureSource file_source(const Bytes& file, const std::string& array_name,
                          const std::string& name);
PictureSource array_source(const Array& array, const std::string& name);

}  // namespace polyad
