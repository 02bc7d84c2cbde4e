/* CONTROL_GRANT holds the path and the template as strings, the grant and `edited` as u8, and then
 * for each value its field, entry and subject as strings and the subject's kind as u8. The answer
 * is a string, which is empty if the sandbox is not concerned.
 *
 * CONTROL_REREAD is empty. The answer is a u8 that says whether the sandbox is now up to date. */
#include "cli/live/policy_change.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "launcher/named/manage.h"
#include "launcher/named/name.h"
#include "policy/tools/grant_value.h"
#include <errno.h>

#define ANSWER_SECONDS 3
/* The sandbox may be starting, on a busy machine. */
#define REREAD_SECONDS 30

static bool encode_change(const struct policy_change *change, const struct context *context,
                          struct buffer *out, struct error *error)
{
    buffer_add_string(out, change->path);
    buffer_add_string(out, change->template_name);
    buffer_add_u8(out, (uint8_t)change->grant);
    buffer_add_u8(out, change->edited);
    size_t head_size = out->size;
    for (size_t i = 0; i < change->value_count; i++) {
        struct grant_value value = {0};
        bool parsed =
            grant_value_parse(&value, change->grant, change->values[i], context, "", error);
        buffer_add_string(out, value.field);
        buffer_add_string(out, buffer_text(&value.entry));
        buffer_add_string(out, buffer_text(&value.subject));
        buffer_add_u8(out, (uint8_t)value.kind);
        grant_value_free(&value);
        if (!parsed)
            return false;
    }
    /* Without the values, a sandbox reads the file again. */
    if (out->size > CHANNEL_MAX_BODY)
        out->size = head_size;
    return !out->failed || fail_memory(error);
}

/* A sandbox that hangs up and is still there has no handler for changes, so it is libpicket's. */
static void report_if_unchangeable(const char *key, struct buffer *report)
{
    AUTO_BUFFER struct buffer line = {0};
    struct sandbox_status status = {0};
    struct error gone;
    if (text_starts(key, SANDBOX_KEY_PREFIX) && manage_describe(key, &status, &gone)) {
        buffer_printf(&line, "The sandbox \"%s\" in %s is kept by another program (process %u).",
                      status.name, status.project, (unsigned)status.pid);
        text_add_line(report, buffer_text(&line), " If it uses this policy, it needs a restart.");
    }
    sandbox_status_free(&status);
}

/* A run that has just ended, or that belongs to another container, is none of the user's concern.
 */
static void tell_sandbox(const char *key, const struct buffer *body, struct buffer *report)
{
    struct message answer;
    struct error error;
    AUTO_FD int connection = control_socket_connect(key, ANSWER_SECONDS, &error);
    if (connection < 0 && (error.code == ECONNREFUSED || error.code == EPERM))
        return;
    enum channel_status status = CHANNEL_BROKEN;
    if (connection >= 0 &&
        channel_send(connection, CONTROL_GRANT, body->data, body->size, NULL, 0, &error))
        status = channel_receive(connection, true, &answer, &error);
    if (status == CHANNEL_MESSAGE) {
        const char *line = cursor_string(&answer.body);
        if (line && *line)
            text_add_line(report, line, "");
        message_release(&answer);
    } else if (status == CHANNEL_CLOSED) {
        report_if_unchangeable(key, report);
    } else {
        buffer_add_text(report, "A running sandbox didn't answer, and may be suspended. If it uses "
                                "this policy, repeat this command when it runs again.\n");
    }
}

void policy_change_announce(const struct policy_change *change, const struct context *context,
                            struct buffer *report)
{
    AUTO_STRVEC struct strvec keys = {0};
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    if (!control_socket_list(&keys, &error) ||
        (keys.count && !encode_change(change, context, &body, &error))) {
        text_add_line(report, "A sandbox that is already running needs a restart: ", error.text);
        return;
    }
    for (size_t i = 0; i < keys.count; i++)
        tell_sandbox(keys.items[i], &body, report);
}

bool policy_change_reread(const char *key, pid_t *stale, struct error *error)
{
    struct message answer;
    *stale = 0;
    AUTO_FD int connection = control_socket_connect(key, REREAD_SECONDS, error);
    if (connection < 0)
        return error->code == ECONNREFUSED;
    if (!channel_send(connection, CONTROL_REREAD, NULL, 0, NULL, 0, error))
        return error->code == EPIPE || error->code == ECONNRESET;
    enum channel_status status = channel_receive(connection, true, &answer, error);
    if (status != CHANNEL_MESSAGE)
        return status == CHANNEL_CLOSED || fail(error, "the sandbox didn't answer");
    if (!cursor_u8(&answer.body))
        *stale = control_socket_peer(connection);
    message_release(&answer);
    return true;
}
