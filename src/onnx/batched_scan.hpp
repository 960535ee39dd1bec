#pragma once

#include "onnx/proto.hpp"

namespace edgewise {

/// A Scan of opset 8, which has a batch axis and a length for each entry of the batch, as a later Scan over the batch
/// around one over the sequence. The nodes that it adds are named after `source`.
NodeProto unbatch_scan(const NodeProto& node, const std::string& source);

}  // namespace edgewise
