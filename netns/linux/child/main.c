/* picket-net, the confined process that serves a run's network. picket starts it from memory, and
 * netns/linux/child_protocol.h says what passes between them. */
#include "base/event.h"
#include "base/fd.h"
#include "base/linux/close_range.h"
#include "netns/channel.h"
#include "netns/linux/child/parent_link.h"
#include "netns/linux/child/server.h"
#include "proxy/proxy.h"
#include <sys/prctl.h>
#include <unistd.h>

struct proxy_child {
    struct event_base *base;
    struct event *commands;
    struct parent_link parent;
    int sockets;
    struct buffer parts; /* of the command that is arriving */
    struct child_start start;
    struct child_rules *rules; /* the earlier ones may still be in use by connections */
    struct run_ca ca;
    struct server *server;
    struct flush_limits limits;
    uint64_t until_ms;
    bool flushing, ending;
};

static void end_soon(struct proxy_child *child)
{
    child->ending = true;
    child->until_ms = 0;
    event_del(child->commands);
}

static void on_failed(void *child, const struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_add_string(&body, error->text);
    parent_link_send(REQUEST_FAILED, &body);
    end_soon(child);
}

static void on_ready(void *child, uint16_t http_port, uint16_t socks_port)
{
    AUTO_BUFFER struct buffer body = {0};
    (void)child;
    buffer_add_u16(&body, http_port);
    buffer_add_u16(&body, socks_port);
    parent_link_send(REQUEST_READY, &body);
}

static bool on_name_owner(void *argument, uint32_t inode, char name[PROGRAM_NAME_SIZE])
{
    const struct proxy_child *child = argument;
    return parent_link_name_owner(&child->parent, inode, name);
}

static bool start_server(struct proxy_child *child, struct cursor *in, struct error *error)
{
    if (!child_start_decode(&child->start, in))
        return fail(error, "the proxy can't read its settings");
    parent_link_open_sink(&child->parent, &child->start);
    child->rules = child_rules_decode(*in, error);
    if (!child->rules)
        return false;
    const struct server_options options = {.start = &child->start,
                                           .ruleset = &child->rules->ruleset,
                                           .sink = &child->parent.sink,
                                           .ca = &child->ca,
                                           .sockets = fd_take(&child->sockets),
                                           .name_owner = on_name_owner,
                                           .ready = on_ready,
                                           .failed = on_failed,
                                           .argument = child};
    child->server = server_new(child->base, &options, error);
    return child->server != NULL;
}

static void handle_make_ca(struct proxy_child *child, struct cursor *in)
{
    run_ca_make(&child->ca, in);
}

static void handle_terminate(struct proxy_child *child, struct cursor *in)
{
    run_ca_decode(&child->ca, in);
}

static void handle_secret(struct proxy_child *child, struct cursor *in)
{
    struct error error;
    if (!run_ca_refresh_secret(&child->ca, in, &error))
        sink_warn(&child->parent.sink, "the proxy can't take a secret's new value: %s", error.text);
}

static void handle_start(struct proxy_child *child, struct cursor *in)
{
    struct error error;
    if (!start_server(child, in, &error))
        on_failed(child, &error);
}

/* The new rules may be the stricter, so going on with the old ones would fail open. */
static void handle_rules(struct proxy_child *child, struct cursor *in)
{
    struct error error;
    struct child_rules *rules = child_rules_decode(*in, &error);
    if (!rules) {
        sink_warn(&child->parent.sink, "the proxy can't take the new rules: %s", error.text);
        end_soon(child);
        return;
    }
    rules->earlier = child->rules;
    child->rules = rules;
    server_set_ruleset(child->server, &rules->ruleset);
}

static void handle_listen(struct proxy_child *child, struct cursor *in)
{
    (void)in;
    server_look_for_servers(child->server);
}

static void handle_answer(struct proxy_child *child, struct cursor *in)
{
    uint64_t question = cursor_u64(in);
    parent_link_answer(&child->parent, question, cursor_u8(in));
}

static void handle_flush(struct proxy_child *child, struct cursor *in)
{
    child->limits.stall_ms = cursor_u64(in);
    child->until_ms = cursor_u64(in);
    child->flushing = true;
}

static void (*const handlers[CHILD_COMMAND_COUNT])(struct proxy_child *, struct cursor *) = {
    [CHILD_START] = handle_start,   [CHILD_RULES] = handle_rules,
    [CHILD_LISTEN] = handle_listen, [CHILD_ANSWER] = handle_answer,
    [CHILD_FLUSH] = handle_flush,   [CHILD_TERMINATE] = handle_terminate,
    [CHILD_SECRET] = handle_secret, [CHILD_MAKE_CA] = handle_make_ca,
};

static bool take_command(struct proxy_child *child, const struct message *message)
{
    buffer_add(&child->parts, message->body.at, message->body.left);
    if (message->type == CHILD_PART)
        return true;
    if (child->parts.failed || message->type >= CHILD_COMMAND_COUNT || !handlers[message->type])
        return false;
    struct cursor in = cursor_over(child->parts.data, child->parts.size);
    handlers[message->type](child, &in);
    buffer_free(&child->parts);
    child->parts = (struct buffer){0};
    return true;
}

static void on_command(evutil_socket_t fd, short what, void *argument)
{
    struct proxy_child *child = argument;
    struct message message;
    struct error error;
    (void)what;
    while (!child->ending) {
        enum channel_status status = channel_receive(fd, false, &message, &error);
        if (status == CHANNEL_EMPTY)
            return;
        if (status != CHANNEL_MESSAGE || !take_command(child, &message))
            end_soon(child);
    }
}

static bool take_channels(struct proxy_child *child)
{
    struct message message;
    struct error error;
    if (channel_receive(CHILD_CHANNEL, true, &message, &error) != CHANNEL_MESSAGE ||
        message.type != CHILD_CHANNELS || message.fd_count != 2)
        return false;
    child->parent.replies = message.fds[0];
    child->sockets = message.fds[1];
    return true;
}

static bool open_loop(struct proxy_child *child)
{
    child->base = event_base_new();
    if (child->base)
        child->commands =
            event_new(child->base, CHILD_CHANNEL, EV_READ | EV_PERSIST, on_command, child);
    return child->commands && event_add(child->commands, NULL) == 0;
}

static void on_heartbeat(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what, (void)argument;
    parent_link_send(REQUEST_HEARTBEAT, &(struct buffer){0});
}

static void flush_server(struct proxy_child *child)
{
    AUTO_BUFFER struct buffer body = {0};
    struct event *heartbeat = event_new(child->base, -1, EV_PERSIST, on_heartbeat, NULL);
    if (heartbeat)
        event_add(heartbeat, &(struct timeval){CHILD_HEARTBEAT_MS / 1000, 0});
    buffer_add_u8(&body, server_flush(child->server, &child->limits));
    event_release(&heartbeat);
    parent_link_send(REQUEST_FLUSHED, &body);
}

/* The channel stays open until the process has gone, which is how the parent knows. */
int main(void)
{
    struct proxy_child child = {.limits.until_ms = &child.until_ms};
    /* A program that uses libpicket may have descriptors that survive exec. */
    close_between(STDERR_FILENO + 1, INT_MAX - 1);
    fd_raise_limit();
    (void)prctl(PR_SET_NAME, CHILD_NAME, 0, 0, 0);
    if (!take_channels(&child) || !open_loop(&child))
        return 1;
    while (!child.ending && !child.flushing && event_base_loop(child.base, EVLOOP_ONCE) == 0)
        continue;
    if (child.flushing && !child.ending)
        flush_server(&child);
    server_free(child.server);
    run_ca_free(&child.ca);
    child_rules_free(child.rules);
    strvec_free(&child.start.ports);
    buffer_free(&child.parts);
    parent_link_free(&child.parent);
    event_release(&child.commands);
    event_base_free(child.base);
    return 0;
}
