#pragma once

#include <type_traits>

#include "kernels/generic/functions.hpp"

namespace edgewise::kernels {

// A reader gives the numbers at an index as floats, and a writer stores the first kFloats of a block.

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
    return to_floats((Isa::widen_to_ints(data + index) ^ codes.flip) - codes.zero_point);
  }
};

/// One scale for the whole residual is read as a row that stands still.
template <class Isa>
class ResidualScales {
 public:
  explicit ResidualScales(const FinishJob& job)
      : sole_(splat(job.residual_scale)),
        scales_(job.residual_scales != nullptr ? job.residual_scales : reinterpret_cast<const float*>(&sole_)),
        mask_(job.residual_scales != nullptr ? -1 : 0) {}
  ResidualScales(const ResidualScales&) = delete;
  ResidualScales& operator=(const ResidualScales&) = delete;

  Floats operator()(int64_t column) const { return load<Floats>(scales_ + (column & mask_)); }

 private:
  Floats sole_;
  const float* scales_;
  int64_t mask_;
};

template <class Isa>
struct BufferWriter {
  float* data;

  template <int64_t kFloats>
  void write(int64_t index, const Block<Isa>& block) const {
    if constexpr (kFloats == kWidth) return store(data + index, block.a);
    block.write(data + index);
  }
};

template <class Isa>
struct FloatWriter {
  BufferWriter<Isa> buffer;
  float low;
  float high;

  template <int64_t kFloats>
  void write(int64_t index, const Block<Isa>& block) const {
    buffer.template write<kFloats>(index, block.clamp(low, high));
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

  template <int64_t kFloats>
  void write(int64_t index, const Block<Isa>& block) const {
    const Bytes bytes = Isa::round_to_bytes((block * multiplier_).clamp(low_, high_), codes_.zero_point) ^ codes_.flip;
    store_first<kFloats>(data_ + index, bytes);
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

/// Writes `vector_at(column)` for a row of at least one vector.
template <class Isa, class Writer, class VectorAt>
[[gnu::always_inline]] static inline void write_row(const Writer& writer, int64_t start, int64_t columns,
                                                    const VectorAt& vector_at) {
  constexpr int64_t kBlock = Block<Isa>::kFloats;
  int64_t column = 0;
  for (; column + kBlock <= columns; column += kBlock) {
    writer.template write<kBlock>(start + column, Block<Isa>::of([&](int64_t i) { return vector_at(column + i); }));
  }
  for (; column < columns; column += kWidth) {
    const int64_t at = smaller(column, columns - kWidth);
    const Floats vector = vector_at(at);
    writer.template write<kWidth>(start + at, {vector, vector, vector, vector});
  }
}

/// Everything is passed by value, so that the compiler need not fear that a store changes it. With factors, the job's
/// activation is a clamp; without, that is left to the writer.
template <class Isa, bool kHasFactors, class Source, class Residual, class Writer>
[[gnu::flatten, gnu::noinline]] static void finish_rows(const FinishJob job, const Source source,
                                                        const Residual residual, const Writer writer) {
  const ResidualScales<Isa> residual_scales(job);
  for (int64_t row = 0; row < job.rows; ++row) {
    write_row<Isa>(writer, row * job.output_stride, job.columns, [&](int64_t column) {
      Floats value = Isa::fma(source(row * job.source_stride + column), load<Floats>(job.scale + column),
                              load<Floats>(job.bias + column));
      if constexpr (!std::is_same_v<Residual, NoReader>) {
        value = Isa::fma(residual(row * job.residual_stride + column), residual_scales(column), value);
      }
      if constexpr (!kHasFactors) return value;
      return clamp<Isa>(value, job.activation.alpha, job.activation.beta) *
             (load<Floats>(job.factors + column) * job.output_multiplier);
    });
  }
}

template <class Isa, class Source, class Residual, class Writer>
void finish_blocks(const FinishJob& job, const Source& source, const Residual& residual, const Writer& writer) {
  if constexpr (!std::is_same_v<Writer, BufferWriter<Isa>>) {
    if (job.factors != nullptr) return finish_rows<Isa, true>(job, source, residual, writer);
  }
  finish_rows<Isa, false>(job, source, residual, writer);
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
    use(FloatWriter<Isa>{{reinterpret_cast<float*>(job.output)}, low, high});
  } else {
    const float multiplier = job.factors != nullptr ? 1 : job.output_multiplier;  // factors bring it along
    use(CodeWriter<Isa>(job.output, job.output_format, multiplier, low, high));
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

template <class Isa, class Writer>
[[gnu::flatten]] static void write_activated(const FinishJob job, const float* values, const Writer writer) {
  for (int64_t row = 0; row < job.rows; ++row, values += job.columns) {
    const auto plain = [&](int64_t column) { return load<Floats>(values + column); };
    const auto scaled = [&](int64_t column) {
      return plain(column) * (load<Floats>(job.factors + column) * job.output_multiplier);
    };
    if (job.factors == nullptr) write_row<Isa>(writer, row * job.output_stride, job.columns, plain);
    if (job.factors != nullptr) write_row<Isa>(writer, row * job.output_stride, job.columns, scaled);
  }
}

template <class Isa>
void finish_through_buffer(const FinishJob& job) {
  alignas(sizeof(Floats)) float buffer[kActivationBuffer + Block<Isa>::kFloats];
  const int64_t count = job.rows * job.columns;
  FinishJob into_buffer = job;
  into_buffer.output_stride = job.columns;
  finish_to<Isa>(into_buffer, BufferWriter<Isa>{buffer});
  Block<Isa>::all(0).write(buffer + count);
  activate<Isa>(job.activation, buffer, count);
  with_writer<Isa>(job, -kInfinity, kInfinity, [&](const auto& writer) { write_activated<Isa>(job, buffer, writer); });
}

/// For rows of at least one vector.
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
    for_each_span(job.columns, width, [&](int64_t column) {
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

/// Pads rows that are narrower than a vector.
template <class Isa>
void finish_narrow(const FinishJob& job) {
  constexpr int64_t kRows = 16;
  float by_column[4][kWidth] = {};
  std::byte source[kRows * kWidth * sizeof(float)] = {};
  std::byte residual[sizeof source] = {};
  std::byte output[sizeof source];
  FinishJob padded = job;
  padded.columns = padded.source_stride = padded.residual_stride = padded.output_stride = kWidth;
  float(*spare)[kWidth] = by_column;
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
    copy_rows(part.source, job.source_stride, source, kWidth, part.rows, job.columns,
              size_of(job.source_format.element));
    if (job.residual != nullptr) {
      copy_rows(part.residual, job.residual_stride, residual, kWidth, part.rows, job.columns,
                size_of(job.residual_format.element));
    }
    finish_wide<Isa>(padded);
    copy_rows(output, kWidth, part.output, job.output_stride, part.rows, job.columns,
              size_of(job.output_format.element));
  }
}

template <class Isa>
void finish(const FinishJob& job) {
  if (job.columns >= kWidth) {
    finish_wide<Isa>(job);
  } else {
    finish_narrow<Isa>(job);
  }
}

}  // namespace edgewise::kernels
