// Preloaded, it makes a newer x86 processor report AVX2 and no more, since ONNX Runtime has no setting for that. So all
// contestants choose the kernels that they would on such a processor. Linux traps CPUID for us, and we answer.

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

namespace {

constexpr std::array<unsigned char, 2> kCpuidInstruction = {0x0f, 0xa2};
constexpr unsigned kExtendedFeatures = 7;

bool trap_cpuid(bool traps) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, traps ? 0 : 1) == 0; }

void answer(int /*signal*/, siginfo_t* /*details*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* instruction = reinterpret_cast<const void*>(registers[REG_RIP]);
  if (std::memcmp(instruction, kCpuidInstruction.data(), kCpuidInstruction.size()) != 0) {
    std::signal(SIGSEGV, SIG_DFL);  // a real fault, which now happens again
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  trap_cpuid(false);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  trap_cpuid(true);
  if (leaf == kExtendedFeatures && subleaf == 0) {
    b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    c &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ);
    d &= ~(bit_AVX512FP16 | bit_AMX_BF16 | bit_AMX_TILE | bit_AMX_INT8);
  }
  if (leaf == kExtendedFeatures && subleaf == 1) a = d = 0;  // AVX-VNNI, bfloat16 and what came after them
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += kCpuidInstruction.size();
}

[[gnu::constructor]] void install() {
  struct sigaction action = {};
  action.sa_sigaction = answer;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) == 0 && trap_cpuid(true)) return;
  std::perror("this processor or kernel cannot trap CPUID, so AVX-512 cannot be hidden");
  _exit(1);
}

}  // namespace
