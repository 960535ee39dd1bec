#include "quant/stored_factors.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "ir/naming.hpp"
#include "ir/patch.hpp"
#include "rewrite/match.hpp"
#include "rewrite/rules/numbers.hpp"

namespace edgewise {
namespace {

using Json = nlohmann::json;

/// The library would cast a float of any size.
std::vector<int64_t> read_integers(const Json& list) {
  const auto is_integer_entry = [](const Json& entry) { return entry.is_number_integer(); };
  if (!std::all_of(list.begin(), list.end(), is_integer_entry)) fail("a size or an axis is no integer");
  return list.get<std::vector<int64_t>>();
}

bool suits(const Meaning& meaning, const Value& value) {
  const Tensor& factors = *meaning.factors;
  if (factors.count() == 0 || !rules::is_finite(factors) || !rules::is_positive(factors)) return false;
  if (value.shape() == nullptr) return false;
  Shape shape = *value.shape();
  if (!meaning.permutation.empty()) {
    if (meaning.permutation.size() != shape.size() || !is_permutation(meaning.permutation)) return false;
    shape = permute(shape, inverse(meaning.permutation));
  }
  return broadcast(shape, shape_of(factors.extents())) == shape;
}

/// Null for an entry that is damaged, or does not fit the value.
SharedMeaning read_meaning(const Json& entry, const Value& value) {
  try {
    const Meaning meaning{entry.at("of").get<std::string>(), read_integers(entry.at("permutation")),
                          Tensor::of(read_integers(entry.at("shape")), entry.at("factors").get<std::vector<float>>())};
    return suits(meaning, value) ? std::make_shared<Meaning>(meaning) : nullptr;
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
      if (!meaning || !meaning->factors || is_boundary(&node)) continue;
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
      if (SharedMeaning meaning = read_meaning(values[value->name()], *value)) {
        patch.set_meaning(value, std::move(meaning));
      }
    }
    patch.commit();
  });
}

}  // namespace edgewise
