#include "launcher/darwin/log_watch.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/host.h"
#include "launcher/seatbelt/denial.h"
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define OPEN_MS 2000
#define QUIET_MS 300
#define FLUSH_MS 2000
#define LINE_BYTES 65536
#define BANNER "Filtering the log data"

struct log_watch {
    const char *tag;
    const struct fs_rules *rules;
    const struct sink *sink;
    struct system_tool tool;
    struct event *readable;
    struct buffer line;
    char last_error[256];
    bool saw_banner, ended;
};

static void handle_line(struct log_watch *watch)
{
    const char *line = buffer_text(&watch->line);
    if (text_starts(line, BANNER))
        watch->saw_banner = true;
    else if (*line == '{')
        seatbelt_report_denial(line, watch->tag, watch->rules, watch->sink);
    else if (*line)
        text_copy(watch->last_error, sizeof watch->last_error, line);
    buffer_free(&watch->line);
    watch->line = (struct buffer){.limit = LINE_BYTES};
}

static void read_log(struct log_watch *watch)
{
    char bytes[8192];
    ssize_t size = read(watch->tool.output, bytes, sizeof bytes);
    watch->ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            handle_line(watch);
        else
            buffer_add_char(&watch->line, bytes[i]);
    }
}

static bool await_log(struct log_watch *watch, int ms)
{
    if (watch->ended || poll(&(struct pollfd){watch->tool.output, POLLIN}, 1, ms) <= 0)
        return false;
    read_log(watch);
    return true;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct log_watch *watch = argument;
    (void)fd, (void)what;
    read_log(watch);
    if (!watch->ended)
        return;
    event_del(watch->readable);
    sink_warn(watch->sink, "the system log has closed, so denied files are no longer shown");
}

static bool open_stream(struct log_watch *watch, struct event_base *base, struct error *error)
{
    char predicate[192];
    text_format(predicate, sizeof predicate, "processID == 0 AND eventMessage CONTAINS \"%s\"",
                watch->tag);
    const char *words[] = {host_log, "stream", "--style", "ndjson", "--predicate", predicate, NULL};
    if (!tool_start(&watch->tool, words, error))
        return false;
    while (!watch->saw_banner && await_log(watch, OPEN_MS))
        continue;
    if (watch->ended)
        return fail(error, "%s ended (%s); it needs an administrator's account", host_log,
                    watch->last_error);
    watch->readable = event_new(base, watch->tool.output, EV_READ | EV_PERSIST, on_readable, watch);
    return (watch->readable && fd_nonblocking(watch->tool.output) &&
            event_add(watch->readable, NULL) == 0) ||
           fail_errno(error, "can't watch %s", host_log);
}

struct log_watch *log_watch_new(struct event_base *base, const char *tag,
                                const struct fs_rules *rules, const struct sink *sink,
                                struct error *error)
{
    struct log_watch *watch = allocate(sizeof *watch, error);
    if (!watch)
        return NULL;
    *watch = (struct log_watch){tag, rules, sink, .line.limit = LINE_BYTES};
    if (open_stream(watch, base, error))
        return watch;
    log_watch_free(watch);
    return NULL;
}

pid_t log_watch_process(const struct log_watch *watch)
{
    return watch ? watch->tool.pid : 0;
}

void log_watch_flush(struct log_watch *watch)
{
    for (uint64_t end = clock_ms() + FLUSH_MS;
         watch && clock_ms() < end && await_log(watch, QUIET_MS);)
        continue;
}

void log_watch_free(struct log_watch *watch)
{
    if (!watch)
        return;
    event_release(&watch->readable);
    tool_end(&watch->tool);
    buffer_free(&watch->line);
    free(watch);
}
