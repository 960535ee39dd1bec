#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quant/moments.hpp"
#include "quant/restoration.hpp"
#include "quant/scheme.hpp"

namespace edgewise {

/// By the value's name: what each of its channels is divided by before it is quantized.
using ChannelFactors = std::map<std::string, std::vector<float>>;

/// By the name of the user's node: why it stays in float, to follow "because".
using FloatLayers = std::map<std::string, std::string>;

/// By the value's name. See quant/reaches.hpp.
using Reaches = std::map<std::string, float>;

/// What calibration found, for the user to read, edit and use again. A layer runs in int8 when its input has a range,
/// unless it is among the float layers.
struct Plan {
  std::map<std::string, Range> activations;  // by the value's name in the simplified model, once the factors are in
  ChannelFactors channel_factors = {};
  LayerMoments moments = {};  // a layer without them is rounded from its weights alone
  FloatLayers float_layers = {};
  std::optional<Scheme> scheme = std::nullopt;         // the target's own, if absent
  std::optional<Clipping> dequantizes = std::nullopt;  // how, if it is a plan for the model once that is back in float
  Reaches reaches = {};

  bool operator==(const Plan&) const = default;
};

inline constexpr int kPlanFormatVersion = 1;

/// These two leave out the moments. Errors name `path`.
std::string to_json(const Plan& plan, const std::string& moments_file = "");
Plan parse_plan(std::string_view json, const std::string& path);

/// The moments are too many for text, and go into a second file beside the plan.
void save_plan(const Plan& plan, const std::string& path);

/// Empty for a stream, which has no place beside it.
std::string moments_path_for(const std::string& plan_path);

Plan load_plan(const std::string& path);

}  // namespace edgewise
