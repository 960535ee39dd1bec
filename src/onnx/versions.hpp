#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace edgewise {

inline constexpr int kNewestOpset = 26;

/// Before it, operators broadcast by other rules, and current runtimes refuse them.
inline constexpr int kOldestWrittenOpset = 7;

/// For each IR version from 0, the newest opset that ONNX released with it.
inline constexpr std::array<int, 14> kNewestOpsetByIrVersion = {1,  1,  1,  8,  9,  10, 11,
                                                                14, 18, 20, 22, 23, 24, kNewestOpset};

/// The oldest that goes with `opset`, since runtimes refuse an IR version that is newer than they are.
constexpr int64_t ir_version_for(int opset) {
  size_t version = 4;  // the first that lets an initializer be no input
  while (kNewestOpsetByIrVersion.at(version) < opset) {
    ++version;
  }
  return static_cast<int64_t>(version);
}

constexpr bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

}  // namespace edgewise
