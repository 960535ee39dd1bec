#include "ops/vision/suppression.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

enum Input : size_t { kBoxes, kScores, kMostBoxes, kMostOverlap, kScoreToExceed };

/// In float32, so that an overlap right at the threshold is decided as other runtimes do.
struct Box {
  float left;
  float top;
  float right;
  float bottom;

  float area() const { return (right - left) * (bottom - top); }
};

std::vector<Box> read_boxes(const Tensor& tensor, bool centred) {
  const std::vector<float> numbers = tensor.to_floats();
  std::vector<Box> boxes;
  for (size_t first = 0; first < numbers.size(); first += 4) {
    const float* box = &numbers[first];
    if (centred) {
      boxes.push_back({box[0] - box[2] / 2, box[1] - box[3] / 2, box[0] + box[2] / 2, box[1] + box[3] / 2});
    } else {
      boxes.push_back(
          {std::min(box[1], box[3]), std::min(box[0], box[2]), std::max(box[1], box[3]), std::max(box[0], box[2])});
    }
  }
  return boxes;
}

/// Whether the intersection over the union exceeds a threshold that is not negative.
bool overlaps(const Box& a, const Box& b, float threshold) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  if (std::min(width, height) <= 0) return false;
  const float intersection = width * height;
  return intersection / (a.area() + b.area() - intersection) > threshold;
}

struct Candidate {
  float score;
  int64_t box;

  /// Of equal scores, the first box wins.
  bool operator<(const Candidate& other) const { return score != other.score ? score < other.score : box > other.box; }
};

struct Limits {
  int64_t most_boxes = 0;
  float most_overlap = 0;
  std::optional<float> score_to_exceed;
};

Limits limits_of(const Evaluation& node) {
  const auto is_given = [&](size_t index) { return node.has(index) && node.input(index).count() > 0; };
  Limits limits;
  if (is_given(kMostBoxes)) limits.most_boxes = node.input(kMostBoxes).to_integers().front();
  if (is_given(kMostOverlap)) limits.most_overlap = node.input(kMostOverlap).to_floats().front();
  if (is_given(kScoreToExceed)) limits.score_to_exceed = node.input(kScoreToExceed).to_floats().front();
  if (!(limits.most_overlap >= 0 && limits.most_overlap <= 1)) {
    fail("iou_threshold must be from 0 to 1, but is {}", limits.most_overlap);
  }
  return limits;
}

std::vector<int64_t> select_boxes(std::span<const Box> boxes, std::span<const float> scores, const Limits& limits) {
  std::vector<Candidate> heap;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    if (limits.score_to_exceed && !(scores[box] > *limits.score_to_exceed)) continue;
    heap.push_back({std::isnan(scores[box]) ? -std::numeric_limits<float>::infinity() : scores[box], box});
  }
  // A heap, because the limit is often reached long before the last candidate.
  std::make_heap(heap.begin(), heap.end());
  std::vector<int64_t> selected;
  std::vector<Box> kept;
  while (!heap.empty() && std::ssize(selected) < limits.most_boxes) {
    std::pop_heap(heap.begin(), heap.end());
    const int64_t best = heap.back().box;
    heap.pop_back();
    const auto suppresses = [&](const Box& other) { return overlaps(boxes[best], other, limits.most_overlap); };
    if (std::any_of(kept.begin(), kept.end(), suppresses)) continue;
    selected.push_back(best);
    kept.push_back(boxes[best]);
  }
  return selected;
}

}  // namespace

void NonMaxSuppression::fields(Fields& field) { field("center_point_box", center_point_box); }

Traits NonMaxSuppression::traits() { return {.inputs = {2, 5}, .since_opset = 10}; }

void NonMaxSuppression::infer(Inference& node) {
  node.set_dtype(DType::kInt64);
  node.set_shape({Dim::unknown(), 3});
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has(i) && i == kMostBoxes) node.expect_dtype(i, DType::kInt64);
    if (node.has(i) && i != kMostBoxes) node.expect_float(i);
  }
  node.expect_rank(kBoxes, 3, 3);
  node.expect_rank(kScores, 3, 3);
  const Shape& boxes = node.shape(kBoxes);
  const Shape& scores = node.shape(kScores);
  Inference::expect_equal(boxes[2], 4, "the numbers that each box has and that it needs");
  Inference::expect_equal(boxes[0], scores[0], "the batches of the boxes and the scores");
  Inference::expect_equal(boxes[1], scores[2], "the numbers of boxes and of scores for each class");
  for (size_t i = kMostBoxes; i < node.input_count(); ++i) {
    const Dim count = node.has(i) ? product(node.shape(i)) : 0;
    if (count.is_static() && count.value() > 1) {
      fail("input {} must be one number, but has the shape {}", i, format_shape(node.shape(i)));
    }
  }
}

int64_t NonMaxSuppression::work(const Inference& node) {
  // Each score's box may be compared with every other.
  const Extents scores = extents_of(node.shape(1));
  return checked_multiply(count_elements(scores), scores.back());
}

void NonMaxSuppression::eval(Evaluation& node) const {
  const Limits limits = limits_of(node);
  const std::vector<Box> boxes = read_boxes(node.input(kBoxes), center_point_box);
  const Tensor scores = node.input(kScores).cast(DType::kFloat32);
  const int64_t classes = scores.extents()[1];
  const int64_t box_count = scores.extents()[2];
  std::vector<int64_t> rows;
  for (int64_t first = 0; first < scores.count(); first += box_count) {
    const int64_t image = first / box_count / classes;
    const std::span<const Box> candidates = std::span(boxes).subspan(image * box_count, box_count);
    for (const int64_t box : select_boxes(candidates, scores.values<float>().subspan(first, box_count), limits)) {
      rows.insert(rows.end(), {image, first / box_count % classes, box});
    }
  }
  node.set_output(Tensor::of({std::ssize(rows) / 3, 3}, rows));
}

}  // namespace edgewise::ops
