#include "ops/classical/label_encoder.hpp"

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "ops/classical/attributes.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"
#include "ops/movement/gather.hpp"

namespace edgewise::ops {
namespace {

/// An integer for each element, equal where they match.
std::vector<int64_t> identities(const Tensor& numbers) {
  if (!is_float(numbers.dtype())) return numbers.to_integers();
  std::vector<int64_t> bits;
  for (const double number : numbers.to_doubles()) {
    bits.push_back(std::isnan(number) ? -1 : number == 0 ? 0 : std::bit_cast<int64_t>(number));
  }
  return bits;
}

void read_list(NodeReader& node, const std::string& prefix, Tensor& list) {
  if (const auto given = node.take(prefix + "_int64s")) list = Tensor::list(as_integers(*given, prefix + "_int64s"));
  if (const auto given = node.take(prefix + "_floats")) list = Tensor::list(as_floats(*given, prefix + "_floats"));
}

/// As a plain list where the type has one, since only version 4 of the domain takes tensors.
void write_list(NodeWriter& node, const std::string& prefix, const Tensor& list) {
  if (list.dtype() == DType::kInt64) node.set(prefix + "_int64s", list.to_integers());
  if (list.dtype() == DType::kFloat32) node.set(prefix + "_floats", list.to_floats());
  if (list.dtype() == DType::kInt64 || list.dtype() == DType::kFloat32) node.remove(prefix + "_tensor");
}

}  // namespace

void LabelEncoder::fields(Fields& field) {
  field("keys_tensor", keys);
  field("values_tensor", values);
  field("default_tensor", fallback);
}

void LabelEncoder::infer(Inference& node) const {
  if (keys.rank() != 1 || keys.extents() != values.extents()) {
    fail("the keys and values must be equally long lists, but are {} and {}", keys.type().to_string(),
         values.type().to_string());
  }
  if (fallback.count() != 1 || fallback.dtype() != values.dtype()) {
    fail("the default must be one {}, but is {}", name_of(values.dtype()), fallback.type().to_string());
  }
  node.expect_dtype(0, keys.dtype());
  node.set_dtype(values.dtype());
  node.set_shape(node.shape(0));
}

void LabelEncoder::eval(Evaluation& node) const {
  const Positions& known = positions.get([&] {
    Positions table;
    int64_t position = 0;
    for (const int64_t key : identities(keys)) {
      table[key] = position++;
    }
    return table;
  });
  std::vector<int64_t> found = identities(node.input(0));
  for (int64_t& entry : found) {
    const auto match = known.find(entry);
    entry = match != known.end() ? match->second : -1;
  }
  node.set_output(gathered(values, 0, found, &fallback).reshaped(node.input(0).extents()));
}

void LabelEncoder::read(NodeReader& node) {
  refuse_strings(node, {"classes_strings", "keys_strings", "values_strings"});
  read_list(node, "keys", keys);
  read_list(node, "values", values);
  node.take("default_string");  // for values that are strings
  const float default_float = as_float(node.take("default_float").value_or(-0.0F), "default_float");
  const int64_t default_integer = as_integer(node.take("default_int64").value_or(int64_t{-1}), "default_int64");
  if (fallback.count() != 0) return;
  const Tensor number = is_float(values.dtype()) ? Tensor::scalar(default_float) : Tensor::scalar(default_integer);
  fallback = number.cast(values.dtype()).reshaped({1});
}

void LabelEncoder::write(NodeWriter& node) const {
  write_list(node, "keys", keys);
  write_list(node, "values", values);
  if (values.dtype() == DType::kInt64) node.set("default_int64", fallback.to_integers().front());
  if (values.dtype() == DType::kFloat32) node.set("default_float", fallback.to_floats().front());
  if (!node.has_attribute("values_tensor")) node.remove("default_tensor");
}

}  // namespace edgewise::ops
