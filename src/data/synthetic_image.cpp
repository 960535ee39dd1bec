#include "data/synthetic_image.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace edgewise {
namespace {

using Colour = std::array<float, 3>;

/// What the leaves of one picture share.
struct Mood {
  float brightness;
  float contrast;
  float saturation;
  float grain;
};

struct Leaf {
  float x;
  float y;
  float radius;
  float cosine;  // of its long axis
  float sine;
  float thinness;
  bool is_round;
  Colour colour;
  float shading;
  float stripe_depth;
  float stripe_width;
  float grain;
};

Leaf draw_leaf(const Image& image, float radius, const Mood& mood, Random& random) {
  const float along = random.uniform(-1, 1);
  const float sine = random.chance(0.3F) ? std::rint(along) : along;
  const float grey = mood.brightness + mood.contrast * random.uniform(-1, 1);
  const auto tinted = [&] { return grey + mood.saturation * random.uniform(-1, 1); };
  return {.x = random.uniform(0, static_cast<float>(image.width)),
          .y = random.uniform(0, static_cast<float>(image.height)),
          .radius = radius,
          .cosine = std::sqrt(1 - sine * sine),
          .sine = sine,
          .thinness = random.chance(0.2F) ? random.uniform(3, 12) : random.uniform(1, 2),
          .is_round = random.chance(0.6F),
          .colour = {tinted(), tinted(), tinted()},
          .shading = mood.contrast * random.uniform(-0.5F, 0.5F),
          .stripe_depth = random.chance(0.15F) ? mood.contrast * random.uniform(0, 1) : 0,
          .stripe_width = random.uniform(1.5F, 10),
          .grain = mood.grain * random.uniform(0, 1)};
}

void paint(const Leaf& leaf, Image& image, Random& random) {
  const auto first = [&](float centre) { return std::max<int64_t>(std::lrint(centre - 1.5F * leaf.radius), 0); };
  const auto end = [&](float centre, int64_t size) {
    return std::min<int64_t>(std::lrint(centre + 1.5F * leaf.radius), size);
  };
  for (int64_t y = first(leaf.y); y < end(leaf.y, image.height); ++y) {
    for (int64_t x = first(leaf.x); x < end(leaf.x, image.width); ++x) {
      const float dx = static_cast<float>(x) - leaf.x;
      const float dy = static_cast<float>(y) - leaf.y;
      const float along = dx * leaf.cosine + dy * leaf.sine;
      const float across = (dy * leaf.cosine - dx * leaf.sine) * leaf.thinness;
      const float distance =
          leaf.is_round ? std::sqrt(along * along + across * across) : std::max(std::fabs(along), std::fabs(across));
      const float cover = std::clamp((leaf.radius - distance) / leaf.thinness, 0.0F, 1.0F);
      if (cover == 0) continue;
      const float stripe = std::lrint(along / leaf.stripe_width) % 2 == 0 ? leaf.stripe_depth : -leaf.stripe_depth;
      const float light = leaf.shading * across / leaf.radius + stripe + leaf.grain * random.uniform(-1, 1);
      uint8_t* pixel = image.row(y) + 3 * x;
      for (size_t channel = 0; channel < 3; ++channel) {
        const float paint = std::clamp(255 * (leaf.colour[channel] + light), 0.0F, 255.0F);
        pixel[channel] =
            static_cast<uint8_t>(std::lrint(cover * paint + (1 - cover) * static_cast<float>(pixel[channel])));
      }
    }
  }
}

}  // namespace

Image draw_synthetic_image(int64_t width, int64_t height, Random& random) {
  const Mood mood{random.uniform(0.3F, 0.65F), random.uniform(0.15F, 0.6F), random.uniform(0.02F, 0.3F),
                  random.chance(0.25F) ? random.uniform(0.1F, 0.6F) : random.uniform(0, 0.1F)};
  Image image = Image::filled(width, height, 3, static_cast<uint8_t>(255 * mood.brightness));
  // Each round has leaves of half the size. A few rounds' worth cover the picture, as they would at any distance.
  const float density = random.uniform(0.1F, 0.5F);
  const auto area = static_cast<float>(width * height);
  constexpr float kSmallestRadius = 2;
  for (float radius = std::sqrt(area) / 2; radius >= kSmallestRadius; radius /= 2) {
    const auto count = static_cast<int64_t>(3 + density * area / (4 * radius * radius));
    for (int64_t i = 0; i < count; ++i) {
      paint(draw_leaf(image, radius * random.uniform(0.7F, 1.4F), mood, random), image, random);
    }
  }
  return image;
}

}  // namespace edgewise
