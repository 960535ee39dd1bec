// Reshape, Transpose, Reshape: how exporters spell DepthToSpace.

#include "ops/movement/depth_to_space.hpp"
#include "rewrite/rules/operands.hpp"
#include "rewrite/rules/topics.hpp"
#include "rewrite/transposes.hpp"

namespace edgewise::rules {
namespace {

using Mode = ops::DepthToSpace::Mode;

/// Both modes transpose to [N, channels, H, block, W, block].
std::optional<Mode> mode_of(const Permutation& permutation) {
  if (permutation == Permutation{0, 1, 4, 2, 5, 3}) return Mode::kCrd;
  if (permutation == Permutation{0, 3, 4, 1, 5, 2}) return Mode::kDcr;
  return std::nullopt;
}

/// It goes by the inferred shapes, so how the targets are spelled does not matter.
Outcome recognise_pixel_shuffle(const Node& node, Patch& patch) {
  if (!is_reshaping(&node)) return Outcome::no_match();
  const Node* transpose = private_producer(node.input(0));
  const std::optional<Permutation> permutation = permutation_of(transpose);
  const std::optional<Mode> mode = permutation ? mode_of(*permutation) : std::nullopt;
  if (!mode || !is_reshaping(transpose->input(0)->producer())) return Outcome::no_match();

  Value* source = transpose->input(0)->producer()->input(0);
  const Shape* blocks = transpose->output()->shape();
  const Shape* result = node.output()->shape();
  if (source->shape() == nullptr || blocks == nullptr || result == nullptr) return Outcome::no_match();
  const Dim& batch = (*blocks)[0];
  const Dim& channels = (*blocks)[1];
  const Dim& height = (*blocks)[2];
  const Dim& block = (*blocks)[3];
  const Dim& width = (*blocks)[4];
  if (!block.is_static() || block.value() < 1 || (*blocks)[5] != block) return Outcome::no_match();
  if (*source->shape() != Shape{batch, channels * block * block, height, width} ||
      *result != Shape{batch, channels, height * block, width * block}) {
    return Outcome::no_match();
  }
  return replace_by(node, patch.add(ops::DepthToSpace{.blocksize = block.value(), .mode = *mode}, {source}), patch);
}

}  // namespace

Rules pixel_shuffle_rules() { return {{"recognise-pixel-shuffle", Exactness::kBitExact, recognise_pixel_shuffle}}; }

}  // namespace edgewise::rules
