#include "lib/cache/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

ckj_key ckj_key_of(const void *bytes, size_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (ckj_key){hash.low64, hash.high64};
}

ckj_key ckj_key_extend(ckj_key key, const void *bytes, size_t size)
{
    const ckj_key pair[] = {key, ckj_key_of(bytes, size)};
    return ckj_key_of(pair, sizeof pair);
}
