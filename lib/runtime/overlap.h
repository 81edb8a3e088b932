/* Finds bytes that strided tensors share. Tensors that only interleave, such as two column blocks
 * of one matrix, do not overlap. */
#ifndef CKJ_RUNTIME_OVERLAP_H
#define CKJ_RUNTIME_OVERLAP_H

#include "ir/base.h"

enum { CKJ_MAX_REGION_RANK = 8 };

/* Elements of `element_bytes` at address + sum(index[i] * strides[i]). Lengths are positive,
 * strides are in bytes and not negative, and the span is below 2^56 bytes. */
typedef struct {
    uintptr_t address;
    int64_t element_bytes;
    int rank;
    int64_t lengths[CKJ_MAX_REGION_RANK], strides[CKJ_MAX_REGION_RANK];
} ckj_region;

static inline bool ckj_ranges_overlap(const void *x, size_t x_bytes, const void *y, size_t y_bytes)
{
    return x_bytes && y_bytes &&
           ((uintptr_t)y - (uintptr_t)x < x_bytes || (uintptr_t)x - (uintptr_t)y < y_bytes);
}

/* The bytes from the first element to the end of the last. */
int64_t ckj_get_region_span(const ckj_region *region);

/* Both return true only if an overlap is certain. The general problem is NP-hard, so the search
 * stops after 65,536 steps; nested strides need a few. */
bool ckj_regions_overlap(const ckj_region *x, const ckj_region *y);
bool ckj_region_overlaps_itself(const ckj_region *region);

#endif
