#include "data/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLengthOffset = kMagic.size() + 2;  // the two bytes between are the version

struct Header {
  DType dtype = DType::kUnknown;
  bool big_endian = false;
  bool fortran_order = false;
  Extents extents;
  size_t size = 0;
};

/// Such as "f4".
std::string type_code(DType dtype) {
  if (dtype == DType::kBool) return "b1";
  const char integer_kind = is_signed(dtype) ? 'i' : 'u';
  return fmt::format("{}{}", is_float(dtype) ? 'f' : integer_kind, size_of(dtype));
}

DType dtype_of_code(std::string_view code) {
  for (int64_t number = 1; number <= static_cast<int64_t>(DType::kUint64); ++number) {
    const std::optional<DType> dtype = dtype_with_code(number);
    if (dtype && type_code(*dtype) == code) return *dtype;
  }
  fail("arrays of NumPy's type '{}' are not supported; save plain floats, integers or booleans", code);
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The text from the value of `key` onwards, in the Python dictionary that a header is.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) fail("the .npy header is damaged: it has no '{}'", key);
  return skip(dictionary.substr(colon + 1), " ");
}

void parse_type(std::string_view text, Header& header) {
  if (text.starts_with('[')) fail("structured arrays are not supported; save each field as an array of its own");
  const size_t end = text.find_first_of("'\"", 1);
  if (end == std::string_view::npos) fail("the .npy header is damaged: its type is unreadable");
  const std::string_view description = text.substr(1, end - 1);
  header.big_endian = description.starts_with('>');
  header.dtype = dtype_of_code(skip(description, "<>|="));
}

Extents parse_shape(std::string_view text) {
  if (!text.starts_with('(')) fail("the .npy header is damaged: its shape is unreadable");
  Extents extents;
  text = skip(text.substr(1), " ");
  while (!text.starts_with(')')) {
    int64_t extent = 0;
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (parsed.ec != std::errc()) fail("the .npy header is damaged: its shape is unreadable");
    extents.push_back(extent);
    text = skip(text.substr(parsed.ptr - text.data()), "L, ");  // Python 2 wrote "3L"
  }
  return extents;
}

Header parse_header(std::string_view head) {
  if (!is_npy(head)) fail("this is not a .npy array; write one with numpy.save");
  if (head.size() < kLengthOffset + 4) fail("the .npy header is cut short");
  const int version = static_cast<uint8_t>(head[kMagic.size()]);
  if (version < 1 || version > 3) fail("version {} of the .npy format is not supported; versions 1 to 3 are", version);

  const size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = start; i-- > kLengthOffset;) {
    length = length << 8 | static_cast<uint8_t>(head[i]);
  }
  if (length > head.size() - start) fail("the .npy header is cut short, or too long");
  const std::string_view dictionary = head.substr(start, length);

  Header header;
  header.size = start + length;
  parse_type(value_of(dictionary, "descr"), header);
  header.extents = parse_shape(value_of(dictionary, "shape"));
  const std::string_view order = value_of(dictionary, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) fail("the .npy header is damaged: its order is unreadable");
  return header;
}

SharedBytes swap_byte_order(const SharedBytes& source, size_t element_size) {
  const size_t size = source.bytes.size();
  const std::shared_ptr<std::byte> swapped = allocate_aligned(size);
  for (size_t offset = 0; offset < size; offset += element_size) {
    const auto element = source.bytes.subspan(offset, element_size);
    std::reverse_copy(element.begin(), element.end(), swapped.get() + offset);
  }
  return {{swapped.get(), size}, swapped};
}

/// Samples along axis 0 are interleaved in Fortran order, so such an array is loaded whole.
StoredArray from_fortran_order(const StoredArray& array) {
  const Extents reversed(array.extents.rbegin(), array.extents.rend());
  Extents strides = strides_of(reversed);
  std::reverse(strides.begin(), strides.end());
  return StoredArray::of(materialize(array.load(), {array.extents, strides}));
}

}  // namespace

bool is_npy(std::string_view contents) { return contents.starts_with(kMagic); }

StoredArray open_npy(std::string_view head, size_t size, RangeReader read) {
  const Header header = parse_header(head);
  const size_t needed = count_bytes(header.dtype, header.extents);
  if (needed != size - header.size) {
    fail("the array is cut short or damaged: {} values of shape {} take {} bytes, but there are {}",
         name_of(header.dtype), format_extents(header.extents), needed, size - header.size);
  }
  const RangeReader elements = [header, file = std::move(read)](size_t offset, size_t count) {
    const SharedBytes bytes = file(header.size + offset, count);
    return header.big_endian ? swap_byte_order(bytes, size_of(header.dtype)) : bytes;
  };
  const StoredArray array{header.dtype, header.extents, elements};
  return header.fortran_order ? from_fortran_order(array) : array;
}

StoredArray open_npy(const SharedBytes& contents) {
  return open_npy(contents.text().substr(0, kNpyHeadSize), contents.bytes.size(), reader_of(contents));
}

bool fits_npy(DType dtype) { return dtype <= DType::kBfloat16; }

std::string encode_npy(const Tensor& tensor) {
  if (!fits_npy(tensor.dtype())) fail("NumPy's files cannot hold {}", name_of(tensor.dtype()));
  if (tensor.dtype() == DType::kBfloat16) return encode_npy(tensor.cast(DType::kFloat32));
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                       size_of(tensor.dtype()) == 1 ? '|' : '<', type_code(tensor.dtype()),
                                       join(tensor.extents()), tensor.rank() == 1 ? "," : "");
  constexpr int64_t kPrefixSize = kLengthOffset + 2;
  const int64_t header_size = round_up(kPrefixSize + std::ssize(dictionary) + 1, kAlignment);
  if (header_size > static_cast<int64_t>(kNpyHeadSize)) fail("a .npy cannot hold an array of rank {}", tensor.rank());
  dictionary.resize(header_size - kPrefixSize, ' ');
  dictionary.back() = '\n';

  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(dictionary.size() & 0xff), static_cast<char>(dictionary.size() >> 8)};
  contents += dictionary;
  contents += SharedBytes{tensor.bytes()}.text();
  return contents;
}

void write_npy(const std::string& path, const Tensor& tensor) { write_file(path, encode_npy(tensor)); }

}  // namespace edgewise
