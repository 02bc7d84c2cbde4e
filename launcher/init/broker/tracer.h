/* Keeps signals from making trapped calls fail with EINTR.
 *
 * A signal interrupts a call that the broker has not yet received. If its handler lacks SA_RESTART,
 * the call fails, even one such as mkdir that no program expects to. Linux 7.4 can be told to
 * restart it. On older kernels the init attaches to each process that installs such a handler, and
 * to its forks, until they call exec. It sees only their signals, and marks the interrupted call as
 * one to restart. A thread can have one tracer, so the init detaches when a debugger asks for it.
 *
 * Only the thread that attached may use ptrace, and the stops are reported to whoever waits for
 * children. So the init's main thread does the tracing, and the handlers queue requests for it.
 * No rule depends on any of this: a process that can't be traced only risks EINTR. */
#pragma once

#include "launcher/init/broker/seccomp_notify.h"
#include <pthread.h>

struct tracer {
    pthread_mutex_t lock;
    struct trace_request *queued;    /* guarded by `lock` */
    struct trace_request *detaching; /* these wait for a tracee to stop */
};

notify_handler handle_sigaction, handle_ptrace;

/* The rest is for the init's main thread. */

void tracer_serve_requests(struct broker *broker);
/* Resumes a tracee from the ptrace stop that waitid reported with si_status `status`. Returns true
 * if job control has stopped it, and then it stays stopped until SIGCONT. */
bool tracer_handle_stop(struct broker *broker, pid_t thread, int status);
void tracer_handle_exit(struct broker *broker, pid_t thread);
/* Whether the thread is in a ptrace stop that lasts only until the init handles it. */
bool tracer_holds(pid_t thread);
