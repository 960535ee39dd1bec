#pragma once

#include <string>
#include <vector>

#include "ops/op.hpp"

// Tables of operator tests in the text form. `call` is one node, such as "Add(x, float32[] {1})", and `inputs` declares
// the values that it names, such as "x: float32[N, 3]".

namespace edgewise::testing {

/// "int64[2] {1, 2}".
Tensor parse_tensor(const std::string& text);

struct ValueCase {
  std::string call;
  std::vector<std::string> results;
};

/// Floats must agree within 1e-6 of the largest, unless they are identical.
void expect_values(const std::vector<ValueCase>& cases);

struct FactCase {
  std::string inputs;
  std::string nodes;     // the last of which defines y
  std::string expected;  // the type of y, with ? for unknown sizes, then its elements if known: "int64[2] {N, 3}"
};

void expect_facts(const std::vector<FactCase>& cases);

struct RejectionCase {
  std::string call;
  std::string message;  // a part of it
  size_t outputs = 1;
};

void expect_rejections(const std::vector<RejectionCase>& cases);

struct ReadCase {
  int opset;
  std::string op_type;
  std::vector<Field> attributes;
  std::vector<std::string> inputs;
  std::vector<std::string> results;
};

/// Reads each node, which must use up its attributes, and runs it.
void expect_reads(const std::vector<ReadCase>& cases);

struct WriteCase {
  int opset;
  std::string inputs;
  std::string call;
  std::string expected;  // "Pad(x, [1, 1]) mode=edge", "needs 11" or "needs no opset"
  size_t outputs = 1;
};

void expect_writes(const std::vector<WriteCase>& cases);

struct GraphCase {
  std::string inputs;
  std::string call;
  size_t count = 1;  // of the nodes in an expansion, or of the outputs for a relayout
};

/// These compare with the node itself on random data. Open sizes are 2 for the expansions, which do not know that.
void expect_expansions(const std::vector<GraphCase>& cases);
void expect_channels_last(const std::vector<GraphCase>& cases);

/// Whether the node agrees to a transpose.
bool can_relayout(const GraphCase& test, const Permutation& permutation);

}  // namespace edgewise::testing
