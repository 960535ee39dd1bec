#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "data/dataset.hpp"
#include "driver/shapes.hpp"
#include "quant/range_selection.hpp"
#include "tensor/preprocessing.hpp"

// The values of flags. An error says what to give instead, and leaves naming the flag and the value to the caller.

namespace edgewise::cli {

int64_t parse_integer(std::string_view text, int64_t least, int64_t most);
double parse_number(std::string_view text, double least, double most);

/// "0.485,0.456,0.406".
std::vector<float> parse_floats(std::string_view text);

/// The same, with none of them zero.
std::vector<float> parse_divisors(std::string_view text);

/// "0.5" or "1/255", above zero.
float parse_scale(std::string_view text);

/// "0,255", the lower first.
InputRange parse_input_range(std::string_view text);

RangeMethod parse_range_method(std::string_view text);

/// In the order of ResizeMode.
inline constexpr std::array<std::string_view, 3> kResizeModeNames = {"crop", "stretch", "letterbox"};

ResizeMode parse_resize_mode(std::string_view text);
std::string_view resize_mode_name(ResizeMode mode);

/// "x=1x3x224x224", "x:[1,3,224,224]" or "x=1,3,224,224", and lists of those with commas. A name may hold any of these
/// signs too, or stand in single quotes. A shape without a name goes under the empty one.
void add_named_shapes(std::string_view text, NamedExtents& shapes);

/// "x:first.bin,y:second.bin". A name that holds a colon stands in single quotes, or ends at the last.
void add_named_files(std::string_view text, std::map<std::string, std::string>& files);

}  // namespace edgewise::cli
