/* What a compiler wrote into a code object about its kernel. */
#ifndef CKJ_COMPILER_METADATA_H
#define CKJ_COMPILER_METADATA_H

#include "lib/compiler/protocol.h"

#include <ckjit/report.h>

#define CKJ_SCRATCH_KEY ".private_segment_fixed_size"

/* The number under a key such as ".vgpr_count". It is CKJ_UNKNOWN if the key is missing, or its
 * value is not a number. */
int ckj_metadata(ckj_bytes image, const char *key);

#endif
