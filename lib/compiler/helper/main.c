/* ck-jit-helper: loads one compiler, and serves the library until its socket closes or its parent
 * ends. */
#include "lib/compiler/helper/helper.h"

#include <dlfcn.h>
#include <err.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const backend *const backends[] = {
    &comgr_backend,
#ifdef CKJ_WITH_LLVM
    &llvm_backend,
#endif
};

static pid_t parent;
const char *_Atomic scratch_in_use;

ckj_bytes allocate(size_t size)
{
    char *data = calloc(1, size + 1);
    if (!data)
        errx(EXIT_FAILURE, "out of memory");
    return (ckj_bytes){data, size};
}

void *find_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        errx(EXIT_FAILURE, "%s", dlerror());
    return symbol;
}

/* The signal also comes when only the thread that started us ends. With the parent gone, nobody
 * else will remove our files, and exec is the one way to do that from a signal's handler. */
static void check_parent(int signal)
{
    (void)signal;
    if (getppid() == parent)
        return;
    if (scratch_in_use)
        execl("/bin/rm", "rm", "-rf", scratch_in_use, NULL);
    _exit(EXIT_SUCCESS);
}

static void follow_parent(pid_t pid)
{
    parent = pid;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = check_parent, .sa_flags = SA_RESTART},
              NULL);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    check_parent(0);
}

/* A crash leaves no core file, and a machine short of memory kills us before our parent. */
static void become_expendable(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    FILE *score = fopen("/proc/self/oom_score_adj", "w");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

/* Pages that go back to the system after each compile have to be faulted in again by the next. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

static ckj_status perform(const backend *compiler, const ckj_request *request, ckj_bytes input,
                          ckj_reply *reply, ckj_bytes *output, ckj_error *error)
{
    if (!compiler->knows(request->target))
        return ckj_fail(error, CKJ_UNAVAILABLE, "%s does not know %s", reply->compiler,
                        request->target);
    if (request->task == CKJ_TO_LISTING) {
        *output = list_instructions(input, request->target, compiler->decode);
        return CKJ_OK;
    }
    double mark = ckj_microseconds();
    CKJ_TRY(compiler->compile(request, input, output, error));
    reply->codegen = ckj_lap(&mark);
    if (request->task == CKJ_TO_PTX)
        return CKJ_OK;
    const ckj_bytes object = *output;
    *output = (ckj_bytes){0};
    const ckj_status status = link_object(object, output, error);
    free(object.data);
    reply->link = ckj_lap(&mark);
    return status;
}

static void answer(const backend *compiler, const ckj_request *request, ckj_bytes input,
                   ckj_reply reply, FILE *replies)
{
    ckj_bytes output = {0};
    ckj_error error;
    reply.status = perform(compiler, request, input, &reply, &output, &error);
    reply.size = reply.status == CKJ_OK ? output.size : strlen(error.message);
    fwrite(&reply, sizeof reply, 1, replies);
    fwrite(reply.status == CKJ_OK ? output.data : error.message, 1, reply.size, replies);
    fflush(replies);
    free(output.data);
}

static void serve(const backend *compiler, const char *library_path)
{
    void *library = dlopen(library_path, RTLD_LAZY);
    if (!library)
        errx(CKJ_EXIT_UNLOADABLE, "%s", dlerror());
    ckj_reply reply = {0};
    compiler->open(library, reply.compiler);

    FILE *replies = fdopen(STDIN_FILENO, "w");
    ckj_request request;
    while (replies && fread(&request, sizeof request, 1, stdin) == 1) {
        if (request.protocol != CKJ_PROTOCOL || request.size > CKJ_MAX_MESSAGE)
            errx(EXIT_FAILURE, "the library is from another release than " CKJ_VERSION);
        const ckj_bytes input = allocate(request.size);
        if (fread(input.data, 1, input.size, stdin) != input.size)
            errx(EXIT_FAILURE, "a request was cut short");
        answer(compiler, &request, input, reply, replies);
        free(input.data);
    }
    _exit(EXIT_SUCCESS); /* without LLVM's slow destructors */
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 4 && i < COUNT_OF(backends); i++)
        if (strcmp(argv[2], backends[i]->name) == 0) {
            follow_parent((pid_t)strtol(argv[1], NULL, 10));
            become_expendable();
            keep_freed_memory();
            serve(backends[i], argv[3]);
        }
    errx(EXIT_FAILURE, "this program is for libckjit to run");
}
