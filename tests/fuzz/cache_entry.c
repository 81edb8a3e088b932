/* Fuzzes the reading of cache entries. Random bytes never match a checksum, so the input is also
 * written over a good entry, which is sealed again: whatever is accepted must be safe to launch. */
#include "lib/cache/entry.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint16_t offset;
    uint8_t bytes[2];
} patch;

static void use_if_good(const ckj_entry *entry, size_t size)
{
    if (ckj_entry_check(entry, size) != CKJ_ENTRY_GOOD)
        return;
    const ckj_bytes image = ckj_entry_image(entry);
    if (strlen(image.data) > image.size || strlen(entry->label) >= sizeof entry->label)
        abort();
    ckj_arg args[CKJ_MAX_PARAMS];
    for (int i = 0; i < entry->signature.param_count; i++)
        args[i].integer = entry->signature.params[i].max;
    ckj_launch launch;
    ckj_error error;
    if (ckj_signature_bind(&entry->signature, args, &launch, &error) == CKJ_OK &&
        launch.count > CKJ_MAX_PARAMS)
        abort();
}

static void try_as_it_is(const uint8_t *data, size_t size)
{
    ckj_entry *entry = malloc(size + 1);
    memcpy(entry, data, size);
    use_if_good(entry, size);
    free(entry);
}

static void try_as_patches(const uint8_t *data, size_t size)
{
    static const ckj_entry head = {
        .signature = {.threads = 64,
                      .param_count = 1,
                      .step_count = 2,
                      .params = {{"n", CKJ_PARAM_SIZE, .max = 9, .multiple = 1}}}};
    ckj_entry *entry = ckj_entry_create(&head, "image", 5);
    const size_t whole = entry->size;
    for (patch next; size >= sizeof next; data += sizeof next, size -= sizeof next) {
        memcpy(&next, data, sizeof next);
        memcpy((char *)entry + (next.offset % (whole - 1)), next.bytes, sizeof next.bytes);
    }
    use_if_good(entry, whole);
    entry->size = whole;
    ckj_entry_seal(entry);
    use_if_good(entry, whole);
    free(entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_as_it_is(data, size);
    try_as_patches(data, size);
    return 0;
}
