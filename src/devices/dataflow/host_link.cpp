#include "devices/dataflow/host_link.hpp"

#include <algorithm>

#include "tensor/rounding.hpp"

namespace edgewise::dataflow {

Frame to_frame(const Input& input, const std::byte* tensor) {
  Frame frame(input.stream.size());
  if (input.host.dtype == DType::kInt8) {
    std::copy_n(reinterpret_cast<const int8_t*>(tensor), frame.size(), frame.begin());
  } else if (input.host.dtype == DType::kUint8) {
    std::copy_n(reinterpret_cast<const uint8_t*>(tensor), frame.size(), frame.begin());
  } else {
    const int64_t highest = input.stream.bits == 8 ? INT8_MAX : INT16_MAX;
    const auto* numbers = reinterpret_cast<const float*>(tensor);
    for (size_t i = 0; i < frame.size(); ++i) {
      frame[i] = static_cast<int16_t>(round_and_saturate(numbers[i] / input.host.step, 0, {-highest, highest}));
    }
  }
  return frame;
}

void from_frame(const Output& output, const Frame& frame, std::byte* tensor) {
  const Tensor seen = materialize(Tensor::list(frame), output.source.view);
  const std::span<const int16_t> codes = seen.values<int16_t>();
  for (size_t i = 0; i < codes.size(); ++i) {
    if (output.host.dtype == DType::kFloat32) {
      reinterpret_cast<float*>(tensor)[i] = static_cast<float>(codes[i] - output.source.zero_point) * output.host.step;
    } else {
      tensor[i] = static_cast<std::byte>(codes[i]);
    }
  }
}

}  // namespace edgewise::dataflow
