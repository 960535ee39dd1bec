#include <algorithm>

#include "base/error.hpp"
#include "base/random.hpp"
#include "data/image_input.hpp"
#include "data/sources.hpp"
#include "data/synthetic_image.hpp"

namespace edgewise {
namespace {

constexpr int64_t kDefaultSize = 64;
constexpr int kSequenceLength = 3;

using SymbolSizes = std::map<std::string, int64_t>;

/// Preferred sizes come first, and then 1 for every symbol that is a batch.
SymbolSizes choose_symbol_sizes(std::span<const Port> inputs, const DatasetOptions& options) {
  SymbolSizes preferred;
  SymbolSizes batches;
  for (const Port& input : inputs) {
    if (!input.type.shape) continue;
    const Shape shape = preferred_shape(input, options).value_or(Shape());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<std::string> symbol = input.type.shape->at(axis).symbol_name();
      if (!symbol) continue;
      if (shape[axis].is_static()) preferred.emplace(*symbol, shape[axis].value());
      if (axis == 0) batches.emplace(*symbol, 1);
      if (axis == 0 && options.split_batch) preferred[*symbol] = 1;
    }
  }
  preferred.merge(batches);
  return preferred;
}

Extents choose_extents(const Shape& shape, const SymbolSizes& symbols) {
  const auto size_of_symbol = [&](const std::string& name) -> std::optional<Dim> {
    const auto found = symbols.find(name);
    return found == symbols.end() ? kDefaultSize : found->second;
  };
  Extents extents;
  for (const Dim& dim : shape) {
    const Dim size = dim.substitute(size_of_symbol);
    const int64_t fallback = extents.empty() ? 1 : kDefaultSize;
    extents.push_back(size.is_static() ? size.value() : fallback);
  }
  return extents;
}

/// What is drawn for one input.
struct Recipe {
  DType dtype = DType::kFloat32;
  Extents extents;
  std::vector<float> lowest = {-1};  // for floats: one value, or one for each channel
  std::vector<float> highest = {1};
  int64_t channel_stride = 1;
  int64_t highest_integer = 1;  // 0 and 1 are valid as masks, and as indices into any table
  std::optional<ImageLayout> picture;
};

/// Takes each channel's range from what the preprocessing makes of a black and a white pixel.
void use_pixel_range(const ImageLayout& layout, const Preprocessing& preprocessing, Recipe& recipe) {
  recipe.lowest = pixel_levels(recipe.dtype, layout, preprocessing, 0);
  recipe.highest = pixel_levels(recipe.dtype, layout, preprocessing, 255);
}

Recipe choose_recipe(const Port& input, const SymbolSizes& symbols, const DatasetOptions& options, bool is_only_input) {
  const std::optional<Shape> shape = preferred_shape(input, options);
  if (!shape) {
    fail_usage("the input '{0}' has no declared shape to fill with random data; give one with --shape {0}=1x3x224x224",
               input.name);
  }
  Recipe recipe;
  if (input.type.dtype != DType::kUnknown) recipe.dtype = input.type.dtype;
  recipe.extents = choose_extents(*shape, symbols);

  if (options.input_range) {
    recipe.lowest = {options.input_range->low};
    recipe.highest = {options.input_range->high};
  }
  // [1, 128, 768] would pass for a grey image, so without a batch axis only colour counts.
  const std::optional<ImageLayout> layout = ImageLayout::of(shape_of(recipe.extents));
  if (!layout || (!layout->batch && layout->channels == 1)) return recipe;
  if (recipe.dtype == DType::kUint8) recipe.highest_integer = 255;
  if (!layout->channels_last) recipe.channel_stride = count_elements(std::span(recipe.extents).last(2));
  constexpr int64_t kLeastPictureSide = 8;
  const bool is_picture = (is_float(recipe.dtype) || recipe.dtype == DType::kUint8) &&
                          std::min(layout->height.value(), layout->width.value()) >= kLeastPictureSide;
  if (options.random_pictures && is_picture) recipe.picture = layout;
  const Preprocessing& preprocessing = options.preprocessing;
  const int64_t given_channels = std::max(std::ssize(preprocessing.mean), std::ssize(preprocessing.deviation));
  const bool is_meant = is_only_input || given_channels <= layout->channels;
  if (is_float(recipe.dtype) && preprocessing != Preprocessing() && is_meant && !options.input_range) {
    use_pixel_range(*layout, preprocessing, recipe);
  }
  return recipe;
}

Tensor draw_picture(const Recipe& recipe, Random& random) {
  const ImageLayout& layout = *recipe.picture;
  const Image image = draw_synthetic_image(layout.width.value(), layout.height.value(), random);
  if (recipe.dtype == DType::kUint8) return ImageInput(recipe.dtype, layout, {}).tensor_of(image);
  std::vector<float> values = ImageInput(DType::kFloat32, layout, {}).tensor_of(image).to_floats();
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / recipe.channel_stride % recipe.lowest.size();
    values[i] = recipe.lowest[channel] + values[i] * (recipe.highest[channel] - recipe.lowest[channel]);
  }
  return Tensor::of(recipe.extents, values).cast(recipe.dtype);
}

Tensor draw(const Recipe& recipe, Random& random) {
  if (recipe.picture) return draw_picture(recipe, random);
  TensorDraft draft(DType::kFloat32, recipe.extents);
  const std::span<float> values = draft.values<float>();
  const bool wants_floats = is_float(recipe.dtype);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / recipe.channel_stride % recipe.lowest.size();
    values[i] = wants_floats ? random.uniform(recipe.lowest[channel], recipe.highest[channel])
                             : static_cast<float>(random.integer(0, recipe.highest_integer));
  }
  return draft.finish().cast(recipe.dtype);
}

Datum draw_sequence(const Recipe& recipe, Random& random) {
  Datum::Sequence sequence{recipe.dtype, {}};
  for (int i = 0; i < kSequenceLength; ++i) {
    sequence.items.push_back(draw(recipe, random));
  }
  return sequence;
}

class RandomDataset final : public Dataset {
 public:
  RandomDataset(std::span<const Port> inputs, std::vector<Recipe> recipes, int64_t size)
      : inputs_(inputs.begin(), inputs.end()), recipes_(std::move(recipes)), size_(size) {}

  int64_t size() const override { return size_; }

  std::vector<Tensor> sample(int64_t index) const override { return tensors_of(data(index), inputs_); }

  std::vector<Datum> data(int64_t index) const override {
    check_index(*this, index);
    Random random(Random(index).bits());
    std::vector<Datum> values;
    for (size_t i = 0; i < recipes_.size(); ++i) {
      values.push_back(inputs_[i].type.is_sequence ? draw_sequence(recipes_[i], random) : draw(recipes_[i], random));
    }
    return values;
  }

  std::string name(int64_t index) const override { return fmt::format("random[{}]", index); }

 private:
  std::vector<Port> inputs_;
  std::vector<Recipe> recipes_;
  int64_t size_;
};

}  // namespace

std::unique_ptr<Dataset> open_random(std::span<const Port> inputs, const DatasetOptions& options) {
  if (options.random_samples < 1) {
    fail_usage("cannot draw {} random samples; ask for 1 or more", options.random_samples);
  }
  const SymbolSizes symbols = choose_symbol_sizes(inputs, options);
  std::vector<Recipe> recipes;
  for (const Port& input : inputs) {
    recipes.push_back(choose_recipe(input, symbols, options, inputs.size() == 1));
  }
  return std::make_unique<RandomDataset>(inputs, std::move(recipes), inputs.empty() ? 1 : options.random_samples);
}

}  // namespace edgewise
