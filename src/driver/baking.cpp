#include "driver/baking.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/image_input.hpp"
#include "ir/patch.hpp"
#include "ops/movement/gather.hpp"
#include "ops/term.hpp"

namespace edgewise {
namespace {

std::optional<ImageLayout> layout_of(const Value& input) {
  const bool may_be_image = input.type().is_tensor() && is_float(input.dtype()) && input.shape() != nullptr;
  return may_be_image ? ImageLayout::of(*input.shape()) : std::nullopt;
}

const Value& find_image_input(const Graph& graph) {
  std::vector<const Value*> images;
  std::vector<std::string> described;
  for (const Value* input : graph.inputs()) {
    if (layout_of(*input)) images.push_back(input);
    described.push_back(fmt::format("'{}' is {}", input->name(), input->type().to_string()));
  }
  // A recurrent state of three axes would pass for a grey image.
  if (images.size() > 1) std::erase_if(images, [](const Value* image) { return image->shape()->size() != 4; });
  if (images.size() == 1) return *images.front();
  fail_usage("--bake-preprocessing needs exactly one input of floats in the shape of an image, but {}; leave it out",
             described.empty() ? "there is no input" : join_some(described));
}

/// From the model's axes to those of the pixels.
Permutation to_pixel_order(const Value& image, const ImageLayout& layout) {
  Permutation permutation(image.shape()->size());
  std::iota(permutation.begin(), permutation.end(), 0);
  if (!layout.channels_last) std::rotate(permutation.end() - 3, permutation.end() - 2, permutation.end());
  return permutation;
}

/// What the model took before.
Value* add_preprocessing(Patch& patch, Value* pixels, const Value& image, const ImageLayout& layout,
                         const Preprocessing& preprocessing) {
  const ImageInput validated(image.dtype(), layout, preprocessing);
  std::vector<float> scales;
  std::vector<float> shifts;
  for (int64_t colour = 0; colour < layout.channels; ++colour) {
    const int64_t channel = preprocessing.bgr ? layout.channels - 1 - colour : colour;
    const double deviation = preprocessing.deviation[channel % preprocessing.deviation.size()];
    scales.push_back(static_cast<float>(preprocessing.pixel_scale / deviation));
    shifts.push_back(static_cast<float>(-preprocessing.mean[channel % preprocessing.mean.size()] / deviation));
  }
  ops::Term values =
      ops::Term(patch, pixels).cast(DType::kFloat32) * ops::Term(patch, patch.constant(Tensor::list(scales)));
  values = values + ops::Term(patch, patch.constant(Tensor::list(shifts)));
  if (!layout.channels_last) values = values.transpose(inverse(to_pixel_order(image, layout)));
  // Last, where it can fold into the weights of a convolution.
  if (preprocessing.bgr && layout.channels == 3) {
    values = values.apply(ops::Gather{layout.channels_last ? -1 : -3}, {values.list({2, 1, 0})});
  }
  return value_of(values.cast(image.dtype()));
}

}  // namespace

bool is_baked(const ModelInfo& info) {
  return std::ranges::any_of(info.metadata_props, [](const auto& entry) { return entry.first == kBakedKey; });
}

void bake_preprocessing(Model& model, const Preprocessing& preprocessing, std::map<std::string, ShapeRange>& ranges) {
  Graph& graph = model.graph;
  const Value& image = find_image_input(graph);
  const ImageLayout layout = *layout_of(image);
  const Permutation to_pixels = to_pixel_order(image, layout);
  if (const auto range = ranges.find(image.name()); range != ranges.end()) {
    for (Extents* extents : {&range->second.min, &range->second.opt, &range->second.max}) {
      *extents = permute(*extents, to_pixels);
      extents->back() = layout.channels;
    }
  }

  Graph baked;
  Patch patch(baked);
  std::vector<Value*> inputs;
  for (const Value* input : graph.inputs()) {
    if (input == &image) {
      Shape shape = permute(*image.shape(), to_pixels);
      shape.back() = layout.channels;
      Value* pixels = patch.add_input(image.name(), {Type{DType::kUint8, shape}});
      inputs.push_back(add_preprocessing(patch, pixels, image, layout, preprocessing));
      patch.rename(inputs.back(), image.name() + "_normalized");
    } else {
      inputs.push_back(patch.add_input(input->name(), input->fact()));
    }
    patch.set_meaning(inputs.back(), input->meaning());
  }
  const std::vector<Value*> outputs = patch.add_copy_of(graph, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    patch.add_output(graph.output_name(i), outputs[i]);
  }
  patch.commit();
  graph = std::move(baked);
  model.info.metadata_props.emplace_back(kBakedKey, "1");
}

}  // namespace edgewise
