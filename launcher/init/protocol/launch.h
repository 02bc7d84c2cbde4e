/* The messages between the host and the sandbox's init, on the control channel. Uses only libc.
 *
 * A sandbox on Linux starts in this order:
 *
 * 1. The host (launcher/linux/sandbox.c) works out the mounts and the lockdown plan, and spawns
 *    bubblewrap with every signal blocked, no environment, and one end of the channel.
 * 2. bubblewrap makes the namespaces and mounts. Meanwhile the host copies the init into a memfd
 *    and then releases bubblewrap's --block-fd, so bubblewrap executes the init as PID 1.
 * 3. Without waiting, the host sends LAUNCH_BEGIN, which carries the encoded struct launch, the
 *    command's streams and the network bridge.
 * 4. The init (launcher/init/main.c) closes all other descriptors, makes any mounts left to it,
 *    drops its capabilities and enters its Landlock ruleset. It makes sockets in the sandbox's
 *    network for the host's proxy, waits until the network is ready, and forks. Just before the
 *    fork it asks the host for a mask keeper (launcher/init/mask_keeper.h), if anything is hidden.
 * 5. The child enters the command's Landlock ruleset and seccomp filter, and sends the filter's
 *    listener to the init, which starts the broker. The child then sets its limits, sends
 *    LAUNCH_STARTED and executes the command.
 * 6. The init supervises the command, sends LAUNCH_EXITED and exits, and so does bubblewrap.
 *
 * Nothing untrusted runs before the exec in step 5, and the command doesn't inherit the channel.
 * The init and its child report a failure with LAUNCH_FAILED, which follows LAUNCH_STARTED if the
 * exec itself fails. bubblewrap reports one on its standard error, a pipe whose end-of-file tells
 * the host that the run is over. The init exits when the channel closes, so the sandbox ends even
 * if the host is killed. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"

/* The time between SIGTERM and SIGKILL when limits.wallSeconds runs out. */
#define SANDBOX_GRACE_SECONDS 2

/* Under this name, the init's program is the mask keeper. */
#define LAUNCH_KEEPER_NAME "sandbox-masks"
/* The fallback warning for a run in which it can't do its work. */
#define LAUNCH_KEEPER_GAP                                                                          \
    "a denied file that the host creates or replaces during the run may be readable"

enum session_kind {
    SESSION_SHARED,      /* the command stays in picket's process group */
    SESSION_GROUP,       /* it leads a group of its own in picket's session */
    SESSION_NEW,         /* it is in a session of its own */
    SESSION_PER_COMMAND, /* a named sandbox, as launcher/init/protocol/spawn.h describes */
};

enum launch_message {
    /* From the host. */
    LAUNCH_BEGIN,  /* the descriptors of enum launch_fd, those that are present */
    LAUNCH_SIGNAL, /* u32: a signal that picket got */
    LAUNCH_RESUME, /* u32: whether to give the command the terminal */
    LAUNCH_FREEZE,
    LAUNCH_THAW,
    LAUNCH_END_ALL, /* u32: a signal for every process */
    LAUNCH_ANSWER,  /* u32: a question's number; u32: whether the user allows it */
    /* From the init. */
    LAUNCH_STARTED,
    LAUNCH_STOPPED,      /* u32: the signal; u32: how many LAUNCH_RESUME came before */
    LAUNCH_FROZEN,       /* u32: whether it worked; u32: whether the sandbox has the terminal */
    LAUNCH_EXITED,       /* u32: the status from wait; u32: the limits that were met */
    LAUNCH_FAILED,       /* u32: the exit status; string: why the command didn't run */
    LAUNCH_RECORD,       /* record_encode */
    LAUNCH_NOTE,         /* u32: enum note_level; string */
    LAUNCH_START_KEEPER, /* descriptors: the init's program, and the keeper's channel to the init */
    LAUNCH_ASK,          /* u32: a number for the question, not 0; record_encode */
    LAUNCH_WITHDRAW,     /* u32: a question's number */
    /* From the mask keeper to the init, as are LAUNCH_NOTE and LAUNCH_FAILED. */
    LAUNCH_KEEPER_READY, /* u32: whether it is watching; if not, it exits */
};

enum {
    LAUNCH_REACHED_PROCESSES = 1,
    LAUNCH_REACHED_TMP = 2
};

enum launch_fd {
    LAUNCH_FD_SPEC, /* struct launch, in a file because it may be larger than any message */
    LAUNCH_FD_INPUT,
    LAUNCH_FD_OUTPUT,
    LAUNCH_FD_ERRORS,
    LAUNCH_FD_BRIDGE,
    LAUNCH_FD_TERMINAL,
    LAUNCH_FD_CGROUP,  /* its cgroup.procs */
    LAUNCH_FD_GATEWAY, /* the two sockets of launcher/init/protocol/ssh_gateway.h, yet unbound */
    LAUNCH_FD_AGENT,
    LAUNCH_FD_COUNT
};

#define LAUNCH_MAX_INHERITED 512
/* How many calls may wait for the user at once. Any more are denied. */
#define LAUNCH_MAX_QUESTIONS 128

/* Resource limits for the command; 0 leaves one alone. */
struct launch_limits {
    uint64_t memory, processes, cpu_seconds, file_size, open_files;
    uint64_t wall_seconds; /* the host ends the run; the init does only if the host is stopped */
};

/* A descriptor that reaches the init through bubblewrap, under the number that it has here. */
struct launch_inherited {
    int fd;
    bool for_command; /* otherwise the lockdown uses it */
};

/* When encoding, it borrows everything. When decoded, it lasts as long as the init. */
struct launch {
    struct strvec arguments;
    /* The sandbox's own `variables` change the environment, and the `overrides` come last. */
    struct strvec environment, variables, overrides;
    const char *directory;
    enum session_kind session;
    bool foreground;
    uint64_t ignored_signals, blocked_signals;
    struct launch_limits limits;
    struct sink sink; /* only its flags are encoded */
    struct cursor lockdown;
    struct launch_inherited inherited[LAUNCH_MAX_INHERITED];
    size_t inherited_count;
    int fds[LAUNCH_FD_COUNT]; /* -1 where there is none; not encoded */
};

void launch_encode(const struct launch *launch, struct buffer *out);
/* The launch points into the cursor's bytes. */
bool launch_decode(struct launch *launch, struct cursor *in) MUST_USE;

/* Sends a message whose body is two numbers. */
bool launch_send(int channel, enum launch_message type, uint32_t first, uint32_t second);
/* Sends a message whose body is a number and a string. */
bool launch_send_text(int channel, enum launch_message type, uint32_t number, const char *text);
