#include "ops/math/signal_weights.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/math/fft.hpp"
#include "ops/movement/steering.hpp"

namespace edgewise::ops {
namespace {

/// mean + first * cos(angle) + second * cos(2 * angle).
struct CosineSum {
  std::string_view name;
  double mean;
  double first;
  double second;
};

constexpr std::array<CosineSum, 3> kWindows = {{
    {"BlackmanWindow", 0.42, -0.5, 0.08},
    {"HammingWindow", 25.0 / 46, -21.0 / 46, 0},
    {"HannWindow", 0.5, -0.5, 0},
}};

enum MelInput : size_t { kBands, kLength, kSampleRate, kLowest, kHighest };

void set_output_type(const Inference& node, DType dtype) {
  if (!is_float(dtype) && !is_integer(dtype)) fail("'output_datatype' must hold numbers, but is {}", name_of(dtype));
  node.set_dtype(dtype);
}

/// The bins at which the triangles start, peak and end: two more than there are bands.
std::vector<int64_t> band_edges(const Evaluation& node, int64_t bands, int64_t bins) {
  // The mel scale is the logarithm of the frequency plus this.
  constexpr double kBreakHertz = 700;
  const auto number = [&](size_t index) { return node.input(index).to_doubles().front(); };
  const double lowest = number(kLowest);
  const double ratio = (number(kHighest) + kBreakHertz) / (lowest + kBreakHertz);
  std::vector<int64_t> edges;
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double growth = std::pow(ratio, static_cast<double>(i) / static_cast<double>(bands + 2));
    const double hertz = (lowest + kBreakHertz) * growth - kBreakHertz;
    const double bin = std::floor((number(kLength) + 1) * hertz / number(kSampleRate));
    if (!(ratio >= 1 && bin >= 0 && bin < static_cast<double>(bins))) {
      fail("the frequencies must rise from 0 to half the sample rate, but go from {} to {}", lowest, number(kHighest));
    }
    edges.push_back(static_cast<int64_t>(bin));
  }
  return edges;
}

}  // namespace

std::string_view CosineWindow::name() const { return kWindows[static_cast<size_t>(kind)].name; }

void CosineWindow::fields(Fields& field) {
  field("periodic", periodic);
  field("output_datatype", output_datatype);
}

Traits CosineWindow::traits() { return {.since_opset = 17}; }

void CosineWindow::infer(Inference& node) const {
  set_output_type(node, output_datatype);
  node.set_shape({scalar_size(node, 0, "the size", 0)});
}

void CosineWindow::eval(Evaluation& node) const {
  const CosineSum& sum = kWindows[static_cast<size_t>(kind)];
  std::vector<double> values(node.output_extents().front(), 1.0);
  // A symmetric window of one sample has no period, and is its own peak.
  const int64_t period = std::ssize(values) - (periodic ? 0 : 1);
  for (int64_t i = 0; i < std::ssize(values) && period > 0; ++i) {
    values[i] =
        sum.mean + sum.first * root_of_unity(i, period).real() + sum.second * root_of_unity(2 * i, period).real();
  }
  node.set_doubles(values);
}

void MelWeightMatrix::fields(Fields& field) { field("output_datatype", output_datatype); }

Traits MelWeightMatrix::traits() { return {.inputs = {5, 5}, .since_opset = 17}; }

void MelWeightMatrix::infer(Inference& node) const {
  set_output_type(node, output_datatype);
  scalar_size(node, kSampleRate, "sample_rate", 1);
  for (const size_t edge : {kLowest, kHighest}) {
    node.expect_float(edge);
    expect_one_number(node, edge, "a frequency");
  }
  const Dim bins = floor_div(scalar_size(node, kLength, "dft_length", 1), 2) + 1;
  node.set_shape({bins, scalar_size(node, kBands, "num_mel_bins", 0)});
}

void MelWeightMatrix::eval(Evaluation& node) {
  const Extents extents = node.output_extents();
  const int64_t bands = extents[1];
  std::vector<double> weights(count_elements(extents));
  const std::vector<int64_t> edges = band_edges(node, bands, extents[0]);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t peak = edges[band + 1];
    weights[peak * bands + band] = 1;
    for (int64_t bin = edges[band] + 1; bin < edges[band + 2]; ++bin) {
      const int64_t foot = edges[bin <= peak ? band : band + 2];
      weights[bin * bands + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  node.set_doubles(weights);
}

}  // namespace edgewise::ops
