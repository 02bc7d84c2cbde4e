/* The check at exec: puts each execve and execveat to the command rules, and tells the caller's
 * standard error and the sink of a denial. It lasts as long as the init. */
#pragma once

#include "policy/core/record.h"
#include <sys/types.h>

struct exec_call {
    pid_t pid;                /* the calling thread */
    int folder, flags;        /* as for execveat; AT_FDCWD and 0 for execve */
    uint64_t path, arguments; /* addresses in the caller */
    unsigned pointer_size;    /* 8, or 4 for a 32-bit caller */
    /* Reads bytes that lie within one page of the caller's memory. Returns 0 or an errno. */
    int (*read)(void *context, uint64_t address, void *out, size_t size);
    void *context;
};

/* Reads what confine_encode_exec wrote. The cursor's bytes and the sink must last. */
struct exec_checker *exec_checker_new(struct cursor *encoded, const struct sink *sink,
                                      struct error *error);
/* 0 if the call may go on, else the errno to fail it with. Safe from any thread. */
int exec_checker_check(struct exec_checker *checker, const struct exec_call *call);
