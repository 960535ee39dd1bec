#include "ops/transformer/equation.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace edgewise::ops {
namespace {

/// The letters of one operand, and how many of them stand before its ellipsis.
struct Subscripts {
  Labels letters;
  std::optional<size_t> ellipsis;

  explicit Subscripts(std::string_view text) {
    while (!text.empty()) {
      const char next = text.front();
      const bool is_letter = (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z');
      if (is_letter) {
        letters.push_back(next);
      } else if (text.starts_with("...") && !ellipsis) {
        ellipsis = letters.size();
      } else {
        fail("a term holds only letters and at most one '...', but goes on with '{}'", text);
      }
      text.remove_prefix(is_letter ? 1 : 3);
    }
  }

  Labels with_ellipsis_of(size_t axes) const {
    Labels labels = letters;
    for (size_t back = 1; ellipsis && back <= axes; ++back) {
      labels.insert(labels.begin() + static_cast<ptrdiff_t>(*ellipsis), -static_cast<int>(back));
    }
    return labels;
  }
};

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  for (size_t comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
    parts.push_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  parts.push_back(text);
  return parts;
}

Labels labels_of_input(std::string_view term, size_t rank) {
  const Subscripts subscripts(term);
  const size_t letters = subscripts.letters.size();
  if (letters > rank || (letters < rank && !subscripts.ellipsis)) {
    fail("the term '{}' does not fit an input of {} axes", term, rank);
  }
  return subscripts.with_ellipsis_of(rank - letters);
}

/// How often each label appears in the inputs. The axes of the ellipsis sort first, in their order.
using Counts = std::map<int, int>;

Labels implicit_output(const Counts& counts) {
  Labels output;
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) output.push_back(label);
  }
  return output;
}

Labels explicit_output(std::string_view term, const Counts& counts) {
  const Subscripts subscripts(term);
  for (const int letter : subscripts.letters) {
    if (!counts.contains(letter)) fail("the output has '{}', which no input has", static_cast<char>(letter));
    if (std::count(subscripts.letters.begin(), subscripts.letters.end(), letter) > 1) {
      fail("the output has '{}' twice", static_cast<char>(letter));
    }
  }
  return subscripts.with_ellipsis_of(std::distance(counts.begin(), counts.lower_bound(0)));
}

Equation parse_without_spaces(std::string_view text, std::span<const size_t> ranks) {
  const size_t arrow = text.find("->");
  const std::vector<std::string_view> terms = split_at_commas(text.substr(0, arrow));
  if (terms.size() != ranks.size()) fail("it has {} terms, but the node has {} inputs", terms.size(), ranks.size());
  Equation equation;
  Counts counts;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (const int label : equation.inputs.emplace_back(labels_of_input(terms[i], ranks[i]))) {
      ++counts[label];
    }
  }
  const bool is_implicit = arrow == std::string_view::npos;
  equation.output = is_implicit ? implicit_output(counts) : explicit_output(text.substr(arrow + 2), counts);
  return equation;
}

}  // namespace

Equation Equation::parse(std::string_view text, std::span<const size_t> ranks) {
  std::string compact(text);
  std::erase(compact, ' ');
  try {
    return parse_without_spaces(compact, ranks);
  } catch (const Error& error) {
    throw error.within(fmt::format("the equation '{}'", text));
  }
}

}  // namespace edgewise::ops
