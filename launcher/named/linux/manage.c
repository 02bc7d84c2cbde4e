#include "launcher/named/manage.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "launcher/named/linux/wire.h"
#include <errno.h>

bool manage_list(struct strvec *keys, struct error *error)
{
    if (!control_socket_list(keys, error))
        return false;
    for (size_t i = keys->count; i-- > 0;)
        if (!text_starts(keys->items[i], SANDBOX_KEY_PREFIX))
            strvec_remove(keys, i);
    return true;
}

/* Returns CHANNEL_BROKEN, with the error set, unless the supervisor answered or hung up. One that
 * is not `supervisor`, if that is given, is not asked and counts as having hung up. */
static enum channel_status ask_supervisor(const char *key, pid_t supervisor,
                                          enum control_request request, struct message *answer,
                                          struct error *error)
{
    AUTO_FD int connection = control_socket_connect(key, WIRE_TIMEOUT_SECONDS, error);
    if (connection < 0)
        return CHANNEL_BROKEN;
    if (supervisor && control_socket_peer(connection) != supervisor)
        return CHANNEL_CLOSED;
    if (!channel_send(connection, request, NULL, 0, NULL, 0, error))
        return error->code == EPIPE || error->code == ECONNRESET ? CHANNEL_CLOSED : CHANNEL_BROKEN;
    return channel_receive(connection, true, answer, error);
}

bool manage_describe(const char *key, struct sandbox_status *status, struct error *error)
{
    struct message answer;
    *status = (struct sandbox_status){0};
    enum channel_status outcome = ask_supervisor(key, 0, CONTROL_DESCRIBE, &answer, error);
    if (outcome == CHANNEL_CLOSED) {
        error_set(error, "the sandbox has just ended");
        error->code = ECONNREFUSED;
    }
    if (outcome != CHANNEL_MESSAGE)
        return false;
    message_release(&answer);
    buffer_add(&status->encoded, answer.body.at, answer.body.left);
    struct cursor in = cursor_over(status->encoded.data, status->encoded.size);
    status->name = cursor_string(&in);
    status->project = cursor_string(&in);
    status->folder = cursor_string(&in);
    status->pid = cursor_u32(&in);
    status->commands = cursor_u32(&in);
    status->started = cursor_u64(&in);
    return (strvec_decode(&status->flags, &in) && strvec_decode(&status->urls, &in) &&
            answer.type == WIRE_STATUS && status->name && status->project && status->folder) ||
           fail(error, "a sandbox's description arrived damaged");
}

bool manage_stop(const char *key, pid_t supervisor, struct error *error)
{
    struct message answer;
    enum channel_status outcome = ask_supervisor(key, supervisor, CONTROL_STOP, &answer, error);
    if (outcome != CHANNEL_MESSAGE)
        return outcome == CHANNEL_CLOSED;
    message_release(&answer);
    return fail(error, "the sandbox didn't stop");
}

void sandbox_status_free(struct sandbox_status *status)
{
    strvec_free(&status->flags);
    strvec_free(&status->urls);
    buffer_free(&status->encoded);
}
