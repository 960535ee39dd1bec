#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "onnx/proto.hpp"
#include "tensor/dtype.hpp"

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

/// The oldest that has this element type.
constexpr int64_t ir_version_for(DType dtype) {
  if (dtype >= DType::kUint2) return 13;
  if (dtype >= DType::kFloat8E8m0) return 12;
  if (dtype >= DType::kFloat4E2m1) return 11;
  if (dtype >= DType::kUint4) return 10;
  if (dtype >= DType::kFloat8E4m3fn) return 9;
  return 4;
}

constexpr bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// That of ONNX's own domain, if it is among them. Fails on one that we do not know.
std::optional<int> default_opset(std::span<const OpsetProto> imports);

/// "Conv", or "com.microsoft.Gelu".
inline std::string qualified_name(const std::string& domain, const std::string& op_type) {
  return is_default_domain(domain) ? op_type : domain + "." + op_type;
}

}  // namespace edgewise
