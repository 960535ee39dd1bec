#include "targets/vta/constants.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace edgewise::vta {

int64_t Constants::add(Memory memory, int64_t count, FunctionRef<void(std::byte*)> fill) {
  const int64_t element = config_.element_bytes(memory);
  const int64_t size = count * element;
  if (sizes_.empty() || round_up(sizes_.back(), element) + size > kUsableSegmentBytes) sizes_.push_back(0);
  const int64_t segment = kScratchSegments + std::ssize(sizes_) - 1;
  if (segment >= kSegments) fail("its weights pass the 32-bit addresses of VTA; cut the model into parts");
  const int64_t offset = round_up(sizes_.back(), element);
  if (content_ == Content::kKept) {
    bytes_.resize(bytes_.size() + offset + size - sizes_.back());
    fill(&bytes_[bytes_.size() - size]);
  }
  sizes_.back() = offset + size;
  return (segment * kSegmentBytes + offset) / element;
}

}  // namespace edgewise::vta
