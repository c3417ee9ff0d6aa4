// Reading and writing the safetensors format.
#include "polyad/model_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "autograd/state.hpp"
#include "core/watch.hpp"
#include "io/arrays/array.hpp"
#include "io/arrays/array_writer.hpp"
#include "io/files/byte_order.hpp"
#include "io/files/file_kind.hpp"
#include "io/files/inflate.hpp"
#include "io/files/limits.hpp"
#include "polyad/json.hpp"
#include "polyad/text.hpp"

namespace polyad {
namespace {

constexpr std::string_view metadata_key = "__metadata__";

// Each kind counts its own versions. Every earlier one can be read too.
int newest_version(std::string_view kind) { return kind == "vae" || kind == "gmm" ? 2 : 1; }

struct StoredType {
  std::string_view name;
  ElementType element;
  DType loaded_as;
};

// A tensor is saved as the first of these that loads as its dtype.
constexpr std::array<StoredType, 13> stored_types{{
    {"F64", {'f', 8}, DType::f64},
    {"F32", {'f', 4}, DType::f32},
    {"I32", {'i', 4}, DType::i32},
    {"F16", {'f', 2}, DType::f32},
    {"BF16", {'B', 2}, DType::f32},
    {"I64", {'i', 8}, DType::i32},
    {"I16", {'i', 2}, DType::i32},
    {"I8", {'i', 1}, DType::i32},
    {"U64", {'u', 8}, DType::i32},
    {"U32", {'u', 4}, DType::i32},
    {"U16", {'u', 2}, DType::i32},
    {"U8", {'u', 1}, DType::i32},
    {"BOOL", {'b', 1}, DType::i32},
}};

const StoredType& saved_type(DType dtype) {
  return *std::ranges::find(stored_types, dtype, &StoredType::loaded_as);
}

// The checksum is two CRC-32 values: of the header with zeros in this place, and of the data.
constexpr const char* checksum_key = "polyad_checksum";
constexpr std::string_view blank_checksum = "0000000000-0000000000";

std::string ten_digits(std::uint32_t value) {
  return std::to_string(value + 10'000'000'000).substr(1);
}

/// A program that saves the model again may copy the metadata and change the tensors on purpose.
/// Its header then differs, and the checksum no longer applies.
void verify_checksum(const std::string& stored, std::string header, std::string_view data) {
  const std::size_t at = header.rfind(stored);
  if (stored.size() != blank_checksum.size() || at == std::string::npos) return;
  header.replace(at, stored.size(), blank_checksum);
  require(!stored.starts_with(ten_digits(checksum(header))) ||
              stored.ends_with(ten_digits(checksum(data))),
          "its tensors do not match their checksum");
}

struct Entry {
  std::string name;
  const StoredType* type = nullptr;
  Shape shape;
  std::int64_t begin = 0, end = 0;
};

Entry parse_entry(const std::string& name, const Json& description) {
  const std::string& type_name = description.at("dtype").as_string();
  Entry entry{name, std::ranges::find(stored_types, type_name, &StoredType::name)};
  require(entry.type != stored_types.end(), "the tensor ", in_quotes(name),
          " has the unsupported type ", in_quotes(type_name));
  for (const Json& extent : description.at("shape").items()) {
    entry.shape.push_back(extent.as_integer());
  }
  const std::vector<Json>& offsets = description.at("data_offsets").items();
  require(offsets.size() == 2, "the tensor ", in_quotes(name), " needs two data offsets");
  entry.begin = offsets[0].as_integer();
  entry.end = offsets[1].as_integer();
  require(entry.begin >= 0 && entry.end >= entry.begin &&
              entry.end - entry.begin == entry.shape.size() * entry.type->element.size,
          "the offsets of the tensor ", in_quotes(name), " do not fit its shape ", entry.shape);
  return entry;
}

/// The tensors must tile the data, which also bounds the memory that a header can ask for.
void check_tiling(std::vector<Entry>& entries, std::int64_t data_size) {
  std::ranges::sort(entries, {},
                    [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  std::int64_t end = 0;
  for (const Entry& entry : entries) {
    require(entry.begin == end, "the tensor ", in_quotes(entry.name),
            entry.begin < end ? " overlaps another" : " follows a gap");
    end = entry.end;
  }
  require(end == data_size, end > data_size ? "it is cut short: " : "", "its tensors take ", end,
          " bytes, but it holds ", data_size);
}

template <Element T>
void fill(std::span<T> values, const Entry& entry, std::string_view data) {
  const Elements stored{data.data() + entry.begin, entry.type->element.size, entry.type->element};
  if (entry.type == &saved_type(dtype_of<T>)) {
    if (!values.empty()) std::memcpy(values.data(), stored.start, values.size_bytes());
    return;
  }
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    double value = 0;
    stored.copy(i, 1, &value);
    if (std::integral<T> && (value < -0x1p31 || value >= 0x1p31)) {
      reject("the tensor ", in_quotes(entry.name), " holds ", value, ", which does not fit in i32");
    }
    values[i] = static_cast<T>(value);
  }
}

Tensor load_tensor(const Entry& entry, std::string_view data) {
  Tensor result = empty(entry.shape, entry.type->loaded_as);
  switch (result.dtype()) {
    case DType::f32: fill(result.mutable_values<float>(), entry, data); break;
    case DType::f64: fill(result.mutable_values<double>(), entry, data); break;
    default: fill(result.mutable_values<std::int32_t>(), entry, data);
  }
  storage_of(result)->is_exposed = false;  // No span outlives this call.
  return result;
}

ModelFile load(const Json& header, std::string_view data) {
  ModelFile model;
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < header.keys().size(); ++i) {
    const Json& value = header.items()[i];
    if (header.keys()[i] != metadata_key) {
      entries.push_back(parse_entry(header.keys()[i], value));
    } else if (!value.is_null()) {
      for (std::size_t k = 0; k < value.keys().size(); ++k) {
        model.metadata[value.keys()[k]] = value.items()[k].as_string();
      }
    }
  }
  check_tiling(entries, std::ssize(data));
  for (const Entry& entry : entries) model.tensors[entry.name] = load_tensor(entry, data);
  return model;
}

/// Passes the file's pieces to `write`, in order.
template <class Write>
void save(const ModelFile& model, const Write& write) {
  std::vector<std::pair<std::string, Tensor>> tensors;
  for (const bool wide : {true, false}) {  // Wide ones first, so that every tensor is aligned.
    for (const auto& [name, values] : model.tensors) {
      require(values.defined() && name != metadata_key, "cannot save the tensor ", in_quotes(name));
      if ((values.dtype() == DType::f64) == wide) tensors.emplace_back(name, values);
    }
  }
  Json header = Json::object();

  std::size_t offset = 0;
  std::uint32_t data_checksum = 0;
  for (const auto& [name, values] : tensors) {
    const std::size_t end = offset + bytes_of(values).size();
    header[name] =
        Json::object({{"dtype", saved_type(values.dtype()).name},
                      {"shape", std::vector(values.shape().begin(), values.shape().end())},
                      {"data_offsets", std::vector{offset, end}}});
    offset = end;
    data_checksum = checksum(bytes_of(values), data_checksum);
  }
  for (const auto& [key, value] : model.metadata) {
    if (key != checksum_key) header[metadata_key][key] = value;
  }
  header[metadata_key][checksum_key] = blank_checksum;
  std::string text = header.dump(), length;
  text.append((8 - text.size() % 8) % 8, ' ');
  text.replace(text.rfind(blank_checksum), blank_checksum.size(),
               ten_digits(checksum(text)) + '-' + ten_digits(data_checksum));
  append_little_endian(length, text.size(), 8);
  write(length + text);
  for (const auto& [name, values] : tensors) write(bytes_of(values));
}

}  // namespace

ModelFile ModelFile::of_kind(std::string_view kind) {
  return {{},
          {{"kind", std::string(kind)}, {"format_version", std::to_string(newest_version(kind))}}};
}

void ModelFile::require_kind(std::string_view kind) const {
  require(metadata.contains("kind"), source,
          " is a safetensors file, but not a Polyad model: its metadata has no kind");
  require(text("kind") == kind, source, " is a model of the kind ", in_quotes(text("kind")),
          ", but this needs the kind ", in_quotes(kind));
  const std::string& version = text("format_version");
  int number = 0;
  std::from_chars(version.data(), version.data() + version.size(), number);
  const int format_version = newest_version(kind);
  require(number <= format_version, source, " has the newer format version ", number,
          "; this Polyad reads version ", format_version, ", so upgrade it");
  require(number >= 1 && version == std::to_string(number), source,
          " is damaged: its format version is ", in_quotes(version));
}

const std::string& ModelFile::text(const std::string& key) const {
  require(metadata.contains(key), source, " is damaged: its metadata lacks '", key, "'");
  return metadata.at(key);
}

const Tensor& ModelFile::tensor(const std::string& name) const {
  require(tensors.contains(name), source, " is damaged: it lacks the tensor '", name, "'");
  return tensors.at(name);
}

const Tensor& ModelFile::tensor(const std::string& name, const Shape& shape, DType dtype) const {
  const Tensor& found = tensor(name);
  require(found.shape() == shape && found.dtype() == dtype, source, " is damaged: the tensor '",
          name, "' is ", found.dtype(), ' ', found.shape(), ", but should be ", dtype, ' ', shape);
  return found;
}

ModelFile parse_model_file(std::string_view bytes, const std::string& source) {
  require(!bytes.empty(), source, " is empty, not a model");
  if (!is_safetensors(bytes)) {
    const std::string_view kind = describe_file(bytes);
    reject(source, kind.empty() ? " is damaged, or is" : join_text(" is ", kind, ','),
           " not a model (a safetensors file)");
  }
  const FieldReader file{bytes, source};
  const std::uint64_t header_size = file.integer(0, 8);
  require(header_size <= limits::model_header_bytes, source, " is damaged: it claims a header of ",
          header_size, " bytes, and the limit is ", limits::model_header_bytes);
  const std::string_view header = file.slice(8, header_size);
  try {
    ModelFile model = load(Json::parse(header, "in its header"), bytes.substr(8 + header_size));
    if (const auto stored = model.metadata.extract(checksum_key)) {
      verify_checksum(stored.mapped(), std::string(header), bytes.substr(8 + header_size));
    }
    model.source = source;
    return model;
  } catch (const InputError& error) {
    reject(source, " is damaged or unsupported: ", error.what());
  }
}

ModelFile read_model_file(const std::string& path) {
  const Stage stage("read a model");
  return parse_model_file(read_file(path).view, display_name(path));
}

void write_model_file(const std::string& path, const ModelFile& model) {
  AtomicFile file(path);
  save(model, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

std::string serialize_model_file(const ModelFile& model) {
  std::string bytes;
  save(model, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace polyad
