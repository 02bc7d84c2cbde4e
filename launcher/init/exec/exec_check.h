/* Puts each execve and execveat to the command judge (judge.h), and reports a denial to the
 * caller's standard error and to the sink. The checker lasts as long as the init. */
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
    /* Puts a denial to the user; NULL without --ask. Returns 0 if the user has agreed to its
     * subject, EACCES if the denial stands, or a negative number if the call now waits. */
    int (*ask)(void *context, const struct record *denial);
    void *context;
    /* NULL unless the caller may have a root of its own. Opens a path there, with O_PATH. */
    int (*open_nested)(pid_t pid, int folder, const char *path);
};

struct judge_link;

/* The link and the sink must last. */
struct exec_checker *exec_checker_new(struct judge_link *judge, const struct sink *sink,
                                      struct error *error);
/* Returns 0 if the exec may proceed, the errno to fail it with, or the negative result of `ask`. It
 * is thread-safe. */
int exec_checker_check(struct exec_checker *checker, const struct exec_call *call);
