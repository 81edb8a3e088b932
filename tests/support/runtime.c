#include "tests/support/runtime.h"

#include <ckjit/builder.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

mock_state *use_mock_driver(void)
{
    setenv("CKJ_HIP", MOCK_DRIVER, 1);
    setenv("CKJ_CUDA", MOCK_DRIVER, 1);
    void *library = dlopen(MOCK_DRIVER, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    return dlsym(library, "mock");
}

void use_mock_comgr(void)
{
    setenv("CKJ_COMGR", MOCK_COMGR, 1);
}

void hide_compilers(void)
{
    setenv("CKJ_COMGR", "/absent", 1);
    setenv("CKJ_LLVM", "/absent", 1);
}

ckj_context *open_context(ckj_options options)
{
    ckj_context *context;
    ckj_error error = {0};
    assert_ok(ckj_context_create(&options, &context, &error));
    return context;
}

ckj_status compile_fill(ckj_context *context, const char *name, int value, ckj_kernel **kernel,
                        ckj_error *error)
{
    ckj_builder *builder = ckj_builder_create(ckj_context_target(context), name);
    ckj_buffer out = ckj_global(builder, "out", CKJ_I32, 4);
    ckj_index n = ckj_size(builder, "n", 0, 1 << 20, 1);
    ckj_index block = ckj_blocks(builder, 0, ckj_ceil_divi(n, 64));
    ckj_index i = ckj_add(ckj_muli(block, 64), ckj_threads(builder, 64));
    ckj_store(out, (ckj_place){i, ckj_less(i, n)}, ckj_number(builder, CKJ_I32, 1, value), CKJ_SET);
    const ckj_status status = ckj_kernel_compile(context, builder, kernel, error);
    ckj_builder_destroy(builder);
    return status;
}

ckj_kernel_info fetch_fill(ckj_context *context, int value)
{
    static thread_local char compiler[64];
    char name[32];
    snprintf(name, sizeof name, "fill_with_%d_", value);
    ckj_kernel *kernel;
    ckj_error error = {0};
    assert_ok(compile_fill(context, name, value, &kernel, &error));
    ckj_kernel_info info;
    ckj_kernel_inspect(kernel, &info);
    ck_assert_str_eq(info.name, name);
    ck_assert_ptr_nonnull(memmem(info.image, info.image_size, name, strlen(name)));
    snprintf(compiler, sizeof compiler, "%s", info.compiler);
    info.compiler = compiler;
    ckj_kernel_release(kernel);
    return info;
}

const glob_t *cache_files(const char *folder)
{
    static glob_t files;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*/*", folder);
    globfree(&files);
    glob(pattern, 0, NULL, &files);
    return &files;
}

/* The parent of a process that has not ended, from the text of its /proc/PID/stat; else 0. */
static pid_t parent_in(const char *path)
{
    char text[512] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *name_end = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return name_end && name_end[2] != 'Z' ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

pid_t living_child(pid_t parent)
{
    glob_t all;
    pid_t child = 0;
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &all);
    for (size_t i = 0; !child && i < all.gl_pathc; i++)
        if (parent_in(all.gl_pathv[i]) == parent)
            child = (pid_t)strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);
    globfree(&all);
    return child;
}

void await_death(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    for (int tries = 0; parent_in(path); tries++) {
        ck_assert_msg(tries < 3000, "process %d lives on", pid);
        usleep(10000);
    }
}
