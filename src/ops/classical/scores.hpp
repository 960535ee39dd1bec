#pragma once

#include <array>

#include "ops/term.hpp"

// From the raw scores of a model, a row for each sample, to what it gives.

namespace edgewise::ops {

/// In the order of TreeEnsemble's codes. kSoftmaxZero leaves the scores of zero out, and at zero.
enum class PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

inline constexpr std::array<std::string_view, 5> kPostTransformNames = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO",
                                                                        "PROBIT"};

Term transformed(const Term& scores, PostTransform transform);

/// The same on one row, in place.
void transform_row(std::span<double> scores, PostTransform transform);

/// A classifier's two outputs: the label of the first of the highest scores, and the transformed scores.
std::vector<Operand*> classify(const Term& scores, const std::vector<int64_t>& labels, PostTransform transform);

}  // namespace edgewise::ops
