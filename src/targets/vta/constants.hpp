#pragma once

#include <vector>

#include "base/function_ref.hpp"
#include "devices/vta/image.hpp"

namespace edgewise::vta {

/// The weights, vectors and micro-ops of an image, laid out in its segments.
class Constants {
 public:
  /// A trial of a tiling needs only addresses.
  enum class Content { kKept, kSkipped };

  Constants(const Config& config, Content content) : config_(config), content_(content) {}

  /// `fill` gets zeroed room for `count` elements. Returns the number of the first in DRAM.
  int64_t add(Memory memory, int64_t count, FunctionRef<void(std::byte*)> fill);

  const std::vector<int64_t>& sizes() const { return sizes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  const Config& config_;
  Content content_;
  std::vector<int64_t> sizes_;
  std::vector<std::byte> bytes_;
};

}  // namespace edgewise::vta
