#include "driver/outputs.hpp"

#include "runtime/context.hpp"

namespace edgewise {

std::vector<Datum> copy_outputs(const Context& context, size_t count) {
  std::vector<Datum> outputs;
  for (size_t i = 0; i < count; ++i) {
    outputs.push_back(context.output(i));
  }
  return outputs;
}

std::span<const Tensor> tensors_in(const Datum& datum) {
  if (datum.is_nothing()) return {};
  if (datum.is_tensor()) return {&datum.tensor(), 1};
  return datum.sequence().items;
}

}  // namespace edgewise
