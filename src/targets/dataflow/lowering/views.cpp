#include "targets/dataflow/lowering/views.hpp"

#include <algorithm>
#include <numeric>

namespace edgewise::dataflow {

StridedView dense_view(const Extents& extents) { return {extents, strides_of(extents)}; }

StridedView permuted(StridedView view, const Permutation& permutation) {
  std::ranges::copy(permute(view.extents, permutation), view.extents.begin());
  std::ranges::copy(permute(view.strides, permutation), view.strides.begin());
  return view;
}

StridedView broadcast_view(const StridedView& view, const Extents& extents) {
  StridedView result = {extents, Extents(extents.size(), 0), view.offset};
  const size_t added = extents.size() - view.extents.size();
  for (size_t axis = 0; axis < view.extents.size(); ++axis) {
    if (view.extents[axis] > 1) result.strides[added + axis] = view.strides[axis];
  }
  return result;
}

std::optional<StridedView> reshaped_view(const StridedView& view, const Extents& extents) {
  StridedView result = {extents, Extents(extents.size(), 0), view.offset};
  // From the last axis on, the old axes merge into a run of evenly spaced elements, which the new ones use up.
  size_t old_axis = view.extents.size();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = extents.size(); axis-- > 0;) {
    while (run % extents[axis] != 0) {
      if (view.extents[--old_axis] == 1) continue;
      if (run == 1) stride = view.strides[old_axis];
      if (view.strides[old_axis] != run * stride) return std::nullopt;
      run *= view.extents[old_axis];
    }
    result.strides[axis] = stride;
    stride *= extents[axis];
    run /= extents[axis];
  }
  return result;
}

Permutation arrival_order(const StridedView& view, size_t count) {
  Permutation order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto is_broadcast = [&](int64_t axis) { return view.extents[axis] > 1 && view.strides[axis] <= 0; };
  if (std::ranges::any_of(order, is_broadcast)) return order;
  const auto spacing = [&](int64_t axis) { return view.extents[axis] == 1 ? INT64_MAX : view.strides[axis]; };
  std::ranges::stable_sort(order, std::greater(), spacing);
  return order;
}

}  // namespace edgewise::dataflow
