// Scores the doubles of rows.bin with an exported mixture, and writes six doubles for each row to
// results.bin. The column names go to names.bin, each with its final zero.
#include <stdio.h>
#include <string.h>

#include "mixture.h"

int main(void) {
  FILE *rows = fopen("rows.bin", "rb"), *results = fopen("results.bin", "wb");
  FILE* names_file = fopen("names.bin", "wb");
  if (!rows || !results || !names_file) return 1;
  const char* names[] = MIXTURE_COLUMN_NAMES;
  for (int c = 0; c < MIXTURE_COLUMNS; ++c) fwrite(names[c], strlen(names[c]) + 1, 1, names_file);

  double cells[MIXTURE_COLUMNS];
  while (fread(cells, sizeof cells, 1, rows) == 1) {
    mixture_real row[MIXTURE_COLUMNS];
    for (int c = 0; c < MIXTURE_COLUMNS; ++c) row[c] = (mixture_real)cells[c];
    const mixture_result found = mixture_score(row);
    const double values[] = {found.cluster,     found.anomaly,       found.probability,
                             found.log_density, found.anomaly_score, found.tail_probability};
    fwrite(values, sizeof values, 1, results);
  }
  return fclose(results) != 0 || fclose(names_file) != 0;
}
