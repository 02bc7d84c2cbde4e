/* Job control for the command, shared by its two possible parents: the init on Linux and the
 * supervisor process on macOS. It uses only libc.
 *
 * Each platform has its own loop. The loop sleeps for at most supervisor_timeout_ms, calls
 * supervisor_tick, and passes on the host's requests and the command's wait statuses. This module
 * does the rest: it tracks whether the command is stopped and who has the terminal, freezes and
 * thaws the sandbox, and enforces the time limit. The caller owns the struct. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include <sys/types.h>

enum proc_state {
    PROC_RUNNING,
    PROC_STOPPED,
    PROC_BLOCKED, /* can't act on a signal now: a zombie, or in an uninterruptible wait */
};

typedef bool proc_visitor(void *context, pid_t pid, enum proc_state state);

struct supervisor {
    const struct supervisor_ops *ops;
    const char *tag; /* identifies the sandbox's processes on macOS */
    enum session_kind session;
    pid_t command;
    int channel, terminal;
    /* The members below start as zeros. */
    pid_t foreground; /* the sandbox's group that had the terminal when the command stopped, or 0 */
    uint32_t resumes;
    uint64_t deadline_ms;      /* 0 for none */
    struct buffer frozen_pids; /* pid_t values, in the order in which they were stopped */
    bool stopped, frozen;
};

struct supervisor_ops {
    /* Visits every process in the sandbox. Returns true if they were listed and every visit did. */
    bool (*each_process)(const struct supervisor *supervisor, proc_visitor *visit, void *context);
    /* Like kill(2), for a `pid` of -1 (the whole sandbox) or 0 (the supervisor's own group). */
    void (*signal_many)(const struct supervisor *supervisor, pid_t pid, int number);
    /* Passes on a signal that picket received, unless the command has received it too. */
    void (*forward_signal)(const struct supervisor *supervisor, int number);
    /* NULL in a PID namespace, where only the sandbox's own process groups have an ID. */
    bool (*is_sandbox_group)(const struct supervisor *supervisor, pid_t group);
    bool (*send)(int channel, enum launch_message type, uint32_t first, uint32_t second);
    /* How often to stop a frozen sandbox again, since a timer can send a process SIGCONT. */
    int refreeze_ms;
};

/* Kills the sandbox once `seconds` and the grace period have passed; 0 means never. The host has a
 * timer too, but is stopped along with its job, while other groups in the sandbox may run on. */
void supervisor_set_time_limit(struct supervisor *supervisor, uint64_t seconds);
/* How long the loop may sleep, or -1 if there is no limit. */
int supervisor_timeout_ms(const struct supervisor *supervisor);
void supervisor_tick(struct supervisor *supervisor);
void supervisor_handle_request(struct supervisor *supervisor, unsigned type, uint32_t value);
/* Takes a wait status of the command, and reports a stop. Returns true if the command has ended. */
bool supervisor_handle_status(struct supervisor *supervisor, int status);
/* Whether a terminal sends this signal to its whole foreground group. */
bool supervisor_is_terminal_signal(int number);
