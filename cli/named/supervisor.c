#include "cli/named/supervisor.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/live/policy_change.h"
#include "cli/named/summaries.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the supervisor tells its starter, in place of the text of an error. */
#define NEWS_CAN_JOIN "\n"

static const int ending_signals[] = {SIGHUP, SIGINT, SIGTERM};

struct background_supervisor {
    int news; /* the pipe to the picket that started it; -1 once that has been told */
    int null;
    struct event_base *base;
    struct report *report;
    struct named_host *host;
    struct change_listener *changes;
};

/* A pipe's reader would wait for as long as the sandbox held the other end. */
static bool close_inherited(int kept, struct error *error)
{
    DIR *folder = opendir("/dev/fd");
    if (!folder)
        return fail_errno(error, "can't list picket's descriptors");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t fd;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &fd) && fd > STDERR_FILENO &&
            (int)fd != kept && (int)fd != dirfd(folder))
            close((int)fd);
    }
    closedir(folder);
    return true;
}

static bool detach_process(struct background_supervisor *supervisor, struct error *error)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    fd_raise_limit();
    if (!close_inherited(supervisor->news, error))
        return false;
    supervisor->null = open("/dev/null", O_RDWR | O_CLOEXEC);
    return (supervisor->null >= 0 && dup2(supervisor->null, STDIN_FILENO) >= 0 &&
            dup2(supervisor->null, STDOUT_FILENO) >= 0) ||
           fail_errno(error, "can't open /dev/null");
}

/* A monitor keeps its own copy of standard error, so it must find /dev/null there. */
static bool open_report(struct background_supervisor *supervisor, const struct ruleset *ruleset,
                        const struct report_options *options, struct error *error)
{
    AUTO_FD int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (errors < 0 || dup2(supervisor->null, STDERR_FILENO) < 0)
        return fail_errno(error, "can't set standard error aside");
    supervisor->report = report_open(supervisor->base, ruleset, options, error);
    dup2(errors, STDERR_FILENO);
    return supervisor->report != NULL;
}

static void tell_starter(struct background_supervisor *supervisor, const char *news)
{
    AUTO_FD int pipe = fd_take(&supervisor->news);
    dup2(supervisor->null, STDERR_FILENO);
    if (pipe < 0 || !fd_write_all(pipe, news, strlen(news)))
        return; /* it knows already, or has gone */
}

static void on_ready(void *supervisor)
{
    tell_starter(supervisor, NEWS_CAN_JOIN);
}

static void on_joiner(void *argument, struct buffer *warning)
{
    const struct background_supervisor *supervisor = argument;
    change_listener_describe_lag(supervisor->changes, warning);
}

static void on_ending_signal(evutil_socket_t number, short what, void *host)
{
    (void)number, (void)what;
    named_host_stop(host);
}

/* The events last as long as the process. */
static bool watch_signals(const struct background_supervisor *supervisor, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct event *event =
            evsignal_new(supervisor->base, ending_signals[i], on_ending_signal, supervisor->host);
        if (!event || event_add(event, NULL) != 0)
            return fail(error, "can't watch for signals");
    }
    return true;
}

static bool keep_sandbox(struct background_supervisor *supervisor, const struct ruleset *ruleset,
                         const struct supervisor_options *options, struct error *error)
{
    struct named_host_options host = options->host;
    bool taken;
    host.summaries = &summaries_by_report;
    host.ready = on_ready;
    host.warn_joiner = on_joiner;
    host.argument = supervisor;
    if (!detach_process(supervisor, error))
        return false;
    supervisor->base = run_new_loop(error);
    if (!supervisor->base || !open_report(supervisor, ruleset, &options->report, error))
        return false;
    supervisor->host = named_host_new(supervisor->base, ruleset, &host,
                                      report_sink(supervisor->report), &taken, error);
    if (!supervisor->host)
        return taken;
    supervisor->changes = change_listener_new(&(struct change_listener_options){
        named_host_server(supervisor->host), named_host_run(supervisor->host), ruleset,
        options->request, .name = host.name->text});
    if (!supervisor->changes)
        return fail_memory(error);
    return watch_signals(supervisor, error) && named_host_wait(supervisor->host, error);
}

static _Noreturn void supervisor_main(const struct ruleset *ruleset,
                                      const struct supervisor_options *options, int news)
{
    struct background_supervisor supervisor = {.news = news, .null = -1};
    struct error error;
    bool kept = keep_sandbox(&supervisor, ruleset, options, &error);
    named_host_free(supervisor.host);
    change_listener_free(supervisor.changes);
    if (supervisor.report)
        report_close(supervisor.report, 0);
    tell_starter(&supervisor, kept ? NEWS_CAN_JOIN : error.text);
    _exit(!kept);
}

/* Whatever is named like this is one of the first command's descriptors. */
static bool check_lasting(const char *what, const char *path, struct error *error)
{
    if (!path || !(text_equal(path, "-") || text_starts(path, "/dev/std") ||
                   text_starts(path, "/dev/fd/") || text_starts(path, "/proc/")))
        return true;
    return fail(error,
                "a named sandbox outlives this command, so its %s can't go to %s; name a file",
                what, path);
}

/* It forks twice, so that whoever ends this picket's descendants doesn't find the sandbox. */
bool supervisor_launch(const struct ruleset *ruleset, const struct supervisor_options *options,
                       struct error *error)
{
    AUTO_BUFFER struct buffer news = {0};
    int ends[2];
    if (!check_lasting("log", options->report.log_file, error) ||
        !check_lasting("audit log", ruleset->policy->audit.file.text, error))
        return false;
    if (!fd_pipe(ends))
        return fail_errno(error, "can't start the sandbox's supervisor");
    AUTO_FD int reading = ends[0];
    pid_t child = fork();
    if (child == 0) {
        if (setsid() >= 0 && fork() == 0)
            supervisor_main(ruleset, options, ends[1]);
        _exit(0);
    }
    fd_close(&ends[1]);
    if (child < 0)
        return fail_errno(error, "can't start the sandbox's supervisor");
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (!file_read_fd(reading, sizeof error->text, &news, error))
        return false;
    return text_equal(buffer_text(&news), NEWS_CAN_JOIN) ||
           fail(error, "%s", news.size ? news.data : "the sandbox's supervisor died as it started");
}
