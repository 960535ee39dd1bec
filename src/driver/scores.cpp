#include "driver/scores.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise {
namespace {

std::optional<int64_t> count_classes(const Extents& extents) {
  const std::span<const int64_t> sizes = std::span(extents).subspan(extents.size() > 1 ? 1 : 0);
  const int64_t classes = count_elements(sizes);
  const bool lies_on_one_axis = std::find(sizes.begin(), sizes.end(), classes) != sizes.end();
  if (classes < 2 || !lies_on_one_axis) return std::nullopt;
  return classes;
}

[[noreturn]] void fail_without_scores(std::span<const Port> ports, std::span<const Tensor> outputs,
                                      const std::string& name) {
  std::vector<std::string> descriptions;
  for (size_t i = 0; i < outputs.size(); ++i) {
    descriptions.push_back(fmt::format("'{}' {}", ports[i].name, outputs[i].type().to_string()));
  }
  constexpr size_t kMostOutputs = 10;
  const std::string listed = join_some(descriptions, kMostOutputs);
  if (!name.empty()) {
    fail_usage("--scores names '{}', which is no output of the shape [batch, classes]; there is {}", name, listed);
  }
  fail("no output holds class scores, [batch, classes]: there is only {}; 'run -o OUT.npz' saves any output", listed);
}

}  // namespace

ClassScores find_scores(std::span<const Port> ports, std::span<const Tensor> outputs, const std::string& name) {
  std::optional<size_t> best;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if ((!name.empty() && ports[i].name != name) || !count_classes(outputs[i].extents())) continue;
    if (!best || (is_float(outputs[i].dtype()) && !is_float(outputs[*best].dtype()))) best = i;
  }
  if (!best) fail_without_scores(ports, outputs, name);
  const Tensor& scores = outputs[*best];
  const int64_t classes = *count_classes(scores.extents());
  return {ports[*best].name, scores.count() / classes, classes, scores.to_doubles()};
}

}  // namespace edgewise
