#include "mutations.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "engine/file.hpp"
#include "engine_sections.hpp"
#include "ops/layers/vta_region.hpp"
#include "ops/registry.hpp"

namespace edgewise::fuzz {
namespace {

using protozero::pbf_wire_type;

struct WireField {
  uint32_t tag;
  pbf_wire_type type;
  std::string bytes;  // without the length
};

using WireFields = std::vector<WireField>;

size_t pick_index(size_t size, Random& random) { return random.bits() % size; }

bool is_word(std::string_view bytes) {
  return !bytes.empty() && std::ranges::all_of(bytes, [](unsigned char c) { return std::isprint(c) != 0; });
}

/// Empty for bytes that are no message. Without the schema, this has to guess.
WireFields split_fields(std::string_view bytes) {
  if (is_word(bytes)) return {};
  WireFields fields;
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      WireField& field = fields.emplace_back(WireField{reader.tag(), reader.wire_type(), ""});
      const char* begin = reader.data().data();
      if (field.type == pbf_wire_type::length_delimited) {
        field.bytes = reader.get_string();
      } else {
        reader.skip();
        field.bytes.assign(begin, reader.data().data());
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

std::string varint(uint64_t value) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, value);
  return bytes;
}

std::string join_fields(const WireFields& fields) {
  std::string bytes;
  for (const WireField& field : fields) {
    bytes += varint(protozero::tag_and_type(field.tag, field.type));
    if (field.type == pbf_wire_type::length_delimited) bytes += varint(field.bytes.size());
    bytes += field.bytes;
  }
  return bytes;
}

/// Mostly small, and otherwise beside a power of two.
int64_t edgy_integer(Random& random) {
  if (random.chance(0.6F)) return random.integer(-3, 9);
  constexpr std::array kPowers = {4, 7, 8, 15, 16, 20, 30, 31, 32, 39, 40, 61, 62, 63, 63};
  const uint64_t size = (uint64_t{1} << kPowers.at(pick_index(kPowers.size(), random))) + random.integer(-1, 1);
  return static_cast<int64_t>(random.chance(0.7F) ? size : 0 - size);
}

float edgy_float(Random& random) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kFloats = {0.0F,
                                  -1.0F,
                                  0.5F,
                                  2.0F,
                                  1e-30F,
                                  1e10F,
                                  -1e10F,
                                  1e30F,
                                  Limits::max(),
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::quiet_NaN(),
                                  Limits::denorm_min()};
  return kFloats.at(pick_index(kFloats.size(), random));
}

template <class Number>
void overwrite_one(std::span<char> numbers, Number value, Random& random) {
  if (numbers.size() < sizeof value) return;
  std::memcpy(&numbers[pick_index(numbers.size() / sizeof value, random) * sizeof value], &value, sizeof value);
}

class Mutator {
 public:
  Mutator(bool is_zigzag, ByteMutation mutate_bytes, Random& random)
      : is_zigzag_(is_zigzag), mutate_bytes_(mutate_bytes), random_(random) {}

  void change_message(std::string& bytes) {
    WireFields fields = split_fields(bytes);
    if (fields.empty()) return change_leaf(bytes);
    // Of two, the longer: that is where the graph is, and not the producer's name.
    const size_t first = pick_index(fields.size(), random_);
    const size_t second = pick_index(fields.size(), random_);
    const bool takes_second = fields[second].bytes.size() > 4 * fields[first].bytes.size() + 16;
    const size_t index = takes_second ? second : first;
    WireField& field = fields[index];
    if (random_.chance(0.03F)) {
      fields.erase(fields.begin() + static_cast<ptrdiff_t>(index));
    } else if (random_.chance(0.03F)) {
      fields.insert(fields.begin() + static_cast<ptrdiff_t>(second), WireField(field));
    } else if (field.type == pbf_wire_type::varint) {
      field.bytes = edgy_varint();
    } else if (field.type != pbf_wire_type::length_delimited) {
      overwrite_one(field.bytes, edgy_float(random_), random_);
    } else {
      change_message(field.bytes);
    }
    bytes = join_fields(fields);
  }

  /// The elements of a tensor, of whatever type.
  void change_numbers(std::span<char> numbers) {
    if (random_.chance(0.4F)) return overwrite_one(numbers, edgy_integer(random_), random_);
    if (random_.chance(0.5F)) return overwrite_one(numbers, edgy_float(random_), random_);
    overwrite_one(numbers, static_cast<uint8_t>(edgy_integer(random_)), random_);
  }

 private:
  std::string edgy_varint() {
    const int64_t value = edgy_integer(random_);
    return varint(is_zigzag_ ? protozero::encode_zigzag64(value) : value);
  }

  void change_leaf(std::string& bytes) {
    if (find_operator(bytes) != nullptr) {
      bytes = all_operators().at(pick_index(all_operators().size(), random_)).name();
    } else if (bytes.empty() || random_.chance(0.2F)) {
      bytes = mutate_bytes_(std::move(bytes));
    } else if (is_word(bytes) && std::isdigit(static_cast<unsigned char>(bytes.front())) != 0) {
      bytes = std::to_string(edgy_integer(random_));
    } else if (is_word(bytes)) {
      bytes.back() = static_cast<char>(bytes.back() + random_.integer(-2, 2));  // perhaps another value's name
    } else if (bytes.size() % 4 == 0 && random_.chance(0.6F)) {
      change_numbers(bytes);
    } else {
      bytes.replace(pick_index(bytes.size(), random_), random_.chance(0.9F) ? 1 : 0, edgy_varint());
    }
  }

  bool is_zigzag_;
  ByteMutation mutate_bytes_;
  Random& random_;
};

/// The instructions or the constants of some step for VTA, where they lie in `file`.
std::span<char> pick_vta_code(std::string& file, Random& random) {
  const SharedBytes copy = SharedBytes::copy_of(resealed(file));
  std::vector<std::span<const std::byte>> parts;
  allow_refusal([&] {
    const Program program = parse_engine(copy, "").program;
    for (const Step& step : program.steps) {
      if (!step.op.is<ops::VtaRegion>()) continue;
      const BufferId id = step.inputs.at(random.chance(0.8F) ? ops::VtaRegion::kStream : ops::VtaRegion::kConstants);
      if (program.buffers[id].constant) parts.push_back(program.buffers[id].constant->bytes());
    }
  });
  if (parts.empty()) return file;
  const std::span<const std::byte> part = parts[pick_index(parts.size(), random)];
  return std::span(file).subspan(part.data() - copy.bytes.data(), part.size());
}

void change_vta_code(std::span<char> code, Random& random) {
  constexpr size_t kInstruction = 16;
  if (code.size() < kInstruction) return;
  const auto pick_instruction = [&] { return &code[pick_index(code.size() / kInstruction, random) * kInstruction]; };
  char* instruction = pick_instruction();
  if (random.chance(0.15F)) {
    std::memmove(instruction, pick_instruction(), kInstruction);
    return;
  }
  const size_t first_bit = pick_index(8 * kInstruction, random);
  const size_t end_bit = std::min(first_bit + (random.chance(0.7F) ? 1 : random.integer(2, 16)), 8 * kInstruction);
  for (size_t bit = first_bit; bit < end_bit; ++bit) {
    instruction[bit / 8] = static_cast<char>(instruction[bit / 8] ^ (1 << (bit % 8)));
  }
}

}  // namespace

std::string mutated(Format format, std::string input, ByteMutation mutate_bytes, Random& random) {
  if (format == Format::kBytes || random.chance(0.03F)) return mutate_bytes(std::move(input));
  Mutator mutator(format != Format::kProtobuf, mutate_bytes, random);
  if (format == Format::kProtobuf) {
    mutator.change_message(input);
    return input;
  }
  if (format == Format::kVtaEngine && random.chance(0.85F)) {
    change_vta_code(pick_vta_code(input, random), random);
    return resealed(std::move(input));
  }
  std::optional<EngineSections> sections = split_engine(input);
  if (!sections) return mutate_bytes(std::move(input));
  if (random.chance(0.75F)) {
    mutator.change_message(sections->metadata);
  } else {
    mutator.change_numbers(sections->weights);
  }
  return join_engine(*sections);
}

std::string grafted(std::string_view input, std::string_view donor, Random& random) {
  WireFields fields = split_fields(input);
  const WireFields donated = split_fields(donor);
  if (fields.empty() || donated.empty()) return std::string(donor);
  const WireField& first = donated[pick_index(donated.size(), random)];
  const WireField& second = donated[pick_index(donated.size(), random)];
  const WireField& graft = first.bytes.size() > second.bytes.size() ? first : second;
  WireField* place = nullptr;
  size_t candidates = 0;
  for (WireField& field : fields) {
    if (field.tag == graft.tag && field.type == graft.type && pick_index(++candidates, random) == 0) place = &field;
  }
  if (place == nullptr || random.chance(0.15F)) {
    fields.push_back(graft);
  } else {
    const bool goes_deeper = graft.type == pbf_wire_type::length_delimited && random.chance(0.8F);
    place->bytes = goes_deeper ? grafted(place->bytes, graft.bytes, random) : graft.bytes;
  }
  return join_fields(fields);
}

}  // namespace edgewise::fuzz
