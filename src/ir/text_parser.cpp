#include <charconv>
#include <unordered_map>

#include "base/error.hpp"
#include "base/random.hpp"
#include "ir/patch.hpp"
#include "ir/text.hpp"
#include "ir/text_scanner.hpp"
#include "ops/registry.hpp"
#include "tensor/movement.hpp"

namespace edgewise {
namespace {

template <class Number>
std::optional<Number> convert(std::string_view token) {
  Number number = 0;
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  if (error != std::errc() || end != token.data() + token.size()) return std::nullopt;
  return number;
}

double to_float(std::string_view token, DType dtype) {
  // Going through double would round twice, and so miss a few float32 values.
  if (const std::optional<float> single = convert<float>(token); single && dtype == DType::kFloat32) return *single;
  const std::optional<double> number = convert<double>(token);
  if (!number) fail("'{}' is no {} number", token, name_of(dtype));
  return *number;
}

int64_t to_integer(std::string_view token, DType dtype) {
  if (token == "true" || token == "false") return token == "true" ? 1 : 0;
  if (const std::optional<uint64_t> bits = convert<uint64_t>(token); bits && dtype == DType::kUint64) {
    return static_cast<int64_t>(*bits);
  }
  const std::optional<int64_t> number = convert<int64_t>(token);
  if (!number || *number < range_of(dtype).lowest || *number > range_of(dtype).highest) {
    fail("'{}' is no {} number", token, name_of(dtype));
  }
  return *number;
}

using Tokens = std::vector<std::string_view>;

Tensor to_tensor(DType dtype, const Extents& extents, const Tokens& tokens) {
  std::vector<double> floats;
  std::vector<int64_t> integers;
  for (const std::string_view token : tokens) {
    if (is_float(dtype)) {
      floats.push_back(to_float(token, dtype));
    } else {
      integers.push_back(to_integer(token, dtype));
    }
  }
  return is_float(dtype) ? Tensor::from_doubles(dtype, extents, floats)
                         : Tensor::from_integers(dtype, extents, integers);
}

Tensor random_tensor(DType dtype, const Extents& extents, const Tokens& bounds, Random random) {
  if (bounds.size() != 2 || !(to_float(bounds[0], dtype) <= to_float(bounds[1], dtype))) {
    fail("random takes a lowest and a highest value, in that order");
  }
  if (is_float(dtype)) {
    const std::vector<float> range = to_tensor(DType::kFloat32, {2}, bounds).to_floats();
    TensorDraft draft(DType::kFloat32, extents);
    for (float& value : draft.values<float>()) {
      value = random.uniform(range[0], range[1]);
    }
    return draft.finish().cast(dtype);
  }
  const std::vector<int64_t> range = to_tensor(dtype, {2}, bounds).to_integers();
  TensorDraft draft(DType::kInt64, extents);
  for (int64_t& value : draft.values<int64_t>()) {
    value = random.integer(range[0], range[1]);
  }
  return draft.finish().cast(dtype);
}

/// A graph while it is being read. Bodies are closed, so each has its own.
struct Scope {
  Patch patch;
  std::unordered_map<std::string, Value*> values = {};

  void define(const std::string& name, Value* value) {
    if (name.empty()) return;
    if (!values.emplace(name, value).second) fail("'{}' is defined twice", name);
    patch.rename(value, name);
  }
};

class GraphParser {
 public:
  explicit GraphParser(std::string_view text) : scanner_(text) {}

  Graph parse() {
    try {
      Graph result = graph(Graph::Role::kMain);
      if (scanner_.peek() != '\0') scanner_.fail_expecting("the end");
      return result;
    } catch (const Error& error) {
      throw error.within(fmt::format("line {}", node_line_.value_or(scanner_.line())));
    }
  }

 private:
  static constexpr int kMostDepth = 64;

  /// Reads items separated by commas, and then `close`.
  void list(char close, FunctionRef<void()> item) {
    if (scanner_.accept(close)) return;
    do {
      item();
    } while (scanner_.accept(','));
    scanner_.expect(close);
  }

  Tokens numbers(char close) {
    Tokens tokens;
    list(close, [&] { tokens.push_back(scanner_.number()); });
    return tokens;
  }

  Type tensor_type() {
    const std::string name = scanner_.name();
    Type type{dtype_named(name).value_or(DType::kUnknown)};
    if (name != name_of(type.dtype)) fail("'{}' is no element type", name);
    scanner_.expect('[');
    if (scanner_.accept('*')) {
      scanner_.expect(']');
      return type;
    }
    type.shape.emplace();
    list(']', [&] { type.shape->push_back(Dim::parse(scanner_.size())); });
    return type;
  }

  bool accept_container(std::string_view keyword) {
    if (!scanner_.accept_word(keyword)) return false;
    scanner_.expect('<');
    return true;
  }

  Type type() {
    const bool is_optional = accept_container("optional");
    const bool is_sequence = accept_container("sequence");
    const Type item = tensor_type();
    if (is_sequence) scanner_.expect('>');
    if (is_optional) scanner_.expect('>');
    return {item.dtype, item.shape, is_sequence, is_optional};
  }

  bool at_constant() const {
    TextScanner ahead = scanner_;
    return !ahead.word().empty() && ahead.peek() == '[';
  }

  Tensor constant() {
    const Type type = tensor_type();
    if (type.dtype == DType::kUnknown) fail("a constant needs a known element type");
    if (!type.is_static()) fail("a constant cannot have the open shape of {}", type.to_string());
    const Extents extents = extents_of(*type.shape);
    if (scanner_.accept_word("random")) {
      scanner_.expect('(');
      return random_tensor(type.dtype, extents, numbers(')'), Random(++random_constants_));
    }
    scanner_.expect('{');
    const Tokens tokens = numbers('}');
    if (tokens.size() == 1) return broadcast_to(to_tensor(type.dtype, {}, tokens), extents);
    return to_tensor(type.dtype, extents, tokens);
  }

  FieldValue number_list() {
    const Tokens tokens = numbers(']');
    const Extents extents = {std::ssize(tokens)};
    for (const std::string_view token : tokens) {
      if (!convert<int64_t>(token)) return to_tensor(DType::kFloat32, extents, tokens).to_floats();
    }
    return to_tensor(DType::kInt64, extents, tokens).to_integers();
  }

  FieldValue string_list() {
    std::vector<std::string> texts;
    list(']', [&] { texts.push_back(scanner_.name()); });
    return texts;
  }

  FieldValue field_value() {
    if (at_constant()) return constant();
    if (scanner_.accept('[')) return scanner_.peek() == '"' ? string_list() : number_list();
    if (scanner_.peek() == '"') return scanner_.name();
    const std::string_view token = scanner_.number();
    if (convert<int64_t>(token) || token == "true" || token == "false") return to_integer(token, DType::kInt64);
    if (convert<double>(token)) return static_cast<float>(to_float(token, DType::kFloat32));
    return std::string(token);
  }

  std::vector<Field> fields() {
    std::vector<Field> given;
    if (!scanner_.accept('{')) return given;
    list('}', [&] {
      const std::string name = scanner_.name();
      scanner_.expect('=');
      given.push_back({name, field_value()});
    });
    return given;
  }

  Value* operand(Scope& scope) {
    if (at_constant()) return scope.patch.constant(constant());
    const std::string name = scanner_.name();
    const auto found = scope.values.find(name);
    if (found == scope.values.end()) fail("'{}' is not defined", name);
    return found->second;
  }

  void node(Scope& scope, const std::vector<std::string>& results) {
    const std::string name = scanner_.name();
    const int line = scanner_.line();
    const Op* op = find_operator(name);
    if (op == nullptr) fail("there is no operator '{}'", name);
    NodeSpec spec{*op, {}, results.size()};
    scanner_.expect('(');
    list(')', [&] { spec.inputs.push_back(scanner_.accept_word("_") ? nullptr : operand(scope)); });
    const std::vector<Field> given = fields();
    while (scanner_.at_word_before("graph", '(')) {
      spec.bodies.push_back(std::make_unique<Graph>(graph(Graph::Role::kBody)));
    }

    node_line_ = line;
    spec.op = op->with_fields(given);
    if (!results.empty()) spec.sources.add(results.front());
    const Node* added = scope.patch.add_node(std::move(spec));
    for (size_t i = 0; i < results.size(); ++i) {
      scope.define(results[i], added->output(i));
    }
    node_line_.reset();
  }

  void statement(Scope& scope) {
    std::vector<std::string> results;
    TextScanner ahead = scanner_;
    if (ahead.peek() == '}') scanner_.fail_expecting("'return'");
    if (ahead.word().empty() || ahead.peek() != '(') {
      list('=', [&] { results.push_back(scanner_.accept_word("_") ? "" : scanner_.name()); });
    }
    if (results.size() == 1 && at_constant()) {
      scope.define(results.front(), scope.patch.constant(constant()));
    } else {
      node(scope, results);
    }
  }

  void input(Scope& scope) {
    const std::string name = scanner_.name();
    scope.define(name, scope.patch.add_input(name, {scanner_.accept(':') ? type() : Type()}));
  }

  void output(Scope& scope, size_t index) {
    std::string name = at_constant() ? fmt::format("output{}", index) : TextScanner(scanner_).name();
    Value* value = operand(scope);
    if (scanner_.accept_word("as")) name = scanner_.name();
    scope.patch.add_output(name, value);
  }

  Graph graph(Graph::Role role) {
    if (++depth_ > kMostDepth) fail("graphs are nested more than {} deep", kMostDepth);
    if (!scanner_.accept_word("graph")) scanner_.fail_expecting("'graph'");
    Graph result(role);
    Scope scope{Patch(result)};
    scanner_.expect('(');
    list(')', [&] { input(scope); });
    scanner_.expect('{');
    while (!scanner_.accept_word("return")) {
      statement(scope);
    }
    size_t output_count = 0;
    list('}', [&] { output(scope, output_count++); });
    scope.patch.commit();
    --depth_;
    return result;
  }

  TextScanner scanner_;
  std::optional<int> node_line_;  // set while a node is built, as the scanner has by then looked past its line
  uint64_t random_constants_ = 0;
  int depth_ = 0;
};

}  // namespace

Graph parse_graph(std::string_view text) { return GraphParser(text).parse(); }

}  // namespace edgewise
