// The functions of include/edgewise/edgewise.h.

#include <algorithm>
#include <deque>

#include <edgewise/edgewise.h>

#include "base/cancellation.hpp"
#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "engine/file.hpp"
#include "runtime/context.hpp"

namespace edgewise {
namespace {

constexpr int64_t kOpen = -1;

thread_local std::string last_error;

edgewise_status guarded(FunctionRef<void()> action) noexcept {
  const CancellationHold hold;
  try {
    try {
      action();
      return EDGEWISE_OK;
    } catch (...) {
      const Error error = current_error();
      last_error = error.what();
      return static_cast<edgewise_status>(error.kind());
    }
  } catch (...) {
    last_error = "out of memory";  // short enough to need none
    return EDGEWISE_BAD_INPUT;
  }
}

void expect_given(const void* pointer, std::string_view name) {
  if (pointer == nullptr) fail_usage("the argument '{}' is null", name);
}

/// Ports as C sees them, with the storage that they point into.
class PortTable {
 public:
  /// Outputs have no ranges.
  PortTable(std::vector<Port> ports, const std::map<std::string, ShapeRange>* ranges) : ports_(std::move(ports)) {
    for (const Port& port : ports_) {
      if (port.type.is_sequence) {
        fail("'{}' is a sequence, and the C API passes only tensors; cut the model there, or use Python", port.name);
      }
      Extents sizes;
      for (const Dim& dim : port.type.shape.value_or(Shape())) {
        sizes.push_back(dim.is_static() ? dim.value() : kOpen);
      }
      const int32_t rank = port.type.shape ? static_cast<int32_t>(sizes.size()) : -1;
      edgewise_port& plain = plain_.emplace_back(
          edgewise_port{port.name.c_str(), static_cast<edgewise_dtype>(port.type.dtype), rank, keep(sizes)});
      if (ranges == nullptr) continue;
      const auto found = ranges->find(port.name);
      const bool has_range = found != ranges->end() && found->second.opt.size() == sizes.size();
      plain.min_shape = has_range ? keep(found->second.min) : plain.shape;
      plain.opt_shape = has_range ? keep(found->second.opt) : plain.shape;
      plain.max_shape = has_range ? keep(found->second.max) : plain.shape;
    }
  }

  size_t size() const { return plain_.size(); }
  const edgewise_port* at(size_t index) const { return index < size() ? &plain_[index] : nullptr; }

 private:
  const int64_t* keep(const Extents& sizes) { return shapes_.emplace_back(sizes).data(); }

  std::vector<Port> ports_;
  std::deque<Extents> shapes_;
  std::vector<edgewise_port> plain_;
};

std::shared_ptr<const Executable> make_executable(Engine engine, const edgewise_options* given) {
  const edgewise_options options = given != nullptr ? *given : edgewise_options EDGEWISE_OPTIONS_INIT;
  if (options.size < sizeof(edgewise_options)) fail_usage("the options have no size; start from EDGEWISE_OPTIONS_INIT");
  DeviceOptions device;
  if (options.vta_driver != nullptr) device.vta_driver = options.vta_driver;
  if (options.vta_timeout_seconds != 0) device.vta_timeout_seconds = options.vta_timeout_seconds;
  if (!(device.vta_timeout_seconds > 0)) fail_usage("the timeout for VTA must be a positive number of seconds");
  return std::make_shared<const Executable>(std::move(engine),
                                            options.instruction_set != nullptr ? options.instruction_set : "", device);
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less<>()(a.data(), b.data() + b.size()) && std::less<>()(b.data(), a.data() + a.size());
}

}  // namespace
}  // namespace edgewise

using namespace edgewise;

struct edgewise_engine {
  explicit edgewise_engine(std::shared_ptr<const Executable> shared)
      : executable(std::move(shared)),
        instruction_set(executable->instruction_set()),
        inputs(executable->engine().program.input_ports(), &executable->engine().shape_ranges),
        outputs(executable->engine().program.output_ports(), nullptr) {}

  std::shared_ptr<const Executable> executable;
  std::string instruction_set;
  PortTable inputs;
  PortTable outputs;
};

struct edgewise_context {
  Tensor borrow(const edgewise_tensor& given) const {
    const std::optional<DType> dtype = dtype_with_code(given.dtype);
    if (!dtype) fail_usage("{} is no code of an element type", given.dtype);
    if (given.rank < 0 || (given.rank > 0 && given.shape == nullptr)) fail_usage("it has no shape");
    if (given.bytes > 0 && given.data == nullptr) fail_usage("its data is null");
    Extents extents(given.shape, given.shape + given.rank);
    if (const size_t needed = count_bytes(*dtype, extents); needed != given.bytes) {
      fail("it has {} bytes, but {} of {} takes {}", given.bytes, format_extents(extents), name_of(*dtype), needed);
    }
    const std::span bytes(static_cast<const std::byte*>(given.data), given.bytes);
    // The state of a recurrent model comes back as an input, from memory that this run is about to write.
    const bool is_own =
        std::ranges::any_of(outputs, [&](const Datum& last) { return overlap(bytes, last.tensor().bytes()); });
    return is_own ? Tensor::copy_of(*dtype, std::move(extents), bytes)
                  : Tensor(*dtype, std::move(extents), {bytes, nullptr});
  }

  void run(std::span<const edgewise_tensor> given, std::span<edgewise_tensor> results) {
    const Program& program = executable->engine().program;
    if (given.size() != program.inputs.size() || results.size() != program.outputs.size()) {
      fail_usage("the engine has {} inputs and {} outputs, but the counts given are {} and {}", program.inputs.size(),
                 program.outputs.size(), given.size(), results.size());
    }
    next_inputs.clear();
    for (size_t index = 0; index < given.size(); ++index) {
      try {
        next_inputs.emplace_back(borrow(given[index]));
      } catch (const Error& error) {
        throw error.within(fmt::format("the input '{}'", program.buffers[program.inputs[index]].name));
      }
    }
    inputs.swap(next_inputs);
    outputs.clear();
    context.execute(inputs);
    for (size_t index = 0; index < results.size(); ++index) {
      Datum output = context.output_view(index);
      if (!output.is_tensor()) {
        fail("the optional output '{}' is empty, and the C API passes only tensors", program.outputs[index].name);
      }
      outputs.push_back(std::move(output));
    }
    for (size_t index = 0; index < results.size(); ++index) {
      const Tensor& output = outputs[index].tensor();
      results[index] = {static_cast<edgewise_dtype>(output.dtype()), static_cast<int32_t>(output.rank()),
                        output.extents().data(), output.bytes().data(), output.bytes().size()};
    }
  }

  std::shared_ptr<const Executable> executable;
  Context context;
  std::vector<Datum> inputs = {};
  std::vector<Datum> next_inputs = {};  // apart, as the last outputs may lie in the last inputs
  std::vector<Datum> outputs = {};
};

const char* edgewise_version() { return EDGEWISE_VERSION; }

const char* edgewise_last_error() { return last_error.c_str(); }

size_t edgewise_dtype_size(edgewise_dtype dtype) {
  const std::optional<DType> known = dtype_with_code(dtype);
  return known ? size_of(*known) : 0;
}

edgewise_status edgewise_engine_load(const char* path, const edgewise_options* options, edgewise_engine** engine) {
  return guarded([&] {
    expect_given(engine, "engine");
    *engine = nullptr;
    expect_given(path, "path");
    *engine = new edgewise_engine(make_executable(load_engine(path), options));
  });
}

edgewise_status edgewise_engine_load_memory(const void* data, size_t bytes, const edgewise_options* options,
                                            edgewise_engine** engine) {
  return guarded([&] {
    expect_given(engine, "engine");
    *engine = nullptr;
    expect_given(data, "data");
    const SharedBytes file = SharedBytes::copy_of({static_cast<const char*>(data), bytes});
    *engine = new edgewise_engine(make_executable(parse_engine(file, "the engine in memory"), options));
  });
}

void edgewise_engine_free(edgewise_engine* engine) {
  const CancellationHold hold;
  delete engine;
}

const char* edgewise_engine_instruction_set(const edgewise_engine* engine) {
  return engine != nullptr ? engine->instruction_set.c_str() : "";
}

size_t edgewise_engine_input_count(const edgewise_engine* engine) {
  return engine != nullptr ? engine->inputs.size() : 0;
}

size_t edgewise_engine_output_count(const edgewise_engine* engine) {
  return engine != nullptr ? engine->outputs.size() : 0;
}

const edgewise_port* edgewise_engine_input(const edgewise_engine* engine, size_t index) {
  return engine != nullptr ? engine->inputs.at(index) : nullptr;
}

const edgewise_port* edgewise_engine_output(const edgewise_engine* engine, size_t index) {
  return engine != nullptr ? engine->outputs.at(index) : nullptr;
}

edgewise_status edgewise_context_create(const edgewise_engine* engine, int threads, edgewise_context** context) {
  return guarded([&] {
    expect_given(context, "context");
    *context = nullptr;
    expect_given(engine, "engine");
    if (threads < 0 || threads > kMostThreads) {
      fail_usage("give from 0 to {} threads, and not {}", kMostThreads, threads);
    }
    *context = new edgewise_context{engine->executable, Context(engine->executable, threads)};
  });
}

void edgewise_context_free(edgewise_context* context) {
  const CancellationHold hold;
  delete context;
}

edgewise_status edgewise_run(edgewise_context* context, const edgewise_tensor* inputs, size_t input_count,
                             edgewise_tensor* outputs, size_t output_count) {
  return guarded([&] {
    expect_given(context, "context");
    if (input_count > 0) expect_given(inputs, "inputs");
    if (output_count > 0) expect_given(outputs, "outputs");
    context->run({inputs, input_count}, {outputs, output_count});
  });
}
