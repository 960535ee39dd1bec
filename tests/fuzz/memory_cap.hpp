#pragma once

namespace edgewise::fuzz {

/// While one lives, large blocks are refused, as on a small board. A sound file may ask for gigabytes, and filling them
/// finds nothing. libFuzzer's own tables are larger, so the cap cannot always hold.
class MemoryCap {
 public:
  MemoryCap();
  ~MemoryCap();
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
};

}  // namespace edgewise::fuzz
