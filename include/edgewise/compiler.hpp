// Simplifies, quantizes, compiles, checks and exports models from C++17. Each function does what the command of its
// name does, from file to file, and throws edgewise::Error where that would fail.
//
//     edgewise::CompileOptions options;
//     options.calibration = "photos/";
//     std::cout << edgewise::compile("model.onnx", "model.engine", options).text;

#pragma once

#include <cmath>
#include <exception>
#include <functional>
#include <limits>
#include <locale>
#include <map>
#include <new>
#include <optional>
#include <sstream>

#include <edgewise/compiler.h>
#include <edgewise/edgewise.hpp>

namespace edgewise {
inline namespace v1 {

/// By input name.
using Shapes = std::map<std::string, Shape>;

struct Options {
  Shapes shapes;
  Shapes min_shapes;
  Shapes opt_shapes;
  Shapes max_shapes;

  /// An image becomes (pixel / 255 - mean) / deviation.
  std::vector<double> mean;
  std::vector<double> deviation;

  /// Any further words of the command line, such as {"--report", "page.html"}.
  std::vector<std::string> flags;

  /// An exception from either stops the work, and reaches the caller.
  std::function<void(const std::string& message)> on_notice;
  std::function<void(const std::string& stage, int64_t done, int64_t total)> on_progress;
};

struct CompileOptions : Options {
  std::string target;
  std::string calibration;              // a file, a folder or "random"
  std::vector<std::string> keep_float;  // patterns for the names of nodes
  std::optional<double> min_sqnr_db;

  /// Higher is better. Layers stay in float until the score lies within `max_metric_drop` of the float model's.
  std::function<double(const Engine&)> metric;
  double max_metric_drop = 0;
};

struct Report {
  bool passes;  // false where `check` or `compare` found something
  std::string text;
  std::string json;
};

namespace detail {

template <class Number>
std::string spell(const std::vector<Number>& numbers) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(std::numeric_limits<double>::max_digits10);
  for (size_t index = 0; index < numbers.size(); ++index) {
    text << (index > 0 ? "," : "") << numbers[index];
  }
  return text.str();
}

inline void add_flags(const Options& options, std::vector<std::string>& words) {
  const auto add_shapes = [&](const std::string& flag, const Shapes& shapes) {
    for (const auto& [name, shape] : shapes) {
      words.push_back(flag + "='" + name + "':[" + spell(shape) + "]");
    }
  };
  add_shapes("--shape", options.shapes);
  add_shapes("--min-shape", options.min_shapes);
  add_shapes("--opt-shape", options.opt_shapes);
  add_shapes("--max-shape", options.max_shapes);
  if (!options.mean.empty()) words.push_back("--mean=" + spell(options.mean));
  if (!options.deviation.empty()) words.push_back("--std=" + spell(options.deviation));
  words.insert(words.end(), options.flags.begin(), options.flags.end());
}

/// Carries the options' functions through the C API, and their exceptions around it.
class Call {
 public:
  explicit Call(const Options& options) : options_(options) {}
  explicit Call(const CompileOptions& options) : options_(options), metric_(options.metric) {
    if (metric_) callbacks_.metric = score;
    callbacks_.max_metric_drop = options.max_metric_drop;
  }

  Report run(std::vector<std::string> words, const std::vector<std::string>& files) {
    add_flags(options_, words);
    if (!files.empty()) words.emplace_back("--");
    words.insert(words.end(), files.begin(), files.end());
    std::vector<const char*> pointers;
    for (const std::string& word : words) {
      pointers.push_back(word.c_str());
    }
    const std::unique_ptr<const edgewise_result, void (*)(const edgewise_result*)> result(
        edgewise_command(pointers.data(), pointers.size(), &callbacks_), edgewise_result_free);
    if (thrown_) std::rethrow_exception(thrown_);
    if (!result) throw std::bad_alloc();
    if (result->status > EDGEWISE_FOUND_SOMETHING) throw Error(result->status, result->text);
    return {result->status == EDGEWISE_OK, result->text, result->json};
  }

 private:
  /// Returns whether all has gone well so far.
  template <class Action>
  static bool attempt(void* user, const Action& action) {
    Call& call = *static_cast<Call*>(user);
    try {
      if (!call.thrown_) action(call);
    } catch (...) {
      call.thrown_ = std::current_exception();
    }
    return !call.thrown_;
  }

  static void notice(void* user, const char* message) {
    attempt(user, [&](const Call& call) {
      if (call.options_.on_notice) call.options_.on_notice(message);
    });
  }

  static int progress(void* user, const char* stage, int64_t done, int64_t total) {
    const bool goes_on = attempt(user, [&](const Call& call) {
      if (call.options_.on_progress) call.options_.on_progress(stage, done, total);
    });
    return goes_on ? 0 : 1;
  }

  static double score(void* user, const void* engine, size_t bytes) {
    double result = std::nan("");
    attempt(user, [&](const Call& call) { result = call.metric_(Engine(engine, bytes)); });
    return result;
  }

  const Options& options_;
  std::function<double(const Engine&)> metric_;
  edgewise_callbacks callbacks_ = {sizeof(edgewise_callbacks), this, notice, progress, nullptr, 0};
  std::exception_ptr thrown_;
};

inline Report convert(const std::string& name, const std::string& model, const std::string& output,
                      const CompileOptions& options) {
  std::vector<std::string> words = {name, "--output=" + output};
  if (!options.target.empty()) words.push_back("--target=" + options.target);
  if (!options.calibration.empty()) words.push_back("--calib=" + options.calibration);
  if (options.min_sqnr_db) words.push_back("--min-sqnr=" + spell<double>({*options.min_sqnr_db}));
  for (const std::string& pattern : options.keep_float) {
    words.push_back("--keep-float=" + pattern);
  }
  return Call(options).run(std::move(words), {model});
}

}  // namespace detail

inline Report simplify(const std::string& model, const std::string& output, const Options& options = {}) {
  return detail::Call(options).run({"simplify", "--output=" + output}, {model});
}

inline Report quantize(const std::string& model, const std::string& output, const CompileOptions& options) {
  return detail::convert("quantize", model, output, options);
}

inline Report compile(const std::string& model, const std::string& output, const CompileOptions& options = {}) {
  return detail::convert("compile", model, output, options);
}

/// Of the options that Options lacks, it takes the target and the calibration data.
inline Report export_model(const std::string& model, const std::string& output, const CompileOptions& options) {
  if (options.metric) throw Error(EDGEWISE_WRONG_USAGE, "export takes no metric; quantize the model first");
  return detail::convert("export", model, output, options);
}

inline Report check(const std::string& model, const std::string& target, const Options& options = {}) {
  return detail::Call(options).run({"check", "--target=" + target}, {model});
}

inline Report compare(const std::string& expected, const std::string& actual, const std::string& input,
                      const Options& options = {}) {
  return detail::Call(options).run({"compare", "--input=" + input}, {expected, actual});
}

/// Any other command, as in {"inspect", "model.engine"}.
inline Report command(std::vector<std::string> words, const Options& options = {}) {
  return detail::Call(options).run(std::move(words), {});
}

}  // namespace v1
}  // namespace edgewise
