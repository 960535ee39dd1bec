#include "devices/vta/simulator.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "devices/vta/verifier.hpp"

namespace edgewise::vta {

int64_t Simulator::find_room(int64_t size) const {
  constexpr int64_t kAddressLimit = int64_t{1} << 32;
  int64_t physical = config_.board == Board::kDe10Nano ? kAddressLimit / 2 : kPageBytes;
  for (const auto& [taken, bytes] : allocations_) {
    if (physical + size <= taken) break;
    physical = round_up(taken + std::ssize(bytes), kPageBytes);
  }
  if (physical + size > kAddressLimit) fail("the device's addresses have no room for {} more", format_bytes(size));
  return physical;
}

Address Simulator::allocate(int64_t size) {
  if (size < 1 || size > kMostAllocationBytes) fail("the device cannot allocate {} at once", format_bytes(size));
  const int64_t physical = find_room(size);
  // Real memory does not start as zeros, so nothing may come to rely on that.
  constexpr std::byte kJunk{0xA5};
  return {allocations_.try_emplace(physical, size, kJunk).first->second.data(), physical};
}

std::byte* Simulator::find(int64_t physical, int64_t size) {
  const auto after = allocations_.upper_bound(physical);
  if (after != allocations_.begin()) {
    auto& [first, bytes] = *std::prev(after);
    if (physical + size <= first + std::ssize(bytes)) return bytes.data() + (physical - first);
  }
  fail("the {} bytes at {:#x} lie in no one allocation", size, physical);
}

void Simulator::write(Address target, std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, find(target.physical, std::ssize(bytes)));
}

void Simulator::read(Address source, std::span<std::byte> bytes) {
  std::copy_n(find(source.physical, std::ssize(bytes)), bytes.size(), bytes.begin());
}

std::vector<std::byte> Simulator::uops_of(std::span<const Instruction> stream) {
  const int64_t bytes = config_.element_bytes(Memory::kUop);
  std::vector<std::byte> uops;
  for (const Instruction& instruction : stream) {
    const Transfer& transfer = instruction.transfer;
    if (instruction.opcode != Opcode::kLoad || transfer.memory != Memory::kUop || transfer.is_idle()) continue;
    const std::byte* first = find(transfer.dram * bytes, transfer.x_size * bytes);
    uops.insert(uops.end(), first, first + transfer.x_size * bytes);
  }
  return uops;
}

void Simulator::run(int64_t physical, int64_t instructions) {
  const auto dram = [this](int64_t address, int64_t size) { return find(address, size); };
  const int64_t size = instructions * kInstructionBytes;
  const std::span<const std::byte> code(find(physical, size), static_cast<size_t>(size));
  Verified& known = verified_[physical];
  if (known.stream.empty() || !std::ranges::equal(code, known.code) || uops_of(known.stream) != known.uops) {
    const std::vector<Instruction> stream = decode(config_, code);
    verify(config_, stream, dram);
    known = {{code.begin(), code.end()}, stream, uops_of(stream)};
  }
  for (const Instruction& instruction : known.stream) {
    allow_interrupt();
    core_.execute(instruction, dram);
  }
}

}  // namespace edgewise::vta
