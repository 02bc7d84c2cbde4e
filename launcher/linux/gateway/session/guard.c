#include "launcher/linux/gateway/session/guard.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/linux/gateway/protocol.h"
#include "launcher/linux/gateway/session/packet.h"
#include "policy/net/net_rules.h"
#include "proxy/service/linux/confinement.h"
#include "proxy/wire/git_push.h"
#include "proxy/wire/sftp_request.h"
#include <fcntl.h>
#include <unistd.h>

#define CHUNK ((size_t)64 << 10)
#define SPLICE_CHUNK ((size_t)1 << 20)

struct guard {
    struct guard_pipes pipes;
    struct gateway_call call;
    struct gateway_ruling ruling;
};

static struct record record_of_call(const struct gateway_call *call, const struct verdict *verdict,
                                    const char *value)
{
    struct record record = {.verdict = *verdict,
                            .subject = call->command ? call->command : "a login shell",
                            .value = value,
                            .action = "ssh",
                            .host = call->host.real.host.text,
                            .port = call->host.real.port};
    record.verdict.kind = KIND_COMMAND;
    return record;
}

static void deny_aloud(const struct guard *guard, const struct verdict *verdict, const char *value)
{
    AUTO_BUFFER struct buffer line = {0};
    struct record record = record_of_call(&guard->call, verdict, value);
    struct error cause;
    if (value)
        record.subject = value; /* a push is known by its ref */
    session_deny(&record, &cause);
    text_add_line(&line, "picket: ", cause.text);
    (void)!fd_write_all(guard->pipes.errors, buffer_text(&line), line.size);
}

static bool read_more(int fd, struct buffer *bytes)
{
    char chunk[CHUNK];
    ssize_t size = read(fd, chunk, sizeof chunk);
    if (size > 0)
        buffer_add(bytes, chunk, (size_t)size);
    return size > 0 && !bytes->failed;
}

/* git reads the report only once it has sent its pack. The server is then told that there is
 * nothing to update, and exits without a word. */
static void refuse_push(struct guard *guard, const struct buffer *report)
{
    AUTO_BUFFER struct buffer dropped = {0};
    bool reported = report->size && !report->failed &&
                    fd_write_all(guard->pipes.output, report->data, report->size);
    while (reported && read_more(guard->pipes.from_client, &dropped))
        buffer_truncate(&dropped, 0);
    (void)!fd_write_all(guard->pipes.to_ssh, GIT_FLUSH, strlen(GIT_FLUSH));
}

static void record_updates(const struct guard *guard, const struct git_push *push,
                           const struct git_rules *rules)
{
    struct git_action action = guard->ruling.git;
    for (size_t i = 0; i < push->count; i++) {
        AUTO_BUFFER struct buffer subject = {0};
        action.ref = push->updates[i].ref;
        action.deletes = push->updates[i].deletes;
        git_action_format(&action, &subject);
        struct verdict verdict = git_check(rules, &action);
        struct record record = record_of_call(&guard->call, &verdict, NULL);
        record.subject = buffer_text(&subject);
        record.action = "git";
        session_tell_record(SESSION_RECORD, &record);
    }
}

/* Nothing reaches the server until every ref is known. What follows them is the pack. */
static void filter_push(struct guard *guard, const struct git_rules *rules)
{
    AUTO_BUFFER struct buffer head = {0};
    AUTO_BUFFER struct buffer report = {0};
    AUTO_BUFFER struct buffer value = {0};
    struct git_push push = {0};
    while (git_push_parse(&push, cursor_over(head.data, head.size)) == PARSE_INCOMPLETE)
        if (!read_more(guard->pipes.from_client, &head))
            _exit(0);
    struct verdict verdict = git_push_check(&push, rules, &guard->ruling.git, &report);
    if (verdict_allows(&verdict)) {
        record_updates(guard, &push, rules);
        fd_close(&guard->pipes.output);
        for (bool open = fd_write_all(guard->pipes.to_ssh, head.data, head.size); open;)
            open = splice(guard->pipes.from_client, NULL, guard->pipes.to_ssh, NULL, SPLICE_CHUNK,
                          0) > 0;
    } else {
        git_action_format(&guard->ruling.git, &value);
        deny_aloud(guard, &verdict, buffer_text(&value));
        refuse_push(guard, &report);
    }
    git_push_free(&push);
}

static void filter_sftp(struct guard *guard)
{
    static const struct verdict upload = {.rule = "ssh.transfers",
                                          .reason = "ssh.transfers allows no upload or change",
                                          .advice = "set ssh.transfers to \"both\""};
    static const struct verdict malformed = {.rule = "ssh.transfers",
                                             .reason = "this is not version 3 of SFTP",
                                             .advice = "use OpenSSH's sftp or scp"};
    AUTO_BUFFER struct buffer packet = {0};
    AUTO_BUFFER struct buffer stand_in = {0};
    bool told = false;
    fd_close(&guard->pipes.output);
    while (packet_read(guard->pipes.from_client, SFTP_MAX_PACKET, &packet)) {
        buffer_truncate(&stand_in, 0);
        enum sftp_use use = sftp_request_check(packet_body(&packet), &stand_in);
        const struct buffer *sent = use == SFTP_READS ? &packet : &stand_in;
        if (use != SFTP_READS && !told)
            deny_aloud(guard, use == SFTP_MALFORMED ? &malformed : &upload, NULL);
        told |= use != SFTP_READS;
        if (use == SFTP_MALFORMED || sent->failed ||
            !fd_write_all(guard->pipes.to_ssh, sent->data, sent->size))
            return;
    }
}

static bool send_order(const struct guard *guard, int link, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    struct record record = record_of_call(&guard->call, &guard->ruling.verdict, NULL);
    record.subject = "";
    buffer_add_u8(&body, guard->ruling.filter != GATEWAY_UNFILTERED);
    buffer_add_string(&body, guard->call.command ? buffer_text(&guard->ruling.command) : NULL);
    record_encode(&record, &body);
    return (!body.failed || fail_memory(error)) &&
           channel_send(link, WORKER_AGREES, body.data, body.size, NULL, 0, error);
}

static bool be_guard(const struct ssh_session *session, void *argument, int link,
                     struct error *error)
{
    struct guard *guard = argument;
    if (!confinement_enter_sealed(error))
        return false;
    if (!gateway_check_call(&session->ruleset, &guard->call, &guard->ruling)) {
        struct record record =
            record_of_call(&guard->call, &guard->ruling.verdict, guard->ruling.value.data);
        session_deny(&record, error);
        return false;
    }
    if (!send_order(guard, link, error))
        return false;
    if (guard->ruling.filter == GATEWAY_GIT_PUSH)
        filter_push(guard, net_rules_git(session->ruleset.network));
    else if (guard->ruling.filter == GATEWAY_SFTP_READING)
        filter_sftp(guard);
    return true;
}

bool guard_start(const struct ssh_session *session, const struct ssh_hop *hop,
                 const struct guard_pipes *pipes, struct guard_order *order, struct error *error)
{
    const struct gateway_request *request = &session->request;
    struct guard guard = {*pipes,
                          {hop->host, request->command, request->flags & GATEWAY_SUBSYSTEM,
                           request->flags & GATEWAY_REMOTE_TERMINAL}};
    const struct worker_job job = {
        be_guard, &guard, {pipes->from_client, pipes->to_ssh, pipes->output, pipes->errors}};
    if (!session_run_worker(session, &job, &order->storage, error))
        return false;
    struct cursor *in = &order->storage.body;
    order->filters = cursor_u8(in);
    order->command = cursor_string(in);
    if (!record_decode(&order->record, in))
        return fail(error, "the SSH gateway's guard sent no instruction");
    order->record.subject = order->command ? order->command : "a login shell";
    order->record.host = hop->host.real.host.text;
    return true;
}
