#include "io/arrays/array.hpp"

#include "io/arrays/array_writer.hpp"
#include "io/files/byte_order.hpp"
#include "io/files/inflate.hpp"
#include "io/helpers.hpp"
#include "loading/table.hpp"
#include "polyad/model_file.hpp"
#include "support/public_data.hpp"
#include "testing.hpp"

using namespace polyad;
using namespace polyad::testing;
using namespace std::string_literals;

namespace {

const std::string sample_matrix = "column_1 column_2 column_3 | 1 2 3 | 4 5 100";

Table table(const std::string& bytes) { return parse_table(Bytes::holding(bytes), {}, "a.bin"); }

std::string npy(const std::string& header, const std::string& data, int version = 1) {
  std::string bytes = "\x93NUMPY";
  append_little_endian(bytes, version, 2);
  append_little_endian(bytes, header.size(), version == 1 ? 2 : 4);
  return bytes + header + data;
}

std::string safetensors(const std::string& header, std::size_t data_bytes) {
  std::string bytes;
  append_little_endian(bytes, header.size(), 8);
  return bytes + header + std::string(data_bytes, '\x7F');
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  int begin, int end) {
  return join_text('"', name, R"(":{"dtype":")", type, R"(","shape":[)", shape,
                   R"(],"data_offsets":[)", begin, ',', end, "]}");
}

}  // namespace

TEST_CASE("NumPy's arrays are read in every type and order", "[io]") {
  const ArrayFile file = parse_arrays(read_file(sample_path("types.npz")), "", "types").value();
  REQUIRE(file.arrays.size() == 24);
  for (const Array& array : file.arrays) {
    CAPTURE(array.name);
    const Table loaded = read_table(sample_path("types.npz"), {.format = {.array = array.name}});
    CHECK(spelled(loaded) == sample_matrix);
    CHECK(spelled(loaded.select({"3", "1"})) == "column_3 column_1 | 3 1 | 100 4");
  }
  CHECK_REJECTS(read_table(sample_path("types.npz")), "several arrays", "--array");
}

TEST_CASE("an NPZ file offers its vectors beside its matrix", "[io]") {
  const Table loaded = read_table(sample_path("stored.npz"));
  CHECK(spelled(loaded) == sample_matrix);
  CHECK(spelled(loaded.select({"y"})) == "y | 0 | 1");
  CHECK(mentions(loaded.report().notes, "'scale'"));
  CHECK(read_text_table(sample_path("stored.npz"), {.array = "kind"}).cells[0] ==
        Strings{"a", "é"});
  std::string damaged = sample("stored.npz");
  damaged[damaged.find("NUMPY") + 130] ^= 1;
  CHECK_REJECTS(table(damaged), "checksum");
}

TEST_CASE("NPY headers come in every version and key order", "[io]") {
  for (const int version : {1, 2, 3}) {
    CHECK(spelled(table(npy(R"({"shape":(2L,),'descr':'|b1','fortran_order':False})", "\1\0"s,
                            version))) == "column_1 | 1 | 0");
  }
  CHECK(spelled(table(npy_header("<f2", {3}) + "\1\0\0\xC1\0\x7E"s)) ==
        "column_1 | 5.960464477539063e-08 | -2.5 | nan");
}

TEST_CASE("a written NPY file has the bytes that NumPy writes", "[io]") {
  const TemporaryFolder folder;
  write_npy(folder.path("a.npy"), tensor({2, 3}, {1, 2, 3, 4, 5, 100}));
  CHECK(file_bytes(folder.path("a.npy")) == sample("matrix.npy"));
}

TEST_CASE("IDX values are big-endian", "[io]") {
  const std::vector<std::pair<char, std::string>> minus_two{{0x09, "\xFE"},
                                                            {0x0B, "\xFF\xFE"},
                                                            {0x0C, "\xFF\xFF\xFF\xFE"},
                                                            {0x0D, "\xC0\0\0\0"s},
                                                            {0x0E, "\xC0\0\0\0\0\0\0\0"s}};
  for (const auto& [type, value] : minus_two) {
    CHECK(spelled(table("\0\0"s + type + "\1\0\0\0\1"s + value)) == "column_1 | -2");
  }
  CHECK_REJECTS(table("\0\0\x08\3"s + std::string(12, '\xFF')), "impossible shape");
}

TEST_CASE("arrays that are no tables are refused by name", "[io]") {
  CHECK_REJECTS(table(npy_header("|O", {1}) + "pickle"), "a.bin", "Python objects");
  CHECK_REJECTS(table(npy_header("<c8", {1}) + "12345678"), "complex");
  CHECK_REJECTS(table(npy_header("<M8[s]", {1}) + "12345678"), "'<M8[s]'");
  CHECK_REJECTS(table(npy("{'descr': [('a', '<f8')]}", "")), "structured");
  CHECK_REJECTS(table(npy("{'descr': '<f8', 'shape': ()}", "")), "header");
  CHECK_REJECTS(table(npy_header("|u1", {1, 1, 1}) + "1"), "[1, 1, 1]", "(rows, columns)");
  CHECK_REJECTS(table(npy_header("|u1", {0, 3})), "empty");
  CHECK_REJECTS(table(npy_header("<f8", {1'000'000'000, 32})), "cut short");
  CHECK_REJECTS(table(npy_header("|u1", {1}) + "12"), "too long");
  CHECK_REJECTS(table(npy_header("|u1", {1, 100'001}) + std::string(100'001, 1)), "limit");
  CHECK_REJECTS(table("\x93NUMPY\2\0\xFF\xFF\xFF\x7F"s), "limit");
  CHECK_REJECTS(Table(tensor({2, 2}, {1, 2, INFINITY, 4})), "row 2", "infinite");
  for (const char* name : {"matrix.npy", "stored.npz"}) {
    CHECK(accepted_beginnings(sample(name), table) == 0);
  }
}

TEST_CASE("any range of rows can be copied from any choice of columns", "[io]") {
  Rng rng(4);
  const Tensor values = randn({150, 5}, rng);
  const Table whole(values, {"a", "b", "c", "d", "e"});
  for (const Strings& names : {whole.names(), Strings{"b", "c"}, Strings{"e", "a", "d"}}) {
    std::vector<double> copied(140 * names.size()), expected;
    whole.select(names).copy_rows(7, 147, copied.data());
    for (int row = 7; row < 147; ++row) {
      for (const std::string& name : names) expected.push_back(values.at({row, name[0] - 'a'}));
    }
    CHECK(copied == expected);
  }
  CHECK_REJECTS(whole.copy_rows(149, 151, nullptr), "150");
}

TEST_CASE("the public NPY files hold what NumPy reads", "[io]") {
  NEEDS_PUBLIC_DATA();
  const TextTable expected = read_text_table(sample_path("public_checksums.csv"));
  int checked = 0;
  for (std::size_t i = 0; i < expected.cells[0].size(); ++i) {
    const std::string& name = expected.cells[0][i];
    if (!name.ends_with(".npy")) continue;
    CAPTURE(name);
    const Array array = parse_npy(read_file(public_data(name)), name);
    std::vector<double> values(array.shape.size());
    Elements{array.data.view.data(), array.type.size, array.type}.copy(0, array.shape.size(),
                                                                       values.data());
    CHECK(std::to_string(checksum(as_text(std::span(values)))) == expected.cells[1][i]);
    ++checked;
  }
  CHECK(checked == 25);
}

TEST_CASE("a file from Python's safetensors opens", "[io]") {
  const ModelFile model = read_model_file(sample_path("python.safetensors"));
  CHECK(model.text("note") == "é \"quoted\"\n");
  for (const char* name :
       {"float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8"}) {
    CAPTURE(name);
    CHECK(model.tensor(name).to_vector() == std::vector<double>{1, -2, 3, 96});
  }
  CHECK(model.tensor("bool", {2, 2}, DType::i32).to_vector() == std::vector<double>{0, 1, 1, 0});
  CHECK(model.tensor("scalar", {}, DType::f32).item() == 2.5);
  CHECK(model.tensor("empty").shape() == Shape{0, 3});
  CHECK_REJECTS(model.require_kind("gmm"), "not a Polyad model");
}

TEST_CASE("random models read back bit for bit", "[io]") {
  Rng rng(5);
  for (int trial = 0; trial < 30; ++trial) {
    ModelFile model = ModelFile::of_kind("gmm");
    for (int i = 0; i < trial % 5; ++i) {
      Shape shape;
      for (auto axes = rng.below(4); axes > 0; --axes) shape.push_back(rng.below(4));
      const std::string name = random_text(rng, {"a", ".", "\"", "é", "\n"}, 4);
      model.tensors[name] = randn(shape, rng, rng.below(2) == 0 ? DType::f32 : DType::f64);
      model.metadata[name] = name;
    }
    const std::string bytes = serialize_model_file(model);
    const ModelFile loaded = parse_model_file(bytes);
    CHECK(bytes[0] % 8 == 0);
    CHECK((loaded.metadata == model.metadata && loaded.tensors.size() == model.tensors.size()));
    for (const auto& [name, values] : model.tensors) {
      CHECK(bytes_of(loaded.tensor(name, values.shape(), values.dtype())) == bytes_of(values));
    }
  }
}

TEST_CASE("a damaged, foreign or newer model says so", "[io]") {
  const auto open = [](const std::string& entries, std::size_t size) {
    return parse_model_file(safetensors('{' + entries + '}', size), "m.st");
  };
  const std::string first = entry("a", "F32", "1", 0, 4);
  CHECK(open(first, 4).tensors.size() == 1);
  CHECK_REJECTS(open(first, 3), "m.st is damaged", "cut short");
  CHECK_REJECTS(open(first, 5), "damaged");
  CHECK_REJECTS(open(first + ',' + first, 4), "twice");
  CHECK_REJECTS(open(first + ',' + entry("b", "F32", "1", 2, 6), 6), "overlaps");
  CHECK_REJECTS(open(first + ',' + entry("b", "F32", "1", 8, 12), 12), "gap");
  CHECK_REJECTS(open(entry("a", "F32", "1000000,1000000", 0, 4), 4), "shape");
  CHECK_REJECTS(open(entry("a", "F32", "4294967296,4294967296", 0, 0), 0), "too many");
  CHECK_REJECTS(open(entry("a", "F32", "-1", 0, 4), 4), "negative");
  CHECK_REJECTS(open(entry("a", "F8_E4M3", "1", 0, 1), 1), "'F8_E4M3'");
  CHECK_REJECTS(open(entry("a", "I64", "1", 0, 8), 8), "i32");
  CHECK_REJECTS(open(R"("__metadata__":{"kind":1})", 0), "expected text");
  CHECK_REJECTS(parse_model_file("\xFF\xFF\xFF\xFF\0\0\0\0{}"s), "limit");
  CHECK_REJECTS(parse_model_file(sample("matrix.npy")), "an NPY array, not a model");
  CHECK(accepted_beginnings(sample("python.safetensors"),
                            [](const std::string& bytes) { parse_model_file(bytes); }) == 0);

  ModelFile model = ModelFile::of_kind("vae");
  model.tensors["means"] = zeros({2});
  CHECK_NOTHROW(model.require_kind("vae"));
  CHECK_REJECTS(model.require_kind("gmm"), "'vae'", "'gmm'");
  CHECK_REJECTS(model.tensor("means", {3}, DType::f32), "damaged", "[2]", "[3]");
  std::string bytes = serialize_model_file(model);
  bytes.back() = 0x40;
  CHECK_REJECTS(parse_model_file(bytes), "damaged", "checksum");
  // With another header, it is a model that some other program has changed on purpose.
  CHECK(parse_model_file(bytes.replace(bytes.find("means"), 5, "other")).tensor("other").at({1}) ==
        2);
  model.metadata["format_version"] = "3";
  CHECK_REJECTS(model.require_kind("vae"), "newer", "upgrade");
}
