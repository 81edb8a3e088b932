#include "lib/cache/entry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENDS_WITH_NUL(array) ((array)[sizeof(array) - 1] == '\0')

static const char magic[8] = "ck-jit\1";

static ckj_key checksum(const ckj_entry *entry)
{
    const size_t start = offsetof(ckj_entry, size);
    return ckj_key_of((const char *)entry + start, entry->size - start);
}

void ckj_entry_seal(ckj_entry *entry)
{
    memcpy(entry->magic, magic, sizeof magic);
    snprintf(entry->build, sizeof entry->build, "%s", ckj_build_id);
    entry->checksum = checksum(entry);
}

ckj_entry *ckj_entry_create(const ckj_entry *head, const void *image, size_t size)
{
    ckj_entry *entry = calloc(1, sizeof *entry + size + 1);
    if (!entry)
        return NULL;
    memcpy(entry, head, sizeof *entry);
    memcpy(entry->image, image, size);
    entry->size = sizeof *entry + size + 1;
    ckj_entry_seal(entry);
    return entry;
}

static bool is_intact(const ckj_entry *entry, size_t size)
{
    return size >= offsetof(ckj_entry, signature) && entry->size == size &&
           memcmp(entry->magic, magic, sizeof magic) == 0 &&
           ckj_key_equal(entry->checksum, checksum(entry)) && ENDS_WITH_NUL(entry->build) &&
           ENDS_WITH_NUL(entry->maker) && ENDS_WITH_NUL(entry->compiler) &&
           ENDS_WITH_NUL(entry->target) && ENDS_WITH_NUL(entry->label);
}

ckj_entry_state ckj_entry_check(const ckj_entry *entry, size_t size)
{
    if (!is_intact(entry, size))
        return CKJ_ENTRY_DAMAGED;
    if (strcmp(entry->build, ckj_build_id) != 0)
        return CKJ_ENTRY_OTHER_BUILD;
    return size > sizeof *entry && ((const char *)entry)[size - 1] == '\0' &&
                   ckj_signature_is_sound(&entry->signature)
               ? CKJ_ENTRY_GOOD
               : CKJ_ENTRY_DAMAGED;
}
