/* A stand-in for both HIP and CUDA's driver, as strict as they are. It runs no kernel: it records
 * what it is asked. A test finds its state with dlsym(library, "mock"). */
#ifndef CKJ_TESTS_MOCKS_DRIVER_H
#define CKJ_TESTS_MOCKS_DRIVER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOCK_OUT_OF_MEMORY = 2,
    MOCK_OLD_DRIVER = 35,
    MOCK_NO_DEVICE = 100,
    MOCK_BAD_IMAGE = 200,
    MOCK_LAUNCH_FAILED = 719
};

typedef struct {
    int device_count;
    const char *chips[4]; /* for HIP */
    int capability;       /* for CUDA, such as 86 */
    int init_failure;     /* what initialising returns */
    int failure;          /* what all calls that do work return */

    /* Every stream but NULL is in a graph capture. As in HIP, a call that is unsafe then fails and
     * invalidates the capture. */
    bool capturing, is_capture_invalid;

    /* Launches stay in flight until the device is synchronised, or a test raises this count. */
    int finished_launches;
    int unsafe_unloads; /* of kernels that were in flight or in a graph */

    atomic_int modules, events, retained;
    int launches, device_syncs, event_records;
    uint64_t blocks; /* of all launches */
    struct {
        int device;
        unsigned grid[3], threads, shared_bytes;
        void *stream;
        size_t size;
        int64_t args[128];
    } last;
} mock_state;

#endif
