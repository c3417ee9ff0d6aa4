// Prints how much stack mixture_score() uses, libm included. It paints the stack, scores rows with
// and without missing cells, and looks how far down the paint is gone.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include "mixture.h"

enum { painted_words = 16384, paint = 0x5A5A5A5A };

int main(void) {
  mixture_real row[MIXTURE_COLUMNS];
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= painted_words; ++i) top[-i] = paint;
  for (int gaps = 0; gaps <= MIXTURE_COLUMNS; ++gaps) {
    for (int c = 0; c < MIXTURE_COLUMNS; ++c) row[c] = c < gaps ? NAN : (mixture_real)(c + 1);
    mixture_score(row);
  }
  int used = painted_words;
  while (top[-used] == paint) --used;
  printf("%d\n", 4 * used);
  return used == painted_words;
}
