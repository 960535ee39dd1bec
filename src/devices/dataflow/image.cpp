#include "devices/dataflow/image.hpp"

#include <bit>

#include "base/error.hpp"

namespace edgewise::dataflow {
namespace {

constexpr int64_t kVersion = 1;

/// Writes or reads, so that one list of each struct's members serves both.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::span<const std::byte> source) : is_reading_(true), unread_(source) {}

  const std::vector<std::byte>& written() const { return written_; }
  bool is_at_end() const { return unread_.empty(); }

  template <class... Members>
  void operator()(Members&... members) {
    (pass(members), ...);
  }

 private:
  /// Seven bits to a byte, with the sign in the lowest.
  void pass(int64_t& number) {
    constexpr uint64_t kMore = 0x80;
    if (!is_reading_) {
      uint64_t rest = (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63);
      for (; rest >= kMore; rest >>= 7) {
        written_.push_back(static_cast<std::byte>(rest | kMore));
      }
      return written_.push_back(static_cast<std::byte>(rest));
    }
    uint64_t folded = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint64_t>(take(1)[0]);
      folded |= (byte & ~kMore) << shift;
      if (byte < kMore) break;
    }
    number = static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
  }

  void pass(double& number) {
    auto bits = std::bit_cast<int64_t>(number);
    pass(bits);
    number = std::bit_cast<double>(bits);
  }

  void pass(float& number) {
    int64_t bits = std::bit_cast<uint32_t>(number);
    pass(bits);
    number = std::bit_cast<float>(static_cast<uint32_t>(bits));
  }

  template <class Small>
  void pass_small(Small& value, Small last) {
    auto number = static_cast<int64_t>(value);
    pass(number);
    if (number < 0 || number > static_cast<int64_t>(last)) fail("its code has a choice that is unknown");
    value = static_cast<Small>(number);
  }

  void pass(bool& flag) { pass_small(flag, true); }
  void pass(Instruction::Kind& kind) { pass_small(kind, Instruction::Kind::kLayerNorm); }
  void pass(DType& dtype) { pass_small(dtype, DType::kInt16); }

  std::span<const std::byte> pass_bytes(std::span<const std::byte> bytes) {
    int64_t size = std::ssize(bytes);
    pass(size);
    if (is_reading_) return take(size);
    written_.insert(written_.end(), bytes.begin(), bytes.end());
    return bytes;
  }

  void pass(std::string& text) {
    const std::span<const std::byte> bytes = pass_bytes(std::as_bytes(std::span(text)));
    if (is_reading_) text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  void pass(Tensor& tensor) {
    DType dtype = tensor.dtype();
    Extents extents = tensor.extents();
    (*this)(dtype, extents);
    const std::span<const std::byte> bytes = pass_bytes(tensor.bytes());
    if (is_reading_) tensor = Tensor::copy_of(dtype, extents, bytes);
  }

  /// A damaged count cannot make it grow beyond what the bytes hold.
  template <class Item>
  void pass(std::vector<Item>& items) {
    int64_t count = std::ssize(items);
    pass(count);
    if (is_reading_) items.clear();
    for (int64_t index = 0; index < count; ++index) {
      pass(is_reading_ ? items.emplace_back() : items[index]);
    }
  }

  void pass(Stream& it) { (*this)(it.rows, it.row_size, it.bits); }
  void pass(Operand& it) {
    (*this)(it.stream, it.view.extents, it.view.strides, it.view.offset, it.zero_point, it.stored);
  }
  void pass(Slide& it) { (*this)(it.kernel, it.stride, it.dilation, it.padding); }
  void pass(Taps& it) { (*this)(it.width, it.positions, it.weights); }
  void pass(Curve& it) { (*this)(it.xs, it.ys); }
  void pass(Addend& it) { (*this)(it.operand, it.multipliers); }
  void pass(Input& it) { (*this)(it.host.dtype, it.host.step, it.stream); }
  void pass(Output& it) { (*this)(it.host.dtype, it.host.step, it.source); }
  void pass(Stretch& it) { (*this)(it.begin, it.end); }
  void pass(LayerMapping& it) { (*this)(it.clusters, it.units, it.buffer_rows); }

  void pass(Finish& it) {
    (*this)(it.multipliers, it.biases, it.addends, it.shifts, it.curve, it.curve_multipliers, it.curve_shifts);
    (*this)(it.zero_point, it.lows, it.highs);
  }

  void pass(Instruction& it) {
    (*this)(it.kind, it.name, it.operation, it.macs, it.extents, it.row_axes, it.bits, it.operands);
    (*this)(it.slides[0], it.slides[1], it.groups, it.weights, it.weight_bits, it.taps, it.axis, it.gains);
    (*this)(it.exponential, it.epsilon, it.finish);
  }

  void pass(Fabric& it) {
    (*this)(it.clusters, it.cluster.controllers, it.cluster.units, it.cluster.bytes, it.links, it.units_per_piece);
    (*this)(it.macs_per_cycle, it.megahertz, it.host_bytes_per_cycle, it.switch_cycles);
    (*this)(it.has_4_bit_weights, it.has_16_bits);
  }

  void pass(Image& it) {
    int64_t version = kVersion;
    pass(version);
    if (version != kVersion) fail("its code has version {}, and this Edgewise reads {}; upgrade it", version, kVersion);
    (*this)(it.fabric, it.code.inputs, it.code.instructions, it.code.outputs, it.mapping.contexts, it.mapping.layers);
    (*this)(it.search.batch, it.search.cycles, it.search.least_cycles);
  }

  std::span<const std::byte> take(int64_t size) {
    if (size < 0 || size > std::ssize(unread_)) fail("its code is cut off");
    return std::exchange(unread_, unread_.subspan(size)).first(size);
  }

  bool is_reading_ = false;
  std::span<const std::byte> unread_;
  std::vector<std::byte> written_;
};

}  // namespace

Tensor encode(Image image) {
  Archive archive;
  archive(image);
  return Tensor::copy_of(DType::kUint8, {std::ssize(archive.written())}, archive.written());
}

Image decode(std::span<const std::byte> bytes) {
  Archive archive(bytes);
  Image image;
  archive(image);
  if (!archive.is_at_end() || image.search.batch < 1) fail("its code is damaged");
  check(image.fabric);
  check(image.code);
  return image;
}

}  // namespace edgewise::dataflow
