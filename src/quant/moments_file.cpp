#include "quant/moments_file.hpp"

#include <cstdint>
#include <cstring>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace edgewise {
namespace {

using Json = nlohmann::json;

Json to_binary(const std::vector<float>& numbers) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(numbers.data());
  return Json::binary({bytes, bytes + numbers.size() * sizeof(float)});
}

[[noreturn]] void fail_as_damaged() { fail("their file is damaged"); }

/// Reads the item that its caller expects next. The library's reader recurses as deeply as a file nests, within strings
/// too, where no callback can stop it.
class CborReader {
 public:
  explicit CborReader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }

  /// How many pairs of a key and a value follow.
  uint64_t read_map_size() { return read_head(Kind::kMap); }

  int64_t read_count() { return static_cast<int64_t>(read_head(Kind::kUnsigned)); }
  std::string_view read_text() { return take(read_head(Kind::kText)); }

  std::vector<float> read_floats() {
    const std::string_view bytes = take(read_head(Kind::kBytes));
    if (bytes.size() % sizeof(float) != 0) fail_as_damaged();
    std::vector<float> numbers(bytes.size() / sizeof(float));
    if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
    return numbers;
  }

 private:
  enum class Kind { kUnsigned = 0, kBytes = 2, kText = 3, kMap = 5 };

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail_as_damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// An item starts with three bits of kind. The other five are its number, or say that 1, 2, 4 or 8 bytes hold that.
  uint64_t read_head(Kind kind) {
    constexpr int kInOneByte = 24;
    constexpr int kInEightBytes = 27;
    const int first = static_cast<uint8_t>(take(1).front());
    const int low_bits = first & 31;
    if (first >> 5 != static_cast<int>(kind) || low_bits > kInEightBytes) fail_as_damaged();
    if (low_bits < kInOneByte) return low_bits;
    uint64_t number = 0;
    for (const char byte : take(uint64_t{1} << (low_bits - kInOneByte))) {
      number = (number << 8) | static_cast<uint8_t>(byte);
    }
    return number;
  }

  std::string_view rest_;
};

InputMoments read_layer(CborReader& reader) {
  InputMoments moments;
  for (uint64_t left = reader.read_map_size(); left > 0; --left) {
    const std::string_view key = reader.read_text();
    if (key == "observations") {
      moments.observations = reader.read_count();
    } else if (key == "inputs_per_group") {
      moments.inputs_per_group = reader.read_count();
    } else if (key == "block_size") {
      moments.block_size = reader.read_count();
    } else if (key == "means") {
      moments.means = reader.read_floats();
    } else if (key == "covariances") {
      moments.covariances = reader.read_floats();
    } else {
      fail_as_damaged();
    }
  }
  return moments;
}

}  // namespace

std::string encode_moments(const LayerMoments& layers) {
  Json document = Json::object();
  for (const auto& [name, moments] : layers) {
    document[name] = {{"observations", moments.observations},
                      {"inputs_per_group", moments.inputs_per_group},
                      {"block_size", moments.block_size},
                      {"means", to_binary(moments.means)},
                      {"covariances", to_binary(moments.covariances)}};
  }
  std::string bytes;
  Json::to_cbor(document, bytes);
  return bytes;
}

LayerMoments decode_moments(std::string_view bytes) {
  CborReader reader(bytes);
  LayerMoments layers;
  for (uint64_t left = reader.read_map_size(); left > 0; --left) {
    const std::string name(reader.read_text());
    layers[name] = read_layer(reader);
    if (!is_sound(layers[name])) fail("those of '{}' are damaged", name);
  }
  if (!reader.is_at_end()) fail_as_damaged();
  return layers;
}

}  // namespace edgewise
