R"c(/* Scores rows with one fitted mixture. `polyad gmm export` wrote this file and its source.
   It is C99, needs only <math.h>, and keeps no state, so any thread or interrupt may call it. */
#ifndef @NAME@_EXPORT_H
#define @NAME@_EXPORT_H

#define @NAME@_COLUMNS @columns@
#define @NAME@_CLUSTERS @clusters@
/* In the order of a row, for `const char* names[] = @NAME@_COLUMN_NAMES;`. */
#define @NAME@_COLUMN_NAMES { \
@column_names@}

/* With dense covariances, the stack grows with the square of this. To save stack, define it lower
   when you compile the source. A row with more missing cells gets the cluster -1. */
#ifndef @NAME@_MOST_MISSING
#define @NAME@_MOST_MISSING @NAME@_COLUMNS
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef @real@ @name@_real;

/* These are the columns of `polyad gmm predict`. */
typedef struct {
  int cluster; /* The most probable one, counting from 0. */
  int anomaly; /* 1 or 0. */
  @name@_real probability; /* Of that cluster. */
  @name@_real log_density; /* Of the cells that the row has. */
  @name@_real anomaly_score; /* Higher is stranger. */
  @name@_real tail_probability; /* The share of normal rows that are as strange, or NAN. */
} @name@_result;

/* The row is in the units of the fitted table. NAN marks a missing cell. */
@name@_result @name@_score(const @name@_real row[@NAME@_COLUMNS]);

#ifdef __cplusplus
}
#endif

#endif
)c"
