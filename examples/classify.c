// Prints the best class of a classifier with one float input, from a file of that input's bare elements.
//
//     cc classify.c $(pkg-config --cflags --libs edgewise) -o classify
//     ./classify model.engine input.bin

#include <stdio.h>
#include <stdlib.h>

#include <edgewise/edgewise.h>

static void check(edgewise_status status) {
  if (status == EDGEWISE_OK) return;
  fprintf(stderr, "%s\n", edgewise_last_error());
  exit((int)status);
}

static void* read_file(const char* path, size_t bytes) {
  FILE* file = fopen(path, "rb");
  void* data = malloc(bytes);
  if (file == NULL || data == NULL || fread(data, 1, bytes, file) != bytes) {
    fprintf(stderr, "cannot read %zu bytes from '%s'\n", bytes, path);
    exit(EDGEWISE_BAD_INPUT);
  }
  fclose(file);
  return data;
}

int main(int count, char** arguments) {
  if (count != 3) {
    fprintf(stderr, "usage: classify ENGINE INPUT_FILE\n");
    return EDGEWISE_WRONG_USAGE;
  }
  edgewise_engine* engine = NULL;
  edgewise_context* context = NULL;
  check(edgewise_engine_load(arguments[1], NULL, &engine));
  check(edgewise_context_create(engine, 0, &context));

  const edgewise_port* port = edgewise_engine_input(engine, 0);
  const edgewise_port* result = edgewise_engine_output(engine, 0);
  if (port == NULL || result == NULL || result->dtype != EDGEWISE_FLOAT32) {
    fprintf(stderr, "'%s' is no classifier\n", arguments[1]);
    return EDGEWISE_BAD_INPUT;
  }
  size_t bytes = sizeof(float);
  for (int32_t axis = 0; axis < port->rank; ++axis) {
    bytes *= (size_t)port->opt_shape[axis];
  }
  void* pixels = read_file(arguments[2], bytes);

  const edgewise_tensor input = {EDGEWISE_FLOAT32, port->rank, port->opt_shape, pixels, bytes};
  edgewise_tensor output;
  check(edgewise_run(context, &input, 1, &output, 1));

  const float* scores = output.data;
  size_t best = 0;
  for (size_t index = 1; index < output.bytes / sizeof(float); ++index) {
    if (scores[index] > scores[best]) best = index;
  }
  printf("class %zu\n", best);

  free(pixels);
  edgewise_context_free(context);
  edgewise_engine_free(engine);
  return 0;
}
