#include "base/error.hpp"
#include "base/text.hpp"
#include "kernels/kernel_set.hpp"

namespace edgewise::kernels {
namespace {

const std::vector<const KernelSet*>& available_sets() {
  static const std::vector<const KernelSet*> available = [] {
    std::vector<const KernelSet*> sets = native_kernel_sets();
    sets.push_back(&portable_kernels());
    return sets;
  }();
  return available;
}

}  // namespace

std::vector<std::string> available_instruction_sets() {
  std::vector<std::string> names;
  for (const KernelSet* set : available_sets()) {
    names.emplace_back(set->name);
  }
  return names;
}

const KernelSet& kernels_for(std::string_view instruction_set) {
  for (const KernelSet* set : available_sets()) {
    if (instruction_set.empty() || set->name == instruction_set) return *set;
  }
  fail_usage("there is no instruction set '{}' on this processor; --isa takes {}", instruction_set,
             join(available_instruction_sets()));
}

}  // namespace edgewise::kernels
