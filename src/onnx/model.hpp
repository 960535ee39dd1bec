#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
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

  /// As the file has them, subgraphs and Constant nodes included. A call of a local function counts as its nodes.
  std::map<std::string, int64_t> operator_counts;

  /// The versions of the domains other than ONNX's own.
  std::map<std::string, int64_t> domain_versions;

  /// The paths of its external data, which saving must not write over.
  std::set<std::string> data_files;

  /// The results of the QuantizeLinear and DequantizeLinear nodes that have no `axis`, which not every reader takes
  /// as 1.
  std::set<std::string> implicit_axes;

  /// Export then writes the usual attributes of common layers even where they have their defaults.
  bool spells_defaults = false;
};

struct Model {
  Graph graph;
  ModelInfo info;
};

/// What import does with an operator that Edgewise does not know.
enum class UnknownOperators {
  kRefuse,  // for a model that is to run
  kKeep,    // as an opaque node, which export writes back untouched
};

/// The weights stay in the mapped file. One error lists every node that cannot be imported, and errors name the file.
Model load_onnx(const std::string& path, UnknownOperators unknown = UnknownOperators::kRefuse);

/// `path` is for messages and for finding external data.
Model parse_onnx(SharedBytes bytes, const std::string& path, UnknownOperators unknown = UnknownOperators::kRefuse);

struct ExportedModel {
  std::string bytes;
  int opset = 0;
  std::map<std::string, int64_t> operator_counts;
};

/// Without `opset`, keeps the model's own, and raises it only for a node that cannot be spelled in older operators.
/// With one, such a node is an error. Equal models give equal bytes.
ExportedModel export_onnx(const Model& model, std::optional<int> opset = std::nullopt);

struct SavedModel {
  int64_t file_bytes = 0;  // with the external data
  int opset = 0;
  std::map<std::string, int64_t> operator_counts;
  std::optional<std::string> data_path = std::nullopt;  // of the external data, if there is any
};

/// Exports to a file, whole or not at all, without a second copy of the weights in memory. Those of a model that would
/// pass 2 GB go beside it, into `path` + ".data".
SavedModel save_onnx(const Model& model, const std::string& path, std::optional<int> opset = std::nullopt);

struct ModelProto;

/// The same for messages as they stand. It tells only the size and the data's path.
SavedModel save_proto(ModelProto proto, const std::string& path, const ModelInfo& source = {});

}  // namespace edgewise
