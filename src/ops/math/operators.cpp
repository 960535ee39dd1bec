#include "ops/math/determinant.hpp"
#include "ops/math/fourier.hpp"
#include "ops/math/signal_weights.hpp"
#include "ops/registry.hpp"

namespace edgewise {

std::vector<Op> math_operators() {
  return {
      ops::CosineWindow{.kind = ops::CosineWindow::Kind::kBlackman},
      ops::CosineWindow{.kind = ops::CosineWindow::Kind::kHamming},
      ops::CosineWindow{.kind = ops::CosineWindow::Kind::kHann},
      ops::Determinant{},
      ops::Dft{},
      ops::MelWeightMatrix{},
      ops::Stft{},
  };
}

}  // namespace edgewise
