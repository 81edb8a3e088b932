/* What the library and its helper process say to each other over a socket. Each request gets one
 * reply, and either is a header followed by `size` bytes.
 *
 *     ck-jit-helper PARENT_PID comgr|LLVM LIBRARY     with the socket as standard input */
#ifndef CKJ_COMPILER_PROTOCOL_H
#define CKJ_COMPILER_PROTOCOL_H

#include "ir/base.h"

#include <time.h>

#define CKJ_HELPER_NAME "ck-jit-helper"

/* The folder in which a helper keeps a compile's temporary files, named after the inode of its log.
 * The library removes one that a crash leaves behind. */
#define CKJ_SCRATCH_FORMAT "/dev/shm/ck-jit-%ju"

enum { CKJ_PROTOCOL = 2, CKJ_MAX_MESSAGE = 64 << 20, CKJ_COMPILER_NAME = 32 };

/* The exit status of a helper that cannot load its compiler; the loader uses it too. */
enum { CKJ_EXIT_UNLOADABLE = 127 };

typedef enum {
    CKJ_TO_CODE_OBJECT, /* from LLVM IR */
    CKJ_TO_PTX,         /* likewise */
    CKJ_TO_LISTING,     /* from a code object */
} ckj_helper_task;

typedef struct {
    uint32_t protocol;
    uint16_t task;   /* a ckj_helper_task */
    uint16_t pinned; /* the same in all of one helper's compiles, since LLVM's options are global */
    uint64_t size;
    char target[28];
    int32_t min_llvm_version; /* that compiles the input correctly */
} ckj_request;

typedef struct {
    uint64_t status; /* a ckj_status; after a failure the bytes are its message */
    uint64_t size;
    double codegen, link; /* microseconds */
    char compiler[CKJ_COMPILER_NAME];
} ckj_reply;

/* A NUL follows the bytes, and their holder frees them. */
typedef struct {
    char *data;
    size_t size;
} ckj_bytes;

static inline double ckj_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The microseconds since `*mark`, which moves on to the present. */
static inline double ckj_lap(double *mark)
{
    const double before = *mark;
    *mark = ckj_microseconds();
    return *mark - before;
}

#endif
