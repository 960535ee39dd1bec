#include "cli/execute.hpp"

#include "base/error.hpp"
#include "cli/completion.hpp"
#include "cli/options.hpp"
#include "cli/page/page.hpp"
#include "cli/reports.hpp"
#include "cli/trtexec_report.hpp"
#include "cli/vendor_reports.hpp"
#include "driver/files.hpp"
#include "driver/simplify.hpp"
#include "driver/targets.hpp"

namespace edgewise::cli {
namespace {

/// Keeps the notices for the page, and passes everything on.
class Recorder final : public Listener {
 public:
  explicit Recorder(Listener& next) : next_(next) {}

  void notice(std::string_view message) override {
    notices.emplace_back(message);
    next_.notice(message);
  }
  void progress(std::string_view stage, int64_t done, int64_t total) override { next_.progress(stage, done, total); }

  std::vector<std::string> notices;

 private:
  Listener& next_;
};

/// Makes a result of a report, in the forms that are wanted.
struct Presenter {
  bool gives_text;
  bool gives_json;

  template <class Report>
  Result operator()(const Report& report, bool finds_fault = false) const {
    return {gives_text ? as_text(report) : "", gives_json ? dump(as_json(report)) : "", finds_fault ? 1 : 0};
  }
};

Runner open_runner(const Arguments& arguments, Listener& listener) {
  return {arguments.file, runner_options(arguments), listener};
}

RunReport run(const Arguments& arguments, Listener& listener) {
  Runner runner = open_runner(arguments, listener);
  return run_samples(runner, {.input = arguments.input.value_or(""),
                              .output = arguments.output,
                              .top = arguments.top,
                              .scores = arguments.scores.value_or("")});
}

BenchReport bench(const Arguments& arguments, Listener& listener) {
  BenchOptions options;
  options.input = arguments.input.value_or(options.input);
  options.seconds = arguments.seconds.value_or(options.seconds);
  options.profile = arguments.profile;
  options.trace = arguments.trace;
  Runner runner = open_runner(arguments, listener);
  return benchmark(runner, options);
}

EvalReport eval(const Arguments& arguments, Listener& listener) {
  Runner runner = open_runner(arguments, listener);
  return evaluate_accuracy(runner, {arguments.input.value(), arguments.labels.value(), arguments.scores.value_or("")});
}

Result convert(const Arguments& arguments, Recorder& listener, const Presenter& present) {
  const auto pipeline = arguments.command == Command::kCompile ? compile_file : quantize_file;
  const CompileOptions options = compile_options(arguments);
  const ConversionReport report = pipeline(compile_paths(arguments), options, listener);
  if (arguments.page) {
    const Survey survey = survey_conversion(report, options, listener);
    write_page(*arguments.page, conversion_page(report, options.target, survey), listener.notices);
  }
  return present(report);
}

Result compare_files(const Arguments& arguments, Recorder& listener, const Presenter& present) {
  CompareOptions options{.input = arguments.input.value_or(""), .running = runner_options(arguments)};
  options.min_sqnr_db = arguments.min_sqnr_db.value_or(options.min_sqnr_db);
  const CompareReport report = compare(arguments.file, arguments.second_file, options, listener);
  if (arguments.page) {
    Survey survey = survey_layers(arguments.second_file, options.input, options.running, listener);
    survey.errors = report;
    write_page(*arguments.page, comparison_page(arguments.file, arguments.second_file, survey), listener.notices);
  }
  return present(report, !report.passes());
}

Result check(const Arguments& arguments, Recorder& listener, const Presenter& present) {
  const CheckReport report = check_file(arguments.file, export_options(arguments), listener);
  if (arguments.page) write_page(*arguments.page, check_page(report), listener.notices);
  return present(report, report.count(vendor::Severity::kObstacle) > 0);
}

void check_page_path(const Arguments& arguments) {
  std::vector<std::string> others = {arguments.file, arguments.second_file};
  for (const std::optional<std::string>& path :
       {arguments.output, arguments.input, arguments.calibration, arguments.plan, arguments.plan_output,
        arguments.labels, arguments.target}) {
    others.push_back(path.value_or(""));
  }
  check_output("--report", *arguments.page, others);
}

}  // namespace

Result execute(const Arguments& arguments, Listener& outer, Forms forms) {
  const Presenter present{forms == Forms::kBoth || !arguments.json, forms == Forms::kBoth || arguments.json};
  Recorder listener(outer);
  if (arguments.page) check_page_path(arguments);
  switch (arguments.command) {
    case Command::kInspect:
      if (arguments.disassembles) return {disassemble_file(arguments.file)};
      return present(inspect(arguments.file, arguments.shapes, listener));
    case Command::kSimplify:
      return present(simplify_file(arguments.file, arguments.output.value(),
                                   {arguments.shapes, arguments.opset, arguments.check, preprocessing_of(arguments)},
                                   listener));
    case Command::kCut:
      return present(cut_file(arguments.file, arguments.output.value(),
                              {arguments.from, arguments.to, arguments.shapes}, listener));
    case Command::kQuantize:
    case Command::kCompile:
      return convert(arguments, listener, present);
    case Command::kDequantize:
      return present(dequantize_file(arguments.file, arguments.output.value(), clipping_of(arguments), listener));
    case Command::kRun:
      return {as_text(run(arguments, listener))};
    case Command::kBench:
      return present(bench(arguments, listener));
    case Command::kCompare:
      return compare_files(arguments, listener, present);
    case Command::kEval:
      return present(eval(arguments, listener));
    case Command::kCheck:
      return check(arguments, listener, present);
    case Command::kExport:
      return present(export_file(arguments.file, arguments.output.value(), export_options(arguments), listener));
    case Command::kTargets:
      if (arguments.describes) {
        const std::string description = describe_fabric(arguments.target.value_or(""));
        return {description, description};
      }
      return present(list_targets(arguments.target, {arguments.uses_dla, arguments.is_implicit}));
    case Command::kOperators:
      return present(list_operators());
    case Command::kReduce:
      return present(
          reduce_file(arguments.file, arguments.output.value_or("reduced.onnx"), arguments.reducing, listener));
    case Command::kTrtexec:
      return {report_trtexec(arguments.trtexec, listener)};
    case Command::kCompletion:
      return {completion_script(arguments.file)};
  }
  fail_internal("a command has no action");
}

}  // namespace edgewise::cli
