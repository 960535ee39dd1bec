#pragma once

#include "tensor/tensor.hpp"

namespace edgewise {

/// Reads a file that holds one ONNX TensorProto, as those of a `test_data_set_N` folder do.
NamedTensor decode_tensor_proto(const SharedBytes& contents);

}  // namespace edgewise
