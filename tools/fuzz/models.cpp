// JSON, safetensors and names. Whatever is read must be written, and read back the same.
#include "fuzz.hpp"
#include "io/files/byte_order.hpp"
#include "polyad/json.hpp"
#include "polyad/model_file.hpp"
#include "polyad/text.hpp"

namespace polyad::fuzz {
namespace {

void read_json(std::string_view text) {
  std::optional<Json> value;
  attempt([&] { value = Json::parse(text); });
  if (value) expect(Json::parse(value->dump(static_cast<int>(text.size() % 3))) == *value);
}

void read_model(std::string_view bytes) {
  std::string saved;
  attempt([&] {
    const ModelFile model = parse_model_file(bytes);
    saved = serialize_model_file(model);
    model.require_kind("gmm");
  });
  if (!saved.empty()) expect(serialize_model_file(parse_model_file(saved)) == saved);
}

/// Gives the header its right length, so that edits to it may change that length.
std::string with_true_length(std::string_view bytes) {
  std::string repaired;
  append_little_endian(repaired, bytes.substr(8).rfind('}') + 1, 8);
  return repaired.append(bytes.substr(8));
}

void read_name(std::string_view text) {
  const std::string name = safe_file_name(text);
  expect(!name.empty() && name[0] != '.' && name.find('/') == std::string::npos);
  const std::vector<std::string> names = split_list(text);
  attempt([&] { expect(require_name(names, "colour", "input", "name") < names.size()); });
  if (names.size() == 2)
    expect(!natural_less(names[0], names[1]) || !natural_less(names[1], names[0]));
}

}  // namespace
}  // namespace polyad::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace polyad::fuzz;
  const std::string_view bytes = polyad::as_text(std::span(data, size));
  read_json(bytes);
  read_model(bytes);
  if (size > 8) read_model(with_true_length(bytes));
  read_name(bytes.substr(0, 64));
  return 0;
}
