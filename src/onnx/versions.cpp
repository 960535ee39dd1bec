#include "onnx/versions.hpp"

#include "base/error.hpp"

namespace edgewise {

std::optional<int> default_opset(std::span<const OpsetProto> imports) {
  for (const OpsetProto& opset : imports) {
    if (!is_default_domain(opset.domain)) continue;
    if (opset.version >= 1 && opset.version <= kNewestOpset) return static_cast<int>(opset.version);
    fail("it uses opset {}, but only 1 to {} are known; export it with one of those", opset.version, kNewestOpset);
  }
  return std::nullopt;
}

}  // namespace edgewise
