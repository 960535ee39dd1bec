// Runs Edgewise engines from C++17. It lies wholly over the C API, so it suits any compiler and standard library.
//
//     const edgewise::Engine engine("model.engine");
//     edgewise::Context context(engine);
//     const float* scores = context.run({{pixels.data(), {1, 3, 224, 224}}})[0].data<float>();

#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <edgewise/edgewise.h>

namespace edgewise {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(edgewise_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  edgewise_status status() const { return status_; }

 private:
  edgewise_status status_;
};

namespace detail {

inline void check(edgewise_status status) {
  if (status != EDGEWISE_OK) throw Error(status, edgewise_last_error());
}

template <class T>
constexpr edgewise_dtype dtype_of() {
  if constexpr (std::is_same_v<T, float>) return EDGEWISE_FLOAT32;
  if constexpr (std::is_same_v<T, double>) return EDGEWISE_FLOAT64;
  if constexpr (std::is_same_v<T, bool>) return EDGEWISE_BOOL;
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "for this type, give the tensor an edgewise_dtype");
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? EDGEWISE_INT8 : EDGEWISE_UINT8;
  if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? EDGEWISE_INT16 : EDGEWISE_UINT16;
  if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? EDGEWISE_INT32 : EDGEWISE_UINT32;
  return std::is_signed_v<T> ? EDGEWISE_INT64 : EDGEWISE_UINT64;
}

}  // namespace detail

using Shape = std::vector<int64_t>;

/// A dense, row-major array in someone else's memory.
class TensorView {
 public:
  TensorView(edgewise_dtype dtype, Shape shape, const void* data, size_t bytes)
      : dtype_(dtype), shape_(std::move(shape)), data_(data), bytes_(bytes) {}

  /// `values` has as many elements as the shape.
  template <class T>
  TensorView(const T* values, Shape shape) : TensorView(detail::dtype_of<T>(), std::move(shape), values, 0) {
    bytes_ = size() * sizeof(T);
  }

  /// A run fails unless it has.
  template <class T>
  TensorView(const std::vector<T>& values, Shape shape)
      : TensorView(detail::dtype_of<T>(), std::move(shape), values.data(), values.size() * sizeof(T)) {}

  edgewise_dtype dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const void* raw_data() const { return data_; }
  size_t bytes() const { return bytes_; }

  /// In elements.
  size_t size() const {
    size_t count = 1;
    for (const int64_t extent : shape_) {
      count *= static_cast<size_t>(extent);
    }
    return count;
  }

  /// Throws unless T is the type of the elements.
  template <class T>
  const T* data() const {
    if (detail::dtype_of<T>() != dtype_) throw Error(EDGEWISE_WRONG_USAGE, "the tensor has elements of another type");
    return static_cast<const T*>(data_);
  }

  template <class T>
  std::vector<T> to_vector() const {
    return {data<T>(), data<T>() + size()};
  }

 private:
  edgewise_dtype dtype_;
  Shape shape_;
  const void* data_;
  size_t bytes_;
};

/// As edgewise_port. The shapes that it lacks are empty.
struct Port {
  std::string name;
  edgewise_dtype dtype;
  bool has_rank;
  Shape shape;
  Shape min_shape;
  Shape opt_shape;
  Shape max_shape;
};

/// As edgewise_options.
struct EngineOptions {
  std::string instruction_set;
  std::string vta_driver;
  double vta_timeout_seconds = 0;
};

/// A compiled model. Copies share it, and so may threads.
class Engine {
 public:
  explicit Engine(const std::string& path, const EngineOptions& options = {}) {
    const edgewise_options plain = to_plain(options);
    edgewise_engine* engine = nullptr;
    detail::check(edgewise_engine_load(path.c_str(), &plain, &engine));
    engine_.reset(engine, edgewise_engine_free);
  }

  Engine(const void* data, size_t bytes, const EngineOptions& options = {}) {
    const edgewise_options plain = to_plain(options);
    edgewise_engine* engine = nullptr;
    detail::check(edgewise_engine_load_memory(data, bytes, &plain, &engine));
    engine_.reset(engine, edgewise_engine_free);
  }

  std::vector<Port> inputs() const { return ports(edgewise_engine_input); }
  std::vector<Port> outputs() const { return ports(edgewise_engine_output); }
  std::string instruction_set() const { return edgewise_engine_instruction_set(get()); }

  const edgewise_engine* get() const { return engine_.get(); }

 private:
  static edgewise_options to_plain(const EngineOptions& options) {
    return {sizeof(edgewise_options), options.instruction_set.c_str(), options.vta_driver.c_str(),
            options.vta_timeout_seconds};
  }

  std::vector<Port> ports(const edgewise_port* (*port_at)(const edgewise_engine*, size_t)) const {
    std::vector<Port> list;
    while (const edgewise_port* port = port_at(get(), list.size())) {
      const auto shape = [&](const int64_t* sizes) {
        return sizes != nullptr && port->rank > 0 ? Shape(sizes, sizes + port->rank) : Shape();
      };
      list.push_back({port->name, port->dtype, port->rank >= 0, shape(port->shape), shape(port->min_shape),
                      shape(port->opt_shape), shape(port->max_shape)});
    }
    return list;
  }

  std::shared_ptr<edgewise_engine> engine_;
};

/// Runs an engine, for one caller at a time. Give each thread its own.
class Context {
 public:
  /// Zero threads means one for each processor.
  explicit Context(const Engine& engine, int threads = 0) : output_count_(edgewise_engine_output_count(engine.get())) {
    edgewise_context* context = nullptr;
    detail::check(edgewise_context_create(engine.get(), threads, &context));
    context_.reset(context);
  }

  /// The outputs are valid until the next run, and while the context and the inputs are.
  std::vector<TensorView> run(const std::vector<TensorView>& inputs) {
    std::vector<edgewise_tensor> given;
    for (const TensorView& input : inputs) {
      given.push_back({input.dtype(), static_cast<int32_t>(input.shape().size()), input.shape().data(),
                       input.raw_data(), input.bytes()});
    }
    std::vector<edgewise_tensor> results(output_count_);
    detail::check(edgewise_run(context_.get(), given.data(), given.size(), results.data(), results.size()));
    std::vector<TensorView> outputs;
    for (const edgewise_tensor& result : results) {
      outputs.emplace_back(result.dtype, Shape(result.shape, result.shape + result.rank), result.data, result.bytes);
    }
    return outputs;
  }

 private:
  size_t output_count_;
  std::unique_ptr<edgewise_context, void (*)(edgewise_context*)> context_{nullptr, edgewise_context_free};
};

}  // namespace v1
}  // namespace edgewise
