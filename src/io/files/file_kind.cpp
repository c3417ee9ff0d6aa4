#include "io/files/file_kind.hpp"

#include <algorithm>
#include <array>

#include "polyad/files.hpp"

namespace polyad {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes, description;
  std::size_t offset = 0;
};

constexpr auto signatures = std::to_array<Signature>({
    {"\x89PNG", "a PNG picture"},
    {"\xFF\xD8\xFF", "a JPEG picture"},
    {"WEBPVP8", "a WebP picture", 8},
    {"ftyphei", "a HEIC picture", 4},
    {"ftyphev", "a HEIC picture", 4},
    {"ftypmif1", "a HEIC picture", 4},
    {"ftypmsf1", "a HEIC picture", 4},
    {"ftypavi", "an AVIF picture", 4},
    {"II*\0"sv, "a TIFF picture"},
    {"MM\0*"sv, "a TIFF picture"},
    {"II+\0"sv, "a TIFF picture"},
    {"MM\0+"sv, "a TIFF picture"},
    {"GIF87a", "a GIF picture"},
    {"GIF89a", "a GIF picture"},
    {"\x93NUMPY", "an NPY array"},
    {"PK\3\4", "a zip archive"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook"},
    {"PAR1\x15", "a Parquet file"},
    {"ARROW1\0"sv, "an Arrow file"},
    {"\x89HDF", "an HDF5 file"},
    {"MATLAB 5.0 MAT", "a MATLAB file"},
    {"SQLite format 3", "an SQLite database"},
    {"\x80\x04\x95", "a Python pickle"},
    {"\x80\x05\x95", "a Python pickle"},
    {"%PDF-", "a PDF document"},
    {"1AY&SY", "a bzip2 archive", 4},
    {"\xFD\x37zXZ", "an xz archive"},
    {"\x28\xB5\x2F\xFD", "a Zstandard archive"},
    {"ustar\0"sv, "a tar archive", 257},
    {"ustar  \0"sv, "a tar archive", 257},
    {"<!DOCTYPE", "a web page"},
    {"<!doctype", "a web page"},
    {"<html", "a web page"},
    {"<?xml", "an XML document"},
    {"version https://git-lfs", "a Git LFS pointer"},
});

}  // namespace

std::string_view describe_file(std::string_view bytes) {
  for (const auto& [signature, description, offset] : signatures) {
    if (bytes.size() >= offset && bytes.substr(offset).starts_with(signature)) return description;
  }
  return is_safetensors(bytes) && bytes[7] == 0 ? "a model file" : "";
}

bool has_picture_extension(std::string_view name) {
  constexpr std::array extensions{".png",  ".jpg",  ".jpeg", ".jpe",  ".jfif", ".bmp",
                                  ".pgm",  ".ppm",  ".pbm",  ".pnm",  ".webp", ".heic",
                                  ".heif", ".avif", ".tif",  ".tiff", ".gif"};
  return std::ranges::any_of(extensions, [&](auto ending) { return has_extension(name, ending); });
}

bool is_safetensors(std::string_view bytes) { return bytes.size() > 8 && bytes[8] == '{'; }

}  // namespace polyad
