#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "ir/interpreter.hpp"
#include "ir/text.hpp"
#include "ops/inference.hpp"
#include "support/tensors.hpp"

// Tables of one-node graphs in the text form. The result that a case checks is called y.

namespace edgewise::testing {

inline Graph graph_of_statement(const std::string& inputs, const std::string& statement) {
  return parse_graph("graph(" + inputs + ") {\n" + statement + "\nreturn y\n}");
}

inline Tensor result_of_statement(const std::string& statement) {
  return interpret(graph_of_statement("", statement), std::vector<Tensor>()).front();
}

inline Tensor tensor_of_text(const std::string& text) { return result_of_statement("y = " + text); }

struct ResultCase {
  const char* statement;
  const char* expected;
};

inline void expect_results(const std::vector<ResultCase>& cases) {
  for (const auto& [statement, expected] : cases) {
    SCOPED_TRACE(statement);
    const Tensor wanted = tensor_of_text(expected);
    const Tensor actual = result_of_statement(statement);
    EXPECT_TRUE(is_float(wanted.dtype()) ? close(actual, wanted, 1e-6) : identical(actual, wanted));
  }
}

struct InferenceCase {
  const char* inputs;
  const char* statement;
  const char* expected;
};

/// `expected` is the type of y.
inline void expect_inferred(const std::vector<InferenceCase>& cases) {
  for (const auto& [inputs, statement, expected] : cases) {
    const Graph wanted = graph_of_statement(std::string("y: ") + expected, "");
    EXPECT_EQ(graph_of_statement(inputs, statement).sorted_nodes().back()->output(0)->type().to_string(),
              wanted.inputs()[0]->type().to_string())
        << statement;
  }
}

inline void expect_bad_input(FunctionRef<void()> action, const std::string& part_of_message) {
  try {
    action();
    ADD_FAILURE() << "no error says: " << part_of_message;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kBadInput) << error.what();
    EXPECT_NE(std::string(error.what()).find(part_of_message), std::string::npos) << error.what();
  }
}

/// `expected` is a part of the message.
inline void expect_refused(const std::vector<InferenceCase>& cases) {
  for (const InferenceCase& test : cases) {
    SCOPED_TRACE(test.statement);
    expect_bad_input([&] { graph_of_statement(test.inputs, test.statement); }, test.expected);
  }
}

/// `expected` is the number of multiply-accumulates.
inline void expect_macs(const std::vector<InferenceCase>& cases) {
  for (const auto& [inputs, statement, expected] : cases) {
    const Graph graph = graph_of_statement(inputs, statement);
    const Node& node = *graph.sorted_nodes().back();
    std::vector<const Fact*> facts;
    for (const Value* input : node.inputs()) {
      facts.push_back(&input->fact());
    }
    EXPECT_EQ(count_macs(node.op(), facts, node.output(0)->fact()).to_string(), Dim::parse(expected).to_string())
        << statement;
  }
}

}  // namespace edgewise::testing
