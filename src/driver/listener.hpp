#pragma once

#include <cstdint>
#include <string_view>

namespace edgewise {

/// Hears how a pipeline is getting on. This one ignores it all; front ends derive their own.
class Listener {
 public:
  virtual ~Listener() = default;

  /// Something that the user should know, as a whole sentence.
  virtual void notice(std::string_view /*message*/) {}

  /// `total` is 0 for a stage that has no count.
  virtual void progress(std::string_view /*stage*/, int64_t /*done*/, int64_t /*total*/) {}
};

}  // namespace edgewise
