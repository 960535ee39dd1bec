#pragma once

#include <map>

#include "ops/classical/derived.hpp"
#include "ops/op.hpp"

namespace edgewise::ops {

/// Counts the n-grams of a pool in each row of integer tokens.
struct TfIdfVectorizer {
  enum class Mode { kTf, kIdf, kTfIdf };

  /// The pool as a trie, whose root is prefix 0.
  struct Pool {
    std::map<std::pair<size_t, int64_t>, size_t> longer_prefix;  // by prefix and next token
    std::vector<std::optional<int64_t>> columns;                 // of each prefix that is a whole n-gram
    int64_t width = 0;
  };

  int64_t max_gram_length = 1;
  int64_t max_skip_count = 0;
  int64_t min_gram_length = 1;
  Mode mode = Mode::kTf;
  std::vector<int64_t> ngram_counts = {};  // where in the pool the n-grams of each length begin
  std::vector<int64_t> ngram_indexes = {};
  std::vector<int64_t> pool_int64s = {};
  std::vector<float> weights = {};  // by column, as ONNX's reference and ONNX Runtime take them
  Derived<Pool> pool = {};

  static std::string_view name() { return "TfIdfVectorizer"; }
  void fields(Fields& field);
  static Traits traits() { return {.since_opset = 9}; }
  void infer(Inference& node) const;
  void eval(Evaluation& node) const;
  int64_t work(const Inference& node) const;
  static void read(NodeReader& node);
  void write(NodeWriter& node) const;
};

}  // namespace edgewise::ops
