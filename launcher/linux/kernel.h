/* Probes what the running kernel offers a sandbox. It takes a few system calls. */
#pragma once

#include <stdbool.h>

#define KERNEL_LISTENER_TAKEN "the outer sandbox leaves this one no seccomp listener"
#define KERNEL_LANDLOCK_WITHHELD "the outer sandbox leaves this one no Landlock"

struct kernel {
    unsigned landlock_abi;   /* 0 if Landlock is missing or lacks the REFER right */
    const char *no_landlock; /* why, for when `landlock_abi` is 0 */
    const char *no_listener; /* why seccomp user notification can't be used, or NULL */
    bool waits_killably;     /* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, from Linux 5.19 */
};

struct kernel kernel_probe(void);
/* Whether this process runs in a sandbox, which is then the likely cause of what is missing. Any
 * program can claim that, so it must decide no protection. */
bool kernel_is_behind_sandbox(void);
/* Whether a seccomp filter refuses to let this process make a user namespace. It makes none. */
bool kernel_filters_user_namespaces(void);
/* Whether the init, given CAP_SYS_ADMIN in its namespace, can count on making mounts. */
bool kernel_lets_init_mount(void);
/* Installs a seccomp filter that allows everything, and returns 0 or an errno. The filter and
 * no_new_privs can't be undone, so call it in a thread or a process that is about to end. */
int kernel_try_filter(bool with_listener);
