/* A spawned command. A thread runs its event loop, and the calling program talks to that thread
 * over a socket pair. */
#include "base/event.h"
#include "base/fd.h"
#include "launcher/named/join.h"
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
    const struct ruleset *ruleset; /* NULL for a command that joins, which has the next two */
    struct context context;
    struct strvec environment;
    struct sandbox_name name;
    picket_command *command;
    int program_end,
        /* The program writes signal numbers to its end; the thread shuts its own down when the run
         * is over. */
        thread_end;
    pthread_t thread;
    bool has_thread;
    /* Only the thread uses the rest of this group. It sets one of the first three. */
    struct run *run;
    struct named_host *host;
    struct join *join;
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
    if (size < 0)
        return;
    if (process->host)
        named_host_stop(process->host);
    else if (process->join)
        join_signal(process->join, number);
    else
        run_signal(process->run, number);
}

static const char *script_of(const picket_command *command)
{
    return command->is_script ? command->words.items[0] : NULL;
}

static const char *const *words_of(const picket_command *command)
{
    return (const char *const *)command->words.items + command->is_script;
}

static bool run_in_own_sandbox(picket_process *process, struct event_base *base)
{
    const picket_command *command = process->command;
    AUTO_STRVEC struct strvec arguments = {0};
    if (!preflight_check(process->ruleset, script_of(command), words_of(command),
                         command->streams[0], &process->sink, &process->error) ||
        !shell_arguments(&process->ruleset->context, (struct shell_choice){0}, script_of(command),
                         words_of(command), &arguments, &process->error))
        return false;
    struct run_options options = {.arguments = (const char *const *)arguments.items,
                                  .streams = command->streams,
                                  .ports = &command->ports,
                                  .started = on_started,
                                  .argument = process};
    process->run = run_start(base, process->ruleset, &options, &process->sink, &process->error);
    bool ran = process->run && run_wait(process->run, &process->result, &process->error);
    run_free(process->run);
    return ran;
}

static bool keep_named_sandbox(picket_process *process, struct event_base *base)
{
    const char *name = process->command->words.items[0];
    const struct strvec no_flags = {0};
    const struct named_host_options options = {&process->name, &no_flags, &process->command->ports,
                                               .ready = on_started, .argument = process};
    bool taken;
    if (!sandbox_name_init(&process->name, name, &process->ruleset->context, &process->error))
        return false;
    process->host =
        named_host_new(base, process->ruleset, &options, &process->sink, &taken, &process->error);
    if (taken)
        return fail(&process->error, "a sandbox named %s is already running for %s", name,
                    process->name.project);
    bool kept = process->host && named_host_wait(process->host, &process->error);
    named_host_free(process->host);
    process->result.status = !kept;
    return kept;
}

/* Takes over the verdict, which is NULL if memory ran out. */
static void call_on_denial(const picket_command *command, picket_verdict *verdict)
{
    if (verdict)
        command->on_denial(command->denial_context, verdict);
    picket_verdict_free(verdict);
}

static void on_joined_denial(void *argument, const struct query_result *result, const char *message)
{
    const picket_process *process = argument;
    call_on_denial(process->command, library_described_verdict(result, message));
}

static bool run_in_named_sandbox(picket_process *process, struct event_base *base)
{
    const picket_command *command = process->command;
    AUTO_STRVEC struct strvec arguments = {0};
    AUTO_BUFFER struct buffer summary = {0};
    const struct strvec no_flags = {0};
    enum join_refusal refusal;
    if (!shell_arguments(&process->context, (struct shell_choice){0}, script_of(command),
                         words_of(command), &arguments, &process->error))
        return false;
    struct join_options options = {.script = script_of(command),
                                   .words = words_of(command),
                                   .arguments = (const char *const *)arguments.items,
                                   .environment = process->context.environment,
                                   .directory = process->context.cwd,
                                   .streams = command->streams,
                                   .summary = {"picket", .quiet = true},
                                   .sink = &process->sink,
                                   .wants_denials = command->on_denial != NULL,
                                   .denied = command->on_denial ? on_joined_denial : NULL,
                                   .started = on_started,
                                   .argument = process};
    process->join =
        join_open(&process->name, &(struct join_policy){&no_flags}, &refusal, &process->error);
    bool ran = process->join && join_start(process->join, base, &options, &process->error) &&
               join_wait(process->join, &process->result, &summary, &process->error);
    join_free(process->join);
    return ran;
}

/* Gives `work` an event loop on which the program's signals arrive. */
static bool run_on_loop(picket_process *process,
                        bool (*work)(picket_process *process, struct event_base *base))
{
    struct event_base *base = run_new_loop(&process->error);
    if (!base)
        return false;
    process->signals =
        event_new(base, process->thread_end, EV_READ | EV_PERSIST, on_signal_request, process);
    bool ran = process->signals && event_add(process->signals, NULL) == 0
                   ? work(process, base)
                   : fail_memory(&process->error);
    event_release(&process->signals);
    event_base_free(base);
    if (process->result.limit[0])
        sink_warn(&process->sink, "%s", process->result.limit);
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

static void report_denial(picket_process *process, const struct record *record)
{
    AUTO_BUFFER struct buffer suggestion = {0};
    on_suggest(process, record, &suggestion);
    struct query_result result = {.verdict = record->verdict,
                                  .subject = record->subject,
                                  .suggestion = suggestion.size ? suggestion.data : NULL};
    call_on_denial(process->command, library_verdict(process->ruleset, &result));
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
        report_denial(process, record);
}

static bool run_audited(picket_process *process)
{
    struct error error;
    audit_writer_init(&process->audit_writer, process->ruleset);
    process->sink = (struct sink){.record = on_record,
                                  .note = on_note,
                                  .suggest = on_suggest,
                                  .context = process,
                                  .strict = process->command->strict,
                                  .wants_allowed = process->audit_writer.wants_allowed};
    bool ran = run_on_loop(process,
                           process->command->is_sandbox ? keep_named_sandbox : run_in_own_sandbox);
    if (!audit_writer_close(&process->audit_writer, &error))
        warn_of_audit(process, &error);
    return ran;
}

/* Whoever keeps the sandbox writes the audit log. */
static bool run_joined(picket_process *process)
{
    process->sink = (struct sink){.note = on_note, .context = process};
    return run_on_loop(process, run_in_named_sandbox);
}

static void *process_thread(void *argument)
{
    picket_process *process = argument;
    process->ran = process->ruleset ? run_audited(process) : run_joined(process);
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

static picket_process *process_new(const struct ruleset *ruleset, struct error *error)
{
    picket_process *process = allocate(sizeof *process, error);
    if (process)
        *process = (picket_process){.ruleset = ruleset,
                                    .program_end = -1,
                                    .thread_end = -1,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER,
                                    .result.status = 1};
    return process;
}

picket_process *picket_spawn(const picket_policy *policy, const picket_command *command,
                             picket_error **error)
{
    struct error cause;
    if (!policy || !command)
        return library_fail_text(error, "picket_spawn needs a policy and a command");
    picket_process *process = process_new(policy->ruleset, &cause);
    if (process && process_start(process, command, &cause))
        return process;
    picket_process_free(process);
    return library_fail(error, &cause);
}

picket_process *picket_join(const char *name, const picket_options *options,
                            const picket_command *command, picket_error **error)
{
    struct error cause;
    if (!name || !command || command->is_sandbox)
        return library_fail_text(error, "picket_join needs a name and a command to run");
    if (library_chooses_policy(options) || command->ports.count || command->strict)
        return library_fail_text(error,
                                 "a command that joins a sandbox can't set its policy, ports "
                                 "or strictness; set them where the sandbox is started");
    picket_process *process = process_new(NULL, &cause);
    if (process && library_context(options, &process->environment, &process->context, &cause) &&
        sandbox_name_init(&process->name, name, &process->context, &cause) &&
        process_start(process, command, &cause))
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
    strvec_free(&process->environment);
    pthread_cond_destroy(&process->changed);
    pthread_mutex_destroy(&process->lock);
    free(process);
}
