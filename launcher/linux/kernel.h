/* Probes what the running kernel offers a sandbox. It takes a few system calls. */
#pragma once

#include <stdbool.h>

struct kernel {
    unsigned landlock_abi;   /* 0 if Landlock is missing or lacks the REFER right */
    const char *no_listener; /* why seccomp user notification can't be used, or NULL */
    bool waits_killably;     /* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, from Linux 5.19 */
};

struct kernel kernel_probe(void);
/* Whether the init, given CAP_SYS_ADMIN in its namespace, can count on making mounts. */
bool kernel_lets_init_mount(void);
/* Installs a seccomp filter that allows everything, and returns 0 or an errno. The filter and
 * no_new_privs can't be undone, so call it in a thread or a process that is about to end. */
int kernel_try_filter(bool with_listener);
