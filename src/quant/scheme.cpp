#include "quant/scheme.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tensor/rounding.hpp"

namespace edgewise {
namespace {

/// Two words that exclude each other.
struct Choice {
  std::array<std::string_view, 2> words;
  bool (*is_second)(const Scheme&);
  void (*choose)(Scheme&, bool second);
};

constexpr std::array<Choice, 6> kChoices = {{
    {{"asymmetric", "symmetric"},
     [](const Scheme& scheme) { return scheme.symmetric_activations; },
     [](Scheme& scheme, bool second) {
       scheme.symmetric_activations = second;
       scheme.activation_dtype = second ? DType::kInt8 : DType::kUint8;
     }},
    {{"per-channel", "per-tensor"},
     [](const Scheme& scheme) { return !scheme.per_channel_weights; },
     [](Scheme& scheme, bool second) { scheme.per_channel_weights = !second; }},
    {{"any-scale", "power-of-two"},
     [](const Scheme& scheme) { return scheme.power_of_two_scales; },
     [](Scheme& scheme, bool second) { scheme.power_of_two_scales = second; }},
    {{"8-bit", "4-bit"},
     [](const Scheme& scheme) { return scheme.weight_dtype == DType::kInt4; },
     [](Scheme& scheme, bool second) { scheme.weight_dtype = second ? DType::kInt4 : DType::kInt8; }},
    {{"full-range", "bounded-sums"},
     [](const Scheme& scheme) { return scheme.bounds_sums; },
     [](Scheme& scheme, bool second) { scheme.bounds_sums = second; }},
    {{"multipliers", "shifts"},
     [](const Scheme& scheme) { return scheme.only_shifts; },
     [](Scheme& scheme, bool second) { scheme.only_shifts = second; }},
}};

}  // namespace

Scheme with_words(Scheme scheme, std::string_view words) {
  std::vector<std::string_view> unknown = split(words, ",");
  std::vector<std::string> pairs;
  for (const Choice& choice : kChoices) {
    const bool has_first = std::erase(unknown, choice.words[0]) > 0;
    const bool has_second = std::erase(unknown, choice.words[1]) > 0;
    if (has_first && has_second) fail_usage("{} contradicts {}; keep one of them", choice.words[0], choice.words[1]);
    if (has_first || has_second) choice.choose(scheme, has_second);
    pairs.push_back(fmt::format("{} or {}", choice.words[0], choice.words[1]));
  }
  if (!unknown.empty()) fail_usage("'{}' is no part of a scheme; join with commas any of {}", unknown[0], join(pairs));
  return scheme;
}

std::string words_of(const Scheme& scheme) {
  std::vector<std::string> words;
  for (const Choice& choice : kChoices) {
    words.emplace_back(choice.words[choice.is_second(scheme) ? 1 : 0]);
  }
  return join(words, ",");
}

Range Grid::range() const {
  const IntegerRange codes = range_of(dtype);
  return {static_cast<float>(codes.lowest - zero_point) * scale,
          static_cast<float>(codes.highest - zero_point) * scale};
}

double allowed_scale(double scale, const Scheme& scheme) {
  if (!scheme.power_of_two_scales) return scale;
  int exponent = 0;
  const double mantissa = std::frexp(scale, &exponent);
  return mantissa == 0.5 ? scale : std::ldexp(1.0, exponent);
}

Grid grid_for(Range range, const Scheme& scheme) {
  // Products of scales must stay normal numbers, also for a value that was always zero.
  constexpr double kSmallestScale = 1e-12;
  const IntegerRange codes = range_of(scheme.activation_dtype);
  const double low = std::min(range.low, 0.0F);
  const double high = std::max(range.high, 0.0F);
  const int64_t middle = (codes.lowest + codes.highest + 1) / 2;
  const double needed = scheme.symmetric_activations
                            ? std::max(-low, high) / static_cast<double>(codes.highest - middle)
                            : (high - low) / static_cast<double>(codes.highest - codes.lowest);
  const double scale = allowed_scale(std::max(needed, kSmallestScale), scheme);
  const int64_t zero_point =
      scheme.symmetric_activations ? middle : round_and_saturate(-low / scale, codes.lowest, codes);
  return {scheme.activation_dtype, static_cast<float>(scale), zero_point};
}

}  // namespace edgewise
