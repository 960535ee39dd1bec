#include <algorithm>
#include <cstring>
#include <limits>

#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"
#include "engine/metadata.hpp"
#include "ops/registry.hpp"
#include "tensor/limits.hpp"

namespace edgewise::metadata {
namespace {

constexpr int kMostNesting = 64;

/// The fields of one message, by tag. A field of the wrong wire type counts as absent, and an absent one as zero or
/// empty.
class Message {
 public:
  explicit Message(std::string_view bytes) {
    protozero::pbf_reader reader(bytes.data(), bytes.size());
    while (reader.next()) {
      Entry entry{reader.tag()};
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        entry.integer = reader.get_sint64();
      } else if (reader.wire_type() == protozero::pbf_wire_type::fixed32) {
        entry.number = reader.get_float();
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        entry.bytes = {view.data(), view.size()};
      } else {
        reader.skip();
      }
      entries_.push_back(entry);
    }
  }

  bool has(uint32_t tag) const { return find(tag).tag == tag; }
  int64_t integer(uint32_t tag) const { return find(tag).integer; }
  float number(uint32_t tag) const { return find(tag).number; }
  std::string text(uint32_t tag) const { return std::string(find(tag).bytes); }
  Message message(uint32_t tag) const { return Message(find(tag).bytes); }

  std::vector<int64_t> integers(uint32_t tag) const {
    const std::string_view bytes = find(tag).bytes;
    std::vector<int64_t> values;
    const char* end = bytes.data() + bytes.size();
    for (const char* next = bytes.data(); next != end;) {
      values.push_back(protozero::decode_zigzag64(protozero::decode_varint(&next, end)));
    }
    return values;
  }

  std::vector<float> numbers(uint32_t tag) const {
    const std::string_view bytes = find(tag).bytes;
    std::vector<float> values(bytes.size() / sizeof(float));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
    return values;
  }

  /// Each occurrence of a repeated string or message.
  std::vector<std::string_view> all(uint32_t tag) const {
    std::vector<std::string_view> found;
    for (const Entry& entry : entries_) {
      if (entry.tag == tag) found.push_back(entry.bytes);
    }
    return found;
  }

 private:
  struct Entry {
    uint32_t tag = 0;
    int64_t integer = 0;
    float number = 0;
    std::string_view bytes = {};
  };

  Entry find(uint32_t tag) const {
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.tag == tag; });
    return found != entries_.end() ? *found : Entry{};
  }

  std::vector<Entry> entries_;
};

DType read_dtype(int64_t code) {
  const std::optional<DType> dtype = dtype_with_code(code);
  if (!dtype && code != 0) fail("it uses element type {}, which this version of Edgewise does not have", code);
  return dtype.value_or(DType::kUnknown);
}

BufferId read_id(int64_t id) {
  if (id < kNoBuffer || id > std::numeric_limits<BufferId>::max()) fail("buffer {} does not exist", id);
  return static_cast<BufferId>(id);
}

std::vector<BufferId> read_ids(const std::vector<int64_t>& stored) {
  std::vector<BufferId> ids(stored.size());
  std::transform(stored.begin(), stored.end(), ids.begin(), read_id);
  return ids;
}

Type read_type(const Message& message) {
  Type type{.dtype = read_dtype(message.integer(kTypeDType)),
            .is_sequence = message.integer(kIsSequence) != 0,
            .is_optional = message.integer(kIsOptional) != 0};
  if (message.integer(kHasRank) == 0) return type;
  type.shape.emplace();
  for (const std::string_view dim : message.all(kDim)) {
    type.shape->push_back(Dim::parse(dim));
  }
  check_limits(type);
  return type;
}

Preprocessing read_preprocessing(const Message& message) {
  const int64_t resize = message.integer(kResize);
  if (resize < 0 || resize > static_cast<int64_t>(ResizeMode::kLetterbox)) fail("there is no resize mode {}", resize);
  return {.pixel_scale = message.number(kPixelScale),
          .mean = message.numbers(kMean),
          .deviation = message.numbers(kDeviation),
          .bgr = message.integer(kBgr) != 0,
          .resize = static_cast<ResizeMode>(resize),
          .crop_fraction = message.number(kCropFraction),
          .is_baked = message.integer(kIsBaked) != 0};
}

/// A bool, or an element of under 8 bits, has a byte of its own, and not every byte is one of its values.
void check_narrow_elements(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::kBool && bits_of(dtype) >= 8) return;
  const IntegerRange range = range_of(is_float(dtype) ? DType::kUint4 : dtype);
  for (const std::byte byte : tensor.bytes()) {
    const auto value = std::to_integer<int8_t>(byte);
    if (value < range.lowest || value > range.highest) fail("a tensor of {} holds {}", name_of(dtype), value);
  }
}

class ProgramReader {
 public:
  explicit ProgramReader(const SharedBytes& weights) : weights_(weights) {}

  Program read(const Message& message, int depth) const {
    if (depth > kMostNesting) fail("its programs are nested more than {} deep", kMostNesting);
    Program program;
    for (const std::string_view bytes : message.all(kBuffer)) {
      const Message entry(bytes);
      Buffer buffer{entry.text(kBufferName), read_type(entry.message(kInputType))};
      if (entry.has(kConstant)) buffer.constant = read_tensor(entry.message(kConstant));
      if (entry.has(kMeaning)) buffer.meaning = read_meaning(entry.message(kMeaning));
      program.buffers.push_back(std::move(buffer));
    }
    for (const std::string_view bytes : message.all(kStep)) {
      program.steps.push_back(read_step(Message(bytes), depth));
    }
    program.inputs = read_ids(message.integers(kProgramInputs));
    for (const std::string_view bytes : message.all(kProgramOutput)) {
      const Message entry(bytes);
      program.outputs.push_back({entry.text(kOutputName), read_id(entry.integer(kOutputBuffer))});
    }
    return program;
  }

 private:
  Tensor read_tensor(const Message& message) const {
    const DType dtype = read_dtype(message.integer(kTensorDType));
    const Extents extents = message.integers(kExtents);
    check_rank(extents.size());
    const auto offset = static_cast<uint64_t>(message.integer(kOffset));
    const size_t size = count_bytes(dtype, extents);
    const size_t available = weights_.bytes.size();
    if (offset > available || size > available - offset) fail("a tensor lies outside the weights");
    Tensor tensor(dtype, extents, {weights_.bytes.subspan(offset, size), weights_.owner});
    check_narrow_elements(tensor);
    return tensor;
  }

  SharedMeaning read_meaning(const Message& message) const {
    Meaning meaning{message.text(kValue), message.integers(kPermutation), std::nullopt, message.number(kScale),
                    message.integer(kZeroPoint)};
    if (meaning.zero_point < -128 || meaning.zero_point > 255) fail("'{}' has no 8-bit zero point", meaning.value);
    if (message.has(kFactors)) meaning.factors = read_tensor(message.message(kFactors));
    return std::make_shared<Meaning>(std::move(meaning));
  }

  FieldValue read_field_value(const Message& message) const {
    if (message.has(kInteger)) return message.integer(kInteger);
    if (message.has(kFloat)) return message.number(kFloat);
    if (message.has(kString)) return message.text(kString);
    if (message.has(kIntegers)) return message.integers(kIntegers);
    if (message.has(kFloats)) return message.numbers(kFloats);
    if (const std::vector<std::string_view> texts = message.all(kStrings); !texts.empty()) {
      return std::vector<std::string>(texts.begin(), texts.end());
    }
    return read_tensor(message.message(kTensor));
  }

  Step read_step(const Message& message, int depth) const {
    const Op* op = find_operator(message.text(kOperator));
    if (op == nullptr) {
      fail("it uses the operator '{}', which this version of Edgewise does not have", message.text(kOperator));
    }
    std::vector<Field> fields;
    for (const std::string_view bytes : message.all(kField)) {
      const Message entry(bytes);
      fields.push_back({entry.text(kFieldName), read_field_value(entry)});
    }
    Step step{op->with_fields(fields), read_ids(message.integers(kStepInputs)),
              read_ids(message.integers(kStepOutputs))};
    for (const std::string_view bytes : message.all(kBody)) {
      step.bodies.push_back(read(Message(bytes), depth + 1));
    }
    for (const std::string_view source : message.all(kSource)) {
      step.sources.add(std::string(source));
    }
    return step;
  }

  const SharedBytes& weights_;
};

}  // namespace

Engine read(std::string_view metadata, const SharedBytes& weights) {
  try {
    const Message message(metadata);
    Engine engine{message.text(kTarget), ProgramReader(weights).read(message.message(kProgram), 0)};
    for (const std::string_view bytes : message.all(kShapeRange)) {
      const Message entry(bytes);
      engine.shape_ranges[entry.text(kRangeInput)] = {entry.integers(kMin), entry.integers(kOpt), entry.integers(kMax)};
    }
    if (message.has(kPreprocessing)) engine.preprocessing = read_preprocessing(message.message(kPreprocessing));
    engine.macs = {message.integer(kTotalMacs), message.integer(kInt8Macs), message.integer(kDeviceMacs)};
    return engine;
  } catch (const protozero::exception& error) {
    fail("its metadata cannot be read ({})", error.what());
  }
}

}  // namespace edgewise::metadata
