// libFuzzer's entry points. One program holds every target, and $EDGEWISE_FUZZ_TARGET picks one.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include <fmt/core.h>

#include "engine_sections.hpp"
#include "mutations.hpp"
#include "targets.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace edgewise::fuzz {
namespace {

const Target& find_chosen() {
  const char* name = std::getenv("EDGEWISE_FUZZ_TARGET");
  for (const Target& target : all_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  fmt::print(stderr, "Set EDGEWISE_FUZZ_TARGET to one of:\n");
  for (const Target& target : all_targets()) {
    fmt::print(stderr, "  {}\n", target.name);
  }
  std::_Exit(2);
}

const Target& chosen() {
  static const Target& target = find_chosen();
  return target;
}

std::string text_of(const uint8_t* data, size_t size) { return {data, data + size}; }

size_t copy_out(const std::string& bytes, uint8_t* data, size_t most) {
  return bytes.copy(reinterpret_cast<char*>(data), most);
}

std::string mutate_bytes(std::string bytes) {
  constexpr size_t kMostGrowth = 64;
  const size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

std::string crossed(const std::string& input, const std::string& donor, Random& random) {
  if (chosen().format == Format::kProtobuf) return grafted(input, donor, random);
  if (chosen().format == Format::kBytes) {
    const auto cut = [&](const std::string& bytes) { return random.integer(0, std::ssize(bytes)); };
    return std::string(input).insert(cut(input), donor.substr(cut(donor), cut(donor)));
  }
  std::optional<EngineSections> sections = split_engine(input);
  const std::optional<EngineSections> donated = split_engine(donor);
  if (!sections || !donated) return input;
  sections->metadata = grafted(sections->metadata, donated->metadata, random);
  return join_engine(*sections);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  allow_refusal([&] { chosen().take({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  Random random(seed);
  return copy_out(mutated(chosen().format, text_of(data, size), mutate_bytes, random), data, most);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor, size_t donor_size,
                                            uint8_t* result, size_t most, unsigned seed) {
  Random random(seed);
  // It is called as often as the mutator, but finds less.
  std::string input = text_of(data, size);
  if (random.chance(0.7F)) return copy_out(mutated(chosen().format, input, mutate_bytes, random), result, most);
  return copy_out(crossed(input, text_of(donor, donor_size), random), result, most);
}

}  // namespace edgewise::fuzz
