// libjpeg and libpng report errors by longjmp. Every call that may fail is made inside `survives`, from a lambda that
// owns nothing, so that no jump passes a destructor.

#include "data/image_file.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <string>

#include <jpeglib.h>
#include <png.h>

// This one depends on the configuration that jpeglib.h includes.
#include <jerror.h>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "base/text.hpp"
#include "data/other_data.hpp"

namespace edgewise {
namespace {

constexpr std::string_view kJpegMagic = "\xff\xd8\xff";
constexpr std::string_view kPngMagic = "\x89PNG\r\n\x1a\n";

/// Where a library's error handler leaves its message and jumps to.
struct Escape {
  std::jmp_buf target{};
  std::array<char, JMSG_LENGTH_MAX> message{};

  bool survives(FunctionRef<void()> calls) {
    if (setjmp(target) != 0) return false;
    calls();
    return true;
  }

  void guard(std::string_view format, FunctionRef<void()> calls) {
    if (survives(calls)) return;
    fail("this {} is damaged, cut short or unsupported ({}); replace or remove it", format, message.data());
  }
};

/// Comes before room is made for the pixels. `densest` is the most of them that the format can put in a byte.
void check_stated_size(int64_t width, int64_t height, int64_t file_size, int64_t densest) {
  Image::check_size(width, height);
  if (width * height / densest > file_size) {
    fail("this image is damaged or cut short: {} cannot hold the {}x{} pixels that it states; replace or remove it",
         count_of(file_size, "byte"), width, height);
  }
}

/// Adobe's programs, the source of CMYK JPEGs, store each ink inverted.
Image rgb_from_inverted_cmyk(const Image& inks) {
  Image image = Image::filled(inks.width, inks.height, 3);
  for (int64_t pixel = 0; pixel < inks.width * inks.height; ++pixel) {
    const uint8_t* ink = &inks.pixels[pixel * 4];
    for (int64_t channel = 0; channel < 3; ++channel) {
      image.pixels[pixel * 3 + channel] = (ink[channel] * ink[3] + 127) / 255;
    }
  }
  return image;
}

class JpegDecoder {
 public:
  JpegDecoder() {
    state_.err = jpeg_std_error(&handlers_);
    state_.client_data = &escape_;
    handlers_.error_exit = on_error;
    handlers_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  Image decode(std::string_view contents) {
    escape_.guard("JPEG", [&] { read_header(contents); });
    constexpr int64_t kDensest = 8 * 64;  // a block of 8x8 takes a bit at least
    check_stated_size(state_.output_width, state_.output_height, std::ssize(contents), kDensest);
    const std::string exif = find_exif();
    Image image = Image::filled(state_.output_width, state_.output_height, state_.output_components);
    escape_.guard("JPEG", [&] { read_pixels(image); });
    if (state_.out_color_space == JCS_CMYK) image = rgb_from_inverted_cmyk(image);
    return upright(std::move(image), exif);
  }

 private:
  [[noreturn]] static void on_error(j_common_ptr state) {
    auto* escape = static_cast<Escape*>(state->client_data);
    state->err->format_message(state, escape->message.data());
    std::longjmp(escape->target, 1);
  }

  /// libjpeg only warns of missing or corrupt data, and makes up the pixels.
  static void on_message(j_common_ptr state, int level) {
    constexpr int kLongestPadding = 64;  // some cameras leave a few bytes before a marker
    const int code = state->err->msg_code;
    const bool is_padding = code == JWRN_EXTRANEOUS_DATA && state->err->msg_parm.i[0] <= kLongestPadding;
    const bool is_harmless = is_padding || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) on_error(state);
  }

  /// A scan of a few bytes is a pass over the whole image. Progressive files have about ten.
  static void on_progress(j_common_ptr state) {
    constexpr int kMostScans = 100;
    if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number <= kMostScans) return;
    auto* escape = static_cast<Escape*>(state->client_data);
    std::snprintf(escape->message.data(), escape->message.size(), "it has more than %d scans", kMostScans);
    std::longjmp(escape->target, 1);
  }

  void read_header(std::string_view contents) {
    jpeg_create_decompress(&state_);
    state_.progress = &progress_;
    jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(contents.data()), contents.size());
    jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&state_, TRUE);
    if (state_.out_color_space == JCS_UNKNOWN) ERREXIT(&state_, JERR_CONVERSION_NOTIMPL);
    jpeg_calc_output_dimensions(&state_);
  }

  void read_pixels(Image& image) {
    jpeg_start_decompress(&state_);
    while (state_.output_scanline < state_.output_height) {
      JSAMPROW row = image.row(state_.output_scanline);
      jpeg_read_scanlines(&state_, &row, 1);
    }
    jpeg_finish_decompress(&state_);
  }

  std::string find_exif() const {
    constexpr std::string_view kPrefix("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kPrefix)) return std::string(data.substr(kPrefix.size()));
    }
    return {};
  }

  Escape escape_;
  jpeg_error_mgr handlers_{};
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct state_{};
};

class PngDecoder {
 public:
  PngDecoder() = default;
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&state_, &info_, nullptr); }

  Image decode(std::string_view contents) {
    unread_ = contents;
    escape_.guard("PNG", [&] { read_header(); });
    const int64_t width = png_get_image_width(state_, info_);
    const int64_t height = png_get_image_height(state_, info_);
    constexpr int64_t kDensestDeflate = 1032;
    check_stated_size(width, height, std::ssize(contents), kDensestDeflate * 8 / stored_pixel_bits_);
    Image image = Image::filled(width, height, png_get_channels(state_, info_));
    escape_.guard("PNG", [&] { read_pixels(image); });
    png_uint_32 exif_size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(state_, info_, &exif_size, &exif);
    return upright(std::move(image), {reinterpret_cast<const char*>(exif), exif_size});
  }

 private:
  [[noreturn]] static void on_error(png_structp state, png_const_charp message) {
    auto* escape = static_cast<Escape*>(png_get_error_ptr(state));
    std::snprintf(escape->message.data(), escape->message.size(), "%s", message);
    std::longjmp(escape->target, 1);
  }

  /// What libpng only warns of does not affect the pixels.
  static void on_warning(png_structp /*state*/, png_const_charp /*message*/) {}

  static void on_read(png_structp state, png_bytep to, size_t size) {
    auto* unread = static_cast<std::string_view*>(png_get_io_ptr(state));
    if (size > unread->size()) png_error(state, "the file ends early");
    std::memcpy(to, unread->data(), size);
    unread->remove_prefix(size);
  }

  void read_header() {
    state_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &escape_, on_error, on_warning);
    info_ = png_create_info_struct(state_);
    if (info_ == nullptr) fail("out of memory: cannot start the PNG decoder");
    png_set_read_fn(state_, &unread_, on_read);
    // Texts and profiles do not affect the pixels, and could inflate to gigabytes.
    png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(state_, info_);
    stored_pixel_bits_ = png_get_bit_depth(state_, info_) * png_get_channels(state_, info_);
    png_set_expand(state_);
    png_set_scale_16(state_);
    png_set_strip_alpha(state_);
    passes_ = png_set_interlace_handling(state_);
    png_read_update_info(state_, info_);
  }

  void read_pixels(Image& image) {
    for (int pass = 0; pass < passes_; ++pass) {
      for (int64_t y = 0; y < image.height; ++y) {
        png_read_row(state_, image.row(y), nullptr);
      }
    }
    png_read_end(state_, info_);
  }

  Escape escape_;
  std::string_view unread_;
  png_structp state_ = nullptr;
  png_infop info_ = nullptr;
  int stored_pixel_bits_ = 1;
  int passes_ = 1;
};

}  // namespace

bool is_image(std::string_view contents) { return contents.starts_with(kJpegMagic) || contents.starts_with(kPngMagic); }

Image decode_image(std::string_view contents) {
  if (contents.starts_with(kJpegMagic)) return JpegDecoder().decode(contents);
  if (contents.starts_with(kPngMagic)) return PngDecoder().decode(contents);
  refuse_other_data(contents);
  fail("this is neither a JPEG nor a PNG image; convert or remove it");
}

}  // namespace edgewise
