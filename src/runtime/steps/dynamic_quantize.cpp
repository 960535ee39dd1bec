#include <algorithm>
#include <array>

#include "ops/quantization/dynamic.hpp"
#include "runtime/steps/launch.hpp"

namespace edgewise::runtime {
namespace {

ops::DynamicQuantize::Parameters parameters_of(const float* values, int64_t count) {
  // Lanes that do not depend on each other, which the compiler turns into vectors.
  constexpr int64_t kLanes = 32;
  std::array<float, kLanes> lows = {};
  std::array<float, kLanes> highs = {};
  const auto include = [&](int64_t lane, float value) {
    lows[lane] = value < lows[lane] ? value : lows[lane];
    highs[lane] = value > highs[lane] ? value : highs[lane];
  };
  int64_t first = 0;
  for (; first + kLanes <= count; first += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      include(lane, values[first + lane]);
    }
  }
  for (; first < count; ++first) {
    include(0, values[first]);
  }
  return ops::DynamicQuantize::parameters_for(*std::min_element(lows.begin(), lows.end()),
                                              *std::max_element(highs.begin(), highs.end()));
}

}  // namespace

std::optional<Launch> plan_dynamic_quantize(const LaunchRequest& request) {
  if (request.as<ops::DynamicQuantize>() == nullptr) return std::nullopt;
  const auto run = [quantize = request.kernels.quantize,
                    count = count_elements(request.extents(0))](const StepData& data) {
    const ops::DynamicQuantize::Parameters parameters = parameters_of(data.floats(0), count);
    *reinterpret_cast<float*>(data.outputs[1]) = parameters.scale;
    *data.outputs[2] = std::byte{parameters.zero_point};
    const kernels::Format format = format_of(DType::kUint8, parameters.zero_point);
    data.for_ranges(count, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      quantize(data.floats(0) + begin, end - begin, parameters.scale, format, data.outputs[0] + begin);
    });
  };
  return Launch{"dynamic quantize", run};
}

}  // namespace edgewise::runtime
