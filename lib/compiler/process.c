#include "lib/compiler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_FREE_DESCRIPTOR = 3, MAX_VARIABLES = 3, MAX_LOG = 700 };

/* Moves a descriptor off the standard three, which the caller may have closed yet still use. */
static ckj_descriptor adopt(int number)
{
    if (number >= 0 && number < FIRST_FREE_DESCRIPTOR) {
        const int moved = fcntl(number, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
        close(number);
        number = moved;
    }
    struct stat status;
    if (number < 0 || fstat(number, &status) != 0)
        return (ckj_descriptor){.number = -1};
    return (ckj_descriptor){number, status.st_dev, status.st_ino};
}

static bool is_ours(ckj_descriptor descriptor)
{
    struct stat status;
    return descriptor.number >= 0 && fstat(descriptor.number, &status) == 0 &&
           status.st_dev == descriptor.device && status.st_ino == descriptor.inode;
}

static void disown(ckj_descriptor *descriptor)
{
    if (is_ours(*descriptor))
        close(descriptor->number);
    descriptor->number = -1;
}

/* The helper sees no other variable, so none can shape its code behind the cache's back. */
static void filter_environment(char *kept[MAX_VARIABLES + 1])
{
    size_t count = 0;
    kept[count++] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"; /* fewer page faults at the start */
    for (char **entry = environ; entry && *entry && count < MAX_VARIABLES; entry++)
        if (strncmp(*entry, "LD_LIBRARY_PATH=", 16) == 0 || strncmp(*entry, "TMPDIR=", 7) == 0)
            kept[count++] = *entry;
    kept[count] = NULL;
}

/* Starts a helper with default signal handling, apart from the caller's terminal and process group,
 * and with no descriptors but `socket` and `log`. Returns an errno. */
static int spawn(pid_t *pid, char *const arguments[], int socket, int log)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    char *environment[MAX_VARIABLES + 1];
    filter_environment(environment);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    const bool listed = !posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO) &&
                        !posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO) &&
                        !posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO) &&
                        !posix_spawn_file_actions_addclosefrom_np(&files, FIRST_FREE_DESCRIPTOR);
    const int failure =
        listed ? posix_spawn(pid, arguments[0], &files, &attributes, arguments, environment)
               : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

ckj_status ckj_process_start(ckj_process *process, const char *program, const char *compiler,
                             const char *library, ckj_error *error)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    ckj_descriptor far_end = adopt(ends[1]);
    *process = (ckj_process){.parent = getpid(), .socket = adopt(ends[0])};
    process->log = adopt(memfd_create(CKJ_HELPER_NAME, MFD_CLOEXEC));

    char parent[16];
    snprintf(parent, sizeof parent, "%d", process->parent);
    char *const arguments[] = {(char *)program, parent, (char *)compiler, (char *)library, NULL};
    const int failure = far_end.number < 0 || process->socket.number < 0 || process->log.number < 0
                            ? EMFILE
                            : spawn(&process->pid, arguments, far_end.number, process->log.number);
    disown(&far_end);
    if (!failure)
        return CKJ_OK;
    ckj_process_stop(process);
    return ckj_fail(error, failure == ENOMEM ? CKJ_NO_MEMORY : CKJ_COMPILE_FAILED,
                    "cannot start %s: %s", program, strerror(failure));
}

/* Returns its wait status, or -1 if the caller has collected that. The pid is only signalled while
 * it is known to be our child's. */
static int reap(ckj_process *process)
{
    int status = -1;
    if (process->pid && process->parent == getpid() &&
        waitpid(process->pid, &status, WNOHANG) == 0 && kill(process->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    process->pid = 0;
    return status;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(const ckj_process *process)
{
    char scratch[64];
    snprintf(scratch, sizeof scratch, CKJ_SCRATCH_FORMAT, (uintmax_t)process->log.inode);
    struct stat status;
    if (process->parent == getpid() && lstat(scratch, &status) == 0 && status.st_uid == geteuid())
        nftw(scratch, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

void ckj_process_stop(ckj_process *process)
{
    reap(process);
    remove_scratch(process);
    disown(&process->socket);
    disown(&process->log);
}

bool ckj_process_is_usable(const ckj_process *process)
{
    struct pollfd socket = {process->socket.number, POLLIN, 0};
    return process->pid && process->parent == getpid() && is_ours(process->socket) &&
           is_ours(process->log) && poll(&socket, 1, 0) == 0;
}

/* Sends for POLLOUT and receives for POLLIN. False if the other end closes or time runs out. */
static bool transfer(int socket, short direction, void *bytes, size_t size, double deadline)
{
    for (char *next = bytes; size;) {
        const ssize_t moved = direction == POLLOUT
                                  ? send(socket, next, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : recv(socket, next, size, MSG_DONTWAIT);
        if (moved > 0) {
            next += moved;
            size -= (size_t)moved;
            continue;
        }
        if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            return false;
        const double milliseconds = (deadline - ckj_microseconds()) / 1e3;
        if (milliseconds <= 0)
            return false;
        poll(&(struct pollfd){socket, direction, 0}, 1,
             (int)min64((int64_t)milliseconds + 1, INT_MAX));
    }
    return true;
}

static ckj_status fail_with_log(const ckj_process *process, ckj_status status, const char *cause,
                                ckj_error *error)
{
    char log[MAX_LOG + 1];
    ssize_t size = max64(pread(process->log.number, log, MAX_LOG, 0), 0);
    while (size && log[size - 1] == '\n')
        size--;
    return ckj_fail(error, status, "%s%s%.*s", cause, size ? ": " : "", (int)size, log);
}

static ckj_status explain_silence(ckj_process *process, bool late, int seconds, ckj_error *error)
{
    const int status = reap(process);
    char cause[80] = "the compiler's process ended";
    if (late)
        snprintf(cause, sizeof cause, "the compiler hung, and was stopped after %d s", seconds);
    else if (status != -1 && WIFSIGNALED(status))
        snprintf(cause, sizeof cause, "the compiler's process died of signal %d (%s)",
                 WTERMSIG(status), sigdescr_np(WTERMSIG(status)));
    else if (status != -1 && WEXITSTATUS(status) == CKJ_EXIT_UNLOADABLE)
        return fail_with_log(process, CKJ_UNAVAILABLE, "the compiler cannot be loaded", error);
    return fail_with_log(process, CKJ_COMPILE_FAILED, cause, error);
}

static void clear_log(const ckj_process *process)
{
    if (ftruncate(process->log.number, 0) == 0)
        lseek(process->log.number, 0, SEEK_SET);
}

ckj_status ckj_process_ask(ckj_process *process, const ckj_request *request, const void *input,
                           int seconds, ckj_reply *reply, ckj_bytes *output, ckj_error *error)
{
    const int socket = process->socket.number;
    const double deadline = ckj_microseconds() + (seconds * 1e6);
    if (!transfer(socket, POLLOUT, (void *)request, sizeof *request, deadline) ||
        !transfer(socket, POLLOUT, (void *)input, request->size, deadline) ||
        !transfer(socket, POLLIN, reply, sizeof *reply, deadline) || reply->size > CKJ_MAX_MESSAGE)
        return explain_silence(process, ckj_microseconds() >= deadline, seconds, error);

    char *bytes = calloc(1, reply->size + 1);
    ckj_status status = (ckj_status)reply->status;
    if (!bytes) {
        reap(process);
        status = ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    } else if (!transfer(socket, POLLIN, bytes, reply->size, deadline)) {
        status = explain_silence(process, ckj_microseconds() >= deadline, seconds, error);
    } else if (status != CKJ_OK) {
        status = fail_with_log(process, status, bytes, error);
    }
    clear_log(process);
    if (status == CKJ_OK)
        *output = (ckj_bytes){bytes, reply->size};
    else
        free(bytes);
    return status;
}
