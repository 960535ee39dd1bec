#include "data/sources.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {

std::optional<Shape> preferred_shape(const Port& input, const DatasetOptions& options) {
  const auto found = options.preferred_shapes.find(input.name);
  if (found == options.preferred_shapes.end()) return input.type.shape;
  const Extents& preferred = found->second;
  Shape shape = input.type.shape.value_or(shape_of(preferred));
  if (shape.size() != preferred.size()) {
    fail_usage("the input '{}' takes {}, but the shape given for it is {}; give {}", input.name, input.type.to_string(),
               format_extents(preferred), count_of(std::ssize(shape), "size"));
  }
  for (size_t axis = options.split_batch ? 1 : 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_static()) shape[axis] = preferred[axis];
  }
  return shape;
}

std::vector<Tensor> tensors_of(const std::vector<Datum>& values, std::span<const Port> inputs) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_tensor()) {
      fail("the input '{}' takes {}, but this command feeds only tensors", inputs[i].name, inputs[i].type.to_string());
    }
    tensors.push_back(values[i].tensor());
  }
  return tensors;
}

std::string quoted_keys(std::vector<std::string> names) {
  constexpr size_t kMostNames = 12;
  return names.empty() ? "nothing" : quoted_list(std::move(names), kMostNames);
}

std::string quoted_names(std::span<const Port> inputs) {
  std::vector<std::string> names;
  for (const Port& input : inputs) {
    names.push_back(input.name);
  }
  return quoted_keys(std::move(names));
}

void check_index(const Dataset& dataset, int64_t index) {
  if (index < 0 || index >= dataset.size()) fail_internal("there is no sample {} among {}", index, dataset.size());
}

}  // namespace edgewise
