#include "targets/vta/stream.hpp"

#include <algorithm>
#include <cstring>

namespace edgewise::vta {
namespace {

Access access_of(Access::Space space, const Nest& nest, int64_t Indices::*index) {
  const auto [least, most] = std::ranges::minmax(nest.uops, {}, index);
  const Indices reach = nest.outer.step * (nest.outer.count - 1) + nest.inner.step * (nest.inner.count - 1);
  return {space, least.*index, most.*index + reach.*index + 1};
}

/// A step that is never taken may not fit its field.
Loop without_idle_step(const Loop& loop) { return loop.count > 1 ? loop : Loop(); }

}  // namespace

void Stream::append(const Instruction& instruction, std::span<const Access> accesses) {
  if (!run_) run_.emplace();
  run_->append(instruction, accesses);
}

void Stream::transfer(Memory memory, int64_t sram, Box box) {
  // Each row costs a delay of its own, so they are made as long as can be.
  for (int round = 0; round < 2 && (box.rows == 1 || box.row_stride == box.columns); ++round) {
    box = {box.first, box.columns * box.rows, box.blocks, box.block_stride};
  }
  const int64_t rows_at_once = box.row_stride > kMostTransferSize ? 1 : box.rows;
  for (int64_t block = 0; block < box.blocks; ++block) {
    for (int64_t row = 0; row < box.rows; row += rows_at_once) {
      const int64_t dram = box.first + block * box.block_stride + row * box.row_stride;
      transfer_rows({memory, sram, dram, rows_at_once, box.columns, rows_at_once > 1 ? box.row_stride : box.columns});
      sram += rows_at_once * box.columns;
    }
  }
}

void Stream::transfer_rows(const Transfer& rows) {
  std::vector<Access> accesses;
  const auto on_chip = [&](Access::Space space) {
    accesses.push_back({space, rows.sram, rows.sram + rows.sram_count()});
  };
  if (rows.memory == Memory::kWgt) on_chip(Access::kWeights);
  if (rows.memory == Memory::kInp || rows.memory == Memory::kOut) {
    on_chip(rows.memory == Memory::kInp ? Access::kInputs : Access::kOutputs);
    for (int64_t row = 0; row < rows.y_size; ++row) {
      const int64_t first = rows.dram + row * rows.x_stride;
      accesses.push_back({Access::kDram, first, first + rows.x_size});
    }
  }
  append({.opcode = rows.memory == Memory::kOut ? Opcode::kStore : Opcode::kLoad, .transfer = rows}, accesses);
}

void Stream::reset(int64_t first, int64_t count) {
  compute({.opcode = Opcode::kGemm, .resets = true}, {{{first}}, {}, {count, {1}}});
}

void Stream::apply(AluOp operation, int64_t immediate, int64_t first, int64_t count) {
  compute({.opcode = Opcode::kAlu, .alu_op = operation, .uses_immediate = true, .immediate = immediate},
          {{{first, first}}, {}, {count, {1, 1}}});
}

void Stream::compute(Instruction instruction, const Nest& nest) {
  if (nest.uops.empty()) return;
  if (std::ssize(nest.uops) > config_.depth(Memory::kUop) || nest.has_hazard(config_.hazard_distance)) {
    for (const Nest& part : nest.split()) {
      compute(instruction, part);
    }
    return;
  }
  instruction.first_uop = load_uops(nest.uops);
  instruction.end_uop = instruction.first_uop + std::ssize(nest.uops);
  instruction.outer = without_idle_step(nest.outer);
  instruction.inner = without_idle_step(nest.inner);
  std::vector<Access> accesses = {access_of(Access::kOutputs, nest, &Indices::dst)};
  if (instruction.opcode == Opcode::kGemm && !instruction.resets) {
    accesses.push_back(access_of(Access::kInputs, nest, &Indices::src));
    accesses.push_back(access_of(Access::kWeights, nest, &Indices::wgt));
  }
  append(instruction, accesses);
}

int64_t Stream::load_uops(std::span<const Indices> uops) {
  std::vector<uint32_t> words;
  words.reserve(uops.size());
  for (const Indices& uop : uops) {
    words.push_back(encode_uop(config_, uop));
  }
  // Whole pairs keep every list at an even address and an even slot.
  if (config_.is_chisel() && words.size() % 2 != 0) words.push_back(0);
  const int64_t count = std::ssize(words);
  const auto [stored, is_new] = stored_uops_.try_emplace(words, 0);
  if (is_new) {
    const auto fill = [&](std::byte* room) { std::memcpy(room, words.data(), words.size() * sizeof(uint32_t)); };
    stored->second = constants_.add(Memory::kUop, count, fill);
  }
  if (const auto loaded = loaded_uops_.find(stored->second); loaded != loaded_uops_.end()) return loaded->second;

  if (next_uop_ + count > config_.depth(Memory::kUop)) {
    loaded_uops_.clear();
    next_uop_ = 0;
  }
  transfer(Memory::kUop, next_uop_, {stored->second, count});
  loaded_uops_[stored->second] = next_uop_;
  next_uop_ += count;
  return next_uop_ - count;
}

void Stream::end_run() {
  if (!run_) return;
  const std::vector<Instruction> run = run_->finish();
  ended_.insert(ended_.end(), run.begin(), run.end());
  run_.reset();
  loaded_uops_.clear();
  next_uop_ = 0;
}

std::vector<Instruction> Stream::finish() {
  end_run();
  return std::move(ended_);
}

}  // namespace edgewise::vta
