#include "ops/layers/dataflow_region.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {

void DataflowRegion::fields(Fields& field) {
  field("output_dtypes", output_dtypes);
  field("output_ranks", output_ranks);
  field("output_extents", output_extents);
  field("model_macs", model_macs);
}

Traits DataflowRegion::traits() {
  return {.inputs = {kFirstTensor + 1, kAnyNumber},
          .outputs = {1, kAnyNumber},
          .since_opset = 0,
          .quant_role = QuantRole::kWeighted,
          .runs_on_device = true};
}

void DataflowRegion::infer(Inference& node) const {
  if (output_dtypes.size() != node.output_count() || output_ranks.size() != node.output_count() || model_macs < 0) {
    fail("its lists do not fit each other");
  }
  if (std::ranges::any_of(output_extents, [](int64_t extent) { return extent < 1; })) fail("an output is empty");
  std::span<const int64_t> rest = output_extents;
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (output_ranks[i] < 0 || output_ranks[i] > std::ssize(rest)) fail("its lists do not fit each other");
    const std::optional<DType> dtype = dtype_with_code(output_dtypes[i]);
    if (!dtype) fail("its output {} has the element type {}, which does not exist", i, output_dtypes[i]);
    node.set_dtype(*dtype, i);
    node.set_shape({rest.begin(), rest.begin() + output_ranks[i]}, i);
    rest = rest.subspan(output_ranks[i]);
  }
  node.expect_dtype(kImage, DType::kUint8);
  for (size_t i = kFirstTensor; i < node.input_count(); ++i) {
    node.dtype(i);  // fails for a sequence, and for one that is left out
  }
}

void DataflowRegion::eval(Evaluation& /*node*/) { fail("only an engine runs code for a fabric"); }

}  // namespace edgewise::ops
