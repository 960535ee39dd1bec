#include <cstdio>

#include <jpeglib.h>
#include <png.h>

#include "data/dataset.hpp"
#include "data/image_file.hpp"
#include "data/image_input.hpp"
#include "support/scratch.hpp"

namespace edgewise {
namespace {

using namespace std::string_literals;
using Pixels = std::vector<uint8_t>;

std::string png_row(png_uint_32 format, png_uint_32 width, const void* pixels, const Pixels& palette = {}) {
  png_image image{.version = PNG_IMAGE_VERSION, .width = width, .height = 1, .format = format};
  image.colormap_entries = palette.size() / 3;
  std::string file(1000, '\0');
  size_t size = file.size();
  EXPECT_TRUE(png_image_write_to_memory(&image, file.data(), &size, 0, pixels, 0, palette.data()));
  return file.substr(0, size);
}

/// 16x8 pixels of one colour.
std::string flat_jpeg(J_COLOR_SPACE space, const Pixels& colour, bool progressive, const std::string& exif = "") {
  jpeg_error_mgr handlers{};
  jpeg_compress_struct state{.err = jpeg_std_error(&handlers)};
  jpeg_create_compress(&state);
  std::string file(4000, '\0');
  auto* buffer = reinterpret_cast<unsigned char*>(file.data());
  unsigned long size = file.size();
  jpeg_mem_dest(&state, &buffer, &size);
  state.image_width = 16;
  state.image_height = 8;
  state.input_components = static_cast<int>(colour.size());
  state.in_color_space = space;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, 100, TRUE);
  if (progressive) jpeg_simple_progression(&state);
  jpeg_start_compress(&state, TRUE);
  jpeg_write_marker(&state, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());
  Pixels pixels;
  for (JDIMENSION x = 0; x < state.image_width; ++x) {
    pixels.insert(pixels.end(), colour.begin(), colour.end());
  }
  JSAMPROW row = pixels.data();
  while (state.next_scanline < state.image_height) {
    jpeg_write_scanlines(&state, &row, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  return file.substr(0, size);
}

std::string exif_with(char orientation) { return "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + orientation + "\0\0"s; }

Image pattern() {
  Image image = Image::filled(7, 5, 3);
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    image.pixels[i] = i * 37 % 256;
  }
  return image;
}

Tensor feed(const Image& image, const Shape& shape, DType dtype, const Preprocessing& preprocessing = {}) {
  return ImageInput(dtype, ImageLayout::of(shape).value(), preprocessing).tensor_of(image);
}

TEST(ImageFile, DecodesEveryKindOfPng) {
  const Pixels bytes = {1, 0, 3, 4};
  EXPECT_EQ(decode_image(png_row(PNG_FORMAT_GRAY, 4, bytes.data())).pixels, bytes);
  EXPECT_EQ(decode_image(png_row(PNG_FORMAT_GA, 2, bytes.data())).pixels, (Pixels{1, 3}));
  EXPECT_EQ(decode_image(png_row(PNG_FORMAT_RGBA, 1, bytes.data())).pixels, (Pixels{1, 0, 3}));
  EXPECT_EQ(decode_image(png_row(PNG_FORMAT_RGB_COLORMAP, 2, bytes.data(), {1, 2, 3, 7, 8, 9})).pixels,
            (Pixels{7, 8, 9, 1, 2, 3}));
  const std::vector<uint16_t> deep = {100 * 257, 65535};
  EXPECT_EQ(decode_image(png_row(PNG_FORMAT_LINEAR_Y, 2, deep.data())).pixels, (Pixels{100, 255}));
}

TEST(ImageFile, DecodesEveryKindOfJpeg) {
  const auto expect_colour = [](const std::string& file, const Pixels& colour) {
    const Image image = decode_image(file);
    ASSERT_EQ(image.pixels.size(), colour.size() * 16 * 8);
    for (size_t i = 0; i < image.pixels.size(); ++i) {
      ASSERT_NEAR(image.pixels[i], colour[i % colour.size()], 1);  // YCbCr rounds
    }
  };
  expect_colour(flat_jpeg(JCS_GRAYSCALE, {90}, false), {90});
  expect_colour(flat_jpeg(JCS_RGB, {200, 100, 50}, false), {200, 100, 50});
  expect_colour(flat_jpeg(JCS_RGB, {200, 100, 50}, true), {200, 100, 50});
  expect_colour(flat_jpeg(JCS_CMYK, {255, 100, 0, 102}, false), {102, 40, 0});
  EXPECT_EQ(decode_image(flat_jpeg(JCS_GRAYSCALE, {90}, false, "Exif\0\0"s + exif_with(6))).height, 16);
}

TEST(ImageFile, RefusesEveryTruncationAndAnAbsurdSize) {
  std::string jpeg = flat_jpeg(JCS_GRAYSCALE, {90}, false);
  for (const std::string& file : {jpeg, png_row(PNG_FORMAT_GRAY, 3, "abc")}) {
    for (size_t size = 0; size < file.size(); ++size) {
      EXPECT_THROW(decode_image(file.substr(0, size)), Error) << size;
    }
  }
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\xea\x60\xea\x60");
  expect_refusal([&] { decode_image(jpeg); }, {"60000x60000"});
}

TEST(Image, FollowsEveryExifOrientation) {
  const std::vector<Pixels> expected = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                                        {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    EXPECT_EQ(upright({3, 2, 1, expected[0]}, exif_with(orientation)).pixels, expected[orientation - 1]);
  }
}

// The expected pixels are those of Pillow's convert("L"), resize(size, BILINEAR) and crop, with the width resized
// before the height. Left to itself, Pillow 13 takes some sizes in the other order, which rounds differently.
TEST(ImageInput, ResizesAsPillowDoes) {
  const Preprocessing stretch{.resize = ResizeMode::kStretch};
  EXPECT_EQ(feed(pattern(), {2, 3, 3}, DType::kUint8, stretch),
            Tensor::of<uint8_t>(
                {2, 3, 3}, {104, 86, 123, 146, 123, 100, 123, 160, 142, 105, 104, 141, 145, 122, 118, 141, 161, 131}));
  EXPECT_EQ(feed(pattern(), {1, 2, 9}, DType::kUint8, stretch),
            Tensor::of<uint8_t>(
                {1, 2, 9}, {39, 113, 120, 90, 116, 180, 134, 119, 193, 57, 131, 127, 89, 134, 161, 131, 134, 202}));
  EXPECT_EQ(feed(pattern(), {2, 2, 3}, DType::kUint8, {.crop_fraction = 0.5}),
            Tensor::of<uint8_t>({2, 2, 3}, {137, 127, 117, 137, 174, 68, 147, 137, 127, 147, 184, 78}));
}

TEST(ImageInput, LetterboxesAtTheTopLeft) {
  EXPECT_EQ(feed(Image::filled(4, 2, 1, 9), {1, 1, 2, 2}, DType::kUint8, {.resize = ResizeMode::kLetterbox}),
            Tensor::of<uint8_t>({1, 1, 2, 2}, {9, 9, 114, 114}));
}

TEST(ImageInput, NormalisesInTheModelsChannelOrder) {
  const Image image{2, 1, 3, {10, 20, 30, 40, 50, 60}};
  const Preprocessing preprocessing{.pixel_scale = 0.5, .mean = {1, 2, 3}, .deviation = {2}, .bgr = true};
  EXPECT_EQ(feed(image, {1, 3, 1, 2}, DType::kFloat32, preprocessing),
            Tensor::of<float>({1, 3, 1, 2}, {7, 14.5, 4, 11.5, 1, 8.5}));
  EXPECT_EQ(feed(image, {1, 1, 2, 3}, DType::kFloat16, preprocessing),
            Tensor::of<float>({1, 1, 2, 3}, {7, 4, 1, 14.5, 11.5, 8.5}).cast(DType::kFloat16));
  expect_refusal([&] { feed(image, {1, 1, 4, 4}, DType::kFloat32, preprocessing); }, {"3 values", "1 channel"});
  expect_refusal([&] { feed(image, {1, 3, 4, 4}, DType::kFloat32, {.deviation = {0}}); }, {"not zero"});
  expect_refusal([&] { feed(image, {1, 3, 4, 4}, DType::kInt64); }, {"int64"});
}

TEST(ImageDataset, ReadsByContentAndNamesADamagedFile) {
  const Scratch scratch;
  const std::string jpeg = flat_jpeg(JCS_GRAYSCALE, {90}, false);
  scratch.write("a/misnamed.PNG", jpeg);
  scratch.write("broken.jpg", jpeg.substr(0, 100));
  const std::vector<Port> inputs = {{"x", {DType::kUint8, Shape{Dim::unknown(), 3, Dim::unknown(), Dim::unknown()}}}};
  const auto dataset = open_dataset(scratch.path(), inputs, {});
  ASSERT_EQ(dataset->size(), 2);
  EXPECT_TRUE(dataset->holds_images());
  EXPECT_EQ(dataset->name(0), "a/misnamed.PNG");
  EXPECT_EQ(dataset->sample(0).at(0), Tensor::of({1, 3, 8, 16}, Pixels(384, 90)));
  expect_refusal([&] { dataset->sample(1); }, {"broken.jpg", "cut short"});

  const auto one = open_dataset(scratch.path("a/misnamed.PNG"), inputs, {.preferred_shapes = {{"x", {2, 3, 4, 4}}}});
  EXPECT_EQ(one->sample(0).at(0), Tensor::of({2, 3, 4, 4}, Pixels(96, 90)));
  expect_refusal([&] { open_dataset(scratch.path(), {{{"x", {DType::kFloat32, Shape{1, 10}}}}}, {}); }, {"no image"});
}

}  // namespace
}  // namespace edgewise
