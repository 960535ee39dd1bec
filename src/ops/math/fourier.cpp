#include "ops/math/fourier.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/exchange.hpp"
#include "ops/inference.hpp"
#include "ops/math/fft.hpp"
#include "ops/movement/steering.hpp"
#include "ops/nn/conv.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/term.hpp"

namespace edgewise::ops {
namespace {

enum DftInput : size_t { kLength = 1, kAxis };
enum StftInput : size_t { kStep = 1, kWindow, kFrameLength };

constexpr int64_t kLastSignalAxis = -2;

void check_parts(const Dim& parts) {
  if (differs(parts, 1) && differs(parts, 2)) {
    fail("the last axis must have size 1 for real numbers or 2 for complex ones, but has {}", parts.to_string());
  }
}

size_t signal_axis(int64_t axis, size_t rank) {
  const size_t index = normalize_axis(axis, rank);
  if (index + 1 == rank) fail("axis {} holds the parts of complex numbers, and cannot be transformed", axis);
  return index;
}

Dim default_length(const Dft& op, const Dim& size) { return op.inverse && op.onesided ? (size - 1) * 2 : size; }

Dim bin_count(const Dim& length, bool onesided) { return onesided ? floor_div(length, 2) + 1 : length; }

/// Their offsets count numbers, be those real or complex.
Lanes signal_lanes(std::span<const int64_t> extents, size_t axis) {
  return {extents.first(extents.size() - 1), axis, axis + 1};
}

/// Element `index` of a signal whose elements have `parts` numbers each.
Complex element(const std::vector<double>& signal, int64_t index, int64_t parts) {
  return {signal[index * parts], parts == 2 ? signal[index * parts + 1] : 0};
}

/// Restores the half of a real signal's spectrum that was left out.
void mirror(std::vector<Complex>& spectrum) {
  for (size_t bin = 1; 2 * bin < spectrum.size(); ++bin) {
    spectrum[spectrum.size() - bin] = std::conj(spectrum[bin]);
  }
}

Dim frame_length(const Inference& node, const Dim& samples) {
  if (!node.has(kWindow)) return node.has(kFrameLength) ? scalar_size(node, kFrameLength, "frame_length", 1) : samples;
  node.expect_dtype(kWindow, node.dtype(0));
  node.expect_rank(kWindow, 1, 1);
  const Dim& length = node.shape(kWindow)[0];
  if (!node.has(kFrameLength)) return length;
  const Dim given = scalar_size(node, kFrameLength, "frame_length", 1);
  Inference::expect_equal(length, given, "the length of the window and frame_length");
  return given.is_static() ? given : length;
}

/// From the first of these that is not null.
int64_t frame_length(const Tensor* window, const Tensor* length, int64_t samples) {
  if (window != nullptr) return window->count();
  return length != nullptr ? length->to_integers().front() : samples;
}

/// The factors of a frame, which are ones where `window` is null.
std::vector<double> window_of(const Tensor* window, int64_t length) {
  return window != nullptr ? window->to_doubles() : std::vector<double>(length, 1.0);
}

}  // namespace

void Dft::fields(Fields& field) {
  field("inverse", inverse);
  field("onesided", onesided);
}

Traits Dft::traits() { return {.inputs = {1, 3}, .since_opset = 17}; }

void Dft::infer(Inference& node) const {
  node.expect_float(0);
  node.expect_rank(0, 2, kAnyNumber);
  Shape shape = node.shape(0);
  check_parts(shape.back());
  shape.back() = inverse && onesided ? 1 : 2;
  const Dim axis = node.has(kAxis) ? scalar_size(node, kAxis, "the axis", -std::ssize(shape)) : kLastSignalAxis;
  if (axis.is_static()) {
    Dim& size = shape[signal_axis(axis.value(), shape.size())];
    const Dim length = node.has(kLength) ? scalar_size(node, kLength, "dft_length", 1) : default_length(*this, size);
    if (length.is_static() && length.value() < 1) fail("a signal of size {} is too short", size.to_string());
    size = bin_count(length, onesided && !inverse);
  } else if (node.has(kLength) || onesided) {
    std::generate(shape.begin(), shape.end() - 1, Dim::unknown);
  }
  node.set_shape(std::move(shape));
}

void Dft::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents y_extents = node.output_extents();
  std::vector<double> y(count_elements(y_extents));
  if (y.empty()) return node.set_doubles(y);

  const size_t axis = signal_axis(node.has(kAxis) ? node.input(kAxis).to_integers()[0] : kLastSignalAxis, x.rank());
  const Lanes from = signal_lanes(x.extents(), axis);
  const Lanes to = signal_lanes(y_extents, axis);
  const int64_t length =
      node.has(kLength) ? node.input(kLength).to_integers()[0] : default_length(*this, from.length).value();
  const std::vector<double> signal = x.to_doubles();
  const int64_t y_parts = y_extents.back();
  Fft fft(length);
  std::vector<Complex> values(length);
  for (int64_t lane = 0; lane < from.count(); ++lane) {
    for (int64_t i = 0; i < length; ++i) {
      values[i] = i < from.length ? element(signal, from.offset(lane, i), x.extents().back()) : 0;
    }
    if (inverse && onesided) mirror(values);
    if (inverse) {
      fft.inverse(values);
    } else {
      fft.forward(values);
    }
    for (int64_t i = 0; i < to.length; ++i) {
      double* target = &y[to.offset(lane, i) * y_parts];
      target[0] = values[i].real();
      if (y_parts == 2) target[1] = values[i].imag();
    }
  }
  node.set_doubles(y);
}

void Dft::read(NodeReader& node) {
  if (node.opset >= 20) return;
  node.move_to_input("axis", kAxis);
  if (!node.has(kAxis)) node.set_input(kAxis, node.builder.constant(Tensor::scalar<int64_t>(1)));
}

void Dft::write(NodeWriter& node) {
  if (node.opset < 20 && !node.has(kAxis)) node.set("axis", kLastSignalAxis);
  node.move_to_attribute(kAxis, "axis", 20, /*scalar=*/true);
}

void Stft::fields(Fields& field) { field("onesided", onesided); }

Traits Stft::traits() { return {.inputs = {2, 4}, .since_opset = 17}; }

void Stft::infer(Inference& node) const {
  node.expect_float(0);
  const Dim step = scalar_size(node, kStep, "frame_step", 1);
  node.expect_rank(0, 2, 3);  // PyTorch leaves out the last axis of a real signal
  const Shape& x = node.shape(0);
  if (x.size() == 3) check_parts(x[2]);
  const Dim length = frame_length(node, x[1]);
  const Dim room = x[1] - length;
  if (length == 0 || (room.is_static() && room.value() < 0)) {
    fail("a signal of {} samples holds no frame of {}", x[1].to_string(), length.to_string());
  }
  const Dim frames = step.is_static() ? floor_div(room, step) + 1 : Dim::unknown();
  node.set_shape({x[0], frames, bin_count(length, onesided), 2});
}

void Stft::eval(Evaluation& node) const {
  const Tensor& x = node.input(0);
  const Extents extents = node.output_extents();
  if (x.count() == 0) return node.set_output(Tensor::zeros(x.dtype(), extents));
  const auto given = [&](size_t index) { return node.has(index) ? &node.input(index) : nullptr; };
  const int64_t samples = x.extents()[1];
  const int64_t parts = x.rank() == 3 ? x.extents()[2] : 1;
  const int64_t step = node.input(kStep).to_integers().front();
  const std::vector<double> window =
      window_of(given(kWindow), frame_length(given(kWindow), given(kFrameLength), samples));
  const std::vector<double> signal = x.to_doubles();

  Fft fft(std::ssize(window));
  std::vector<Complex> values(window.size());
  std::vector<double> y;
  y.reserve(count_elements(extents));
  for (int64_t frame = 0; frame < extents[0] * extents[1]; ++frame) {
    const int64_t first = frame / extents[1] * samples + frame % extents[1] * step;
    for (int64_t i = 0; i < std::ssize(window); ++i) {
      values[i] = element(signal, first + i, parts) * window[i];
    }
    fft.forward(values);
    for (const Complex& value : std::span(values).first(extents[2])) {
      y.push_back(value.real());
      y.push_back(value.imag());
    }
  }
  node.set_doubles(y);
}

void Stft::write(NodeWriter& node) const {
  node.set("onesided", int64_t{onesided ? 1 : 0});  // ONNX's shape inference has the wrong default
}

// With fixed frames, a real signal meets a Conv whose filters are the windowed cosines and sines.
std::vector<Operand*> Stft::expand(Builder& builder, const std::vector<Operand*>& inputs) const {
  constexpr int64_t kLongestFrame = 4096;
  const Term x(builder, inputs[0]);
  std::vector<const Tensor*> known(kFrameLength + 1, nullptr);
  for (size_t i = kStep; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    if (!inputs[i]->fact().constant) return {};
    known[i] = &*inputs[i]->fact().constant;
  }
  if (x->shape() == nullptr || (x->shape()->size() == 3 && x->shape()->back() != 1)) return {};
  const int64_t length = frame_length(known[kWindow], known[kFrameLength], 0);
  if (length < 1 || length > kLongestFrame) return {};

  const std::vector<double> window = window_of(known[kWindow], length);
  const int64_t bins = bin_count(length, onesided).value();
  std::vector<double> filters(bins * 2 * length);
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int64_t i = 0; i < length; ++i) {
      const Complex weight = root_of_unity(bin * i, length) * window[i];
      filters[2 * bin * length + i] = weight.real();
      filters[(2 * bin + 1) * length + i] = weight.imag();
    }
  }
  const Conv conv = {.window = {.strides = known[kStep]->to_integers()}};
  Operand* weights = builder.constant(Tensor::from_doubles(x->dtype(), {2 * bins, 1, length}, filters));
  return {x.reshape({0, 1, -1}).apply(conv, {weights}).transpose({0, 2, 1}).reshape({0, 0, bins, 2})};
}

}  // namespace edgewise::ops
