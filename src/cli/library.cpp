// The functions of include/edgewise/compiler.h.

#include <edgewise/compiler.h>

#include "base/cancellation.hpp"
#include "base/error.hpp"
#include "cli/execute.hpp"
#include "engine/file.hpp"

namespace edgewise::cli {
namespace {

/// No Error, lest some layer take it for a fault of its own.
struct Stopped {};

class CallbackListener final : public Listener {
 public:
  explicit CallbackListener(const edgewise_callbacks& callbacks) : callbacks_(callbacks) {}

  void notice(std::string_view message) override {
    if (callbacks_.notice != nullptr) callbacks_.notice(callbacks_.user, std::string(message).c_str());
  }

  void progress(std::string_view stage, int64_t done, int64_t total) override {
    if (callbacks_.progress == nullptr) return;
    if (callbacks_.progress(callbacks_.user, std::string(stage).c_str(), done, total) != 0) throw Stopped();
  }

 private:
  const edgewise_callbacks& callbacks_;
};

Result do_command(std::span<const char* const> given, const edgewise_callbacks& callbacks) {
  if (callbacks.size < sizeof(edgewise_callbacks)) fail_usage("the callbacks have no size; set it to their sizeof");
  std::vector<std::string> words;
  for (const char* word : given) {
    if (word == nullptr) fail_usage("word {} is null", words.size());
    words.emplace_back(word);
  }
  if (const std::optional<std::string> answer = answer_at_once(words)) return {*answer};
  Arguments arguments = parse_arguments(words);
  if (callbacks.metric != nullptr) {
    const auto score = [&](const Engine& engine) {
      const std::string bytes = serialize_engine(engine);
      return callbacks.metric(callbacks.user, bytes.data(), bytes.size());
    };
    arguments.metric = {score, callbacks.max_metric_drop};
  }
  CallbackListener listener(callbacks);
  return execute(arguments, listener);
}

struct OwnedResult : edgewise_result {
  Result content;
};

}  // namespace
}  // namespace edgewise::cli

using namespace edgewise;
using namespace edgewise::cli;

const edgewise_result* edgewise_command(const char* const* words, size_t count, const edgewise_callbacks* callbacks) {
  const CancellationHold hold;
  try {
    auto result = std::make_unique<OwnedResult>();
    Result& content = result->content;
    try {
      const edgewise_callbacks none{sizeof(edgewise_callbacks)};
      content = do_command({words, words != nullptr ? count : 0}, callbacks != nullptr ? *callbacks : none);
    } catch (const Stopped&) {
      content = {.text = "the progress callback stopped it", .status = EDGEWISE_WRONG_USAGE};
    } catch (...) {
      const Error error = current_error();
      content = {.text = error.what(), .status = static_cast<int>(error.kind())};
    }
    result->status = static_cast<edgewise_status>(content.status);
    result->text = content.text.c_str();
    result->json = content.json.c_str();
    return result.release();
  } catch (...) {
    return nullptr;
  }
}

void edgewise_result_free(const edgewise_result* result) { delete static_cast<const OwnedResult*>(result); }
