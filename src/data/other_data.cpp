#include "data/other_data.hpp"

#include <array>

#include "base/error.hpp"
#include "base/file_kind.hpp"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

struct ImageFormat {
  size_t offset;
  std::string_view magic;
  std::string_view name;
};

/// Web sites and phones give these, often under the name of a JPEG.
constexpr std::array<ImageFormat, 7> kOtherImages = {{
    {8, "WEBP", "a WebP"},
    {4, "ftypheic", "a HEIC"},
    {4, "ftypavif", "an AVIF"},
    {0, "GIF8", "a GIF"},
    {6, "\0\0\0\0\x36\0\0\0"sv, "a BMP"},  // "BM" alone could start a text
    {0, "II*\0"sv, "a TIFF"},
    {0, "MM\0*"sv, "a TIFF"},
}};

}  // namespace

void refuse_other_data(std::string_view contents) {
  if (const auto kind = identify_failed_download(contents)) fail("this is {}", *kind);
  for (const ImageFormat& format : kOtherImages) {
    if (contents.size() > format.offset && contents.substr(format.offset).starts_with(format.magic)) {
      fail("this is {} image; convert it to JPEG or PNG", format.name);
    }
  }
}

}  // namespace edgewise
