/* A spawned command. A thread runs its event loop, and the calling program talks to that thread
 * over a socket pair. */
#include "base/event.h"
#include "base/fd.h"
#include "launcher/preflight.h"
#include "launcher/run.h"
#include "launcher/shell.h"
#include "lib/objects.h"
#include "policy/audit/audit_writer.h"
#include "policy/suggest.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* The C library's default may be too small: the proxy keeps large buffers on the stack. */
#define STACK_SIZE ((size_t)8 << 20)

enum process_stage {
    STAGE_STARTING,
    STAGE_RUNNING,
    STAGE_OVER
};

struct picket_process {
    const struct ruleset *ruleset;
    picket_command *command;
    int program_end,
        /* The program writes signal numbers to its end; the thread shuts its own down when the run
         * is over. */
        thread_end;
    pthread_t thread;
    bool has_thread;
    struct run *run; /* only the thread uses this and the next three */
    struct event *signals;
    struct sink sink;
    struct audit_writer audit_writer;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    enum process_stage stage;
    bool started, ran;
    struct run_result result;
    struct error error;
};

static void set_stage(picket_process *process, enum process_stage stage)
{
    pthread_mutex_lock(&process->lock);
    process->stage = stage;
    process->started |= stage == STAGE_RUNNING;
    pthread_cond_broadcast(&process->changed);
    pthread_mutex_unlock(&process->lock);
}

/* Returns whether the command was ever started. */
static bool wait_for_stage(picket_process *process, enum process_stage stage)
{
    pthread_mutex_lock(&process->lock);
    while (process->stage < stage)
        pthread_cond_wait(&process->changed, &process->lock);
    bool started = process->started;
    pthread_mutex_unlock(&process->lock);
    return started;
}

static void on_started(void *argument)
{
    set_stage(argument, STAGE_RUNNING);
}

static void on_signal_request(evutil_socket_t fd, short what, void *argument)
{
    const picket_process *process = argument;
    (void)what;
    uint8_t number = SIGKILL; /* end of file means SIGKILL */
    ssize_t size = read(fd, &number, 1);
    if (size == 0)
        event_del(process->signals);
    if (size >= 0)
        run_signal(process->run, number);
}

static bool run_in_own_sandbox(picket_process *process, struct event_base *base,
                               const struct sink *sink, const struct strvec *arguments)
{
    struct run_options options = {.arguments = (const char *const *)arguments->items,
                                  .streams = process->command->streams,
                                  .ports = &process->command->ports,
                                  .started = on_started,
                                  .argument = process};
    struct event *signals = process->signals =
        event_new(base, process->thread_end, EV_READ | EV_PERSIST, on_signal_request, process);
    if (signals && event_add(signals, NULL) == 0)
        process->run = run_start(base, process->ruleset, &options, sink, &process->error);
    else
        error_set(&process->error, "out of memory");
    bool ran = process->run && run_wait(process->run, &process->result, &process->error);
    event_release(&signals);
    run_free(process->run);
    if (process->result.limit[0])
        sink_warn(sink, "%s", process->result.limit);
    return ran;
}

static bool run_command_with_sink(picket_process *process, const struct sink *sink)
{
    const picket_command *command = process->command;
    const char *script = command->is_script ? command->words.items[0] : NULL;
    const char *const *words = (const char *const *)command->words.items + command->is_script;
    AUTO_STRVEC struct strvec arguments = {0};
    if (!preflight_check(process->ruleset, script, words, command->streams[0], sink,
                         &process->error) ||
        !shell_arguments(&process->ruleset->context, (struct shell_choice){0}, script, words,
                         &arguments, &process->error))
        return false;
    struct event_base *base = run_new_loop(&process->error);
    if (!base)
        return false;
    bool ran = run_in_own_sandbox(process, base, sink, &arguments);
    event_base_free(base);
    return ran;
}

static void on_note(void *context, enum note_level level, const char *text)
{
    const picket_command *command = ((const picket_process *)context)->command;
    if (level == NOTE_WARNING && command->on_warning)
        command->on_warning(command->warning_context, text);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    suggest_for_denial(((const picket_process *)context)->ruleset, record, out);
}

static void call_on_denial(picket_process *process, const struct record *record)
{
    AUTO_BUFFER struct buffer suggestion = {0};
    on_suggest(process, record, &suggestion);
    struct query_result result = {.verdict = record->verdict,
                                  .subject = record->subject,
                                  .suggestion = suggestion.size ? suggestion.data : NULL};
    picket_verdict *verdict = library_verdict(process->ruleset, &result);
    if (verdict)
        process->command->on_denial(process->command->denial_context, verdict);
    picket_verdict_free(verdict);
}

static void warn_of_audit(const picket_process *process, const struct error *error)
{
    sink_warn(&process->sink, "the audit log is incomplete: %s", error->text);
}

/* Records go to the audit log, and denials to the program's callback too. */
static void on_record(void *context, const struct record *record)
{
    picket_process *process = context;
    struct error error;
    if (!audit_writer_record(&process->audit_writer, record, &error))
        warn_of_audit(process, &error);
    if (record->verdict.outcome == VERDICT_DENY && !record->notice && process->command->on_denial)
        call_on_denial(process, record);
}

static void *process_thread(void *argument)
{
    picket_process *process = argument;
    struct error error;
    audit_writer_init(&process->audit_writer, process->ruleset);
    process->sink = (struct sink){.record = on_record,
                                  .note = on_note,
                                  .suggest = on_suggest,
                                  .context = process,
                                  .strict = process->command->strict,
                                  .wants_allowed = process->audit_writer.wants_allowed};
    process->ran = run_command_with_sink(process, &process->sink);
    if (!audit_writer_close(&process->audit_writer, &error))
        warn_of_audit(process, &error);
    set_stage(process, STAGE_OVER);
    shutdown(process->thread_end, SHUT_WR);
    return NULL;
}

/* The thread blocks every signal, so it takes none meant for the program and survives SIGPIPE. */
static bool start_thread(picket_process *process, struct error *error)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    sigfillset(&all);
    int code = pthread_attr_init(&attributes);
    if (!code) {
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        code = pthread_create(&process->thread, &attributes, process_thread, process);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    process->has_thread = !code;
    errno = code;
    return !code || fail_errno(error, "can't start a thread for the sandbox");
}

static bool process_start(picket_process *process, const picket_command *command,
                          struct error *error)
{
    int ends[2];
    /* Check this before opening anything, or a closed stream's number could be reused for one of
     * the library's own descriptors. */
    for (size_t i = 0; i < COUNT_OF(command->streams); i++)
        if (fcntl(command->streams[i], F_GETFD) < 0)
            return fail(error, "the command's stream %zu, descriptor %d, is not open", i,
                        command->streams[i]);
    process->command = library_copy_command(command);
    if (!process->command)
        return fail_memory(error);
    if (!fd_socket_pair(SOCK_STREAM, ends))
        return fail_errno(error, "can't make a socket pair");
    process->program_end = ends[0];
    process->thread_end = ends[1];
    if (!start_thread(process, error))
        return false;
    return wait_for_stage(process, STAGE_RUNNING) || process->ran ||
           fail(error, "%s", process->error.text);
}

picket_process *picket_spawn(const picket_policy *policy, const picket_command *command,
                             picket_error **error)
{
    struct error cause;
    if (!policy || !command)
        return library_fail_text(error, "picket_spawn needs a policy and a command");
    picket_process *process = malloc(sizeof *process);
    if (!process)
        return library_fail_memory(error);
    *process = (picket_process){.ruleset = policy->ruleset,
                                .program_end = -1,
                                .thread_end = -1,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .result.status = 1};
    if (process_start(process, command, &cause))
        return process;
    picket_process_free(process);
    return library_fail(error, &cause);
}

/* The thread's end stays open until the process is freed, so this can't raise SIGPIPE. Like the
 * kernel, it drops signals that come faster than they are taken. */
void picket_process_signal(picket_process *process, int number)
{
    uint8_t byte = (uint8_t)number;
    if (number > 0 && number < NSIG && write(process->program_end, &byte, 1) != 1)
        return;
}

int picket_process_fd(const picket_process *process)
{
    return process->program_end;
}

bool picket_process_wait(picket_process *process, int *status, picket_error **error)
{
    wait_for_stage(process, STAGE_OVER);
    if (status)
        *status = process->result.status;
    if (!process->ran)
        library_fail(error, &process->error);
    return process->ran;
}

void picket_process_free(picket_process *process)
{
    if (!process)
        return;
    if (process->has_thread) {
        shutdown(process->program_end, SHUT_WR);
        pthread_join(process->thread, NULL);
    }
    fd_close(&process->program_end);
    fd_close(&process->thread_end);
    picket_command_free(process->command);
    pthread_cond_destroy(&process->changed);
    pthread_mutex_destroy(&process->lock);
    free(process);
}
