/* Keys: 128-bit hashes, which stand for the bytes that they were made from. */
#ifndef CKJ_CACHE_KEY_H
#define CKJ_CACHE_KEY_H

#include "ir/base.h"

typedef struct {
    uint64_t low, high;
} ckj_key;

ckj_key ckj_key_of(const void *bytes, size_t size);

/* The key of what `key` stands for, followed by more bytes. */
ckj_key ckj_key_extend(ckj_key key, const void *bytes, size_t size);

static inline bool ckj_key_equal(ckj_key x, ckj_key y)
{
    return x.low == y.low && x.high == y.high;
}

#endif
