#include <algorithm>
#include <map>

#include <protozero/pbf_writer.hpp>

#include "base/arithmetic.hpp"
#include "engine/metadata.hpp"

namespace edgewise::metadata {
namespace {

/// One message. Nested ones are finished first and then added whole, which keeps those that are empty.
class Message {
 public:
  Message& text(uint32_t tag, std::string_view value) {
    protozero::pbf_writer(bytes_).add_bytes(tag, value.data(), value.size());
    return *this;
  }

  Message& integer(uint32_t tag, int64_t value) {
    protozero::pbf_writer(bytes_).add_sint64(tag, value);
    return *this;
  }

  Message& number(uint32_t tag, float value) {
    protozero::pbf_writer(bytes_).add_float(tag, value);
    return *this;
  }

  Message& integers(uint32_t tag, const std::vector<int64_t>& values) {
    if (values.empty()) return text(tag, "");
    protozero::pbf_writer(bytes_).add_packed_sint64(tag, values.begin(), values.end());
    return *this;
  }

  Message& numbers(uint32_t tag, const std::vector<float>& values) {
    return text(tag, SharedBytes{std::as_bytes(std::span(values))}.text());
  }

  Message& message(uint32_t tag, const Message& value) { return text(tag, value.bytes_); }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

Message write_type(const Type& type) {
  Message message;
  message.integer(kTypeDType, static_cast<int64_t>(type.dtype)).integer(kHasRank, type.shape ? 1 : 0);
  for (const Dim& dim : type.shape.value_or(Shape{})) {
    message.text(kDim, dim.to_string());
  }
  return message.integer(kIsSequence, type.is_sequence ? 1 : 0).integer(kIsOptional, type.is_optional ? 1 : 0);
}

Message write_preprocessing(const Preprocessing& preprocessing) {
  return Message()
      .number(kPixelScale, preprocessing.pixel_scale)
      .numbers(kMean, preprocessing.mean)
      .numbers(kDeviation, preprocessing.deviation)
      .integer(kBgr, preprocessing.bgr ? 1 : 0)
      .integer(kResize, static_cast<int64_t>(preprocessing.resize))
      .number(kCropFraction, preprocessing.crop_fraction)
      .integer(kIsBaked, preprocessing.is_baked ? 1 : 0);
}

std::vector<int64_t> widened(const std::vector<BufferId>& ids) { return {ids.begin(), ids.end()}; }

class Writer {
 public:
  Sections write(const Engine& engine) {
    Message message;
    message.text(kTarget, engine.target).message(kProgram, write_program(engine.program));
    for (const auto& [input, range] : engine.shape_ranges) {
      Message entry;
      entry.text(kRangeInput, input).integers(kMin, range.min).integers(kOpt, range.opt).integers(kMax, range.max);
      message.message(kShapeRange, entry);
    }
    if (engine.preprocessing) message.message(kPreprocessing, write_preprocessing(*engine.preprocessing));
    message.integer(kTotalMacs, engine.macs.total).integer(kInt8Macs, engine.macs.int8);
    message.integer(kDeviceMacs, engine.macs.device);
    return {message.take(), std::move(weights_)};
  }

 private:
  /// Equal contents are stored once, whether or not they shared memory.
  int64_t store(const Tensor& tensor) {
    const std::string_view bytes = SharedBytes{tensor.bytes()}.text();
    const auto [entry, is_new] = offsets_.try_emplace(bytes, round_up(weight_bytes_, kAlignment));
    if (is_new) {
      weights_.push_back(SharedBytes::copy_of(std::string(entry->second - weight_bytes_, '\0')));
      weights_.push_back({tensor.bytes(), std::make_shared<const Tensor>(tensor)});
      weight_bytes_ = entry->second + std::ssize(bytes);
    }
    return entry->second;
  }

  Message write_tensor(const Tensor& tensor) {
    return Message()
        .integer(kTensorDType, static_cast<int64_t>(tensor.dtype()))
        .integers(kExtents, tensor.extents())
        .integer(kOffset, store(tensor));
  }

  Message write_meaning(const Meaning& meaning) {
    Message message;
    message.text(kValue, meaning.value).integers(kPermutation, meaning.permutation);
    if (meaning.factors) message.message(kFactors, write_tensor(*meaning.factors));
    return message.number(kScale, meaning.scale).integer(kZeroPoint, meaning.zero_point);
  }

  Message write_field(const Field& field) {
    Message message;
    message.text(kFieldName, field.name);
    const FieldValue* value = &field.value;
    if (const auto* integer = std::get_if<int64_t>(value)) return message.integer(kInteger, *integer);
    if (const auto* number = std::get_if<float>(value)) return message.number(kFloat, *number);
    if (const auto* text = std::get_if<std::string>(value)) return message.text(kString, *text);
    if (const auto* list = std::get_if<std::vector<int64_t>>(value)) return message.integers(kIntegers, *list);
    if (const auto* list = std::get_if<std::vector<float>>(value)) return message.numbers(kFloats, *list);
    if (const auto* texts = std::get_if<std::vector<std::string>>(value)) {
      for (const std::string& text : *texts) {
        message.text(kStrings, text);
      }
      return texts->empty() ? message.integers(kIntegers, {}) : message;
    }
    return message.message(kTensor, write_tensor(std::get<Tensor>(*value)));
  }

  Message write_step(const Step& step) {
    Message message;
    message.text(kOperator, step.op.name());
    for (const Field& field : step.op.changed_fields()) {
      message.message(kField, write_field(field));
    }
    message.integers(kStepInputs, widened(step.inputs)).integers(kStepOutputs, widened(step.outputs));
    for (const Program& body : step.bodies) {
      message.message(kBody, write_program(body));
    }
    for (const std::string& source : step.sources.names()) {
      message.text(kSource, source);
    }
    return message;
  }

  Message write_program(const Program& program) {
    Message message;
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
      const Buffer& buffer = program.buffers[id];
      Message entry;
      entry.text(kBufferName, buffer.name);
      if (buffer.constant) entry.message(kConstant, write_tensor(*buffer.constant));
      if (buffer.meaning) entry.message(kMeaning, write_meaning(*buffer.meaning));
      // The loader infers all other types, so that it has none to trust.
      const bool is_input = std::find(program.inputs.begin(), program.inputs.end(), id) != program.inputs.end();
      if (is_input) entry.message(kInputType, write_type(buffer.type));
      message.message(kBuffer, entry);
    }
    for (const Step& step : program.steps) {
      message.message(kStep, write_step(step));
    }
    message.integers(kProgramInputs, widened(program.inputs));
    for (const Program::Output& output : program.outputs) {
      message.message(kProgramOutput, Message().text(kOutputName, output.name).integer(kOutputBuffer, output.buffer));
    }
    return message;
  }

  std::vector<SharedBytes> weights_;
  int64_t weight_bytes_ = 0;
  std::map<std::string_view, int64_t> offsets_;  // by content, which `weights_` keeps alive
};

}  // namespace

Sections write(const Engine& engine) { return Writer().write(engine); }

}  // namespace edgewise::metadata
