#include "quant/stored_factors.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"

namespace edgewise {
namespace {

using Json = nlohmann::json;

/// Null for an entry that is damaged, or does not fit the value.
SharedMeaning read_meaning(const Json& entry, const Value& value) {
  try {
    Meaning meaning{entry.at("of").get<std::string>(), entry.at("permutation").get<Permutation>(),
                    Tensor::of(entry.at("shape").get<Extents>(), entry.at("factors").get<std::vector<float>>())};
    if (value.shape() == nullptr ||
        (!meaning.permutation.empty() && meaning.permutation.size() != value.shape()->size())) {
      return nullptr;
    }
    if (!is_permutation(meaning.permutation)) return nullptr;
    const Shape shape =
        meaning.permutation.empty() ? *value.shape() : permute(*value.shape(), inverse(meaning.permutation));
    return broadcast(shape, shape_of(meaning.factors->extents())) == shape ? std::make_shared<Meaning>(meaning)
                                                                           : nullptr;
  } catch (const Json::exception&) {
    return nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

std::string describe_factors(const Graph& graph) {
  Json values = Json::object();
  for_each_node(graph, [&](const Node& node) {
    for (const Value* value : node.outputs()) {
      const SharedMeaning& meaning = value->meaning();
      // What is dequantized means what was quantized, which is listed already.
      if (!meaning || !meaning->factors || node.op().traits().quant_role == QuantRole::kBoundary) continue;
      values[value->name()] = {{"of", meaning->value},
                               {"permutation", meaning->permutation},
                               {"shape", meaning->factors->extents()},
                               {"factors", meaning->factors->to_floats()}};
    }
  });
  return values.empty() ? "" : values.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void recall_factors(Graph& graph, std::string_view description) {
  const Json values = Json::parse(description, nullptr, false);
  if (!values.is_object()) return;
  for_each_graph(graph, [&](Graph& part) {
    Patch patch(part);
    for (Value* value : computed_values(part)) {
      if (!values.contains(value->name())) continue;
      if (SharedMeaning meaning = read_meaning(values[value->name()], *value))
        patch.set_meaning(value, std::move(meaning));
    }
    patch.commit();
  });
}

}  // namespace edgewise
