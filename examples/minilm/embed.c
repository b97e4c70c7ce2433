// Prints how alike each sentence is to the first, by the model that export.py wrote:
//
//   cc -O2 embed.c minilm/program.o -Iminilm -o embed
//   ./embed minilm/weights.safetensors "101 1037 4937 25126 102" "101 15768 3062 102"
//
// A sentence is its token numbers, from the model's tokenizer.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "program.h"

enum { MOST_SENTENCES = 32, MOST_TOKENS = 512, WIDTH = 384 };

static int64_t tokens[MOST_SENTENCES * MOST_TOKENS];
static int64_t mask[MOST_SENTENCES * MOST_TOKENS];
static float vectors[MOST_SENTENCES][WIDTH];

/// Gives the number of tokens, or 0 for what is no sentence.
static int64_t read_tokens(int64_t* row, const char* text) {
  int64_t count = 0;
  for (char* end = NULL;; text = end) {
    const int64_t token = strtoll(text, &end, 10);
    if (end == text) break;
    if (count == MOST_TOKENS) return 0;
    row[count++] = token;
  }
  while (*text == ' ') ++text;
  return *text == '\0' ? count : 0;
}

static int fail(const char* subject, const char* problem) {
  fprintf(stderr, "%s: %s\n", subject, problem);
  return 1;
}

int main(int argc, char** argv) {
  const int64_t batch = argc - 2;
  char** const sentences = argv + 2;
  if (batch < 1 || batch > MOST_SENTENCES) return fail(argv[0], "give weights.safetensors, and 1 to 32 sentences");

  int64_t length = 0;
  for (int64_t i = 0; i < batch; ++i) {
    int64_t row[MOST_TOKENS];
    const int64_t count = read_tokens(row, sentences[i]);
    if (count == 0) return fail(sentences[i], "a sentence is 1 to 512 token numbers");
    if (count > length) length = count;
  }
  for (int64_t i = 0; i < batch; ++i) {
    const int64_t count = read_tokens(tokens + i * length, sentences[i]);
    for (int64_t j = 0; j < count; ++j) mask[i * length + j] = 1;
  }

  // Mapped, only the pages that a call reads are loaded.
  struct stat file;
  const int descriptor = open(argv[1], O_RDONLY);
  if (descriptor < 0 || fstat(descriptor, &file) != 0) return fail(argv[1], "cannot be read");
  const void* weights = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (weights == MAP_FAILED) return fail(argv[1], "cannot be mapped");

  lw_aot_error error;
  lwp_minilm* model = NULL;
  if (lwp_minilm_open(weights, file.st_size, &model, &error) != LW_OK) return fail(argv[1], error.message);
  const int64_t input_shape[] = {batch, length};
  const int64_t output_shape[] = {batch, WIDTH};
  const lw_aot_array ids = {tokens, LW_AOT_I64, input_shape, 2};
  const lw_aot_array is_token = {mask, LW_AOT_I64, input_shape, 2};
  const lw_aot_array output = {vectors, LW_AOT_F32, output_shape, 2};
  const lw_status status = lwp_minilm_run(&output, batch, length, &ids, &is_token, model, NULL, &error);
  lwp_minilm_close(model);
  if (status != LW_OK) return fail(argv[0], error.message);

  for (int64_t i = 0; i < batch; ++i) {
    float similarity = 0;
    for (int k = 0; k < WIDTH; ++k) similarity += vectors[0][k] * vectors[i][k];
    printf("%.4f  %s\n", similarity, sentences[i]);
  }
  return 0;
}
