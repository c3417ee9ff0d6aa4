// Embedding from C: draws one picture with a trained VAE, inside a fixed buffer, as a PPM file.
//
//   cc embedding.c $(pkg-config --cflags --libs polyad) -o draw
//   ./draw demo/vae.safetensors object=bag,colour=orange > bag.ppm
#include <polyad/polyad.h>
#include <stdio.h>
#include <stdlib.h>

// For the weights and all that is computed from them: a little over twice the model's file.
static char memory[6 << 20];
static uint8_t pixels[128 * 128 * 3];

static void check(polyad_status status) {
  if (status == POLYAD_OK) return;
  fprintf(stderr, "%s\n", polyad_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "Usage: %s MODEL ATTRIBUTE=VALUE,... > picture.ppm\n", argv[0]);
    return 2;
  }
  check(polyad_set_memory_buffer(memory, sizeof memory));

  polyad_vae* model;
  polyad_vae_info info = {.size = sizeof info};
  check(polyad_vae_load(argv[1], &model));
  check(polyad_vae_get_info(model, &info));

  int32_t combination[16];
  const uint64_t seed = 0;
  check(polyad_vae_parse_combination(model, argv[2], combination, 16));
  check(polyad_vae_sample(model, combination, 1, seed, pixels, sizeof pixels));
  polyad_vae_free(model);

  printf("P%d\n%zu %zu\n255\n", info.channels == 3 ? 6 : 5, info.width, info.height);
  return fwrite(pixels, info.picture_bytes, 1, stdout) == 1 && fflush(stdout) == 0 ? 0 : 1;
}
