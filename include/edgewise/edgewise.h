// Runs Edgewise engines from C. Link with -ledgewise.
//
// No function throws or aborts. One that can fail returns a status, and edgewise_last_error() then tells why.
// Later releases only add to this file: functions, enumerators, and fields at the end of the options and of a port.

#ifndef EDGEWISE_EDGEWISE_H
#define EDGEWISE_EDGEWISE_H

#include <stddef.h>
#include <stdint.h>

#define EDGEWISE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/// The values are the exit statuses of the `edgewise` command.
typedef enum edgewise_status {
  EDGEWISE_OK = 0,
  EDGEWISE_FOUND_SOMETHING = 1,  // only of `check` and `compare`
  EDGEWISE_WRONG_USAGE = 2,
  EDGEWISE_BAD_INPUT = 3,
  EDGEWISE_INTERNAL_ERROR = 4
} edgewise_status;

/// One of ONNX's codes for element types. The narrow ones that have no name here take a byte for each element.
typedef int32_t edgewise_dtype;
enum {
  EDGEWISE_FLOAT32 = 1,
  EDGEWISE_UINT8 = 2,
  EDGEWISE_INT8 = 3,
  EDGEWISE_UINT16 = 4,
  EDGEWISE_INT16 = 5,
  EDGEWISE_INT32 = 6,
  EDGEWISE_INT64 = 7,
  EDGEWISE_BOOL = 9,
  EDGEWISE_FLOAT16 = 10,
  EDGEWISE_FLOAT64 = 11,
  EDGEWISE_UINT32 = 12,
  EDGEWISE_UINT64 = 13,
  EDGEWISE_BFLOAT16 = 16
};

/// A compiled model. It never changes, and any number of threads may share it.
typedef struct edgewise_engine edgewise_engine;

/// The memory and the threads to run an engine, for one caller at a time.
typedef struct edgewise_context edgewise_context;

/// Start from EDGEWISE_OPTIONS_INIT. Zero or null picks a field's default.
typedef struct edgewise_options {
  size_t size;                  // of this struct, as the caller knows it
  const char* instruction_set;  // such as "portable"; the default is the fastest
  const char* vta_driver;       // the path of a library with VTA's C interface; the default is the simulator
  double vta_timeout_seconds;
} edgewise_options;

#define EDGEWISE_OPTIONS_INIT \
  { sizeof(edgewise_options), NULL, NULL, 0 }

/// An input or an output. It belongs to the engine.
typedef struct edgewise_port {
  const char* name;
  edgewise_dtype dtype;
  int32_t rank;          // -1 if it is unknown
  const int64_t* shape;  // -1 for an open size

  // The shapes that an input takes, and its usual one. INT64_MAX is no limit. Null for an output.
  const int64_t* min_shape;
  const int64_t* opt_shape;
  const int64_t* max_shape;
} edgewise_port;

/// A dense, row-major array. It owns nothing.
typedef struct edgewise_tensor {
  edgewise_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
  size_t bytes;
} edgewise_tensor;

/// Such as "0.1.0".
EDGEWISE_API const char* edgewise_version(void);

/// The message of this thread's last failure. It is valid until the next.
EDGEWISE_API const char* edgewise_last_error(void);

/// In bytes, and zero for an unknown code.
EDGEWISE_API size_t edgewise_dtype_size(edgewise_dtype dtype);

/// Maps the file, which may be replaced or removed afterwards, but not written to. `options` may be null.
EDGEWISE_API edgewise_status edgewise_engine_load(const char* path, const edgewise_options* options,
                                                  edgewise_engine** engine);

/// Copies the bytes.
EDGEWISE_API edgewise_status edgewise_engine_load_memory(const void* data, size_t bytes,
                                                         const edgewise_options* options, edgewise_engine** engine);

/// Its contexts keep working. Null is ignored.
EDGEWISE_API void edgewise_engine_free(edgewise_engine* engine);

EDGEWISE_API const char* edgewise_engine_instruction_set(const edgewise_engine* engine);
EDGEWISE_API size_t edgewise_engine_input_count(const edgewise_engine* engine);
EDGEWISE_API size_t edgewise_engine_output_count(const edgewise_engine* engine);

/// Null past the last.
EDGEWISE_API const edgewise_port* edgewise_engine_input(const edgewise_engine* engine, size_t index);
EDGEWISE_API const edgewise_port* edgewise_engine_output(const edgewise_engine* engine, size_t index);

/// `threads` counts the caller. Zero means one for each processor.
EDGEWISE_API edgewise_status edgewise_context_create(const edgewise_engine* engine, int threads,
                                                     edgewise_context** context);
EDGEWISE_API void edgewise_context_free(edgewise_context* context);

/// Takes all inputs and fills in all outputs, in the engine's order, and copies neither. The outputs are valid until
/// the context runs again or is freed, and while the inputs are. One of them may be an input of the next run.
EDGEWISE_API edgewise_status edgewise_run(edgewise_context* context, const edgewise_tensor* inputs, size_t input_count,
                                          edgewise_tensor* outputs, size_t output_count);

#ifdef __cplusplus
}
#endif

#endif
