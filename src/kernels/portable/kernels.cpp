#include "kernels/generic/instantiate.hpp"
#include "kernels/portable/isa.hpp"

namespace edgewise::kernels {
namespace {

struct PairProducts {
  static Sums add(Sums sums, Sums a, Sums b) {
    const auto high_half = [](Sums pairs) { return reinterpret_cast<Sums>(reinterpret_cast<Ints>(pairs) >> 16); };
    return sums + high_half(a << 16) * high_half(b << 16) + high_half(a) * high_half(b);
  }
};

constexpr KernelSet kKernels = instantiate<Portable, IntegerProducts<PairProducts, Product::kShorts>>("portable");

}  // namespace

const KernelSet& portable_kernels() { return kKernels; }

}  // namespace edgewise::kernels
