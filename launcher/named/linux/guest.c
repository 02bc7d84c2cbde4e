#include "launcher/named/linux/guest.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/limit_text.h"
#include "launcher/linux/control.h"
#include "launcher/named/linux/admit.h"
#include "launcher/named/linux/outbox.h"
#include "policy/query.h"
#include <inttypes.h>
#include <signal.h>

#define SUMMARY_MAX_BYTES (CHANNEL_MAX_BODY / 2)

enum guest_stage {
    GUEST_WAITING, /* for the sandbox to be ready */
    GUEST_WELCOMED,
    GUEST_RUNNING,
    GUEST_DONE, /* its last records are being collected */
    GUEST_ANSWERED
};

struct guest {
    LIST_ENTRY(guest) link;
    struct guest_list *list;
    enum guest_stage stage;
    int connection;
    struct event *readable, *conclusion;
    struct outbox outbox;
    struct admit_request admission;
    struct ruleset view; /* borrows the run's rules, so refresh it before each use */
    void *report;
    uint32_t serial, id; /* `id` is the command's, once the spawner has told it */
    uint64_t due_ms, dropped_records;
    struct sandbox_end before, end;
    bool started, timed_out;
    bool gone; /* no process of the command is left */
};

static const struct ruleset *refresh_view(struct guest *guest)
{
    admit_view(&guest->admission, run_ruleset(guest->list->run), &guest->view);
    return &guest->view;
}

static int close_report(struct guest *guest, int status, struct buffer *summary)
{
    void *report = guest->report;
    guest->report = NULL;
    if (!report)
        return status;
    refresh_view(guest);
    return guest->list->summaries->close(report, guest->started, status, summary);
}

static void guest_free(struct guest *guest)
{
    AUTO_BUFFER struct buffer unread = {0};
    struct guest_list *list = guest->list;
    close_report(guest, 0, &unread);
    LIST_REMOVE(guest, link);
    event_release(&guest->readable);
    event_release(&guest->conclusion);
    outbox_close(&guest->outbox);
    fd_close(&guest->connection);
    admit_free(&guest->admission);
    free(guest);
    if (!--list->count)
        list->on_empty(list->argument);
}

static bool is_listening(const struct guest *guest)
{
    return guest->stage == GUEST_RUNNING || guest->stage == GUEST_DONE;
}

static void send_note(struct guest *guest, enum note_level level, const char *text)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_add_u32(&body, level);
    buffer_add_string(&body, text);
    outbox_send(&guest->outbox, WIRE_NOTE, &body);
}

static void send_record(struct guest *guest, const struct record *record)
{
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    AUTO_BUFFER struct buffer words = {0};
    if (outbox_is_full(&guest->outbox)) {
        guest->dropped_records++;
        return;
    }
    if (guest->admission.wishes & WISH_WORDS && !record->notice) {
        sink_suggest(guest->list->sink, record, &suggestion);
        struct query_result result = {.verdict = record->verdict,
                                      .subject = record->subject,
                                      .suggestion = suggestion.size ? suggestion.data : NULL};
        query_result_describe(refresh_view(guest), &result, &words);
    }
    record_encode(record, &body);
    buffer_add_string(&body, suggestion.size ? suggestion.data : NULL);
    buffer_add_string(&body, words.data);
    outbox_send(&guest->outbox, WIRE_RECORD, &body);
}

static void guest_record(struct guest *guest, const struct record *record)
{
    unsigned wanted_by = WISH_DEBUG | (record->verdict.outcome == VERDICT_DENY ? WISH_DENIALS : 0);
    if (guest->report) {
        refresh_view(guest);
        guest->list->summaries->record(guest->report, record);
    }
    if (!record->notice && guest->admission.wishes & wanted_by)
        send_record(guest, record);
}

static void announce_port(struct guest *guest, struct open_port *port)
{
    send_record(guest, &(struct record){
                           .notice = NOTICE_EXPOSED, .subject = port->url, .port = port->inner});
    port->announced |= !guest->admission.summary.quiet;
}

/* The server is most likely a job of the latest command that left any, which may have returned. */
static void add_port(struct guest_list *list, const struct record *notice)
{
    char line[160];
    struct open_port *port = open_ports_add(&list->ports, notice);
    if (!port)
        return;
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
        if (guest->stage == GUEST_RUNNING)
            announce_port(guest, port);
    text_format(line, sizeof line, "port %u is at %s", port->inner, port->url);
    port->announced |= background_print(&list->background, line);
}

void guests_record(struct guest_list *list, const struct record *record)
{
    if (record->notice == NOTICE_EXPOSED) {
        add_port(list, record);
    } else if (record->notice == NOTICE_WITHDRAWN) {
        open_ports_remove(&list->ports, record->subject);
    } else {
        for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
            if (is_listening(guest) && (!record->command || record->command == guest->id))
                guest_record(guest, record);
    }
}

void guests_note(struct guest_list *list, enum note_level level, const char *text)
{
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
        if (is_listening(guest) && !outbox_is_full(&guest->outbox) &&
            (level == NOTE_WARNING || guest->admission.wishes & WISH_DEBUG))
            send_note(guest, level, text);
}

static void on_admission_record(void *context, const struct record *record)
{
    struct guest *guest = context;
    sink_record(guest->list->sink, record);
    guest_record(guest, record);
}

static void on_admission_note(void *context, enum note_level level, const char *text)
{
    send_note(context, level, text);
}

static bool on_admission_has_user(void *context)
{
    const struct sink *sink = ((const struct guest *)context)->list->sink;
    return sink->has_user(sink->context);
}

static void warn_joiner(struct guest *guest)
{
    const struct named_host_options *options = guest->list->options;
    AUTO_BUFFER struct buffer warning = {0};
    if (options->warn_joiner)
        options->warn_joiner(options->argument, &warning);
    if (warning.size)
        send_note(guest, NOTE_WARNING, buffer_text(&warning));
}

static bool start_command(struct guest *guest, struct message *run, struct error *error)
{
    struct guest_list *list = guest->list;
    struct admit_request *admission = &guest->admission;
    const struct sink sink = {.record = on_admission_record,
                              .note = on_admission_note,
                              .has_user = on_admission_has_user,
                              .context = guest,
                              .asks = list->sink->asks};
    AUTO_BUFFER struct buffer body = {0};
    if (!admit_read(admission, run, error))
        return false;
    guest->stage = GUEST_RUNNING;
    warn_joiner(guest);
    const struct ruleset *view = refresh_view(guest);
    if (list->summaries) {
        guest->report =
            list->summaries->open(view, (const char *const *)admission->spawn.arguments.items,
                                  &admission->summary, error);
        if (!guest->report)
            return false;
    }
    fd_close(&run->fds[SPAWN_FD_SPEC]);
    run->fds[SPAWN_FD_SPEC] =
        admit_command(admission, list->run, view, run->fds[SPAWN_FD_INPUT], &sink, error);
    if (run->fds[SPAWN_FD_SPEC] < 0)
        return false;
    uint64_t seconds = view->policy->limits.wall_seconds.value;
    guest->due_ms = seconds ? clock_ms() + seconds * 1000 : UINT64_MAX;
    cgroup_inspect(&linux_sandbox_of(run_sandbox(list->run))->cgroup, &guest->before);
    guest->serial = ++list->last_serial;
    buffer_add_u32(&body, guest->serial);
    return channel_send(list->spawner, SPAWN_COMMAND, body.data, body.size, run->fds, run->fd_count,
                        error) ||
           fail_within(error, "the sandbox doesn't take the command");
}

/* A refusal reaches the client as a failed exec would. */
static void on_run(struct guest *guest, struct message *run)
{
    struct error error;
    if (!start_command(guest, run, &error)) {
        launch_send_text(run->fds[SPAWN_FD_CHANNEL], LAUNCH_FAILED, 1, error.text);
        return;
    }
    for (struct open_port *port = LIST_FIRST(&guest->list->ports); port;
         port = LIST_NEXT(port, link))
        if (!port->announced)
            announce_port(guest, port);
}

/* The cgroup counts for the whole sandbox, so only what happened during the command is its own. */
static void on_conclusion(evutil_socket_t fd, short what, void *argument)
{
    struct guest *guest = argument;
    struct linux_sandbox *sandbox = linux_sandbox_of(run_sandbox(guest->list->run));
    struct sandbox_end *end = &guest->end, totals = {0};
    AUTO_BUFFER struct buffer summary = {0};
    AUTO_BUFFER struct buffer body = {0};
    char text[256] = "";
    (void)fd, (void)what;
    control_catch_up(sandbox->control);
    if (guest->list->ending)
        return;
    if (guest->dropped_records) {
        text_format(text, sizeof text, "%" PRIu64 " decisions came too fast to be passed on",
                    guest->dropped_records);
        send_note(guest, NOTE_WARNING, text);
    }
    cgroup_inspect(&sandbox->cgroup, &totals);
    end->memory_total = totals.memory_total;
    end->out_of_memory =
        totals.out_of_memory && (!guest->before.out_of_memory || end->status == 128 + SIGKILL);
    end->out_of_processes |= totals.out_of_processes && !guest->before.out_of_processes;
    text[0] = '\0';
    if (guest->started)
        limits_explain_end(&refresh_view(guest)->policy->limits, end, guest->timed_out, text,
                           sizeof text);
    int status =
        close_report(guest, guest->timed_out ? RUN_STATUS_TIMED_OUT : end->status, &summary);
    if (summary.size > SUMMARY_MAX_BYTES)
        buffer_truncate(&summary, SUMMARY_MAX_BYTES);
    buffer_add_u32(&body, (uint32_t)status);
    buffer_add_string(&body, text);
    buffer_add_string(&body, buffer_text(&summary));
    guest->stage = GUEST_ANSWERED;
    outbox_send(&guest->outbox, WIRE_RESULT, &body);
}

/* The answer waits for one turn of the loop, in which the command's last records arrive. */
static bool on_done(struct guest *guest, struct message *done)
{
    struct guest_list *list = guest->list;
    int fds[WIRE_FD_COUNT];
    size_t taken = 0;
    guest->end.status = (int)cursor_u32(&done->body);
    guest->end.signal = (int)cursor_u32(&done->body);
    uint32_t met = cursor_u32(&done->body);
    guest->end.out_of_processes = met & LAUNCH_REACHED_PROCESSES;
    guest->end.out_of_tmp = met & LAUNCH_REACHED_TMP;
    guest->started = cursor_u32(&done->body);
    guest->timed_out = guest->started && clock_ms() >= guest->due_ms;
    guest->stage = GUEST_DONE;
    if (guest->id && !guest->gone) {
        for (size_t i = 0; i < WIRE_FD_COUNT; i++)
            fds[i] = cursor_u8(&done->body) && taken < done->fd_count ? fd_take(&done->fds[taken++])
                                                                      : -1;
        background_add(&list->background, list->base, guest->id, guest->admission.summary.program,
                       fds);
    }
    return event_add(guest->conclusion, &(struct timeval){.tv_usec = 0}) == 0;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct guest *guest = argument;
    struct message message;
    struct error error;
    (void)what;
    guest->list->catch_up(guest->list->argument);
    enum channel_status status = channel_receive(fd, false, &message, &error);
    bool stays = status == CHANNEL_EMPTY;
    if (status == CHANNEL_MESSAGE) {
        if (message.type == WIRE_RUN && guest->stage == GUEST_WELCOMED &&
            message.fd_count >= SPAWN_FD_PASSED) {
            on_run(guest, &message);
            stays = true;
        } else if (message.type == WIRE_DONE && guest->stage == GUEST_RUNNING) {
            stays = on_done(guest, &message);
        }
        message_release(&message);
    }
    if (!stays)
        guest_free(guest);
}

/* If the send fails the client has gone, which its connection will show. */
static void welcome_guest(struct guest *guest)
{
    struct error ignored;
    if (guest->stage == GUEST_WAITING && guest->list->terminals >= 0 && !guest->list->ending &&
        channel_send(guest->connection, WIRE_WELCOME, NULL, 0, &guest->list->terminals, 1,
                     &ignored))
        guest->stage = GUEST_WELCOMED;
}

void guests_add(struct guest_list *list, int connection)
{
    struct guest *guest = calloc(1, sizeof *guest);
    if (!guest) {
        fd_close(&connection);
        return;
    }
    guest->list = list;
    guest->connection = connection;
    LIST_INSERT_HEAD(&list->guests, guest, link);
    list->count++;
    guest->readable = event_new(list->base, connection, EV_READ | EV_PERSIST, on_readable, guest);
    guest->conclusion = evtimer_new(list->base, on_conclusion, guest);
    if (guest->readable && guest->conclusion && event_add(guest->readable, NULL) == 0 &&
        outbox_open(&guest->outbox, list->base, connection))
        welcome_guest(guest);
    else
        guest_free(guest);
}

void guests_welcome(struct guest_list *list)
{
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
        welcome_guest(guest);
}

void guests_command_begun(struct guest_list *list, uint32_t serial, uint32_t command)
{
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
        if (guest->serial == serial)
            guest->id = command;
}

void guests_command_gone(struct guest_list *list, uint32_t command)
{
    background_remove(&list->background, command);
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link))
        guest->gone |= guest->id == command;
}

void guests_clear(struct guest_list *list)
{
    for (struct guest *guest = LIST_FIRST(&list->guests), *next; guest; guest = next) {
        next = LIST_NEXT(guest, link);
        guest_free(guest);
    }
    background_clear(&list->background);
    open_ports_clear(&list->ports);
}

void guests_drop_reports(struct guest_list *list)
{
    AUTO_BUFFER struct buffer unread = {0};
    for (struct guest *guest = LIST_FIRST(&list->guests); guest; guest = LIST_NEXT(guest, link)) {
        close_report(guest, 0, &unread);
        guest->stage = GUEST_ANSWERED;
    }
}
