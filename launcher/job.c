#include "launcher/job.h"

#include "base/event.h"
#include "launcher/pty.h"
#include "launcher/shell.h"
#include "launcher/terminal.h"
#include <signal.h>
#include <unistd.h>

static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                             SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT};
/* Ignoring SIGTTIN and SIGTTOU lets picket use the terminal from the background. It learns that the
 * command got one when the command stops. */
static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGTTIN, SIGTTOU};

struct job {
    struct job_options options;
    struct terminal terminal;
    struct pty *pty;
    enum session_kind session;
    struct event *signals[COUNT_OF(caught)];
    struct sigaction before[COUNT_OF(ignored)];
    sigset_t mask_before;
    struct event *stop_soon;
    int stop_signal, stop_turns;
    bool asked_to_stop; /* picket itself got SIGTSTP */
    bool wants_keys;    /* the command is in its pseudo-terminal's foreground */
    bool lent, ended;
    uint64_t ignored_before; /* as sandbox_process.ignored_signals */
};

static void block_sigcont(bool held)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGCONT);
    pthread_sigmask(held ? SIG_BLOCK : SIG_UNBLOCK, &one, NULL);
}

static void job_resume(struct job *job)
{
    block_sigcont(false);
    job->asked_to_stop = false;
    event_del(job->stop_soon);
    if (job->wants_keys && !job->lent)
        pty_resume(job->pty);
    bool may_take_terminal =
        job->session != SESSION_NEW || (job->options.open_pty && job->wants_keys);
    job->options.resume(job->options.argument,
                        may_take_terminal && terminal_is_ours(&job->terminal));
}

static void on_signal(evutil_socket_t number, short what, void *argument)
{
    struct job *job = argument;
    (void)what;
    if (job->ended) {
        if (!(job->ignored_before >> (number - 1) & 1))
            job->options.late_signal(job->options.argument, number);
    } else if (number == SIGCONT) {
        job_resume(job);
    } else if (number == SIGWINCH && job->pty) {
        pty_resize(job->pty);
    } else if (!job->lent || number != SIGTSTP) {
        job->asked_to_stop |= number == SIGTSTP;
        job->options.signal(job->options.argument, number);
    }
}

static bool continue_is_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT) == 1;
}

/* Returns NULL if picket doesn't catch that signal. */
static struct event *find_signal_event(const struct job *job, int number)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        if (caught[i] == number)
            return job->signals[i];
    return NULL;
}

/* An editor sends SIGTSTP to its whole job, but from inside the sandbox reaches only its own
 * processes. So picket passes it on to the rest of the job. */
static void stop_with_command(const struct job *job)
{
    int number = job->stop_signal == SIGSTOP ? SIGTSTP : job->stop_signal;
    bool whole_job =
        !job->asked_to_stop && (job->stop_signal != SIGSTOP || job->session == SESSION_GROUP);
    struct sigaction plain = {.sa_handler = SIG_DFL}, before;
    /* kqueue reports a signal whatever its action is, so picket would take its own for another
     * Ctrl-Z, and stop the command again after `fg`. */
    struct event *watch = find_signal_event(job, number);
    if (watch)
        event_del(watch);
    if (sigaction(number, &plain, &before) == 0) {
        if (!continue_is_pending())
            kill(whole_job ? 0 : getpid(), number);
        sigaction(number, &before, NULL);
    }
    if (watch)
        event_add(watch, NULL);
}

static void on_stop_due(evutil_socket_t fd, short what, void *argument)
{
    struct job *job = argument;
    (void)fd, (void)what;
    if (job->stop_turns-- > 0) {
        event_add(job->stop_soon, &(struct timeval){.tv_usec = 1});
        return;
    }
    if (job->pty)
        pty_pause(job->pty);
    stop_with_command(job);
    if (continue_is_pending()) {
        block_sigcont(false);
        return;
    }
    /* The kernel discarded the stop signal, because this process group is orphaned. A command that
     * is waiting for the terminal will never get it. */
    if (job->stop_signal == SIGTTIN || job->stop_signal == SIGTTOU)
        job->options.signal(job->options.argument, SIGHUP);
    job_resume(job);
}

/* A script that runs picket stops at once, so `fg` may come before picket itself has stopped. The
 * loop gets one turn to deliver a SIGCONT that has already come; a later one is blocked, so that
 * sigpending shows it. */
void job_stopped(struct job *job, int number)
{
    bool needs_terminal = number == SIGTTIN || number == SIGTTOU;
    job->wants_keys |= job->pty && needs_terminal;
    if (needs_terminal && terminal_is_ours(&job->terminal)) {
        job_resume(job); /* `fg` sends no signal to a job that is running */
    } else if (job->terminal.fd >= 0 || job->asked_to_stop) {
        block_sigcont(true);
        job->stop_signal = number;
        job->stop_turns = 1;
        event_add(job->stop_soon, &(struct timeval){.tv_usec = 1});
    }
}

static bool install_signal_handlers(struct job *job, struct event_base *base,
                                    struct sandbox_process *process)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &job->mask_before);
    for (int number = 1; number < NSIG && number <= 64; number++) {
        struct sigaction action;
        uint64_t bit = (uint64_t)1 << (number - 1);
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            process->ignored_signals |= bit;
        if (sigismember(&job->mask_before, number) == 1)
            process->blocked_signals |= bit;
    }
    job->ignored_before = process->ignored_signals;
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        sigaction(ignored[i], &(struct sigaction){.sa_handler = SIG_IGN}, &job->before[i]);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        job->signals[i] = evsignal_new(base, caught[i], on_signal, job);
        if (!job->signals[i] || event_add(job->signals[i], NULL) != 0)
            return false;
    }
    job->stop_soon = evtimer_new(base, on_stop_due, job);
    return job->stop_soon != NULL;
}

/* The command gets its own process group if possible. A shell in the sandbox needs that, since it
 * can't refer to a group outside, and it confines `kill 0`. But only one group can have the
 * terminal, so the command stays in picket's if that may also hold a pipeline or a script. */
static enum session_kind choose_session(const struct job *job, const struct job_options *options,
                                        const int streams[3])
{
    if (options->new_session)
        return SESSION_NEW;
    if (job->terminal.fd < 0 || (isatty(streams[0]) && shell_is_interactive(options->arguments)))
        return SESSION_GROUP;
    bool alone = getpgrp() == getpid() && job->terminal.interactive && isatty(streams[2]);
    return alone ? SESSION_GROUP : SESSION_SHARED;
}

static bool set_up_session(struct job *job, struct event_base *base,
                           const struct job_options *options, struct sandbox_process *process,
                           struct error *error)
{
    process->session = job->session = choose_session(job, options, process->streams);
    if (job->session != SESSION_NEW) {
        process->terminal = job->terminal.fd;
        process->foreground = job->session == SESSION_GROUP && terminal_is_ours(&job->terminal);
    } else if (options->open_pty ? job->terminal.fd >= 0
                                 : options->own_terminal && job->terminal.interactive) {
        job->pty =
            pty_open(base, &job->terminal, options->open_pty, options->argument, process, error);
        job->wants_keys = process->foreground;
        return job->pty != NULL;
    }
    return true;
}

struct job *job_new(struct event_base *base, const struct job_options *options,
                    struct sandbox_process *process, struct error *error)
{
    struct job *job = allocate(sizeof *job, error);
    if (!job)
        return NULL;
    job->options = *options;
    terminal_open(&job->terminal, process->streams);
    if (!install_signal_handlers(job, base, process))
        error_set(error, "can't watch for signals");
    else if (set_up_session(job, base, options, process, error))
        return job;
    job_free(job);
    return NULL;
}

void job_copy_pty(const struct job *job, int *master, int *outer)
{
    if (job->pty)
        pty_copy_ends(job->pty, master, outer);
}

bool job_ended(struct job *job, int status, int signal_number)
{
    event_del(job->stop_soon);
    pty_close(job->pty);
    job->pty = NULL;
    job->lent = job->wants_keys = false;
    job->ended = true;
    terminal_recover(&job->terminal, status > 128 && status != 128 + SIGPIPE);
    return signal_number == SIGINT && job->terminal.fd >= 0 && getsid(0) != getpid();
}

void job_free(struct job *job)
{
    if (!job)
        return;
    pty_close(job->pty);
    terminal_close(&job->terminal);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        event_release(&job->signals[i]);
    event_release(&job->stop_soon);
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        sigaction(ignored[i], &job->before[i], NULL);
    pthread_sigmask(SIG_SETMASK, &job->mask_before, NULL);
    free(job);
}

int job_borrow_terminal(struct job *job, struct sandbox *sandbox)
{
    bool inside = false;
    if (job->lent || job->terminal.fd < 0 || !sandbox_freeze(sandbox, &inside))
        return -1;
    if (!terminal_is_ours(&job->terminal) && (!inside || job->session == SESSION_NEW)) {
        sandbox_thaw(sandbox);
        return -1;
    }
    if (job->pty)
        pty_pause(job->pty);
    terminal_lend(&job->terminal);
    job->lent = true;
    return job->terminal.fd;
}

void job_return_terminal(struct job *job, struct sandbox *sandbox)
{
    if (!job->lent)
        return;
    job->lent = false;
    terminal_end_loan(&job->terminal);
    if (job->pty)
        pty_resume(job->pty);
    sandbox_thaw(sandbox);
}

bool job_terminal_is_raw(const struct job *job)
{
    struct termios modes;
    int fd = job->pty ? pty_terminal(job->pty) : job->terminal.fd;
    return tcgetattr(fd, &modes) == 0 && !(modes.c_lflag & ICANON);
}
