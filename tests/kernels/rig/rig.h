/* For tests that build a kernel and run it once, on arrays that are uploaded and read back for
 * them.
 *
 * They run on the host device's sanitizer. With $CKJ_TEST_GPU set they run on the GPU instead,
 * whatever its target. */
#ifndef CKJ_TESTS_KERNELS_RIG_H
#define CKJ_TESTS_KERNELS_RIG_H

#include "tests/support/test.h"
#include "tools/run/numbers.h"

#include <ckjit/ckjit.h>
#include <math.h>

/* One of each kind: CDNA, RDNA, NVIDIA, and then the later CDNA and RDNA. */
enum { MAIN_TARGETS = 3, TARGETS = 5 };
extern const char *const targets[TARGETS];

extern ckj_context *context;
extern ckj_builder *b;
extern ckj_error error;

/* Each drops the last kernel and its arrays, and starts another. */
void start(const char *target);                 /* on a GPU, for that GPU's target instead */
void start_on_host(const char *target);         /* for a case that needs no GPU */
void start_on_exact_target(const char *target); /* on the GPU only if that has this target */

typedef struct {
    ckj_buffer buffer;
    ckj_type type;
    int64_t count;
    void *host, *device;
} array;

/* An array whose i-th element is value(i). With a name, it is the kernel's next parameter. */
array *array_of(const char *name, ckj_type type, int64_t count, double (*value)(int64_t));

/* Values for arrays, which are exact in every type of 16 bits or more, and in i8. */
double varied(int64_t i); /* from -50 to 50 */
double small(int64_t i);  /* from -3 to 3 */
double unwritten(int64_t i);
enum { UNWRITTEN = 96 };

static inline double at(const array *x, int64_t i)
{
    return number_get(x->type, x->host, i);
}

/* The kernel's next parameter, and its value at the launch. */
ckj_index size_param(const char *name, int64_t value, int64_t max, int64_t multiple);

/* An argument for a parameter that the library has declared. */
void pass(ckj_arg arg);

static inline ckj_index fixed(int64_t value)
{
    return ckj_const(b, value);
}

/* An array as a packed [rows][columns]. */
ckj_view matrix_view(ckj_buffer buffer, int64_t rows, int64_t columns);

void upload_all(void);
void download_all(void);

/* Uploads, compiles, launches and downloads. */
void run(void);

/* A NaN equals a NaN here. */
#define assert_element(x, i, expected)                                                          \
    do {                                                                                        \
        const double got_ = at(x, i), wanted_ = (expected);                                     \
        if (got_ != wanted_ && !(isnan(got_) && isnan(wanted_)))                                \
            ck_abort_msg("%s: %s element %ld is %.17g, not %.17g", ckj_context_target(context), \
                         ckj_type_name((x)->type), (long)(i), got_, wanted_);                   \
    } while (0)

#endif
