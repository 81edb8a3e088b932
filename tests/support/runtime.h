/* For tests of the runtime: a tiny kernel, the mocks, and a look at files and processes. */
#ifndef CKJ_TESTS_RUNTIME_H
#define CKJ_TESTS_RUNTIME_H

#include "tests/mocks/driver.h"
#include "tests/support/test.h"

#include <ckjit/ckjit.h>
#include <glob.h>
#include <sys/types.h>

#define MOCK_COMGR_OF(version) CKJ_BINARY_DIR "/tests/mocks/mock-comgr-" version ".so"
#define MOCK_COMGR MOCK_COMGR_OF("3.0")
#define MOCK_DRIVER CKJ_BINARY_DIR "/tests/mocks/mock-driver.so"

/* The mock driver's state. From here on it stands in for HIP and CUDA. */
mock_state *use_mock_driver(void);
void use_mock_comgr(void);
void hide_compilers(void);

ckj_context *open_context(ckj_options options);

/* The kernel name(out, n), which sets n i32s to `value`, with 64 threads to a workgroup. */
ckj_status compile_fill(ckj_context *context, const char *name, int value, ckj_kernel **kernel,
                        ckj_error *error);

/* Gets that kernel, named after its value, checks that the image is of that kernel, and releases
 * it. Only the result's origin, compiler and sizes may be used. */
ckj_kernel_info fetch_fill(ckj_context *context, int value);

/* All the files in a cache folder's subfolders. They last until the next call. */
const glob_t *cache_files(const char *folder);

/* A child of `parent` that has not ended, or 0. */
pid_t living_child(pid_t parent);
void await_death(pid_t pid);

#endif
