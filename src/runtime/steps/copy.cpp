// The operators that only move data, each as a few strided copies.

#include <algorithm>
#include <numeric>

#include "ops/movement/concat.hpp"
#include "ops/movement/depth_to_space.hpp"
#include "ops/movement/expand.hpp"
#include "ops/movement/gather.hpp"
#include "ops/movement/pad.hpp"
#include "ops/movement/slice.hpp"
#include "ops/movement/transpose.hpp"
#include "runtime/steps/gathering.hpp"
#include "runtime/steps/strided_copy.hpp"

namespace edgewise::runtime {
namespace {

/// Some copies, made in order.
class Copies {
 public:
  // In place of an input: one element that is zero, and what earlier copies wrote.
  static constexpr size_t kZero = kAnyNumber;
  static constexpr size_t kOutput = kAnyNumber - 1;

  explicit Copies(const LaunchRequest& request) : element_size_(static_cast<int64_t>(size_of(request.dtype(0)))) {}

  void add(size_t input, const StridedView& from, size_t output, const StridedView& to) {
    if (count_elements(from.extents) > 0) copies_.push_back({input, output, StridedCopy(from, to, element_size_)});
  }

  Launch launch() const {
    const auto run = [copies = copies_](const StepData& data) {
      const std::array<std::byte, sizeof(double)> zero = {};
      for (const Copy& copy : copies) {
        std::byte* to = data.outputs[copy.output];
        const std::byte* from = copy.input == kOutput ? to : data.input(copy.input);
        copy.plan.run(data, copy.input == kZero ? zero.data() : from, to);
      }
    };
    return {"copy", run};
  }

 private:
  struct Copy {
    size_t input;
    size_t output;
    StridedCopy plan;
  };

  int64_t element_size_;
  std::vector<Copy> copies_;
};

/// `count` entries from `first` on along one axis of a view.
StridedView narrowed(StridedView view, size_t axis, int64_t first, int64_t count) {
  view.offset += first * view.strides[axis];
  view.extents[axis] = count;
  return view;
}

StridedView transpose_view(const Extents& extents, Permutation permutation) {
  if (permutation.empty()) {
    permutation.resize(extents.size());
    std::iota(permutation.rbegin(), permutation.rend(), 0);
  }
  return {permute(extents, permutation), permute(strides_of(extents), permutation)};
}

StridedView tile_view(const Extents& extents, const Extents& tiled) {
  const Extents strides = strides_of(extents);
  StridedView view;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    view.extents.insert(view.extents.end(), {tiled[axis] / extents[axis], extents[axis]});
    view.strides.insert(view.strides.end(), {0, strides[axis]});
  }
  return view;
}

/// For constant indices that are in range and evenly spaced, or are evenly spaced rows of such, as in a channel
/// shuffle.
std::optional<StridedView> gather_view(const LaunchRequest& request, const ops::Gather& gather) {
  if (request.constant(1) == nullptr) return std::nullopt;
  StridedView view = whole(request.extents(0));
  const size_t axis = normalize_axis(gather.axis, view.extents.size());
  const int64_t size = view.extents[axis];
  std::vector<int64_t> indices = request.constant(1)->to_integers();
  for (int64_t& index : indices) {
    if (index < -size || index >= size) return std::nullopt;
    if (index < 0) index += size;
  }
  const int64_t count = std::ssize(indices);
  const int64_t step = count > 1 ? indices[1] - indices[0] : 1;
  int64_t row = 1;
  while (row < count && indices[row] - indices[row - 1] == step) {
    ++row;
  }
  const int64_t row_step = row < count ? indices[row] - indices[0] : 0;
  if (count % row != 0) return std::nullopt;
  for (int64_t i = 0; i < count; ++i) {
    if (indices[i] != indices[0] + i / row * row_step + i % row * step) return std::nullopt;
  }
  view = narrowed(view, axis, indices[0], row);
  const int64_t stride = view.strides[axis];
  view.strides[axis] *= step;
  view.extents.insert(view.extents.begin() + static_cast<ptrdiff_t>(axis), count / row);
  view.strides.insert(view.strides.begin() + static_cast<ptrdiff_t>(axis), row_step * stride);
  return view;
}

/// For the operators whose result is one view of their input.
std::optional<StridedView> view_of(const LaunchRequest& request) {
  const Extents input = request.extents(0);
  const Extents output = request.output_extents();
  if (const auto* transpose = request.as<ops::Transpose>()) return transpose_view(input, transpose->perm);
  if (const auto* shuffle = request.as<ops::DepthToSpace>()) return shuffle->view(input);
  if (const auto* unshuffle = request.as<ops::SpaceToDepth>()) return unshuffle->view(input);
  if (const auto* gather = request.as<ops::Gather>()) return gather_view(request, *gather);
  if (request.as<ops::Expand>() != nullptr) return StridedView{output, broadcast_strides(input, output.size())};
  if (request.as<ops::Tile>() != nullptr) return tile_view(input, output);
  if (request.as<ops::Slice>() != nullptr && request.is_constant_from(1)) {
    return ops::slice_view(input, *request.constant(1), *request.constant(2), request.constant(3), request.constant(4));
  }
  return std::nullopt;
}

Launch plan_view(const LaunchRequest& request, const StridedView& view) {
  const bool keeps_all = count_elements(view.extents) == count_elements(request.extents(0));
  if (keeps_all && StridedCopy(view, whole(view.extents), 1).is_plain()) return Launch::view();
  Copies copies(request);
  copies.add(0, view, 0, whole(view.extents));
  return copies.launch();
}

Launch plan_concat(const LaunchRequest& request, const ops::Concat& concat) {
  const StridedView output = whole(request.output_extents());
  const size_t axis = normalize_axis(concat.axis, output.extents.size());
  Copies copies(request);
  int64_t first = 0;
  for (size_t input = 0; input < request.inputs.size(); ++input) {
    const Extents part = request.extents(input);
    if (count_elements(part) == 0) continue;
    copies.add(input, whole(part), 0, narrowed(output, axis, first, part[axis]));
    first += part[axis];
  }
  return copies.launch();
}

Launch plan_split(const LaunchRequest& request, const ops::Split& split) {
  const StridedView input = whole(request.extents(0));
  const size_t axis = normalize_axis(split.axis, input.extents.size());
  Copies copies(request);
  int64_t first = 0;
  for (size_t output = 0; output < request.outputs.size(); ++output) {
    const Extents part = request.output_extents(output);
    copies.add(0, narrowed(input, axis, first, part[axis]), output, whole(part));
    first += part[axis];
  }
  return copies.launch();
}

/// What a border of `count` entries, before or after `inside`, copies from there. Nothing if it is wider than that.
std::optional<StridedView> border_source(ops::Pad::Mode mode, const StridedView& inside, size_t axis, int64_t count,
                                         bool is_before) {
  using Mode = ops::Pad::Mode;
  const int64_t size = inside.extents[axis];
  if (mode == Mode::kEdge) {
    StridedView source = narrowed(inside, axis, is_before ? 0 : size - 1, count);
    source.strides[axis] = 0;
    return source;
  }
  if (count > (mode == Mode::kWrap ? size : size - 1)) return std::nullopt;
  if (mode == Mode::kWrap) return narrowed(inside, axis, is_before ? size - count : 0, count);
  StridedView source = narrowed(inside, axis, is_before ? count : size - 2, count);
  source.strides[axis] *= -1;
  return source;
}

/// Copies the input to its place, and then grows that part of the output by two borders on each axis.
std::optional<Launch> plan_pad(const LaunchRequest& request, const ops::Pad& pad) {
  if (request.constant(1) == nullptr || !request.is_constant_from(3)) return std::nullopt;
  const Extents input = request.extents(0);
  const std::vector<int64_t> pads = request.constant(1)->to_integers();
  if (std::any_of(pads.begin(), pads.end(), [](int64_t amount) { return amount < 0; })) return std::nullopt;
  std::vector<int64_t> axes(input.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (request.has(3)) axes = request.constant(3)->to_integers();

  StridedView inside = whole(request.output_extents());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalize_axis(axes[i], input.size());
    inside = narrowed(inside, axis, pads[i], input[axis]);
  }
  Copies copies(request);
  copies.add(0, whole(input), 0, inside);

  const size_t value = request.has(2) && count_elements(request.extents(2)) > 0 ? 2 : Copies::kZero;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalize_axis(axes[i], input.size());
    const int64_t before = pads[i];
    const int64_t after = pads[axes.size() + i];
    for (const bool is_before : {true, false}) {
      const int64_t count = is_before ? before : after;
      const StridedView border = narrowed(inside, axis, is_before ? -before : input[axis], count);
      if (pad.mode == ops::Pad::Mode::kConstant) {
        copies.add(value, {border.extents, Extents(input.size(), 0)}, 0, border);
      } else if (const std::optional<StridedView> source = border_source(pad.mode, inside, axis, count, is_before)) {
        copies.add(Copies::kOutput, *source, 0, border);
      } else {
        return std::nullopt;
      }
    }
    inside = narrowed(inside, axis, -before, before + input[axis] + after);
  }
  return copies.launch();
}

}  // namespace

std::optional<Launch> plan_copy(const LaunchRequest& request) {
  if (const auto* concat = request.as<ops::Concat>()) return plan_concat(request, *concat);
  if (const auto* split = request.as<ops::Split>()) return plan_split(request, *split);
  if (const auto* pad = request.as<ops::Pad>()) return plan_pad(request, *pad);
  if (const std::optional<StridedView> view = view_of(request)) return plan_view(request, *view);
  return plan_gathering(request);
}

}  // namespace edgewise::runtime
