#include "launcher/linux/gateway/session/session.h"

#include "base/fd.h"
#include "base/linux/close_range.h"
#include "base/text.h"
#include "launcher/linux/gateway/protocol.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* A confined child may not signal, and only exits. */
static _Noreturn void end_group(void)
{
    kill(0, SIGKILL);
    _exit(1);
}

void session_tell(uint8_t type, const struct buffer *body)
{
    struct error ignored;
    if (body->failed ||
        !channel_send(SESSION_CHANNEL, type, body->data, body->size, NULL, 0, &ignored))
        end_group();
}

void session_tell_record(uint8_t type, const struct record *record)
{
    AUTO_BUFFER struct buffer body = {0};
    char subject[4096];
    struct record whole = *record;
    whole.layer = LAYER_SSH;
    whole.subject = subject;
    text_copy(subject, sizeof subject, record->subject);
    if (whole.value && strlen(whole.value) >= sizeof subject) {
        whole.value = NULL;
        whole.verdict.grant = GRANT_NONE;
    }
    record_encode(&whole, &body);
    session_tell(type, &body);
}

void session_deny(const struct record *record, struct error *line)
{
    AUTO_BUFFER struct buffer rule = {0};
    session_tell_record(SESSION_RECORD, record);
    verdict_describe(&record->verdict, &rule);
    error_set(line, "SSH blocked: %s (host: %s%s%.300s)", buffer_text(&rule), record->host,
              record->verdict.kind == KIND_COMMAND ? ", command: " : "",
              record->verdict.kind == KIND_COMMAND ? record->subject : "");
}

void session_end(const struct ssh_session *session, uint8_t status, const char *line)
{
    gateway_send_exit(session->client, status, line);
    end_group();
}

/* Whatever follows the request is taken for GATEWAY_RESIZE. Its descriptors are dropped unread. */
static void hear_client(const struct ssh_session *session)
{
    char type;
    if (read(session->client, &type, 1) <= 0)
        end_group();
    if (session->resized)
        kill(session->resized, SIGWINCH);
}

int session_await(const struct ssh_session *session, int fd, int other)
{
    for (;;) {
        struct pollfd watched[] = {
            {fd, POLLIN}, {other, POLLIN}, {session->client, POLLIN}, {SESSION_CHANNEL, POLLIN}};
        if ((poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR) || watched[3].revents)
            end_group();
        if (watched[0].revents || watched[1].revents)
            return watched[0].revents ? fd : other;
        if (watched[2].revents)
            hear_client(session);
    }
}

void session_keep_only(const int *fds, size_t count)
{
    for (int last_kept = STDERR_FILENO, next; last_kept != INT_MAX; last_kept = next) {
        next = INT_MAX;
        for (size_t i = 0; i < count; i++)
            if (fds[i] > last_kept && fds[i] < next)
                next = fds[i];
        close_between(last_kept + 1, next - 1);
    }
}

static _Noreturn void be_worker(const struct ssh_session *session, const struct worker_job *job,
                                int link)
{
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    int kept[COUNT_OF(job->kept) + 1] = {link};
    memcpy(kept + 1, job->kept, sizeof job->kept);
    session_keep_only(kept, COUNT_OF(kept));
    if (job->work(session, job->argument, link, &error))
        _exit(0);
    buffer_add_string(&body, error.text);
    _exit(!channel_send(link, WORKER_REFUSES, body.data, body.size, NULL, 0, &error));
}

bool session_run_worker(const struct ssh_session *session, const struct worker_job *job,
                        struct message *answer, struct error *error)
{
    int ends[2];
    if (!channel_open(ends, error))
        return false;
    AUTO_FD int link = ends[0];
    pid_t worker = fork();
    if (worker == 0)
        be_worker(session, job, ends[1]);
    fd_close(&ends[1]);
    if (worker < 0)
        return fail_errno(error, "the SSH gateway can't start a process");
    if (channel_receive(session_await(session, link, -1), true, answer, error) != CHANNEL_MESSAGE)
        return fail(error, "a process of the SSH gateway has died");
    if (answer->type == WORKER_AGREES)
        return true;
    const char *line = cursor_string(&answer->body);
    return fail(error, "%s", line ? line : "the SSH gateway refuses");
}
