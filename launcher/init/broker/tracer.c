#include "launcher/init/broker/tracer.h"

#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/interrupted_call.h"
#include "launcher/init/broker/nested.h"
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A child of vfork is left out, because it only calls exec. */
#define TRACE_OPTIONS (PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)
#define MOST_ATTACH_PASSES 8

struct trace_request {
    struct trace_request *next;
    struct notification call;
    pid_t wanted; /* the thread that a debugger wants, or 0 to attach to the caller */
};

static bool trace(int request, pid_t thread, uintptr_t data)
{
    return syscall(SYS_ptrace, request, thread, 0L, data) == 0;
}

static int queue_request(const struct notification *call, pid_t wanted)
{
    struct tracer *tracer = &call->broker->tracer;
    struct trace_request *request = malloc(sizeof *request);
    if (!request)
        return NOTIFY_CONTINUE;
    pthread_mutex_lock(&tracer->lock);
    *request = (struct trace_request){tracer->queued, *call, wanted};
    tracer->queued = request;
    pthread_mutex_unlock(&tracer->lock);
    broker_wake_main_thread();
    return NOTIFY_ANSWERED;
}

/* A fault never arrives during a call. SIGINT and SIGTERM come once, to end the program, and nearly
 * every runtime handles them: to count them would be to trace almost everything. */
static bool is_worth_tracing(int number)
{
    static const int spared[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGTRAP, SIGSYS,
                                 SIGABRT, SIGPIPE, SIGXFSZ, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(spared); i++)
        if (spared[i] == number)
            return false;
    return true;
}

/* The kernel's struct sigaction starts with the handler and the flags, each as wide as a pointer.
 */
int handle_sigaction(struct notification *call)
{
    union {
        uint32_t narrow[2];
        uint64_t wide[2];
    } action;
    bool narrow = call->narrow || call->x32;
    if (!is_worth_tracing((int)call->values[0]) ||
        notify_read(call, call->values[1], &action, narrow ? sizeof action.narrow : sizeof action))
        return NOTIFY_CONTINUE;
    uint64_t handler = narrow ? action.narrow[0] : action.wide[0];
    uint64_t flags = narrow ? action.narrow[1] : action.wide[1];
    if (handler == (uintptr_t)SIG_DFL || handler == (uintptr_t)SIG_IGN || flags & SA_RESTART)
        return NOTIFY_CONTINUE;
    /* A debugger could not ask for a tracee whose ID the init can't translate. */
    return nested_pid(call, 1) > 0 ? queue_request(call, 0) : NOTIFY_CONTINUE;
}

int handle_ptrace(struct notification *call)
{
    pid_t wanted =
        call->values[0] == PTRACE_TRACEME ? call->thread : nested_pid(call, (pid_t)call->values[1]);
    return wanted > 0 ? queue_request(call, wanted) : NOTIFY_CONTINUE;
}

/* Returns whether it attached to any thread. */
static bool attach_to_siblings(pid_t thread)
{
    char path[64];
    bool any = false;
    text_format(path, sizeof path, "/proc/%d/task", (int)thread);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t id;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &id))
            any |= trace(PTRACE_SEIZE, (pid_t)id, TRACE_OPTIONS);
    }
    closedir(folder);
    return any;
}

/* Any thread may get the signal, and one that isn't traced yet may start another during a pass. */
static void attach_to_process(pid_t thread)
{
    if (!trace(PTRACE_SEIZE, thread, TRACE_OPTIONS))
        return;
    for (unsigned pass = 0; pass < MOST_ATTACH_PASSES && attach_to_siblings(thread); pass++)
        continue;
}

/* A thread that has exited has no working directory, and will never stop. */
static bool can_stop(pid_t thread)
{
    char path[64], target[1];
    text_format(path, sizeof path, "/proc/%d/cwd", (int)thread);
    return readlink(path, target, sizeof target) >= 0 || errno != ENOENT;
}

/* A tracee may never stop, and debuggers that were killed meanwhile must not pile up. */
static void forget_dead_debuggers(struct tracer *tracer)
{
    for (struct trace_request **link = &tracer->detaching, *request; (request = *link);) {
        if (request->call.thread == request->wanted || notify_is_waiting(&request->call)) {
            link = &request->next;
            continue;
        }
        *link = request->next;
        free(request);
    }
}

/* A tracee can only be detached while it is stopped. */
static void serve_request(struct tracer *tracer, struct trace_request *request)
{
    if (!request->wanted) {
        attach_to_process(request->call.thread);
    } else if (can_stop(request->wanted) && trace(PTRACE_INTERRUPT, request->wanted, 0)) {
        /* The caller can't stop while it waits for the answer, so it makes its call again. */
        if (request->wanted == request->call.thread)
            notify_answer(&request->call, NOTIFY_RESTART_ALWAYS);
        forget_dead_debuggers(tracer);
        request->next = tracer->detaching;
        tracer->detaching = request;
        return;
    }
    notify_answer(&request->call, NOTIFY_CONTINUE);
    free(request);
}

void tracer_serve_requests(struct broker *broker)
{
    struct tracer *tracer = &broker->tracer;
    pthread_mutex_lock(&tracer->lock);
    struct trace_request *request = tracer->queued;
    tracer->queued = NULL;
    pthread_mutex_unlock(&tracer->lock);
    for (struct trace_request *next; request; request = next) {
        next = request->next;
        serve_request(tracer, request);
    }
}

static bool is_wanted(const struct tracer *tracer, pid_t thread)
{
    for (const struct trace_request *request = tracer->detaching; request; request = request->next)
        if (request->wanted == thread)
            return true;
    return false;
}

/* Lets the debuggers that waited for this thread go on. */
static void answer_debuggers(struct tracer *tracer, pid_t thread)
{
    for (struct trace_request **link = &tracer->detaching, *request; (request = *link);) {
        if (request->wanted != thread) {
            link = &request->next;
            continue;
        }
        if (request->call.thread != thread)
            notify_answer(&request->call, NOTIFY_CONTINUE);
        *link = request->next;
        free(request);
    }
}

bool tracer_handle_stop(struct broker *broker, pid_t thread, int status)
{
    int event = status >> 8, number = status & 0xff;
    bool job_stop = event == PTRACE_EVENT_STOP && number != SIGTRAP;
    uintptr_t delivered = event ? 0 : (uintptr_t)number;
    unsigned long former = 0;
    if (delivered)
        interrupted_call_restart(thread);
    /* A thread that calls exec takes its leader's ID, and its own ends without a report. */
    if (event == PTRACE_EVENT_EXEC && trace(PTRACE_GETEVENTMSG, thread, (uintptr_t)&former) &&
        (pid_t)former != thread)
        answer_debuggers(&broker->tracer, (pid_t)former);
    /* exec resets every handler. */
    if (event == PTRACE_EVENT_EXEC || is_wanted(&broker->tracer, thread)) {
        trace(PTRACE_DETACH, thread, delivered);
        answer_debuggers(&broker->tracer, thread);
    } else {
        trace(job_stop ? PTRACE_LISTEN : PTRACE_CONT, thread, delivered);
    }
    return job_stop;
}

void tracer_handle_exit(struct broker *broker, pid_t thread)
{
    answer_debuggers(&broker->tracer, thread);
}

/* The request fails for another tracer's tracee, and after PTRACE_LISTEN. */
bool tracer_holds(pid_t thread)
{
    unsigned long message;
    return trace(PTRACE_GETEVENTMSG, thread, (uintptr_t)&message);
}
