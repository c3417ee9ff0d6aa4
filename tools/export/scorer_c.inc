R"c(/* Scores rows with one fitted mixture. `polyad gmm export` wrote this file and its header. */
#include "@header@"

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "NAN marks a missing cell, so compile this file without -ffast-math and -Ofast"
#endif

typedef @name@_real real;
#define COLUMNS @NAME@_COLUMNS
@settings@
#define NONE (-1)
#define HALF_LOG_TWO_PI ((real)0.91893853320467274178)

/* Simpler mixtures help to judge whether a row is strange. The fitted one comes last. */
struct gaussians {
  int first, end;      /* The range of its components. */
  int rank;            /* How many factors add to a diagonal covariance. NONE means a dense one. */
  short transforms;    /* An index into `transforms`, or NONE. */
  short tails;         /* An index into `student_constants`, or NONE for Gaussian tails. */
  real degrees;        /* Of freedom. */
  real center, spread; /* Its verdict is (center - log density) / spread. */
};

struct component {
  real constant; /* log(weight) - log(det(2 pi covariance)) / 2 */
  short cluster; /* NONE for the background, whose components come last. */
  short is_tiny; /* Its rows are anomalies. */
  long shape;    /* Where its covariance begins in `shapes`. */
};

@tables@
/* What one component says about a row. */
struct match {
  real distance; /* The squared Mahalanobis distance of the cells that the row has. */
  real log_peak; /* The log density of its missing cells at their expected values. */
};

#if HAS_DENSE || MOST_RANK > 0
/* Missing cells and factors are the unknowns of a least-squares problem. Givens rotations solve it
   without squaring its condition. The triangle holds R row by row, with the right side last. */
#define MOST_GAPS (HAS_DENSE ? @NAME@_MOST_MISSING : 0)
#define SIDE ((MOST_GAPS > MOST_RANK ? MOST_GAPS : MOST_RANK) + 2L)
struct system {
  int unknowns;
  real equation[SIDE]; /* The next one to add, and in the end the solution. */
  real triangle[SIDE * (SIDE - 1) / 2];
};

static void begin(struct system* system, int unknowns, real diagonal) {
  real* entry = system->triangle;
  system->unknowns = unknowns;
  for (int i = 0; i < unknowns; ++i) {
    for (int k = i; k <= unknowns; ++k) *entry++ = k == i ? diagonal : 0;
  }
}

static void add_equation(struct system* system) {
  const int size = system->unknowns;
  real *line = system->triangle, *equation = system->equation;
  for (int i = 0; i < size; line += size - i, ++i) {
    const real length = MATH(hypot)(line[i], equation[i]);
    const real cosine = line[i] / length, sine = equation[i] / length;
    for (int k = i; k <= size; ++k) {
      const real above = line[k];
      line[k] = cosine * above + sine * equation[k];
      equation[k] = cosine * equation[k] - sine * above;
    }
  }
}

/* Returns the log of the determinant of R. */
static real solve(struct system* system) {
  const int size = system->unknowns;
  real log_determinant = 0;
  for (int i = size - 1; i >= 0; --i) {
    const real* line = system->triangle + (long)i * (2 * size + 1 - i) / 2;
    real rest = line[size];
    for (int k = i + 1; k < size; ++k) rest -= line[k] * system->equation[k];
    system->equation[i] = rest / line[i];
    log_determinant += MATH(log)(line[i]);
  }
  return log_determinant;
}
#endif

#if HAS_DENSE
/* The shape is the lower triangle of W, where W'W is the inverse of the covariance. */
static const real* line_of(const real* shape, int i) { return shape + (long)i * (i + 1) / 2; }

static real whiten(const real* shape, int i, const real* deviations) {
  const real* line = line_of(shape, i);
  real whitened = 0;
  for (int c = 0; c <= i; ++c) whitened += line[c] * deviations[c];
  return whitened;
}

/* The expected values of the missing cells are those that make |W deviations| least. */
static real fill_dense(const real* shape, const real* row, int gaps, real* deviations) {
  struct system system;
  begin(&system, gaps, LEAST); /* With 0, a rotation could divide by it. */
  for (int i = 0; i < COLUMNS; ++i) {
    for (int c = 0, gap = 0; gap < gaps; ++c) {
      if (isnan(row[c])) system.equation[gap++] = c <= i ? line_of(shape, i)[c] : 0;
    }
    system.equation[gaps] = -whiten(shape, i, deviations);
    add_equation(&system);
  }
  const real log_peak = solve(&system);
  for (int c = 0, gap = 0; gap < gaps; ++c) {
    if (isnan(row[c])) deviations[c] = system.equation[gap++];
  }
  return log_peak;
}

static struct match match_dense(const real* shape, const real* row, int gaps, real* deviations) {
  struct match match = {0, gaps > 0 ? fill_dense(shape, row, gaps, deviations) : 0};
  for (int i = 0; i < COLUMNS; ++i) {
    const real whitened = whiten(shape, i, deviations);
    match.distance += whitened * whitened;
  }
  return match;
}
#endif

#if HAS_DIAGONAL
/* For each column, the shape has 1 / sqrt(its diagonal), and then its loadings times that. */
static struct match match_diagonal(const real* shape, int rank, const real* row, int gaps,
                                   real* deviations) {
  const long stride = rank + 1;
  struct match match = {0, 0};
#if MOST_RANK > 0
  struct system system;
  real* factors = system.equation;
  begin(&system, gaps > 0 ? rank : 0, 1);
  for (int c = 0; c < COLUMNS && system.unknowns > 0; ++c) {
    if (isnan(row[c])) continue;
    for (int i = 0; i < rank; ++i) system.equation[i] = shape[c * stride + 1 + i];
    system.equation[rank] = shape[c * stride] * deviations[c];
    add_equation(&system);
  }
  match.log_peak = solve(&system);
  for (int i = 0; i < rank; ++i) {
    /* The factors' loadings are orthogonal, so a whole row gives each factor by itself. */
    real evidence = 0, precision = 1;
    for (int c = 0; c < COLUMNS; ++c) {
      const real loading = shape[c * stride + 1 + i];
      evidence += loading * (shape[c * stride] * deviations[c]);
      precision += loading * loading;
    }
    if (gaps > 0) match.log_peak -= MATH(log)(precision) / 2;
    if (gaps == 0) factors[i] = evidence / precision;
    match.distance += factors[i] * factors[i];
  }
#else
  (void)gaps;
#endif
  for (int c = 0; c < COLUMNS; ++c, shape += stride) {
    real residual = shape[0] * deviations[c];
#if MOST_RANK > 0
    for (int i = 0; i < rank; ++i) residual -= shape[1 + i] * factors[i];
#endif
    if (isnan(row[c])) {
      deviations[c] = -residual / shape[0];
      match.log_peak += MATH(log)(shape[0]);
    } else {
      match.distance += residual * residual;
    }
  }
  return match;
}
#endif

/* Leaves the row less the mean in `deviations`, with the expected values in its missing cells. */
static struct match match_component(int j, int rank, const real* row, int gaps, real* deviations) {
  const real* shape = shapes + components[j].shape;
  struct match match = {0, 0};
  for (int c = 0; c < COLUMNS; ++c) {
    const real* mean = means[j] + c * MEAN_PARTS;
    const real deviation = row[c] - mean[0] - (MEAN_PARTS > 1 ? mean[MEAN_PARTS - 1] : 0);
    deviations[c] = isnan(row[c]) ? 0 : deviation;
  }
#if HAS_DENSE
  if (rank == NONE) match = match_dense(shape, row, gaps, deviations);
#endif
#if HAS_DIAGONAL
  if (rank != NONE) match = match_diagonal(shape, rank, row, gaps, deviations);
#endif
  if (!(match.distance < FARTHEST)) match.distance = FARTHEST;
  match.log_peak -= (real)gaps * HALF_LOG_TWO_PI;
  return match;
}

/* Turns logs into shares of their total, and returns the log of that. */
static real softmax(const real* logs, real* shares, int count) {
  real largest = logs[0], total = 0;
  for (int j = 0; j < count; ++j) largest = logs[j] > largest ? logs[j] : largest;
  for (int j = 0; j < count; ++j) {
    shares[j] = MATH(exp)(logs[j] - largest);
    total += shares[j];
  }
  for (int j = 0; j < count; ++j) shares[j] /= total;
  return largest + MATH(log)(total);
}

#if HAS_TRANSFORMS
static real clamp(real x, real most) { return x < 0 ? 0 : x > most ? most : x; }

/* A skewed column has an origin, a width and a reach. Within the reach it goes through asinh, and
   beyond that on in a straight line. This also adds the log of the slope to `log_slopes`. */
static real transform(const real* column, real x, real* log_slopes) {
  if (column[1] == 0 || isnan(x)) return x;
  const real z = (x - column[0]) / column[1], inside = clamp(z, column[2]);
  const real length = MATH(hypot)(1, inside);
  *log_slopes -= MATH(log)(length);
  return column[1] * (MATH(asinh)(inside) + (z - inside) / length);
}
#endif

#if HAS_TRANSFORMS && !FLAGS_BY_SHARE
/* A missing cell counts with its transform's slope at its expected value. */
static real log_slopes_of_gaps(const struct gaussians* mixture, const real* row, int gaps,
                               const real* shares, real* deviations) {
  real expected[COLUMNS], log_slopes = 0;
  for (int c = 0; c < COLUMNS; ++c) expected[c] = isnan(row[c]) ? 0 : row[c];
  for (int j = mixture->first; j < mixture->end; ++j) {
    match_component(j, mixture->rank, row, gaps, deviations);
    for (int c = 0; c < COLUMNS; ++c) {
      const real value = means[j][c * MEAN_PARTS] + deviations[c];
      if (isnan(row[c])) expected[c] += shares[j - mixture->first] * value;
    }
  }
  for (int c = 0; c < COLUMNS; ++c) {
    const real* column = transforms[mixture->transforms] + 3 * c;
    if (!isnan(row[c]) || column[1] == 0) continue;
    log_slopes -= MATH(log)(MATH(cosh)(clamp(expected[c] / column[1], MATH(asinh)(column[2]))));
  }
  return log_slopes;
}
#endif

struct densities {
  real observed;  /* The log density of the cells that the row has. */
  real completed; /* The same with typical values in the missing cells. */
  real judged;    /* That again, but of the transformed columns. */
};

/* Leaves the log of each component's weight times its density in `joints`. */
static struct densities weigh(const struct gaussians* mixture, const real* row, int gaps,
                              real* joints, real* shares) {
  const int count = mixture->end - mixture->first;
  real deviations[COLUMNS], typical[MOST_COMPONENTS], log_slopes = 0;
#if HAS_TRANSFORMS
  real transformed[COLUMNS];
  if (mixture->transforms != NONE) {
    for (int c = 0; c < COLUMNS; ++c)
      transformed[c] = transform(transforms[mixture->transforms] + 3 * c, row[c], &log_slopes);
    row = transformed;
  }
#endif
  for (int j = 0; j < count; ++j) {
    const int index = mixture->first + j;
    const struct match match = match_component(index, mixture->rank, row, gaps, deviations);
    real fall = match.distance / 2;
    /* On average, a Gaussian draw's log density is 1/2 below the peak for each cell. */
    typical[j] = match.log_peak - (real)gaps / 2;
#if HAS_TAILS
    if (mixture->tails != NONE) {
      const real degrees = mixture->degrees, power = degrees + (real)(COLUMNS - gaps);
      fall = power / 2 * MATH(log1p)(match.distance / degrees) -
             student_constants[mixture->tails][gaps];
      typical[j] += (real)gaps / 2 * MATH(log)(power / (degrees + match.distance));
    }
#endif
    joints[j] = components[index].constant - match.log_peak - fall;
  }

  struct densities densities;
  densities.judged = softmax(joints, shares, count);
  densities.observed = gaps < COLUMNS ? densities.judged + log_slopes : 0;
  for (int j = 0; j < count; ++j) densities.judged += shares[j] * typical[j];
#if HAS_TRANSFORMS && !FLAGS_BY_SHARE
  if (gaps > 0 && mixture->transforms != NONE)
    log_slopes += log_slopes_of_gaps(mixture, row, gaps, shares, deviations);
#endif
  densities.completed = densities.judged + log_slopes;
  return densities;
}

/* Finds the most probable cluster, and returns the likeliest of its components and the
   background's. */
static const struct component* assign(const real* joints, real* shares, @name@_result* result) {
  const struct component* own = components + mixtures[JUDGES].first;
  const int count = mixtures[JUDGES].end - mixtures[JUDGES].first;
  int best = NONE;
  softmax(joints, shares, count - BACKGROUND);
  for (int cluster = 0; cluster < @NAME@_CLUSTERS; ++cluster) {
    real probability = 0;
    for (int j = 0; j < count - BACKGROUND; ++j)
      probability += own[j].cluster == cluster ? shares[j] : 0;
    if (cluster > 0 && probability <= result->probability) continue;
    result->cluster = cluster;
    result->probability = probability;
  }
  for (int j = 0; j < count; ++j) {
    if (own[j].cluster != result->cluster && own[j].cluster != NONE) continue;
    if (best == NONE || joints[j] > joints[best]) best = j;
  }
  return own + best;
}

#if KNOTS > 0
/* Its log is linear between the knots, and goes on beyond the last two. */
static real tail_probability(real score) {
  int upper = 1;
  if (score <= knots[0][0]) return 1;
  while (upper < KNOTS - 1 && knots[upper][0] < score) ++upper;
  const real *low = knots[upper - 1], *high = knots[upper];
  return MATH(exp)(low[1] + (score - low[0]) / (high[0] - low[0]) * (high[1] - low[1]));
}
#endif

@name@_result @name@_score(const real row[COLUMNS]) {
  @name@_result result = {NONE, 1, (real)NAN, (real)NAN, (real)NAN, (real)NAN};
  real joints[MOST_COMPONENTS], shares[MOST_COMPONENTS];
  struct densities densities;
  int gaps = 0;
  for (int c = 0; c < COLUMNS; ++c) gaps += isnan(row[c]) ? 1 : 0;
  if (gaps > @NAME@_MOST_MISSING) return result;

  for (int i = 0; i <= JUDGES; ++i) {
    densities = weigh(mixtures + i, row, gaps, joints, shares);
    const real verdict = (mixtures[i].center - densities.judged) / mixtures[i].spread;
    if (i == 0 || verdict > result.anomaly_score) result.anomaly_score = verdict;
  }
  result.log_density = densities.observed;
#if KNOTS > 0
  result.tail_probability = tail_probability(result.anomaly_score);
#else
  result.anomaly_score = -densities.completed;
#endif
  result.anomaly = (FLAGS_BY_SHARE ? result.tail_probability : densities.completed) < THRESHOLD;
  if (assign(joints, shares, &result)->is_tiny) result.anomaly = 1;
  return result;
}
)c"
