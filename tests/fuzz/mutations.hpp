#pragma once

#include <string>

#include "base/random.hpp"
#include "targets.hpp"

namespace edgewise::fuzz {

/// libFuzzer's own change of a byte string, which draws on the comparisons that it has seen.
using ByteMutation = std::string (*)(std::string bytes);

/// A change that mostly keeps the frame of the format, so that the input gets past the first checks.
std::string mutated(Format format, std::string input, ByteMutation mutate_bytes, Random& random);

/// Puts some field of `donor` into `input`, in the same place of the tree. Both are protobuf messages.
std::string grafted(std::string_view input, std::string_view donor, Random& random);

}  // namespace edgewise::fuzz
