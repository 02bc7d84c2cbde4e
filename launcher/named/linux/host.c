#include "launcher/named/host.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "launcher/init/protocol/spawn.h"
#include "launcher/named/linux/guest.h"
#include "launcher/named/linux/idle.h"
#include "policy/net/net_rules.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct named_host {
    struct named_host_options options;
    struct control_server *server;
    struct sink sink; /* the run's: it passes everything to the caller's, and to the guests */
    struct guest_list guests;
    struct event *from_spawner;
    struct idle_watch idle;
    struct buffer stoppers; /* the connections, as ints, of those who wait for the end */
    struct stat project;    /* as it was at the start; zeros if it couldn't be examined */
    time_t started;
    bool stopped;
};

void named_host_stop(struct named_host *host)
{
    host->stopped = host->guests.ending = true;
    run_signal(host->guests.run, SIGKILL);
}

static void on_idle(void *argument)
{
    named_host_stop(argument);
}

static void on_no_guests(void *argument)
{
    struct named_host *host = argument;
    idle_watch_set(&host->idle, false);
}

/* On the host's network the counters are the whole machine's. */
static void on_spawner_ready(struct named_host *host, struct message *message)
{
    if (host->guests.terminals >= 0 || message->fd_count != 2)
        return;
    host->guests.terminals = fd_take(&message->fds[0]);
    if (net_rules_mode(run_ruleset(host->guests.run)->network) != NET_HOST)
        host->idle.counters = fd_take(&message->fds[1]);
    idle_watch_set(&host->idle, host->guests.count > 0);
    host->options.ready(host->options.argument);
    guests_welcome(&host->guests);
}

static void read_from_spawner(void *argument)
{
    struct named_host *host = argument;
    struct message message;
    struct error error;
    enum channel_status status;
    while ((status = channel_receive(host->guests.spawner, false, &message, &error)) ==
           CHANNEL_MESSAGE) {
        uint32_t first = cursor_u32(&message.body), second = cursor_u32(&message.body);
        if (message.type == SPAWN_READY)
            on_spawner_ready(host, &message);
        else if (message.type == SPAWN_BEGUN)
            guests_command_begun(&host->guests, first, second);
        else if (message.type == SPAWN_GONE)
            guests_command_gone(&host->guests, first);
        message_release(&message);
    }
    if (status != CHANNEL_EMPTY) {
        host->guests.ending = true;
        event_del(host->from_spawner);
    }
}

static void on_spawner_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    read_from_spawner(argument);
}

/* The command's ID was sent before the record, but on another channel. */
static void on_record(void *context, const struct record *record)
{
    struct named_host *host = context;
    if (record->command)
        read_from_spawner(host);
    sink_record(host->guests.sink, record);
    guests_record(&host->guests, record);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    struct named_host *host = context;
    if (host->guests.sink->note)
        host->guests.sink->note(host->guests.sink->context, level, text);
    guests_note(&host->guests, level, text);
}

static const struct sink *callers_sink(const void *host)
{
    return ((const struct named_host *)host)->guests.sink;
}

static void *on_ask(void *context, const struct record *record, sink_answer *answer, void *argument)
{
    const struct sink *sink = callers_sink(context);
    return sink->ask ? sink->ask(sink->context, record, answer, argument) : NULL;
}

static void on_withdraw(void *context, void *question)
{
    const struct sink *sink = callers_sink(context);
    sink->withdraw(sink->context, question);
}

static bool on_has_user(void *context)
{
    const struct sink *sink = callers_sink(context);
    return sink->has_user && sink->has_user(sink->context);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    sink_suggest(callers_sink(context), record, out);
}

static void wrap_sink(struct named_host *host, const struct sink *sink)
{
    host->sink = *sink;
    host->sink.record = on_record;
    host->sink.note = on_note;
    host->sink.ask = on_ask;
    host->sink.withdraw = on_withdraw;
    host->sink.has_user = on_has_user;
    host->sink.suggest = on_suggest;
    host->sink.context = host;
}

static bool have_same_items(const struct strvec *a, const struct strvec *b)
{
    size_t same = 0;
    while (same < a->count && same < b->count && text_equal(a->items[same], b->items[same]))
        same++;
    return same == a->count && same == b->count;
}

/* Write grants are bound to the folders that were there at the start, not to their paths. */
static bool project_was_replaced(const struct named_host *host)
{
    struct stat now;
    return host->project.st_ino && stat(host->options.name->project, &now) == 0 &&
           (now.st_dev != host->project.st_dev || now.st_ino != host->project.st_ino);
}

static bool check_join(const struct named_host *host, struct cursor *request, struct error *error)
{
    AUTO_STRVEC struct strvec flags = {0};
    AUTO_BUFFER struct buffer own = {0};
    const char *name = host->options.name->text;
    const char *folder = run_ruleset(host->guests.run)->context.cwd;
    if (!text_equal(cursor_string(request), WIRE_VERSION) || !strvec_decode(&flags, request))
        return fail(error,
                    "the sandbox %s was started by another version of picket; stop it with "
                    "`picket sandbox stop %s`",
                    name, name);
    if (project_was_replaced(host))
        return fail(error,
                    "%s has been replaced since the sandbox %s started; stop it with "
                    "`picket sandbox stop %s`",
                    host->options.name->project, name, name);
    const char *workspace = cursor_string(request);
    if (!flags.count || (have_same_items(&flags, host->options.flags) &&
                         (!workspace || text_equal(workspace, folder))))
        return true;
    for (size_t i = 0; i < host->options.flags->count; i++)
        buffer_printf(&own, " %s", host->options.flags->items[i]);
    return fail(error,
                "the sandbox %s is running with other policy flags\n"
                "It was started in %s with%.1200s\n"
                "Leave the flags out to join it as it is, or first run: picket sandbox stop %s",
                name, folder, own.size ? own.data : " none", name);
}

/* A client that has gone needs no answer. */
static void send_answer(int connection, enum wire_message type, const struct buffer *body)
{
    struct error ignored;
    if (body->failed || !channel_send(connection, type, body->data, body->size, NULL, 0, &ignored))
        return;
}

/* While the sandbox ends, a guest is kept waiting. It then finds the name free. */
static void on_join(void *argument, int *connection, struct message *request)
{
    struct named_host *host = argument;
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    if (host->guests.ending || check_join(host, &request->body, &error)) {
        idle_watch_set(&host->idle, true);
        guests_add(&host->guests, fd_take(connection));
        return;
    }
    buffer_add_string(&body, error.text);
    send_answer(*connection, WIRE_REFUSED, &body);
}

static void on_describe(void *argument, int *connection, struct message *request)
{
    const struct named_host *host = argument;
    AUTO_BUFFER struct buffer body = {0};
    AUTO_STRVEC struct strvec urls = {0};
    (void)request;
    open_ports_list(&host->guests.ports, &urls);
    buffer_add_string(&body, host->options.name->text);
    buffer_add_string(&body, host->options.name->project);
    buffer_add_string(&body, run_ruleset(host->guests.run)->context.cwd);
    buffer_add_u32(&body, (uint32_t)getpid());
    buffer_add_u32(&body, host->guests.count);
    buffer_add_u64(&body, (uint64_t)host->started);
    strvec_encode(host->options.flags, &body);
    strvec_encode(&urls, &body);
    send_answer(*connection, WIRE_STATUS, &body);
}

static void on_stop(void *argument, int *connection, struct message *request)
{
    struct named_host *host = argument;
    (void)request;
    buffer_add(&host->stoppers, connection, sizeof *connection);
    if (!host->stoppers.failed)
        fd_take(connection);
    named_host_stop(host);
}

static bool start_run(struct named_host *host, const struct ruleset *ruleset, struct error *error)
{
    struct guest_list *guests = &host->guests;
    int ends[2];
    if (!channel_open(ends, error))
        return false;
    guests->spawner = ends[0];
    AUTO_FD int requests = ends[1];
    AUTO_FD int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    host->from_spawner =
        event_new(guests->base, guests->spawner, EV_READ | EV_PERSIST, on_spawner_readable, host);
    if (null < 0 || !fd_nonblocking(guests->spawner) || !host->from_spawner ||
        event_add(host->from_spawner, NULL) != 0 || !idle_watch_open(&host->idle, guests->base))
        return fail_errno(error, "can't prepare the sandbox");
    struct run_options options = {.streams = (const int[]){requests, null, null},
                                  .ports = host->options.ports,
                                  .ports_on_host = host->options.ports_on_host,
                                  .joinable = true};
    guests->run = run_start(guests->base, ruleset, &options, &host->sink, error);
    return guests->run != NULL;
}

struct named_host *named_host_new(struct event_base *base, const struct ruleset *ruleset,
                                  const struct named_host_options *options, const struct sink *sink,
                                  bool *taken, struct error *error)
{
    uint64_t idle_seconds = ruleset->policy->limits.idle_seconds.value;
    *taken = false;
    struct named_host *host = allocate(sizeof *host, error);
    if (!host)
        return NULL;
    host->options = *options;
    host->started = time(NULL);
    if (stat(options->name->project, &host->project) != 0)
        host->project = (struct stat){0};
    host->guests = (struct guest_list){.base = base,
                                       .sink = sink,
                                       .summaries = options->summaries,
                                       .options = &host->options,
                                       .spawner = -1,
                                       .terminals = -1,
                                       .on_empty = on_no_guests,
                                       .catch_up = read_from_spawner,
                                       .argument = host};
    host->idle =
        (struct idle_watch){idle_seconds ? idle_seconds : SANDBOX_IDLE_SECONDS, -1, on_idle, host};
    wrap_sink(host, sink);
    host->server = control_server_new(base, options->name->key, error);
    *taken = !host->server && error->code == EADDRINUSE;
    if (!host->server || !start_run(host, ruleset, error)) {
        named_host_free(host);
        return NULL;
    }
    control_server_handle(host->server, CONTROL_JOIN, on_join, host);
    control_server_handle(host->server, CONTROL_DESCRIBE, on_describe, host);
    control_server_handle(host->server, CONTROL_STOP, on_stop, host);
    return host;
}

bool named_host_wait(struct named_host *host, struct error *error)
{
    struct run_result result;
    if (!run_wait(host->guests.run, &result, error))
        return false;
    return host->stopped ||
           fail(error, "the sandbox's spawner was ended, with status %d", result.status);
}

struct run *named_host_run(const struct named_host *host)
{
    return host->guests.run;
}

struct control_server *named_host_server(const struct named_host *host)
{
    return host->server;
}

void named_host_free(struct named_host *host)
{
    if (!host)
        return;
    guests_drop_reports(&host->guests);
    run_free(host->guests.run);
    control_server_free(host->server);
    guests_clear(&host->guests);
    idle_watch_close(&host->idle);
    event_release(&host->from_spawner);
    fd_close(&host->guests.spawner);
    fd_close(&host->guests.terminals);
    int *stoppers = (void *)host->stoppers.data;
    for (size_t i = 0; i < host->stoppers.size / sizeof *stoppers; i++)
        fd_close(&stoppers[i]);
    buffer_free(&host->stoppers);
    free(host);
}
