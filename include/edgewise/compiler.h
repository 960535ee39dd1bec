// Does any command of `edgewise` within the calling process. Link with -ledgewise_compiler.

#ifndef EDGEWISE_COMPILER_H
#define EDGEWISE_COMPILER_H

#include <edgewise/edgewise.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Any function may be null. They are called on the calling thread.
typedef struct edgewise_callbacks {
  size_t size;  // of this struct, as the caller knows it
  void* user;

  /// Something that the user should know, as a whole sentence.
  void (*notice)(void* user, const char* message);

  /// `total` is 0 for a stage that has no count. Anything but zero stops the command, with EDGEWISE_WRONG_USAGE.
  int (*progress)(void* user, const char* stage, int64_t done, int64_t total);

  /// For `quantize` and `compile`: scores an engine, where higher is better, and NaN stops the command. Layers stay in
  /// float until the score lies within `max_metric_drop` of the float model's.
  double (*metric)(void* user, const void* engine, size_t bytes);
  double max_metric_drop;
} edgewise_callbacks;

typedef struct edgewise_result {
  edgewise_status status;
  const char* text;  // what the command prints, or the message of its error
  const char* json;  // what it prints with --json; empty if it has none
} edgewise_result;

/// `words` are those of a command line, from the command on. `callbacks` may be null. Null only without memory.
EDGEWISE_API const edgewise_result* edgewise_command(const char* const* words, size_t count,
                                                     const edgewise_callbacks* callbacks);

EDGEWISE_API void edgewise_result_free(const edgewise_result* result);

#ifdef __cplusplus
}
#endif

#endif
