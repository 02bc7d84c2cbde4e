#include "launcher/init/exec/judge_link.h"

#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define CONTINUE_AFTER_MS 100

struct judge_link {
    pid_t judge;
    int channel;
    const struct sink *sink;
    atomic_bool lost, dismissed;
    pthread_mutex_t lock; /* held from a request to its reply; guards `message` */
    struct message message;
};

void judge_reply_free(struct judge_reply *reply)
{
    buffer_free(&reply->bytes);
}

struct judge_link *judge_link_new(pid_t judge, int channel, const struct sink *sink,
                                  struct error *error)
{
    struct judge_link *link = allocate(sizeof *link, error);
    if (!link)
        return NULL;
    link->judge = judge;
    link->channel = channel;
    link->sink = sink;
    link->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return link;
}

/* Before Linux 6.12 the command can signal the judge, and `kill -STOP -1` would leave the broker's
 * threads waiting for ever. */
static void wait_for_judge(const struct judge_link *link, short event)
{
    struct pollfd wait = {link->channel, event};
    for (int ready; (ready = poll(&wait, 1, CONTINUE_AFTER_MS)) <= 0;) {
        if (ready < 0 && errno != EINTR)
            return;
        kill(link->judge, SIGCONT);
    }
}

/* A failure shows when the reply is read, along with the judge's last words if it left any. */
static bool send_request(const struct judge_link *link, const struct buffer *request)
{
    struct error ignored;
    size_t sent = 0;
    for (; request->size - sent > CHANNEL_MAX_BODY; sent += CHANNEL_MAX_BODY) {
        if (!channel_send(link->channel, JUDGE_PART, request->data + sent, CHANNEL_MAX_BODY, NULL,
                          0, &ignored))
            return false;
        wait_for_judge(link, POLLOUT);
    }
    return channel_send(link->channel, JUDGE_LAST_PART, request->data + sent, request->size - sent,
                        NULL, 0, &ignored);
}

static enum judgement give_up(struct judge_link *link, const char *cause)
{
    if (atomic_load(&link->dismissed))
        return JUDGEMENT_DISMISSED;
    if (!atomic_exchange(&link->lost, true))
        sink_warn(link->sink, "no more programs can start in this sandbox, because %s", cause);
    return JUDGEMENT_LOST;
}

static enum judgement exchange(struct judge_link *link, const struct buffer *request,
                               struct judge_reply *reply)
{
    static const char died[] = JUDGE_NAME ", which checks them against the command rules, died";
    struct message *message = &link->message;
    struct error ignored;
    if (atomic_load(&link->lost))
        return give_up(link, died);
    bool sent = send_request(link, request);
    if (sent)
        wait_for_judge(link, POLLIN);
    if (channel_receive(link->channel, sent, message, &ignored) != CHANNEL_MESSAGE)
        return give_up(link, died);
    message_release(message);
    if (sent && message->type == JUDGE_ALLOWED)
        return JUDGEMENT_ALLOWED;
    if (sent && message->type == JUDGE_DENIED) {
        buffer_truncate(&reply->bytes, 0);
        buffer_add(&reply->bytes, message->body.at, message->body.left);
        struct cursor in = cursor_over(reply->bytes.data, reply->bytes.size);
        if (reply->bytes.failed)
            return JUDGEMENT_NO_MEMORY;
        if (judge_denial_decode(&reply->denial, &in))
            return JUDGEMENT_DENIED;
    }
    cursor_u32(&message->body);
    const char *cause = message->type == LAUNCH_FAILED ? cursor_string(&message->body) : NULL;
    return give_up(link, cause ? cause : JUDGE_NAME " sent a damaged message");
}

enum judgement judge_link_ask(struct judge_link *link, const struct command_context *context,
                              const struct command_exec *exec, struct judge_reply *reply)
{
    AUTO_BUFFER struct buffer request = {0};
    judge_request_encode(context, exec, &request);
    if (request.failed)
        return JUDGEMENT_NO_MEMORY;
    pthread_mutex_lock(&link->lock);
    enum judgement judgement = exchange(link, &request, reply);
    pthread_mutex_unlock(&link->lock);
    return judgement;
}

bool judge_link_is_process(const struct judge_link *link, pid_t pid)
{
    return link && pid == link->judge && !atomic_load(&link->lost);
}

void judge_link_dismiss(struct judge_link *link)
{
    if (link)
        atomic_store(&link->dismissed, true);
}
