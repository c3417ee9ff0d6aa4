// Polyad's C99 API: train VAEs and draw pictures with them, fit and score Gaussian mixtures, and
// decompose tensors.
//
//   polyad_vae* model;
//   if (polyad_vae_load("model.safetensors", &model) != POLYAD_OK) puts(polyad_last_error());
//
// - A function that can fail returns a status, and polyad_last_error() then says why. None prints,
//   exits or lets an exception out. A failed load or fit sets its handle to NULL.
// - The path "-" is standard input or output. Saving makes missing folders.
// - A model never changes, so many threads may use one at once. Only freeing it must wait for them.
// - Results go into the caller's arrays. Strings belong to the model, and live as long as it does.
// - Structs may grow at the end in later versions. Zero one, and set `size` to its sizeof:
//   `polyad_fit_options options = {.size = sizeof options};`. A zero field means its default.
#ifndef POLYAD_POLYAD_H
#define POLYAD_POLYAD_H

#include <stddef.h>
#include <stdint.h>

#include "polyad/version.h"

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/// Later versions may add codes. Treat any but POLYAD_OK as a failure.
typedef enum polyad_status {
  POLYAD_OK = 0,
  POLYAD_FAILED = 1,         ///< For any reason but those below, such as a full disk.
  POLYAD_BAD_INPUT = 2,      ///< A wrong argument, or a missing or damaged model.
  POLYAD_OUT_OF_MEMORY = 3,  ///< The limit, the buffer or the machine has too little.
  POLYAD_CANCELLED = 4       ///< The progress callback or the stop flag asked to stop.
} polyad_status;

/// The message of this thread's latest failure, in UTF-8. It lasts until the thread's next one.
const char* polyad_last_error(void);
/// The library's version, such as "0.1.0".
const char* polyad_version(void);

/// Called on the thread that made the call. `total` is 0 if unknown. Return 0 to go on, or else to
/// cancel.
typedef int (*polyad_progress)(void* context, const char* stage, int64_t done, int64_t total);

/// From now on, this thread's calls return POLYAD_CANCELLED soon after `*flag` rises above 0.
/// Another thread or a signal handler may set it. NULL ends this. Training with a `path` first
/// finishes its step and saves a checkpoint, unless the flag rises above 1.
void polyad_set_stop_flag(const volatile int* flag);

/// Numbers that lie one after another in the caller's memory, and are read there.
typedef struct polyad_array {
  size_t size;
  const void* values;
  /// NumPy's letter and the bytes of one number: "f8", "f4", "i1" to "i8", "u1" to "u8", or "b1".
  const char* type;
  size_t axes;
  const size_t* shape;   ///< [axes]
  int64_t column_major;  ///< 1 if the first axis varies fastest, as in Fortran.
} polyad_array;

// ---- Process-wide settings. Change them while no other Polyad call is running.

/// How many threads one call may use. 0, the default, is one for each CPU. A program that calls
/// from many threads of its own should choose 1. Results do not depend on it.
polyad_status polyad_set_threads(int count);

/// Bounds the pool that holds all weights, activations and scratch space. 0 lifts the limit.
polyad_status polyad_set_memory_limit(size_t bytes);
/// Makes the pool use this buffer in place of the heap. It needs no alignment. To take it back,
/// free every model, and then pass NULL and 0.
polyad_status polyad_set_memory_buffer(void* buffer, size_t bytes);
/// Gives up the memory that the pool keeps for reuse. Safe at any time.
void polyad_release_cached_memory(void);

typedef struct polyad_memory_use {
  size_t size;
  size_t live_bytes;  ///< In use now.
  size_t peak_bytes;  ///< The most ever in use at once.
  size_t held_bytes;  ///< In use or kept for reuse, with the pool's records: what a limit bounds.
} polyad_memory_use;

polyad_status polyad_get_memory_use(polyad_memory_use* use);

// ---- VAEs
//
// Pictures are bytes of shape [count, height, width, channels]: grey, RGB, or RGBA whose colours
// are not multiplied by alpha. A combination has one entry for each attribute: the index of one of
// its values, or POLYAD_ANY_VALUE.

typedef struct polyad_vae polyad_vae;

#define POLYAD_ANY_VALUE (-1)

/// Loads a file that `polyad vae train` wrote.
polyad_status polyad_vae_load(const char* path, polyad_vae** model);
/// The same from the file's bytes, which need no alignment and may be freed afterwards.
polyad_status polyad_vae_load_memory(const void* bytes, size_t size, polyad_vae** model);
/// These two are as for a mixture.
polyad_status polyad_vae_save(const polyad_vae* model, const char* path);
polyad_status polyad_vae_save_memory(const polyad_vae* model, void* bytes, size_t capacity,
                                     size_t* size);
/// NULL is allowed.
void polyad_vae_free(polyad_vae* model);

typedef struct polyad_attribute {  // Never grows, because it is used in arrays.
  const char* name;
  size_t value_count;
  const char* const* values;
} polyad_attribute;

typedef struct polyad_vae_info {
  size_t size;
  size_t height, width, channels;
  size_t picture_bytes;  ///< Their product.
  size_t attribute_count;
  const polyad_attribute* attributes;
  size_t latent;            ///< The length of a picture's code.
  size_t typical_pictures;  ///< How many training pictures had the median one's combination.
  int64_t finished;         ///< 0 for a checkpoint, else 1.
} polyad_vae_info;

polyad_status polyad_vae_get_info(const polyad_vae* model, polyad_vae_info* info);

/// For every combination, with the last attribute varying fastest: its training pictures, and how
/// far to trust drawings of it, as in vae.hpp. Each array has room for `capacity` entries.
polyad_status polyad_vae_get_combinations(const polyad_vae* model, int64_t* pictures, double* trust,
                                          size_t capacity);

/// Reads text such as "object=bag,colour=orange" into `combination`, which has room for `capacity`
/// entries. Attributes that are not named get POLYAD_ANY_VALUE.
polyad_status polyad_vae_parse_combination(const polyad_vae* model, const char* text,
                                           int32_t* combination, size_t capacity);

/// Draws `count` pictures into `pixels`, which has room for `capacity` bytes. Each picture gets
/// random values where the combination has POLYAD_ANY_VALUE, or throughout if it is NULL.
polyad_status polyad_vae_sample(const polyad_vae* model, const int32_t* combination, size_t count,
                                uint64_t seed, uint8_t* pixels, size_t capacity);

/// Draws one picture for each of the combinations [count, attributes]. `progress` may be NULL.
polyad_status polyad_vae_sample_each(const polyad_vae* model, const int32_t* combinations,
                                     size_t count, uint64_t seed, uint8_t* pixels, size_t capacity,
                                     polyad_progress progress, void* context);

/// Redraws `count` pictures with the target's values; POLYAD_ANY_VALUE keeps an attribute as it is.
/// `labels` has each picture's own combination. Where it has POLYAD_ANY_VALUE, or is NULL, the
/// model infers them, which is slower. `pixels` has room for `capacity` bytes, and may equal
/// `pictures`.
polyad_status polyad_vae_transfer(const polyad_vae* model, const uint8_t* pictures, size_t count,
                                  const int32_t* labels, const int32_t* target, uint8_t* pixels,
                                  size_t capacity);

// ---- Sets of labelled pictures, to train a VAE on or to encode

typedef struct polyad_pictures polyad_pictures;

typedef struct polyad_picture_options {
  size_t size;
  /// A table of labels. Each column lists its distinct cells, and `cells` [column_count, count] has
  /// each picture's index into that list, or POLYAD_ANY_VALUE if it has no label.
  size_t column_count;
  const polyad_attribute* columns;
  const int32_t* cells;
  /// Unless this is 1, columns that look like no attribute, such as file names, are left out.
  int64_t uses_every_column;
  size_t height, width;  ///< The size to scale to. By default their own.
  size_t white_level;    ///< The value that is white. By default 255, or 1 if none is higher.
  /// If given, the pictures are brought to its shape, and only its attributes are taken.
  const polyad_vae* model;
} polyad_picture_options;

/// Reads "u1" pixels [count, height, width] or [count, height, width, channels] as the program
/// reads an NPY file. They must outlive the set. `options` may be NULL.
polyad_status polyad_pictures_create(const polyad_array* pixels,
                                     const polyad_picture_options* options, polyad_pictures** set);
/// Doubts about the pictures or their labels that could change a result: one line for each.
const char* polyad_pictures_warnings(const polyad_pictures* set);
/// NULL is allowed.
void polyad_pictures_free(polyad_pictures* set);

/// The settings are those of VaeOptions in vae.hpp.
typedef struct polyad_train_options {
  size_t size;
  size_t hold_out_count;
  const char* const* hold_out;  ///< [hold_out_count], each as in "object=bag,colour=orange".
  const char* effort;           ///< "quick", "normal" or "best".
  const char* prior;            ///< "tucker", "cp", "linear", "full", "cvae" or "vamp".
  size_t epochs, batch, latent, width, rank, order;
  double learning_rate, beta;
  uint64_t seed;
  const char* unlabelled;
  size_t unlabelled_values;
  /// Where to keep checkpoints, and then the model. If the run is cut short, the same call goes on
  /// from the checkpoint. An earlier VAE there is replaced, and any other file is refused.
  const char* path;
  polyad_progress progress;
  void* context;
} polyad_train_options;

/// `options` may be NULL.
polyad_status polyad_vae_train(const polyad_pictures* set, const polyad_train_options* options,
                               polyad_vae** model);

/// Where encoding puts its results. Leave NULL those that are not wanted.
typedef struct polyad_encoding {
  size_t size;
  int32_t* labels;        ///< [count, attributes]: the set's own, and the likeliest for the rest.
  float* codes;           ///< [count, latent]: the posterior means.
  const int32_t* target;  ///< As for polyad_vae_transfer.
  uint8_t* pixels;        ///< [count, height, width, channels]: redrawn with the target's values.
  polyad_progress progress;
  void* context;
} polyad_encoding;

/// The set must have been made for this model.
polyad_status polyad_vae_encode(const polyad_vae* model, const polyad_pictures* set,
                                const polyad_encoding* encoding);

// ---- Gaussian mixtures
//
// Rows are doubles of shape [count, columns], row after row. NaN marks a missing cell.

typedef struct polyad_mixture polyad_mixture;

/// With k components and n columns, the covariances have these shapes.
enum {
  POLYAD_COVARIANCE_AUTO = 0,       ///< For fitting: chosen by BIC.
  POLYAD_COVARIANCE_FULL = 1,       ///< [k, n, n]
  POLYAD_COVARIANCE_TIED = 2,       ///< [n, n]
  POLYAD_COVARIANCE_DIAGONAL = 3,   ///< [k, n]
  POLYAD_COVARIANCE_SPHERICAL = 4,  ///< [k]
  POLYAD_COVARIANCE_FACTOR =
      5  ///< [k, n]: a diagonal, to which each component's loadings L add L'L.
};

enum {
  POLYAD_METHOD_AUTO = 0,     ///< Starts from moments and from k-means, EM, and split-merge moves.
  POLYAD_METHOD_MOMENTS = 1,  ///< A start from moments, then EM.
  POLYAD_METHOD_EM = 2        ///< Plain EM from one k-means start.
};

/// For `tolerance`, `regularization` and `anomaly_share`, where 0 means the default: exactly 0.
#define POLYAD_NONE (-1.0)

/// By default a fit also chooses heavy tails, transforms of skewed columns, and which components
/// make up a cluster. It is a plain Gaussian mixture if `method`, `regularization` or a
/// `covariance` other than FACTOR is given.
typedef struct polyad_fit_options {
  size_t size;
  size_t components;       ///< How many clusters. By default chosen.
  size_t most_components;  ///< By default no limit.
  int32_t covariance;      ///< A POLYAD_COVARIANCE_ constant.
  int32_t method;          ///< A POLYAD_METHOD_ constant.
  int32_t restarts;        ///< By default 1.
  int32_t iterations;      ///< The most of one run of EM. By default 2000.
  uint64_t seed;
  double tolerance;           ///< EM stops with less than this left to gain, in nats per row.
  double regularization;      ///< No variance falls below this fraction of the columns' variances.
  double anomaly_share;       ///< Of new, normal rows, to call anomalies. By default 0.01.
  const double* row_weights;  ///< [count]. A weight of 2 counts like two copies of a row.
  const char* const* column_names;  ///< [columns]. `polyad gmm predict` matches tables by them.
  polyad_progress progress;
  void* context;
  size_t rank;                  ///< Of factor covariances. By default chosen by BIC.
  double time_limit;            ///< In seconds. The fit then finishes with the best mixture so far.
  const polyad_mixture* start;  ///< If given, EM runs from it, and nothing is searched.
  double least_variance;        ///< Raises any lower floor to this, in the data's units.
} polyad_fit_options;

typedef struct polyad_fit_report {
  size_t size;
  double log_likelihood;  ///< The total over the rows.
  double bic;
  int64_t em_iterations;
  int64_t converged;  ///< 1 or 0.
  const char* notes;  ///< What a user should know, such as a constant column: one line for each.
} polyad_fit_report;

/// `options` and `report` may be NULL.
polyad_status polyad_mixture_fit(const double* rows, size_t count, size_t columns,
                                 const polyad_fit_options* options, polyad_mixture** model,
                                 polyad_fit_report* report);
/// The same for rows [count, columns] of any type and order.
polyad_status polyad_mixture_fit_array(const polyad_array* rows, const polyad_fit_options* options,
                                       polyad_mixture** model, polyad_fit_report* report);

polyad_status polyad_mixture_load(const char* path, polyad_mixture** model);
polyad_status polyad_mixture_load_memory(const void* bytes, size_t size, polyad_mixture** model);
/// An earlier file is replaced only once the new one is complete.
polyad_status polyad_mixture_save(const polyad_mixture* model, const char* path);
/// Sets `size` to the length of the file, and unless `bytes` is NULL, writes it there.
polyad_status polyad_mixture_save_memory(const polyad_mixture* model, void* bytes, size_t capacity,
                                         size_t* size);
/// NULL is allowed.
void polyad_mixture_free(polyad_mixture* model);

typedef struct polyad_mixture_info {
  size_t size;
  size_t components, columns;
  int64_t covariance;               ///< A POLYAD_COVARIANCE_ constant, never AUTO.
  double anomaly_threshold;         ///< See polyad_scores.
  const double* weights;            ///< [components]
  const double* means;              ///< [components, columns]
  const double* covariances;        ///< In the shape of their type.
  const char* const* column_names;  ///< [columns], or NULL if they have none.
  double anomaly_weight;            ///< See polyad_scores.
  double anomaly_share;             ///< See polyad_scores.
  size_t clusters;
  /// [components]: the cluster of each, or -1 for the background of noise and stray rows.
  const int32_t* component_clusters;
  double degrees_of_freedom;  ///< Of Student's t, or infinity for Gaussians.
  size_t rank;
  const double* loadings;  ///< [components, rank, columns], or NULL.
  /// [columns, 3], or NULL: as ColumnTransform in mixture.hpp. The means and covariances are those
  /// of the transformed columns.
  const double* transforms;
  size_t free_parameters;  ///< As the BIC counts them.
} polyad_mixture_info;

polyad_status polyad_mixture_get_info(const polyad_mixture* model, polyad_mixture_info* info);

/// Where scoring puts its results. Leave NULL those that are not wanted. A row is an anomaly if its
/// tail probability is below the model's `anomaly_share`. If that is 0, its log density must be
/// below `anomaly_threshold`. It is also one if its component weighs less than `anomaly_weight`.
/// A row with missing cells is tested as if those were typical.
typedef struct polyad_scores {
  size_t size;
  double* log_densities;   ///< [count]
  double* probabilities;   ///< [count, clusters]
  int32_t* clusters;       ///< [count]: the most probable cluster.
  int32_t* anomalies;      ///< [count]: 1 for an anomaly, else 0.
  int32_t* components;     ///< [count]
  double* anomaly_scores;  ///< [count]. Higher is stranger.
  /// [count]: the share of normal rows that are as strange. NaN if the model is not calibrated.
  double* tail_probabilities;
} polyad_scores;

/// `columns` must be the model's.
polyad_status polyad_mixture_score(const polyad_mixture* model, const double* rows, size_t count,
                                   size_t columns, const polyad_scores* scores);
/// The same for rows [count, columns] of any type and order.
polyad_status polyad_mixture_score_array(const polyad_mixture* model, const polyad_array* rows,
                                         const polyad_scores* scores);

/// Writes to `strange` the columns that make one row strange, the strongest first. It has room for
/// `capacity` of them, and `found` is set to their number.
polyad_status polyad_mixture_explain(const polyad_mixture* model, const double* row, size_t columns,
                                     size_t* strange, size_t capacity, size_t* found);

/// Replaces each NaN by its conditional mean. Unless `deviations` [count, columns] is NULL, it gets
/// the conditional standard deviations, and 0 for the other cells.
polyad_status polyad_mixture_impute(const polyad_mixture* model, double* rows, size_t count,
                                    size_t columns, double* deviations);
/// Replaces each row's NaNs by a random draw, given its other cells.
polyad_status polyad_mixture_draw_missing(const polyad_mixture* model, double* rows, size_t count,
                                          size_t columns, uint64_t seed);

/// Draws rows [count, columns], and unless `clusters` is NULL, gives the cluster of each.
polyad_status polyad_mixture_sample(const polyad_mixture* model, size_t count, size_t columns,
                                    uint64_t seed, double* rows, int32_t* clusters);

// ---- CP and Tucker decompositions, as in decompose.hpp
//
// The tensor is "f4" or "f8", and not column-major. NaN marks a missing cell. The results have its
// type. `factors` points to one array for each axis. `options` and `report` may be NULL.

typedef struct polyad_decompose_options {
  size_t size;
  size_t iterations;  ///< By default 2000 at most.
  double tolerance;
  polyad_progress progress;
  void* context;
  /// The rest are for CP alone.
  uint64_t seed;
  double ridge;
  int32_t non_negative;  ///< 1 or 0.
  int32_t symmetric;     ///< 1 if no order of the axes changes the tensor, to get equal factors.
} polyad_decompose_options;

typedef struct polyad_decompose_report {
  size_t size;
  double error;  ///< |x - its reconstruction| / |x|, over the cells that are not missing.
  int64_t iterations;
  int64_t converged;  ///< 1 or 0.
} polyad_decompose_report;

/// Writes the weights [rank], and factors [extent, rank].
polyad_status polyad_cp_decompose(const polyad_array* x, size_t rank,
                                  const polyad_decompose_options* options, void* weights,
                                  void* const* factors, polyad_decompose_report* report);
/// Writes the core, whose shape is `ranks` [axes], and factors [extent, its rank].
polyad_status polyad_tucker_decompose(const polyad_array* x, const size_t* ranks,
                                      const polyad_decompose_options* options, void* core,
                                      void* const* factors, polyad_decompose_report* report);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
