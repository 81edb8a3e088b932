/* The check that all packing calls make of their two buffers. */
#ifndef CKJ_PACK_BUFFERS_H
#define CKJ_PACK_BUFFERS_H

#include "lib/runtime/overlap.h"

static inline ckj_status ckj_check_buffers(const void *from, size_t from_bytes, const void *to,
                                           size_t to_bytes, ckj_error *error)
{
    if ((from_bytes || to_bytes) && (!from || !to))
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    if (ckj_ranges_overlap(from, from_bytes, to, to_bytes))
        return ckj_fail(error, CKJ_INVALID, "the destination buffer overlaps the source buffer");
    return CKJ_OK;
}

#endif
