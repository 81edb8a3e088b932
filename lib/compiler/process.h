/* One helper process, as the library sees it. Nothing here raises a signal, or minds what the
 * caller does with its own signals, children and descriptors. */
#ifndef CKJ_COMPILER_PROCESS_H
#define CKJ_COMPILER_PROCESS_H

#include "lib/compiler/protocol.h"

#include <sys/types.h>

/* The caller may close a descriptor behind our back, and its number may then go to another file. */
typedef struct {
    int number;
    dev_t device;
    ino_t inode;
} ckj_descriptor;

typedef struct {
    pid_t pid; /* 0 once it has stopped */
    pid_t parent;
    ckj_descriptor socket, log;
} ckj_process;

ckj_status ckj_process_start(ckj_process *process, const char *program, const char *compiler,
                             const char *library, ckj_error *error);
void ckj_process_stop(ckj_process *process);

/* False if it has died, was started before a fork, or has lost its descriptors. */
bool ckj_process_is_usable(const ckj_process *process);

/* Sends one request and waits for its reply. A process that gives none in time is stopped. Errors
 * end with what it logged. */
ckj_status ckj_process_ask(ckj_process *process, const ckj_request *request, const void *input,
                           int seconds, ckj_reply *reply, ckj_bytes *output, ckj_error *error);

#endif
