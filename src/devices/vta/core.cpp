#include "devices/vta/core.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace edgewise::vta {
namespace {

int32_t wrapping_add(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));
using Integers = int32_t __attribute__((vector_size(16)));
constexpr int64_t kVectorLanes = 4;

/// Adds the products of one row of inputs to `kOutputs` neighbouring sums.
template <int64_t kOutputs>
void add_products(const float* inputs, const float* weights, int64_t block, int32_t* sums) {
  if constexpr (kOutputs < kVectorLanes) {
    for (int64_t k = 0; k < block * kOutputs; ++k) {
      const float product = inputs[k / kOutputs] * weights[k / kOutputs * block + k % kOutputs];
      sums[k % kOutputs] = wrapping_add(sums[k % kOutputs], static_cast<int32_t>(product));
    }
  } else {
    std::array<Floats, kOutputs / kVectorLanes> totals = {};
    for (int64_t k = 0; k < block; ++k) {
#pragma GCC unroll 4
      for (size_t part = 0; part < totals.size(); ++part) {
        Floats column;
        std::memcpy(&column, weights + k * block + part * kVectorLanes, sizeof column);
        totals[part] += column * inputs[k];
      }
    }
#pragma GCC unroll 4
    for (size_t part = 0; part < totals.size(); ++part) {
      Words words;
      std::memcpy(&words, sums + part * kVectorLanes, sizeof words);
      words += reinterpret_cast<Words>(__builtin_convertvector(totals[part], Integers));
      std::memcpy(sums + part * kVectorLanes, &words, sizeof words);
    }
  }
}

}  // namespace

Core::Core(const Config& config)
    : config_(config),
      lanes_(config.batch() * config.block()),
      uops_(config.depth(Memory::kUop)),
      inputs_(config.depth(Memory::kInp) * lanes_),
      weights_(config.depth(Memory::kWgt) * config.block() * config.block()),
      accumulators_(config.depth(Memory::kAcc) * lanes_) {}

void Core::execute(const Instruction& instruction, Dram dram) {
  if (instruction.has_steps()) {
    const auto uops = std::span(uops_).first(instruction.end_uop).subspan(instruction.first_uop);
    return instruction.opcode == Opcode::kGemm ? multiply(instruction, uops) : run_alu(instruction, uops);
  }
  if (!instruction.is_transfer() || instruction.transfer.is_idle()) return;
  return instruction.opcode == Opcode::kLoad ? load(instruction.transfer, dram) : store(instruction.transfer, dram);
}

void Core::load(const Transfer& transfer, Dram dram) {
  const int64_t bytes = config_.element_bytes(transfer.memory);
  const std::byte* source = dram(transfer.dram * bytes, transfer.dram_count() * bytes);
  if (transfer.sram_count() != transfer.y_size * transfer.x_size) {
    std::fill_n(&inputs_[transfer.sram * lanes_], transfer.sram_count() * lanes_, 0.0F);
  }
  for (int64_t y = 0; y < transfer.y_size; ++y) {
    const int64_t first = transfer.sram + (transfer.top + y) * transfer.padded_width() + transfer.left;
    load_row(transfer.memory, first, transfer.x_size, source + y * transfer.x_stride * bytes);
  }
}

void Core::load_row(Memory memory, int64_t first, int64_t count, const std::byte* source) {
  const auto* codes = reinterpret_cast<const int8_t*>(source);
  if (memory == Memory::kInp) std::copy_n(codes, count * lanes_, &inputs_[first * lanes_]);
  if (memory == Memory::kAcc) std::memcpy(&accumulators_[first * lanes_], source, count * lanes_ * sizeof(int32_t));
  for (int64_t i = 0; memory == Memory::kUop && i < count; ++i) {
    uint32_t bits = 0;
    std::memcpy(&bits, source + i * sizeof bits, sizeof bits);
    uops_[first + i] = decode_uop(config_, bits);
  }
  const int64_t block = config_.block();
  for (int64_t i = 0; memory == Memory::kWgt && i < count; ++i) {
    float* tile = &weights_[(first + i) * block * block];
    for (int64_t output = 0; output < block; ++output) {
      for (int64_t input = 0; input < block; ++input) {
        tile[input * block + output] = *codes++;
      }
    }
  }
}

void Core::store(const Transfer& transfer, Dram dram) const {
  auto* target = reinterpret_cast<int8_t*>(dram(transfer.dram * lanes_, transfer.dram_count() * lanes_));
  for (int64_t y = 0; y < transfer.y_size; ++y) {
    const int32_t* row = &accumulators_[(transfer.sram + y * transfer.x_size) * lanes_];
    std::transform(row, row + transfer.x_size * lanes_, target + y * transfer.x_stride * lanes_,
                   [](int32_t sum) { return static_cast<int8_t>(sum); });
  }
}

template <int64_t kOutputs>
void Core::accumulate(const Instruction& gemm, std::span<const Indices> uops) {
  const int64_t block = config_.block();
  for_each_step(uops, gemm.outer, gemm.inner, [&](const Indices& step) {
    for (int64_t row = 0; row < lanes_; row += block) {
      for (int64_t output = 0; output < block; output += kOutputs) {
        add_products<kOutputs>(&inputs_[step.src * lanes_ + row], &weights_[step.wgt * block * block + output], block,
                               &accumulators_[step.dst * lanes_ + row + output]);
      }
    }
  });
}

void Core::multiply(const Instruction& gemm, std::span<const Indices> uops) {
  if (gemm.resets) {
    const auto reset = [&](const Indices& step) { std::fill_n(&accumulators_[step.dst * lanes_], lanes_, 0); };
    return for_each_step(uops, gemm.outer, gemm.inner, reset);
  }
  if (config_.block() >= 16) return accumulate<16>(gemm, uops);
  return config_.block() >= 4 ? accumulate<4>(gemm, uops) : accumulate<2>(gemm, uops);
}

void Core::run_alu(const Instruction& alu, std::span<const Indices> uops) {
  const std::vector<int32_t> immediates(lanes_, static_cast<int32_t>(alu.immediate));
  const auto apply = [&](auto operation) {
    for_each_step(uops, alu.outer, alu.inner, [&](const Indices& step) {
      int32_t* sums = &accumulators_[step.dst * lanes_];
      const int32_t* operands = alu.uses_immediate ? immediates.data() : &accumulators_[step.src * lanes_];
      std::transform(sums, sums + lanes_, operands, sums, operation);
    });
  };
  if (alu.alu_op == AluOp::kMin) return apply([](int32_t a, int32_t b) { return std::min(a, b); });
  if (alu.alu_op == AluOp::kMax) return apply([](int32_t a, int32_t b) { return std::max(a, b); });
  if (alu.alu_op == AluOp::kAdd) return apply([](int32_t a, int32_t b) { return wrapping_add(a, b); });
  const auto amount = static_cast<int>(alu.immediate);
  apply([amount](int32_t a, int32_t /*b*/) { return amount >= 0 ? a >> amount : a << -amount; });
}

}  // namespace edgewise::vta
