#include "data/stacking.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

/// One way to read an array: as `runs` blocks that each fit the input.
struct Reading {
  int64_t runs = 1;
  Extents extents;
};

bool fits(const Extents& extents, const Type& type) {
  if (!type.shape) return true;
  const auto agrees = [](int64_t extent, const Dim& dim) { return !dim.is_static() || dim == extent; };
  return std::equal(extents.begin(), extents.end(), type.shape->begin(), type.shape->end(), agrees);
}

/// Every reading that fits, the most natural first.
std::vector<Reading> readings_of(const Extents& extents, const Type& type) {
  std::vector<Reading> readings = {{1, extents}};
  if (!extents.empty() && extents[0] > 0) {
    readings.push_back({extents[0], Extents(extents.begin() + 1, extents.end())});
    const bool has_fixed_batch = type.shape && !type.shape->empty() && type.shape->front().is_static();
    Extents batch = extents;
    batch[0] = has_fixed_batch ? type.shape->front().value() : 1;
    if (batch[0] > 0 && extents[0] % batch[0] == 0) readings.push_back({extents[0] / batch[0], batch});
  }
  Extents with_batch = {1};
  with_batch.insert(with_batch.end(), extents.begin(), extents.end());
  readings.push_back({1, with_batch});
  std::erase_if(readings, [&](const Reading& reading) { return !fits(reading.extents, type); });
  return readings;
}

std::string way_out(const Extents& extents, const Type& type) {
  if (extents.size() >= 3) {
    Extents channels_first = extents;
    std::rotate(channels_first.end() - 3, channels_first.end() - 1, channels_first.end());
    if (!readings_of(channels_first, type).empty()) return "the data looks channels-last (NHWC); transpose it to NCHW";
    Extents channels_last = extents;
    std::rotate(channels_last.end() - 3, channels_last.end() - 2, channels_last.end());
    if (!readings_of(channels_last, type).empty()) return "the data looks channels-first (NCHW); transpose it to NHWC";
  }
  if (!extents.empty() && extents[0] == 0) return "it holds no samples";
  return "give an array of that shape, or whole batches of it stacked along axis 0";
}

void check_convertible(DType dtype, const Port& input) {
  if (is_float(dtype) && !is_float(input.type.dtype) && input.type.dtype != DType::kUnknown) {
    fail("the input '{}' takes {}, but its array is {}; round it and convert it with astype", input.name,
         name_of(input.type.dtype), name_of(dtype));
  }
}

/// Floats may round, but not overflow. Integers must keep their values.
Tensor convert(const Tensor& tensor, const Port& input) {
  const DType dtype = input.type.dtype;
  if (dtype == tensor.dtype() || dtype == DType::kUnknown) return tensor;
  Tensor converted = tensor.cast(dtype);
  const std::vector<double> before = tensor.to_doubles();
  const std::vector<double> after = converted.to_doubles();
  const bool may_round = is_float(tensor.dtype());
  for (size_t i = 0; i < before.size(); ++i) {
    if (may_round ? std::isinf(after[i]) && !std::isinf(before[i]) : after[i] != before[i]) {
      fail("the input '{}' takes {}, which cannot hold the value {} of its {} array", input.name, name_of(dtype),
           before[i], name_of(tensor.dtype()));
    }
  }
  return converted;
}

/// An empty array can state any number of samples in a few bytes.
void check_backed(int64_t samples, int64_t values) {
  constexpr int64_t kMostEmptySamples = 65536;
  if (samples > std::max(values, kMostEmptySamples)) {
    fail("the arrays state {} with no values in them; check their shapes for a size of 0", count_of(samples, "sample"));
  }
}

bool has_open_batch(const Type& type) { return type.shape && !type.shape->empty() && !type.shape->front().is_static(); }

}  // namespace

SampleStack::SampleStack(std::vector<StoredArray> arrays, std::span<const Port> inputs, bool split_batch) {
  int64_t values = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_convertible(arrays.at(i).dtype, inputs[i]);
    values = checked_add(values, count_elements(arrays[i].extents));
    feeds_.push_back({inputs[i], std::move(arrays[i])});
  }
  if (feeds_.empty()) return;
  const int64_t runs = find_runs();
  if (split_batch) samples_per_run_ = split_open_batch();
  size_ = checked_multiply(runs, samples_per_run_);
  check_backed(size_, values);
}

/// Picks a reading of each array such that all agree on the number of runs.
int64_t SampleStack::find_runs() {
  std::vector<std::vector<Reading>> choices;
  std::vector<std::string> counts;
  for (const Feed& feed : feeds_) {
    const Extents& extents = feed.array.extents;
    const Type& type = feed.input.type;
    choices.push_back(readings_of(extents, type));
    if (choices.back().empty()) {
      fail("the input '{}' takes {}, but its array has the shape {}: {}", feed.input.name, type.to_string(),
           format_shape(shape_of(extents)), way_out(extents, type));
    }
    counts.push_back(fmt::format("'{}' has {} ({} for {})", feed.input.name, choices.back().front().runs,
                                 format_shape(shape_of(extents)), type.to_string()));
  }
  for (const Reading& candidate : choices.front()) {
    size_t agreeing = 0;
    for (size_t i = 0; i < feeds_.size(); ++i) {
      const auto agrees = [&](const Reading& reading) { return reading.runs == candidate.runs; };
      const auto reading = std::find_if(choices[i].begin(), choices[i].end(), agrees);
      if (reading == choices[i].end()) break;
      feeds_[i].run_extents = reading->extents;
      ++agreeing;
    }
    if (agreeing == feeds_.size()) return candidate.runs;
  }
  fail("the inputs disagree on the number of samples: {}; stack as many for each along axis 0", join(counts));
}

/// The batch is axis 0 of the first input where that is open. It recurs wherever its symbol does, and, as exporters
/// often name each axis anew, on any open axis 0 of the same size. Inputs without it go whole with every sample.
int64_t SampleStack::split_open_batch() {
  const auto is_batched = [](const Feed& feed) { return has_open_batch(feed.input.type); };
  const auto leader = std::find_if(feeds_.begin(), feeds_.end(), is_batched);
  if (leader == feeds_.end()) return 1;
  const Dim batch = leader->input.type.shape->front();
  const int64_t size = leader->run_extents.front();
  if (size == 0) fail("the array for the input '{}' holds no samples", leader->input.name);

  for (Feed& feed : feeds_) {
    const Shape shape = feed.input.type.shape.value_or(Shape());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t extent = feed.run_extents[axis];
      if (shape[axis] == batch && extent != size) {
        fail("the inputs disagree on the number of samples: '{}' has {} and '{}' has {}; give as many for each",
             leader->input.name, size, feed.input.name, extent);
      }
      if (shape[axis] == batch || (axis == 0 && is_batched(feed) && extent == size)) feed.split_axes.push_back(axis);
    }
  }
  return size;
}

Tensor SampleStack::load(const Feed& feed, int64_t index) const {
  StridedView view{feed.run_extents, strides_of(feed.run_extents)};
  for (const size_t axis : feed.split_axes) {
    view.extents[axis] = 1;
    view.offset += index % samples_per_run_ * view.strides[axis];
  }
  if (feed.split_axes == std::vector<size_t>{0}) return feed.array.block(index, view.extents);
  const Tensor run = feed.array.block(index / samples_per_run_, feed.run_extents);
  return feed.split_axes.empty() ? run : materialize(run, view);
}

std::vector<Tensor> SampleStack::sample(int64_t index) const {
  std::vector<Tensor> tensors;
  for (const Feed& feed : feeds_) {
    tensors.push_back(convert(load(feed, index), feed.input));
  }
  return tensors;
}

}  // namespace edgewise
