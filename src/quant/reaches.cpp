#include "quant/reaches.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "ops/nn/softmax.hpp"
#include "quant/qdq.hpp"

namespace edgewise {
namespace {

using Json = nlohmann::json;

constexpr float kLargest = std::numeric_limits<float>::max();

bool are_scores(const Value& value) {
  const Node* reader = value.sole_consumer();
  const ops::Softmax* softmax = reader != nullptr ? reader->as<ops::Softmax>() : nullptr;
  return softmax != nullptr && !softmax->log && value.shape() != nullptr &&
         normalize_axis(softmax->axis, value.shape()->size()) + 1 == value.shape()->size();
}

float largest_size(std::span<const float> numbers) {
  float largest = 0;
  for (const float number : numbers) {
    largest = std::max(largest, std::fabs(number));
  }
  return std::min(largest, kLargest);
}

float reach_of_scores(const Tensor& scores) {
  constexpr float kNegligible = 12;  // below the largest of its row
  constexpr float kMasked = -5000;   // exporters mask with -10,000 or less
  const std::span<const float> numbers = scores.values<float>();
  const auto length = static_cast<size_t>(scores.extents().back());
  float reach = 0;
  for (size_t first = 0; first < numbers.size(); first += length) {
    const float top = std::ranges::max(numbers.subspan(first, length));
    if (top > kMasked) reach = std::max({reach, top, kNegligible - top});
  }
  return std::min(std::max(reach, kNegligible), kLargest);
}

}  // namespace

Reaches measure_reaches(const Graph& graph, TappedRunner& runner) {
  Graph tapped = graph.clone();
  std::set<std::string> scores;
  add_taps(tapped, [&](const Value& value) {
    if (value.dtype() != DType::kFloat32 || !value.type().is_tensor()) return false;
    if (are_scores(value)) scores.insert(value.name());
    return true;
  });
  Reaches reaches;
  runner.run(std::move(tapped), [&](const std::string& name, const Tensor& value) {
    float& reach = reaches[name];
    reach = std::max(reach, scores.contains(name) ? reach_of_scores(value) : largest_size(value.values<float>()));
  });
  return reaches;
}

void note_reaches(Graph& graph, const Reaches& reaches) {
  for_each_graph(graph, [&](Graph& part) {
    Patch patch(part);
    for (Value* value : computed_values(part)) {
      const auto found = reaches.find(value->name());
      if (found == reaches.end()) continue;
      Meaning meaning = value->meaning() ? *value->meaning() : Meaning{value->name()};
      meaning.reach = found->second;
      patch.set_meaning(value, std::make_shared<Meaning>(std::move(meaning)));
    }
    patch.commit();
  });
}

std::optional<float> reach_of(const Value& value) {
  const Value* source = &value;
  while (!source->meaning() || !source->meaning()->reach) {
    const Node* node = source->producer();
    if (node == nullptr || !is_transparent(*node) || data_inputs(*node).size() != 1) return std::nullopt;
    source = node->input(0);
  }
  return source->meaning()->reach;
}

std::string describe_reaches(Graph& graph) {
  Json values = Json::object();
  for_each_graph(graph, [&](Graph& part) {
    for (const Value* value : computed_values(part)) {
      if (value->meaning() && value->meaning()->reach) values[value->name()] = *value->meaning()->reach;
    }
  });
  return values.empty() ? "" : values.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void recall_reaches(Graph& graph, std::string_view description) {
  const Json values = Json::parse(description, nullptr, false);
  if (!values.is_object()) return;
  Reaches reaches;
  for (const auto& [name, entry] : values.items()) {
    if (entry.is_number() && entry >= 0 && entry <= kLargest) reaches[name] = entry.get<float>();
  }
  note_reaches(graph, reaches);
}

}  // namespace edgewise
