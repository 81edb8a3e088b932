/* A tensor on the device with a mirror on the host. Only the pages on or near its elements are ever
 * touched or copied, so a few rows that span many gigabytes cost next to nothing. */
#ifndef CKJ_RUN_TENSOR_H
#define CKJ_RUN_TENSOR_H

#include "tools/common/tool.h"
#include "tools/run/numbers.h"

typedef struct {
    char name[16];     /* empty if the problem has no such tensor */
    ckj_matrix layout; /* with a leading dimension and a stride that are plain values */
    int64_t count, rows, cols;
    int parts;          /* numbers in an element: 2 if complex and interleaved */
    double low, high;   /* of random elements */
    uint8_t padding;    /* the byte in all that is not an element */
    size_t lead, trail; /* guard bytes before the first element and after the last */

    /* The rest is set by tensor_allocate. The three pointers point at the first element. */
    size_t bytes; /* from the first element to the last */
    uint8_t *host, *device;
    uint8_t *result;   /* a second mirror, for what the device holds after a launch */
    bool *page_in_use; /* counted from the start of the leading guard */
} tensor;

/* Leaves the mirror full of padding. With `whole`, every page is in use. Free it even on failure.
 */
ckj_status tensor_allocate(tensor *t, ckj_context *context, bool whole, ckj_error *error);
void tensor_free(tensor *t, ckj_context *context);

/* An element's position. Along a side of one element every index is that element. */
static inline int64_t tensor_index(const tensor *t, int64_t matrix, int64_t row, int64_t col)
{
    row = t->rows == 1 ? 0 : row;
    col = t->cols == 1 ? 0 : col;
    const bool by_rows = t->layout.order == CKJ_ROW_MAJOR;
    return t->parts * (matrix * t->layout.stride + (by_rows ? row : col) * t->layout.ld +
                       (by_rows ? col : row));
}

static inline double tensor_get(const tensor *t, int64_t matrix, int64_t row, int64_t col)
{
    return number_get(t->layout.type, t->host, tensor_index(t, matrix, row, col));
}

/* These set the elements of the mirror, and leave its padding alone. */
void tensor_randomise(tensor *t, dice *d);
void tensor_set_bytes(tensor *t, uint8_t byte);
void tensor_fill(tensor *t, double value); /* of a type of 8 bits or more; it may be absent */

/* Repeats the first `period` rows, or columns, of one matrix over its others. */
void tensor_repeat_lines(tensor *t, int64_t matrix, bool repeats_rows, int64_t period);

/* Files hold the bytes from the first element to the last. The result is what is written. */
ckj_status tensor_read(tensor *t, const char *path, ckj_error *error);
ckj_status tensor_write(const tensor *t, const char *path, ckj_error *error);

ckj_status tensor_upload(const tensor *t, ckj_context *context, ckj_error *error);
ckj_status tensor_download(tensor *t, ckj_context *context, ckj_error *error);

/* A hash of the result. */
uint64_t tensor_fingerprint(const tensor *t);

/* Whether the result differs from the mirror anywhere but in each matrix's first `rows` rows, and
 * at which byte from the first element. It overwrites those rows of the result. */
bool tensor_find_stray_write(tensor *t, int64_t rows, int64_t *offset);

#endif
