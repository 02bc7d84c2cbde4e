/* A trapped system call, the thread that waits in it, and the ways to answer. Functions that return
 * an int give 0 or an errno, unless they say otherwise. */
#pragma once

#include "base/compiler.h"
#include "launcher/init/broker/syscall_table.h"
#include <limits.h>
#include <sys/types.h>

/* What a handler returns: 0, an errno for the caller, or one of these. */
enum {
    NOTIFY_CONTINUE = -1, /* the kernel makes the call, reading its arguments afresh */
    NOTIFY_ANSWERED = -2,
    NOTIFY_RESTART = 512,        /* as if a signal that is pending had interrupted it */
    NOTIFY_RESTART_ALWAYS = 513, /* the same, as if its handler had SA_RESTART */
};

#define CACHED_CALLERS 8

/* Cached descriptors of a calling thread. They stay bound to it even if its ID is reused. */
struct caller {
    pid_t thread; /* 0 in a free slot, which has no descriptors */
    int status, pidfd;
};

/* Each of the broker's threads has one, which starts as zeros. It holds several callers, because
 * programs write from thread pools. */
struct caller_cache {
    struct caller callers[CACHED_CALLERS];
    bool has_umask;
    mode_t umask; /* of the broker's thread */
};

struct notification {
    struct broker *broker;
    struct caller_cache *cache;
    uint64_t id;
    pid_t thread;
    const struct trap *trap;
    uint32_t architecture;
    bool narrow; /* the caller's pointers and longs have 32 bits */
    bool x32;    /* its pointers in memory have 32 bits, but its registers and times have 64 */
    /* The arguments, sorted by the trap's layout. A folder that the call lacks is AT_FDCWD. */
    struct {
        int folder;
        uint64_t address;
    } names[2];
    int flags;
    uint64_t values[4];
};

/* The signals that are pending and that the caller doesn't block, as bit masks. */
struct caller_signals {
    uint64_t thread, process;
    bool alone, leader; /* it is its process's only thread, or its first */
};

typedef int notify_handler(struct notification *call);
struct seccomp_data;

/* Fills in the members after `trap`. */
void notify_decode(struct notification *call, const struct seccomp_data *data);
/* Closes the cache's descriptors. */
void notify_forget_callers(struct caller_cache *cache);

int notify_read(const struct notification *call, uint64_t address, void *out, size_t size) MUST_USE;
/* ENAMETOOLONG if the string and its terminator don't fit. */
int notify_read_text(const struct notification *call, uint64_t address, char *out, size_t size)
    MUST_USE;
int notify_signals(const struct notification *call, struct caller_signals *signals) MUST_USE;
/* Gives the broker's thread the caller's umask. */
int notify_adopt_umask(const struct notification *call) MUST_USE;
/* The path of the caller's descriptor or, for AT_FDCWD, its working directory. */
int notify_descriptor_path(const struct notification *call, int fd, char out[PATH_MAX]) MUST_USE;
/* The broker's own copy of a descriptor, at least as good as O_PATH; or -1 and errno. */
int notify_descriptor(const struct notification *call, int fd);
/* The same, but always with O_PATH, and without using the cache. */
int notify_reopen_descriptor(const struct notification *call, int fd);
bool notify_has_descriptor(const struct notification *call, int fd);
bool notify_is_waiting(const struct notification *call);

void notify_answer(const struct notification *call, int result);
/* Makes the call return `value`. Returns NOTIFY_ANSWERED. */
int notify_answer_value(const struct notification *call, int value) MUST_USE;
/* Gives the caller a copy of `fd`. Returns its number there, or -1 and errno. */
int notify_install_descriptor(const struct notification *call, int fd, bool close_on_exec) MUST_USE;
/* Starts a detached thread. On failure the cause is in errno. */
bool notify_start_thread(void *(*run)(void *), void *argument);
