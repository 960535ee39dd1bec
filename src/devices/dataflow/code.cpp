#include "devices/dataflow/code.hpp"

#include <bit>

namespace edgewise::dataflow {

Stream Instruction::result() const {
  const std::span<const int64_t> all = extents;
  return {count_elements(all.first(row_axes)), count_elements(all.subspan(row_axes)), bits};
}

std::vector<const Operand*> Instruction::reads() const {
  std::vector<const Operand*> all;
  for (const Operand& operand : operands) {
    all.push_back(&operand);
  }
  for (const Addend& addend : finish.addends) {
    all.push_back(&addend.operand);
  }
  return all;
}

Stream Code::stream(int64_t index) const {
  return index < std::ssize(inputs) ? inputs[index].stream : instructions[index - std::ssize(inputs)].result();
}

InverseRoot inverse_root(int64_t square) {
  constexpr int kRootBits = 31;
  const int half_shift = (2 * kRootBits - static_cast<int>(std::bit_width(static_cast<uint64_t>(square)))) / 2;
  const int64_t normal = square << (2 * half_shift);
  int64_t root = 0;
  for (int64_t bit = int64_t{1} << (kRootBits - 1); bit > 0; bit /= 2) {
    if ((root + bit) * (root + bit) <= normal) root += bit;
  }
  constexpr int kDividendBits = 60;
  return {(int64_t{1} << kDividendBits) / root, kDividendBits - half_shift - kNormalizedBits};
}

}  // namespace edgewise::dataflow
