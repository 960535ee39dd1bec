#pragma once

#include <map>
#include <set>

#include "onnx/proto.hpp"
#include "ops/fact.hpp"

namespace edgewise {

/// What becomes of a node of the main graph in an excerpt.
enum class Fate {
  kKept,
  kCut,       // those of its results that are read become inputs
  kBypassed,  // its readers take its first input
};

/// A model as its file spells it, from which parts can be taken. It need be neither valid nor known to Edgewise.
class Excerpts {
 public:
  explicit Excerpts(const std::string& path);

  const ModelProto& whole() const { return whole_; }

  /// The paths of its external data.
  const std::set<std::string>& data_files() const { return data_files_; }

  /// The nodes that have a fate, in order. Constants come and go with their readers.
  size_t size() const { return nodes_.size(); }

  bool can_bypass(size_t node) const;

  /// Keeps again each node without which another would have an input of unknown type.
  std::vector<Fate> completed(std::vector<Fate> fates) const;

  /// The fates have been completed.
  ModelProto take(const std::vector<Fate>& fates) const;

 private:
  void learn_types(const std::string& path);
  bool has_type(const std::string& value) const;
  ValueInfoProto describe(const std::string& value) const;
  std::vector<NodeProto> kept_nodes(const std::vector<Fate>& fates) const;
  void add_sources(const std::vector<NodeProto>& nodes, GraphProto& graph) const;
  void add_outputs(const std::vector<NodeProto>& nodes, GraphProto& graph) const;

  SharedBytes file_;
  ModelProto whole_;
  std::set<std::string> data_files_;
  std::vector<const NodeProto*> nodes_;
  std::map<std::string, const NodeProto*> constants_;
  std::set<std::string> captured_;  // by bodies
  std::set<std::string> used_;      // by any node, or as an output
  std::map<std::string, TypeProto> types_;
  std::map<std::string, Tensor> known_;  // the results that are the same in every run, such as shapes
};

}  // namespace edgewise
