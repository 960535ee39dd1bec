#pragma once

#include "devices/dataflow/code.hpp"
#include "devices/dataflow/network.hpp"

// Which elements one row of a layer writes and reads.

namespace edgewise::dataflow {

/// Some positions along each axis.
using Box = std::vector<Stretch>;

Extents extents_of(const Box& box);

Box box_of_row(const Instruction& layer, int64_t row);

/// What the elements of `result` read of `layer.reads()[operand]`. Nothing is read if it is empty along any axis.
Box box_read(const Instruction& layer, size_t operand, const Box& result);

StridedView narrowed(const StridedView& view, const Box& box);

/// The rows of the stream that a view of it touches.
Stretch rows_under(const StridedView& view, const Stream& stream);

}  // namespace edgewise::dataflow
