#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/function_ref.hpp"
#include "engine/program.hpp"
#include "kernels/packing.hpp"

namespace edgewise::runtime {

/// The packed weights of an engine's steps. Each is packed when a context first plans it, which is after inference has
/// validated its shapes.
class WeightCache {
 public:
  /// A step may need several, as its shapes choose its kernel.
  enum class Form { kPlain, kWinograd };

  /// `pack` fills `size` zeroed bytes, on the first call for this step and form.
  const std::byte* get(const Step& step, Form form, int64_t size, FunctionRef<void(std::byte*)> pack);

  kernels::WeightFacts facts(const Step& step, FunctionRef<kernels::WeightFacts()> examine);

  int64_t total_bytes() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<const Step*, Form>, std::shared_ptr<std::byte>> packed_;
  std::map<const Step*, kernels::WeightFacts> facts_;
  int64_t total_bytes_ = 0;
};

}  // namespace edgewise::runtime
