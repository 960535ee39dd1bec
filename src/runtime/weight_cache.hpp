#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/function_ref.hpp"
#include "engine/program.hpp"

namespace edgewise::runtime {

/// The packed weights of an engine's steps. Each is packed when a context first plans it, which is after inference has
/// validated its shapes.
class WeightCache {
 public:
  /// `pack` fills `size` zeroed bytes, on the first call for this step.
  const std::byte* get(const Step& step, int64_t size, FunctionRef<void(std::byte*)> pack);

  int64_t total_bytes() const;

 private:
  mutable std::mutex mutex_;
  std::map<const Step*, std::shared_ptr<std::byte>> packed_;
  int64_t total_bytes_ = 0;
};

}  // namespace edgewise::runtime
