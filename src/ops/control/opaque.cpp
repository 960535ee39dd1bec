#include "ops/control/opaque.hpp"

#include "base/error.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {

void Opaque::infer(Inference& node) const {
  for (size_t i = 0; i < node.output_count(); ++i) {
    node.output(i).type = outputs.at(i).value_or(Type());
  }
}

void Opaque::eval(Evaluation& /*node*/) const { fail("{} is not supported, so the model cannot run", qualified_name); }

}  // namespace edgewise::ops
