/* Metadata is MessagePack, where a short key follows its length and a number follows its key. */
#include "lib/compiler/metadata.h"

#include <stdio.h>
#include <string.h>

int ckj_metadata(ckj_bytes image, const char *key)
{
    enum { MAX_FIXINT = 0x7F, SHORT_STRING = 0xA0, UINT8 = 0xCC, UINT32 = 0xCE };
    char wanted[32];
    const int length =
        snprintf(wanted, sizeof wanted, "%c%s", SHORT_STRING + (int)strlen(key), key);
    const uint8_t *at = memmem(image.data, image.size, wanted, (size_t)length);
    if (!at || (const uint8_t *)image.data + image.size - at < length + 5)
        return CKJ_UNKNOWN;
    at += length;
    if (*at < UINT8 || *at > UINT32)
        return *at <= MAX_FIXINT ? *at : CKJ_UNKNOWN;
    uint32_t number = 0;
    for (int i = 1; i <= 1 << (*at - UINT8); i++)
        number = number << 8 | at[i];
    return number <= INT32_MAX ? (int)number : CKJ_UNKNOWN;
}
