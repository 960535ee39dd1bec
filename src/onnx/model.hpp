#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "ir/graph.hpp"

namespace edgewise {

/// What an ONNX file says beside its graph. The defaults suit a graph that came from no file.
struct ModelInfo {
  int opset = 17;
  int64_t ir_version = 8;
  std::string producer;
  std::string producer_version;
  std::string graph_name;
  std::string doc;
  std::string graph_doc;
  std::string domain;
  int64_t model_version = 0;
  std::vector<std::pair<std::string, std::string>> metadata_props;

  /// The outputs' types as the file declares them. They are often wrong, so only export looks at them, for what
  /// inference leaves open. A size without a name is unknown.
  std::vector<Port> declared_outputs;

  /// As the file has them, subgraphs and Constant nodes included.
  std::map<std::string, int64_t> operator_counts;
};

struct Model {
  Graph graph;
  ModelInfo info;
};

/// The weights stay in the mapped file. One error lists every node that cannot be imported, and errors name the file.
Model load_onnx(const std::string& path);

/// `path` is for messages and for finding external data.
Model parse_onnx(SharedBytes bytes, const std::string& path);

struct ExportedModel {
  std::string bytes;
  int opset = 0;
  std::map<std::string, int64_t> operator_counts;
};

/// Without `opset`, keeps the model's own, and raises it only for a node that cannot be spelled in older operators.
/// With one, such a node is an error. Equal models give equal bytes.
ExportedModel export_onnx(const Model& model, std::optional<int> opset = std::nullopt);

}  // namespace edgewise
