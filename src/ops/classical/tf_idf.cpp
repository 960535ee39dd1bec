#include "ops/classical/tf_idf.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "ops/classical/attributes.hpp"
#include "ops/evaluation.hpp"
#include "ops/inference.hpp"

namespace edgewise::ops {
namespace {

using Pool = TfIdfVectorizer::Pool;

constexpr std::array<std::string_view, 3> kModeNames = {"TF", "IDF", "TFIDF"};

void add_ngram(Pool& pool, std::span<const int64_t> tokens, int64_t column) {
  size_t prefix = 0;
  for (const int64_t token : tokens) {
    prefix = pool.longer_prefix.try_emplace({prefix, token}, pool.longer_prefix.size() + 1).first->second;
  }
  pool.columns.resize(pool.longer_prefix.size() + 1);
  if (pool.columns[prefix]) fail("the pool holds an n-gram twice");
  pool.columns[prefix] = column;
}

Pool build_pool(const TfIdfVectorizer& op) {
  if (op.ngram_indexes.empty()) fail("'ngram_indexes' is empty");
  Pool pool;
  for (const int64_t column : op.ngram_indexes) {
    if (column < 0) fail("'ngram_indexes' holds {}, but must count from 0", column);
    pool.width = std::max(pool.width, checked_add(column, 1));
  }
  if (!op.weights.empty() && std::ssize(op.weights) < pool.width) {
    fail("'weights' must have an entry for each of {} columns, but has {}", pool.width, op.weights.size());
  }
  const std::span<const int64_t> tokens = op.pool_int64s;
  size_t count = 0;
  for (int64_t length = 1; length <= std::ssize(op.ngram_counts); ++length) {
    const int64_t begin = op.ngram_counts[length - 1];
    const int64_t end = length < std::ssize(op.ngram_counts) ? op.ngram_counts[length] : std::ssize(tokens);
    if (begin < 0 || end < begin || end > std::ssize(tokens) || (end - begin) % length != 0) {
      fail("'ngram_counts' puts the {}-grams from {} to {} in a pool of {} tokens", length, begin, end, tokens.size());
    }
    for (int64_t start = begin; start < end; start += length) {
      if (count == op.ngram_indexes.size()) fail("the pool has more n-grams than the {} of 'ngram_indexes'", count);
      add_ngram(pool, tokens.subspan(start, length), op.ngram_indexes[count++]);
    }
  }
  return pool;
}

const Pool& pool_of(const TfIdfVectorizer& op) {
  return op.pool.get([&] { return build_pool(op); });
}

/// Those that begin with the first of the tokens, and go on in steps of `stride`.
void count_ngrams(const TfIdfVectorizer& op, const Pool& pool, std::span<const int64_t> tokens, int64_t stride,
                  std::span<double> counts) {
  const int64_t shortest = std::max<int64_t>(op.min_gram_length, stride > 1 ? 2 : 1);  // a unigram skips nothing
  const int64_t longest = std::min(op.max_gram_length, ceil_divide(std::ssize(tokens), stride));
  size_t prefix = 0;
  for (int64_t length = 1; length <= longest; ++length) {
    const auto longer = pool.longer_prefix.find({prefix, tokens[(length - 1) * stride]});
    if (longer == pool.longer_prefix.end()) return;
    prefix = longer->second;
    const std::optional<int64_t>& column = pool.columns[prefix];
    if (column && length >= shortest) counts[*column] += 1;
  }
}

void weigh(const TfIdfVectorizer& op, std::span<double> counts) {
  if (op.mode == TfIdfVectorizer::Mode::kTf) return;
  for (size_t column = 0; column < counts.size(); ++column) {
    if (op.mode == TfIdfVectorizer::Mode::kIdf) counts[column] = std::min(counts[column], 1.0);
    if (!op.weights.empty()) counts[column] *= op.weights[column];
  }
}

}  // namespace

void TfIdfVectorizer::fields(Fields& field) {
  field("max_gram_length", max_gram_length);
  field("max_skip_count", max_skip_count);
  field("min_gram_length", min_gram_length);
  field("mode", mode, kModeNames);
  field("ngram_counts", ngram_counts);
  field("ngram_indexes", ngram_indexes);
  field("pool_int64s", pool_int64s);
  field("weights", weights);
}

void TfIdfVectorizer::infer(Inference& node) const {
  if (min_gram_length < 1 || max_gram_length < min_gram_length) {
    fail("n-grams cannot have from {} to {} tokens", min_gram_length, max_gram_length);
  }
  if (max_skip_count < 0) fail("'max_skip_count' must not be negative, but is {}", max_skip_count);
  const int64_t width = pool_of(*this).width;
  if (node.dtype(0) != DType::kInt32) node.expect_dtype(0, DType::kInt64);
  node.set_dtype(DType::kFloat32);
  node.expect_rank(0, 1, 2);
  Shape shape = node.shape(0);
  shape.back() = width;
  node.set_shape(std::move(shape));
}

void TfIdfVectorizer::eval(Evaluation& node) const {
  const Pool& ngrams = pool_of(*this);
  const std::vector<int64_t> all_tokens = node.input(0).to_integers();
  const int64_t length = node.input(0).extents().back();
  std::vector<double> all_counts(count_elements(node.output_extents()));
  for (int64_t row = 0; row < std::ssize(all_counts) / ngrams.width; ++row) {
    const std::span<const int64_t> tokens = std::span(all_tokens).subspan(row * length, length);
    const std::span<double> counts = std::span(all_counts).subspan(row * ngrams.width, ngrams.width);
    for (int64_t start = 0; start < length; ++start) {
      allow_interrupt();
      for (int64_t skip = 0; skip <= std::min(max_skip_count, length - start); ++skip) {
        count_ngrams(*this, ngrams, tokens.subspan(start), skip + 1, counts);
      }
    }
    weigh(*this, counts);
  }
  node.set_doubles(all_counts);
}

int64_t TfIdfVectorizer::work(const Inference& node) const {
  const Extents tokens = extents_of(node.shape(0));
  const int64_t strides = std::min(max_skip_count, tokens.back()) + 1;
  return checked_multiply(count_elements(tokens), checked_multiply(strides, std::ssize(ngram_counts) + 1));
}

void TfIdfVectorizer::read(NodeReader& node) { refuse_strings(node, {"pool_strings"}); }

// Only the weights are optional.
void TfIdfVectorizer::write(NodeWriter& node) const {
  node.attributes = Op(*this).fields();
  if (weights.empty()) node.remove("weights");
}

}  // namespace edgewise::ops
