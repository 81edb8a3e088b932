#include "lib/runtime/locate.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *ckj_setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool ckj_path(char path[PATH_MAX], const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(path, PATH_MAX, format, args);
    va_end(args);
    return length >= 0 && length < PATH_MAX;
}

static bool found_in(const char *folder, const char *below, const char *name, char path[PATH_MAX])
{
    char guess[PATH_MAX];
    return folder && ckj_path(guess, "%s/%s%s", folder, below, name) && access(guess, R_OK) == 0 &&
           realpath(guess, path);
}

/* The loader's path holds LD_LIBRARY_PATH, the program's run path and the system's folders. */
static bool found_on_loader_path(const char *below, const char *name, char path[PATH_MAX])
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes, *search = NULL;
    if (program && dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0)
        search = malloc(sizeof *search + sizes.dls_size);
    bool found = false;
    if (search && dlinfo(program, RTLD_DI_SERINFOSIZE, search) == 0 &&
        dlinfo(program, RTLD_DI_SERINFO, search) == 0) {
        const Dl_serpath *folders = search->dls_serpath;
        for (unsigned i = 0; !found && i < search->dls_cnt; i++)
            found =
                folders[i].dls_name[0] == '/' && found_in(folders[i].dls_name, below, name, path);
    }
    free(search);
    if (program)
        dlclose(program);
    return found;
}

static bool found_beside_library(const char *below, const char *name, char path[PATH_MAX])
{
    static const char anchor;
    Dl_info symbol;
    struct link_map *library = NULL;
    char folder[PATH_MAX];
    return dladdr1(&anchor, &symbol, (void **)&library, RTLD_DL_LINKMAP) && library->l_name[0] &&
           dlinfo(library, RTLD_DI_ORIGIN, folder) == 0 && found_in(folder, below, name, path);
}

ckj_status ckj_locate_part(const char *name, char path[PATH_MAX], ckj_error *error)
{
    const char *folder = ckj_setting("CKJ_PARTS_DIR");
    if (folder ? found_in(folder, "", name, path)
               : found_beside_library("ckjit/", name, path) ||
                     found_on_loader_path("ckjit/", name, path))
        return CKJ_OK;
    return ckj_fail(error, CKJ_UNAVAILABLE, "%s is not in %s", name,
                    folder ? folder : "a folder 'ckjit' beside libckjit (see CKJ_PARTS_DIR)");
}

bool ckj_locate_library(const char *name, char path[PATH_MAX])
{
    return found_in(ckj_setting("ROCM_PATH"), "lib/", name, path) ||
           found_on_loader_path("", name, path) || found_in("/opt/rocm", "lib/", name, path);
}
