#include "loaded_engine.hpp"

#include "base/error.hpp"
#include "engine/file.hpp"

namespace edgewise::python {
namespace {

nb::object shape_of(const Type& type) {
  if (!type.shape) return nb::none();
  nb::list sizes;
  for (const Dim& dim : *type.shape) {
    const std::optional<std::string> symbol = dim.symbol_name();
    sizes.append(dim.is_static() ? nb::cast(dim.value()) : symbol ? to_text(*symbol) : nb::none());
  }
  return nb::tuple(sizes);
}

nb::tuple tuple_of(const Extents& extents) {
  nb::list sizes;
  for (const int64_t size : extents) {
    sizes.append(size == INT64_MAX ? nb::none() : nb::cast(size));
  }
  return nb::tuple(sizes);
}

nb::list describe_ports(const std::vector<Port>& ports, const std::map<std::string, ShapeRange>& ranges) {
  nb::list list;
  for (const Port& port : ports) {
    nb::dict entry;
    entry["name"] = to_text(port.name);
    entry["element_type"] = to_text(name_of(port.type.dtype));
    entry["shape"] = shape_of(port.type);
    entry["is_sequence"] = port.type.is_sequence;
    entry["is_optional"] = port.type.is_optional;
    if (const auto range = ranges.find(port.name); range != ranges.end()) {
      entry["min_shape"] = tuple_of(range->second.min);
      entry["opt_shape"] = tuple_of(range->second.opt);
      entry["max_shape"] = tuple_of(range->second.max);
    }
    list.append(entry);
  }
  return list;
}

}  // namespace

LoadedEngine::LoadedEngine(std::shared_ptr<const Executable> executable, int threads)
    : executable_(std::move(executable)),
      contexts_(executable_, threads),
      inputs_(executable_->engine().program.input_ports()) {
  for (const Port& input : inputs_) {
    input_names_.push_back(to_text(input.name));
  }
  for (const Program::Output& output : executable_->engine().program.outputs) {
    output_names_.push_back(to_text(output.name));
  }
}

Datum LoadedEngine::read_input(size_t index, nb::handle value, nb::handle adapt, Borrowings& borrowings) {
  const Type& type = inputs_[index].type;
  const auto try_to_borrow = [&](nb::handle array) {
    return numpy_.is_array_of(array, type.dtype) ? borrowings.borrow(array, type.dtype) : std::nullopt;
  };
  if (!type.is_sequence) {
    std::optional<Tensor> tensor = try_to_borrow(value);
    if (!tensor) tensor = borrowings.borrow_foreign(value, type.dtype);
    if (tensor) return std::move(*tensor);
  }

  const auto borrow = [&](nb::handle array) {
    std::optional<Tensor> tensor = try_to_borrow(array);
    if (!tensor) fail_internal("the input '{}' was adapted to the wrong type", inputs_[index].name);
    return std::move(*tensor);
  };
  const nb::object adapted = adapt(index, value);
  if (adapted.is_none()) return {};
  if (!type.is_sequence) return borrow(adapted);
  Datum::Sequence sequence{type.dtype};
  for (const nb::handle item : adapted) {
    sequence.items.push_back(borrow(item));
  }
  return sequence;
}

nb::object LoadedEngine::run(const nb::dict& inputs, nb::handle adapt) {
  if (inputs.size() != inputs_.size()) return nb::none();
  Borrowings borrowings;
  std::vector<Datum> data;
  data.reserve(inputs_.size());
  for (size_t index = 0; index < inputs_.size(); ++index) {
    PyObject* value = PyDict_GetItem(inputs.ptr(), input_names_[index].ptr());
    if (value == nullptr) return nb::none();
    data.push_back(read_input(index, nb::borrow(value), adapt, borrowings));
  }
  const ContextPool::Loan context(contexts_);
  {
    const Working working;
    context->execute(data);
  }
  nb::dict outputs;
  for (size_t index = 0; index < output_names_.size(); ++index) {
    outputs[output_names_[index]] = numpy_.copy_of(context->output_view(index));
  }
  return outputs;
}

nb::object LoadedEngine::describe() const {
  const Engine& engine = executable_->engine();
  nb::dict facts;
  facts["target"] = to_text(engine.target);
  facts["isa"] = to_text(executable_->instruction_set());
  facts["inputs"] = describe_ports(inputs_, engine.shape_ranges);
  facts["outputs"] = describe_ports(engine.program.output_ports(), {});
  return facts;
}

nb::bytes LoadedEngine::serialize() const {
  std::string bytes;
  {
    const Working working;
    bytes = serialize_engine(executable_->engine());
  }
  return nb::bytes(bytes.data(), bytes.size());
}

void LoadedEngine::save(const nb::bytes& path) const {
  const std::string file(view_of(path));
  const Working working;
  save_engine(executable_->engine(), file);
}

}  // namespace edgewise::python
