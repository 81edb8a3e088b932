/* What the host device knows of the hardware. It is kept apart from ir/target.h on purpose: a
 * wrong entry there must show up as a wrong result here, not cancel out. */
#ifndef CKJ_HOST_CHIP_H
#define CKJ_HOST_CHIP_H

#include "lib/device/host/numbers.h"

/* Instruction sets, as bits, so that an intrinsic can list those that have it. */
enum {
    CDNA1 = 1 << 0,
    CDNA2 = 1 << 1,
    CDNA3 = 1 << 2,
    CDNA4 = 1 << 3,
    RDNA2 = 1 << 4,
    RDNA3 = 1 << 5,
    RDNA4 = 1 << 6,
    NVIDIA = 1 << 7,
    CDNA = CDNA1 | CDNA2 | CDNA3 | CDNA4,
    AMD = CDNA | RDNA2 | RDNA3 | RDNA4,
};

/* The bits of s_waitcnt's operand that hold each count. */
typedef struct {
    uint16_t loads, lds;
} wait_fields;

typedef struct {
    const char *pattern; /* of target names */
    int isa;
    int wave_size;
    wait_fields waits;
    uint32_t buffer_word;    /* the last of a buffer resource that checks byte ranges */
    int direct_sizes;        /* a mask of the bytes that a lane can load straight into LDS */
    bool checks_soffset;     /* this and the next two are false where they are unconfirmed */
    bool rejects_crossing;   /* a dword that starts in a buffer's range but ends outside it */
    bool unaligned_buffers;  /* a buffer access may start at any byte */
    bool fnuz;               /* its 8-bit floats are FNUZ, not OCP */
    bool flushes_subnormals; /* in 16-bit matrix instructions */
} chip;

/* NULL if there is no such target. */
const chip *find_chip(const char *target);

/* What the chip's instructions mean by E4M3 and E5M2; other formats stay as they are. */
number_format native_format(const chip *hardware, number_format format);

#endif
