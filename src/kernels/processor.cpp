// Which instruction sets this processor has.

#include "kernels/kernel_set.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace edgewise::kernels {

#if defined(__x86_64__)

std::vector<const KernelSet*> native_kernel_sets() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return {};
  std::vector<const KernelSet*> sets;
  const bool has_avx512 =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && __builtin_cpu_supports("avx512vnni")) sets.push_back(&avx512_vnni_kernels());
  // Not every compiler's __builtin_cpu_supports knows AVX-VNNI.
  constexpr unsigned kAvxVnniBit = 1U << 4;
  unsigned features = 0;
  unsigned unused = 0;
  if (__get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 && (features & kAvxVnniBit) != 0) {
    sets.push_back(&avx_vnni_kernels());
  }
  sets.push_back(&avx2_kernels());
  return sets;
}

#elif defined(__aarch64__)

std::vector<const KernelSet*> native_kernel_sets() {
  std::vector<const KernelSet*> sets;
#ifdef __linux__
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
    if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) sets.push_back(&neon_i8mm_kernels());
    sets.push_back(&neon_dotprod_kernels());
  }
#endif
  sets.push_back(&neon_kernels());
  return sets;
}

#else

std::vector<const KernelSet*> native_kernel_sets() { return {}; }

#endif

}  // namespace edgewise::kernels
