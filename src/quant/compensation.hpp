#pragma once

#include <span>

#include "quant/moments.hpp"

namespace edgewise {

/// Rounds weights one input after another, and lets those still to come make up for each error as far as their inputs
/// are alike. This is optimal brain quantization, as in GPTQ, within each block of the moments.
///
/// `steps` is [output][input], in units of each output's scale, with the outputs of one group together. Where the bias
/// will take up the mean error, only the rest is made up for.
void round_with_compensation(std::span<const float> steps, const InputMoments& moments, bool bias_takes_mean,
                             int largest_code, std::span<int8_t> codes);

/// What rounding adds to each output on average, in units of its scale.
std::vector<double> mean_errors(std::span<const float> steps, std::span<const int8_t> codes,
                                const InputMoments& moments);

}  // namespace edgewise
