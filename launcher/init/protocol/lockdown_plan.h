/* The lockdown plan, which launcher/linux/confine.c writes and launcher/init/lockdown.c reads. It
 * holds, in order: the flags (32 bits), Landlock's ABI (8), the descriptors of the host's root and
 * of the policy's snapshots (32 each), the filesystem rules, the history's plan if there is one,
 * and then steps, each a kind (8) and a path, up to STEP_END. */
#pragma once

/* The command's XDG_RUNTIME_DIR, unless it may write to the user's. */
#define LOCKDOWN_RUNTIME_FOLDER "/dev/shm/runtime"

enum lockdown_flag {
    /* The command's mounts are all read-only, and the broker carries out its writes. */
    LOCKDOWN_BROKERS = 1 << 0,
    /* The broker is notified of writes and execs. Without LOCKDOWN_BROKERS it only refuses them or
     * passes them back to the kernel. */
    LOCKDOWN_LISTENS = 1 << 1,
    LOCKDOWN_TRAPS_READS = 1 << 2,
    LOCKDOWN_ONE_THREAD = 1 << 3, /* the init's threads count against limits.processes */
    LOCKDOWN_WAITS_KILLABLY =
        1 << 4, /* a signal can't interrupt a call that the broker has taken */
    LOCKDOWN_RECORDS_ALLOWED = 1 << 5,
    LOCKDOWN_LIMITS_SOCKETS = 1 << 6,
    LOCKDOWN_LIMITS_ABSTRACT_SOCKETS = 1 << 7,
    LOCKDOWN_LIMITS_LISTING = 1 << 8,
    LOCKDOWN_TRAPS_EXEC = 1 << 9,   /* the command rules follow STEP_END; needs LOCKDOWN_LISTENS */
    LOCKDOWN_KEEPS_MASKS = 1 << 10, /* the run needs a mask keeper */
    LOCKDOWN_NATIVE_WRITES = 1 << 11, /* the broker is not notified of writes */
    /* The command may make user namespaces and mounts. Landlock then has no rules on files, since
     * any such rule forbids mounting. */
    LOCKDOWN_NESTS = 1 << 12,
    /* No cgroup namespace, in which the command could mount its cgroup and raise the limits. */
    LOCKDOWN_KEEPS_CGROUP = 1 << 13,
    LOCKDOWN_KEEPS_HISTORY = 1 << 14, /* see launcher/history/plan.h; needs LOCKDOWN_BROKERS */
};

enum lockdown_step {
    STEP_END,
    /* Mounts that the init makes (launcher/init/late_mounts.h). */
    STEP_HIDE,
    STEP_HIDE_AROUND, /* a folder in which STEP_SHOW will show something */
    STEP_SOURCE,      /* the folder, as it is before it is hidden, from which STEP_SHOW takes */
    STEP_SOURCE_ROOT, /* likewise, for a folder that shows the host's root */
    STEP_SHOW,
    STEP_SEAL,        /* makes a tmpfs read-only, now that its mount points are there */
    STEP_SEAL_HIDDEN, /* likewise, and unlistable */
    STEP_READ_ONLY,
    STEP_PIN,
    STEP_SHARE, /* lets the keeper's masks propagate to nested mount namespaces */
    STEP_LAST_MOUNT = STEP_SHARE,
    /* For the mask keeper. */
    STEP_KEEP_HIDDEN, /* a mask whose path no rule spells out */
    STEP_KEEP_SHOWN,  /* a file of the host's that is mounted by itself, in a tmpfs */
    /* What Landlock lets the command do at a path, and beneath it. */
    STEP_LET_WRITE,
    STEP_LET_WRITE_EXISTING,
    STEP_LET_CONNECT,
    STEP_LET_LIST,
    STEP_LET_BROKER, /* a host path that the broker alone may write */
};

/* Newer than the kernel headers of the oldest systems that we build on. */
#define SECCOMP_WAIT_KILLABLE_RECV (1U << 5)
