#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "engine/program.hpp"
#include "kernels/weight_facts.hpp"

namespace edgewise::runtime {

/// The packed weights of an engine's steps. Each is packed when a context first plans it, which is after inference has
/// validated its shapes.
class WeightCache {
 public:
  explicit WeightCache(SharedBytes engine_file) : file_(std::move(engine_file)) {}

  /// A step may need several, as its shapes choose its kernel.
  enum class Form { kPlain, kRuns, kWinogradTaps, kWinogradPoints };

  /// `pack` fills `size` zeroed bytes, on the first call for this step and form.
  const std::byte* get(const Step& step, Form form, int64_t size, FunctionRef<void(std::byte*)> pack);

  /// Whether a large form is there already, or all would still fit a last-level cache with it.
  bool affords(const Step& step, Form form, int64_t size) const;

  kernels::WeightFacts facts(const Step& step, FunctionRef<kernels::WeightFacts()> examine);

  /// Gives back the memory of weights that have been packed, if they lie in a mapped file.
  void release(const Tensor& weights) const;

  int64_t total_bytes() const;

 private:
  std::byte* allocate(int64_t size);

  SharedBytes file_;
  mutable std::mutex mutex_;
  std::map<std::pair<const Step*, Form>, const std::byte*> packed_;
  std::vector<std::shared_ptr<std::byte>> slabs_;
  std::span<std::byte> room_;  // what is left of the last slab
  std::map<const Step*, kernels::WeightFacts> facts_;
  int64_t total_bytes_ = 0;
};

}  // namespace edgewise::runtime
