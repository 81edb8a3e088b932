/* A compiled kernel, laid out in memory exactly as it is in its file. */
#ifndef CKJ_CACHE_ENTRY_H
#define CKJ_CACHE_ENTRY_H

#include "ir/signature.h"
#include "lib/cache/key.h"
#include "lib/compiler/compilers.h"

#include <ckjit/cache.h>

enum { CKJ_MAX_ENTRY = 80 << 20 };

/* A hash of the library's sources. */
extern const char ckj_build_id[];

typedef struct {
    /* This much is the same in every build, so that each can list and prune the others' entries. */
    char magic[8];
    ckj_key checksum; /* of all that follows it */
    uint64_t size;    /* of the whole entry */
    ckj_key key;
    char build[32], maker[CKJ_MAKER_SIZE], compiler[CKJ_COMPILER_NAME], target[32], label[512];

    ckj_signature signature;
    alignas(16) char image[]; /* ends with a NUL, which is not part of it */
} ckj_entry;

/* Copies `head`, whose key, maker, compiler, target, label and signature are set, and appends the
 * image. The caller frees the result, which is NULL if memory runs out. */
ckj_entry *ckj_entry_create(const ckj_entry *head, const void *image, size_t size);

/* Judges any `size` bytes. The signature and image may only be used if they are CKJ_ENTRY_GOOD. */
ckj_entry_state ckj_entry_check(const ckj_entry *entry, size_t size);

void ckj_entry_seal(ckj_entry *entry);

static inline ckj_bytes ckj_entry_image(const ckj_entry *entry)
{
    return (ckj_bytes){(char *)entry->image, entry->size - sizeof *entry - 1};
}

#endif
