// Model files: named tensors and text metadata, in the safetensors format.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "polyad/tensor.hpp"

#pragma GCC visibility push(default)
namespace polyad {

struct ModelFile {
  NamedTensors tensors;
  std::map<std::string, std::string> metadata;
  std::string source;  ///< Where it was read from, for messages. Not saved.

  /// No tensors yet, and the metadata `kind` and `format_version`.
  static ModelFile of_kind(std::string_view kind);
  /// Throws unless this is a Polyad model of that kind, in a format version that can be read.
  void require_kind(std::string_view kind) const;

  /// These throw, calling the model damaged, if the entry is absent or has another shape or type.
  const std::string& text(const std::string& key) const;
  const Tensor& tensor(const std::string& name) const;
  const Tensor& tensor(const std::string& name, const Shape& shape, DType dtype) const;
};

/// Reads any safetensors file. F16 and BF16 become f32; booleans and integers that fit become i32.
ModelFile read_model_file(const std::string& path);
/// The same from memory. The bytes are copied.
ModelFile parse_model_file(std::string_view bytes, const std::string& source = "model in memory");

/// The file is replaced only once the new one is complete and synced.
void write_model_file(const std::string& path, const ModelFile& model);
std::string serialize_model_file(const ModelFile& model);

}  // namespace polyad
#pragma GCC visibility pop
