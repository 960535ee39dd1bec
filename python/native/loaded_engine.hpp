#pragma once

#include "arrays.hpp"
#include "context_pool.hpp"

namespace edgewise::python {

/// An engine, as edgewise.Engine holds it.
class LoadedEngine {
 public:
  LoadedEngine(std::shared_ptr<const Executable> executable, int threads);

  /// Inputs that are not yet dense arrays of the right type go through `adapt(index, value)`. It returns None where the
  /// names are not those of the inputs.
  nb::object run(const nb::dict& inputs, nb::handle adapt);

  /// The target, the instruction set, and the fields of each edgewise.Port.
  nb::object describe() const;

  nb::bytes serialize() const;
  void save(const nb::bytes& path) const;

 private:
  Datum read_input(size_t index, nb::handle value, nb::handle adapt, Borrowings& borrowings);

  std::shared_ptr<const Executable> executable_;
  ContextPool contexts_;
  Numpy numpy_;
  std::vector<Port> inputs_;
  std::vector<nb::object> input_names_;
  std::vector<nb::object> output_names_;
};

}  // namespace edgewise::python
