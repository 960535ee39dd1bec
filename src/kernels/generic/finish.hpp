#pragma once

#include "kernels/generic/functions.hpp"

namespace edgewise::kernels {

// A reader gives the numbers at an index as floats, and a writer stores a block of them.

struct NoReader {};

template <class Isa>
struct FloatReader {
  const std::byte* data;

  Floats operator()(int64_t index) const { return load<Floats>(data + index * sizeof(float)); }
};

template <class Isa>
struct SumReader {
  const std::byte* data;

  Floats operator()(int64_t index) const { return to_floats(load<Ints>(data + index * sizeof(int32_t))); }
};

template <class Isa>
struct CodeReader {
  const std::byte* data;
  UnsignedCodes codes;

  Floats operator()(int64_t index) const {
    return to_floats((Isa::widen(load<HalfBytes>(data + index)) ^ codes.flip) - codes.zero_point);
  }
};

template <class Isa>
struct FloatWriter {
  std::byte* data;
  float low;
  float high;

  void operator()(int64_t index, Floats first, Floats second) const {
    store(data + index * sizeof(float), clamp<Isa>(first, low, high));
    store(data + (index + kLanes) * sizeof(float), clamp<Isa>(second, low, high));
  }
};

/// Clamping commutes with scaling, so one clamp serves for both the activation and the range of the codes.
template <class Isa>
class CodeWriter {
 public:
  CodeWriter(std::byte* data, Format format, float multiplier, float low, float high)
      : data_(data),
        codes_(as_unsigned(format)),
        multiplier_(multiplier),
        low_(within_codes(low * multiplier)),
        high_(within_codes(high * multiplier)) {}

  void operator()(int64_t index, Floats first, Floats second) const {
    const Bytes bytes = Isa::round_to_bytes(clamp<Isa>(first * multiplier_, low_, high_),
                                            clamp<Isa>(second * multiplier_, low_, high_), codes_.zero_point);
    store(data_ + index, bytes ^ codes_.flip);
  }

 private:
  float within_codes(float bound) const {
    const auto lowest = static_cast<float>(-codes_.zero_point);
    return clamp<Isa>(splat(bound), lowest, lowest + 255)[0];
  }

  std::byte* data_;
  UnsignedCodes codes_;
  float multiplier_;
  float low_;
  float high_;
};

/// Everything is passed by value, so that the compiler need not fear that a store changes it. With factors, the job's
/// activation is a clamp; without, that is left to the writer.
template <class Isa, class Source, class Residual, class Writer>
static void finish_blocks(const FinishJob job, const Source source, const Residual residual, const Writer write) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const auto compute = [&](int64_t column) {
      Floats value = Isa::fma(source(row * job.source_stride + column), load<Floats>(job.scale + column),
                              load<Floats>(job.bias + column));
      if constexpr (!std::is_same_v<Residual, NoReader>) {
        const bool has_scales = job.residual_scales != nullptr;
        const Floats scale = has_scales ? load<Floats>(job.residual_scales + column) : splat(job.residual_scale);
        value = Isa::fma(residual(row * job.residual_stride + column), scale, value);
      }
      if (job.factors == nullptr) return value;
      return clamp<Isa>(value, job.activation.alpha, job.activation.beta) * load<Floats>(job.factors + column);
    };
    for_each_block(job.columns, kByteLanes, [&](int64_t column) {
      write(row * job.output_stride + column, compute(column), compute(column + kLanes));
    });
  }
}

template <class Isa, class Source, class Writer>
void finish_from(const FinishJob& job, const Source& source, const Writer& writer) {
  if (job.residual == nullptr) {
    finish_blocks<Isa>(job, source, NoReader{}, writer);
  } else if (job.residual_format.element == Element::kFloat) {
    finish_blocks<Isa>(job, source, FloatReader<Isa>{job.residual}, writer);
  } else {
    finish_blocks<Isa>(job, source, CodeReader<Isa>{job.residual, as_unsigned(job.residual_format)}, writer);
  }
}

template <class Isa, class Writer>
void finish_to(const FinishJob& job, const Writer& writer) {
  if (job.source_format.element == Element::kInt32) {
    finish_from<Isa>(job, SumReader<Isa>{job.source}, writer);
  } else if (job.source_format.element == Element::kFloat) {
    finish_from<Isa>(job, FloatReader<Isa>{job.source}, writer);
  } else {
    finish_from<Isa>(job, CodeReader<Isa>{job.source, as_unsigned(job.source_format)}, writer);
  }
}

template <class Isa, class Use>
void with_writer(const FinishJob& job, float low, float high, const Use& use) {
  if (job.output_format.element == Element::kFloat) {
    use(FloatWriter<Isa>{job.output, low, high});
  } else {
    use(CodeWriter<Isa>(job.output, job.output_format, job.output_multiplier, low, high));
  }
}

/// Some rows and columns of a job, as a job.
static inline FinishJob part_of(FinishJob job, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  job.rows = rows;
  job.columns = columns;
  job.source += (row * job.source_stride + column) * size_of(job.source_format.element);
  job.scale += column;
  job.bias += column;
  if (job.residual_scales != nullptr) job.residual_scales += column;
  if (job.factors != nullptr) job.factors += column;
  if (job.residual != nullptr) {
    job.residual += (row * job.residual_stride + column) * size_of(job.residual_format.element);
  }
  job.output += (row * job.output_stride + column) * size_of(job.output_format.element);
  return job;
}

/// Activations other than a clamp run on a buffer in the first-level cache, so that each is compiled only once.
inline constexpr int64_t kActivationBuffer = 1024;

template <class Isa>
void finish_through_buffer(const FinishJob& job) {
  alignas(sizeof(Floats)) float buffer[kActivationBuffer + kLanes];
  const int64_t count = job.rows * job.columns;
  FinishJob into_buffer = job;
  into_buffer.output_stride = job.columns;
  into_buffer.factors = nullptr;
  finish_to<Isa>(into_buffer, FloatWriter<Isa>{reinterpret_cast<std::byte*>(buffer), -kInfinity, kInfinity});
  store(buffer + count, Floats{});
  activate<Isa>(job.activation, buffer, count);

  const int64_t columns = job.columns;
  with_writer<Isa>(job, -kInfinity, kInfinity, [&](const auto write) {
    for (int64_t row = 0; row < job.rows; ++row) {
      const float* values = buffer + row * columns;
      const int64_t start = row * job.output_stride;
      const auto result = [values, factors = job.factors](int64_t column) {
        const auto value = load<Floats>(values + column);
        return factors != nullptr ? value * load<Floats>(factors + column) : value;
      };
      for_each_block(columns, kByteLanes,
                     [&](int64_t column) { write(start + column, result(column), result(column + kLanes)); });
    }
  });
}

/// For rows of at least one block.
template <class Isa>
void finish_wide(const FinishJob& job) {
  const bool clamps = job.activation.kind == Activation::Kind::kClamp;
  if (clamps || job.activation.kind == Activation::Kind::kNone) {
    const Activation unbounded{Activation::Kind::kClamp, -kInfinity, kInfinity};
    FinishJob clamped = job;
    if (!clamps) clamped.activation = unbounded;
    const Activation& last = job.factors != nullptr ? unbounded : clamped.activation;
    with_writer<Isa>(job, last.alpha, last.beta, [&](const auto& writer) { finish_to<Isa>(clamped, writer); });
    return;
  }
  const int64_t pieces = (job.columns + kActivationBuffer - 1) / kActivationBuffer;
  const int64_t width = (job.columns + pieces - 1) / pieces;
  const int64_t height = kActivationBuffer / width;
  for (int64_t row = 0; row < job.rows; row += height) {
    for_each_block(job.columns, width, [&](int64_t column) {
      finish_through_buffer<Isa>(part_of(job, row, smaller(height, job.rows - row), column, width));
    });
  }
}

static inline void copy_rows(const void* from, int64_t from_stride, void* to, int64_t to_stride, int64_t rows,
                             int64_t columns, int64_t element_size) {
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<std::byte*>(to) + row * to_stride * element_size,
                static_cast<const std::byte*>(from) + row * from_stride * element_size, columns * element_size);
  }
}

/// Pads rows that are narrower than a block.
template <class Isa>
void finish_narrow(const FinishJob& job) {
  constexpr int64_t kRows = 8;
  float by_column[4][kByteLanes] = {};
  std::byte source[kRows * kByteLanes * sizeof(float)] = {};
  std::byte residual[sizeof source] = {};
  std::byte output[sizeof source];
  FinishJob padded = job;
  padded.columns = padded.source_stride = padded.residual_stride = padded.output_stride = kByteLanes;
  float(*spare)[kByteLanes] = by_column;
  for (const float** numbers : {&padded.scale, &padded.bias, &padded.residual_scales, &padded.factors}) {
    if (*numbers == nullptr) continue;
    std::memcpy(*spare, *numbers, job.columns * sizeof(float));
    *numbers = *spare++;
  }
  padded.source = source;
  padded.residual = job.residual != nullptr ? residual : nullptr;
  padded.output = output;
  for (int64_t row = 0; row < job.rows; row += kRows) {
    padded.rows = smaller(kRows, job.rows - row);
    const FinishJob part = part_of(job, row, padded.rows, 0, job.columns);
    copy_rows(part.source, job.source_stride, source, kByteLanes, part.rows, job.columns,
              size_of(job.source_format.element));
    if (job.residual != nullptr) {
      copy_rows(part.residual, job.residual_stride, residual, kByteLanes, part.rows, job.columns,
                size_of(job.residual_format.element));
    }
    finish_wide<Isa>(padded);
    copy_rows(output, kByteLanes, part.output, job.output_stride, part.rows, job.columns,
              size_of(job.output_format.element));
  }
}

template <class Isa>
void finish(const FinishJob& job) {
  if (job.columns >= kByteLanes) {
    finish_wide<Isa>(job);
  } else {
    finish_narrow<Isa>(job);
  }
}

}  // namespace edgewise::kernels
