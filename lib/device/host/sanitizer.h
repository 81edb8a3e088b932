/* The sanitizer's state for one workgroup at a time. A check that does not pass fails the lane. */
#ifndef CKJ_HOST_SANITIZER_H
#define CKJ_HOST_SANITIZER_H

#include "lib/device/host/wave.h"

typedef struct sanitizer sanitizer;

/* NULL if memory is short. Freed with free(). */
sanitizer *create_sanitizer(const program *kernel, const ckj_launch *launch,
                            const ckj_host_heap *heap);

void note_workgroup_start(workgroup *group);
void note_barrier(workgroup *group);

/* To be called before the instruction is counted in its queue. The bytes are inside LDS. */
void check_lds(const wave *w, const step *s, size_t lane, uint32_t address, size_t size,
               access_kind kind);
void check_global(const wave *w, const step *s, size_t lane, char *address, size_t size);

#endif
