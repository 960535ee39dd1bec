#include "driver/simplify.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/baking.hpp"
#include "driver/files.hpp"
#include "driver/inspect.hpp"
#include "driver/staged_model.hpp"
#include "driver/stopwatch.hpp"
#include "rewrite/simplify.hpp"

namespace edgewise {
namespace {

/// The user's file. Each stage loads it anew, which costs less than holding its weights beside those of the result.
class Source {
 public:
  explicit Source(std::string path) : path_(std::move(path)) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path_, error)) piped_ = map_file(path_);
  }

  const std::string& path() const { return path_; }
  SharedBytes bytes() const { return piped_ ? *piped_ : map_file(path_); }
  Model load() const { return parse_onnx(bytes(), path_, UnknownOperators::kKeep); }

 private:
  std::string path_;
  std::optional<SharedBytes> piped_;  // a pipe can be read only once
};

/// A fused operator that the opset lacks is spelled out again, which may take more nodes than the model had.
enum class Effort { kAllRules, kCleanup, kNone };

class Simplifier {
 public:
  Simplifier(const std::string& model, const std::string& output, const SimplifyOptions& options, Listener& listener)
      : source_(model), staged_(output), options_(options), listener_(listener) {
    report_.after.path = output;
  }

  ConversionReport run() {
    stage(Effort::kAllRules);
    const bool lowers_opset = options_.opset && options_.opset < report_.before.opset;
    if (has_grown() && !lowers_opset && !options_.baked) shrink();
    if (options_.check) check();
    staged_.publish();
    return report_;
  }

 private:
  int64_t nodes() const { return count_nodes(report_.after.operators); }
  bool has_grown() const { return nodes() > count_nodes(report_.before.operators); }

  void prepare(Model& model) const {
    std::map<std::string, ShapeRange> ranges = apply_shapes(model.graph, options_.shapes);
    if (options_.baked) bake_preprocessing(model, *options_.baked, ranges);
  }

  void stage(Effort effort) {
    listener_.progress("Simplifying", 0, 0);
    Model model = source_.load();
    report_.before = summarize_model(source_.path(), source_.bytes(), model);
    prepare(model);
    if (effort == Effort::kAllRules) simplify(model.graph);
    if (effort == Effort::kCleanup) rewrite(model.graph, cleanup_rules());
    listener_.progress("Writing", 0, 0);
    report_.after = summarize_model(report_.after.path, staged_.save(model, options_.opset));
  }

  void shrink() {
    Effort best = Effort::kAllRules;
    int64_t fewest = nodes();
    for (const Effort effort : {Effort::kCleanup, Effort::kNone}) {
      stage(effort);
      if (!has_grown()) return;
      if (nodes() < fewest) best = effort;
      fewest = std::min(fewest, nodes());
    }
    if (can_copy()) return copy();
    stage(best);
    listener_.notice(fmt::format("Written in opset {}, the model needs more nodes than it had.", *report_.after.opset));
  }

  /// Whether the file as it is does all that was asked.
  bool can_copy() const {
    const ShapeOptions& shapes = options_.shapes;
    const bool keeps_shapes = shapes.fixed.empty() && shapes.min.empty() && shapes.max.empty();
    const bool keeps_opset = !options_.opset || options_.opset == report_.before.opset;
    return keeps_shapes && keeps_opset && source_.load().info.data_files.empty();
  }

  void copy() {
    staged_.save_bytes(source_.bytes().text());
    const std::string output = report_.after.path;
    report_.after = report_.before;
    report_.after.path = output;
    listener_.notice("Every other way to write the model takes more nodes, so it is copied as it is.");
  }

  void check() {
    listener_.progress("Checking", 0, 0);
    const auto load_original = [&] {
      Model model = source_.load();
      if (options_.baked) prepare(model);
      return std::move(model.graph);
    };
    const auto load_written = [&] { return staged_.load().graph; };
    report_.check = check_equivalence(load_original, load_written, options_.baked ? ShapeOptions() : options_.shapes);
    if (report_.check->verdict != Equivalence::Verdict::kDifferent) return;
    fail_internal(
        "'{}' is not written, because the simplified model differs from '{}': {}; --no-check writes it anyway",
        report_.after.path, source_.path(), report_.check->reason);
  }

  Source source_;
  StagedModel staged_;
  const SimplifyOptions& options_;
  Listener& listener_;
  ConversionReport report_;
};

}  // namespace

ConversionReport simplify_file(const std::string& model, const std::string& output, const SimplifyOptions& options,
                               Listener& listener) {
  const Stopwatch stopwatch;
  check_output("-o", output, {model});
  ConversionReport report = Simplifier(model, output, options, listener).run();
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace edgewise
