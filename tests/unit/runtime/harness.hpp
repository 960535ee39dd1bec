#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/context.hpp"
#include "support/tensors.hpp"

namespace edgewise::testing {

/// The tolerance that asks for the interpreter's very bits.
inline constexpr double kExact = 0;

/// The one for float sums, whose order differs from the interpreter's.
inline constexpr double kRounding = 1e-5;

/// An engine with a step for each node of the graph as it stands.
Engine engine_of(const Graph& graph);
std::shared_ptr<const Executable> executable_of(const Graph& graph, std::string_view instruction_set = "");

/// "affine view reference": the kernel of each step, or else how it runs.
std::string methods_of(const Context& context);

/// Runs the graph on every instruction set, with one thread and with three. All must agree in every bit, and match the
/// interpreter within `tolerance`. Returns `methods_of` the run.
std::string checked_run(const Graph& graph, const std::vector<Tensor>& inputs, double tolerance = kExact);

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.integer(0, std::ssize(choices) - 1)];
}

}  // namespace edgewise::testing
