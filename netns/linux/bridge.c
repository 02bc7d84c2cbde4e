/* The parent's part of a sandbox's network: whatever needs the user's files or environment. */
#include "netns/bridge.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/wipe.h"
#include "netns/channel.h"
#include "netns/java_proxy.h"
#include "netns/linux/child_process.h"
#include "netns/linux/child_requests.h"
#include "netns/linux/protocol.h"
#include "netns/linux/resolver_files.h"
#include "netns/port_plan.h"
#include "netns/variables.h"
#include "policy/net/secret_set.h"
#include "policy/net/termination.h"
#include "proxy/proxy.h"
#include <errno.h>
#include <string.h>
#include <strings.h>

#define FLUSH_TICK_MS 100
/* How long after the end of a flush's time the child may take to say how it went. */
#define FLUSH_GRACE_MS 1000

enum bridge_stage {
    BRIDGE_STARTING,
    BRIDGE_SERVING,
    BRIDGE_OVER /* the child has finished or failed, or is lost */
};

struct bridge {
    struct event_base *base;
    const struct ruleset *ruleset;
    const struct sink *sink;
    struct bridge_options options;
    struct port_plan port_plan;
    struct resolver_files files;
    struct proxy_access access;
    struct child_process *child;
    struct child_requests requests;
    enum bridge_stage stage;
    int sockets; /* the host's end of the init's channel, until the command may start */
    int peer;
    uint64_t heard_ms; /* when the child last sent a message */
    bool delivered;
};

/* An init that is waiting for the command's variables gives up when its channel is shut down. */
static void on_failed(void *argument, const struct error *error)
{
    struct bridge *bridge = argument;
    if (bridge->stage != BRIDGE_STARTING)
        return;
    bridge->stage = BRIDGE_OVER;
    bridge->options.failed(bridge->options.argument, error);
    (void)shutdown(bridge->sockets, SHUT_RDWR);
}

/* Clients take a name in NO_PROXY to cover the names under it. In proxy mode those would then be
 * out of reach, as pkg.go.dev would be on a machine called "dev". */
static bool hides_allowed_domain(const struct bridge *bridge, const char *name)
{
    const struct rule_list *allowed = &bridge->ruleset->policy->network.allowed_domains;
    size_t length = strlen(name);
    for (size_t i = 0; bridge->port_plan.mode == NET_PROXY && i < allowed->count; i++) {
        const char *domain = allowed->items[i].text;
        size_t end = strcspn(domain, ":");
        if (end > length && domain[end - length - 1] == '.' &&
            strncasecmp(domain + end - length, name, length) == 0)
            return true;
    }
    return false;
}

/* A rule that names the machine itself is meant for the host, which only the proxy reaches. */
static bool is_named_by_rule(const struct bridge *bridge, const struct host *name)
{
    struct verdict verdict = net_check_name(bridge->ruleset->network, name);
    return verdict_allows(&verdict) && verdict.pattern && !strchr(verdict.pattern, '*');
}

static void encode_variables(const struct bridge *bridge, struct buffer *out)
{
    AUTO_STRVEC struct strvec variables = {0};
    struct proxy_access access = bridge->access;
    struct host own;
    if (machine_name(&own) && !is_named_by_rule(bridge, &own) &&
        !hides_allowed_domain(bridge, own.text))
        access.own_name = own.text;
    proxy_variables(bridge->ruleset->context.environment, &access, &variables);
    if (bridge->port_plan.mode == NET_PROXY)
        java_proxy_variable(bridge->ruleset, &access, &variables);
    strvec_encode(&variables, out);
    out->failed |= variables.failed;
}

/* Lets the command start. */
static void on_ready(void *argument, uint16_t http_port, uint16_t socks_port)
{
    struct bridge *bridge = argument;
    AUTO_BUFFER struct buffer body = {0};
    struct error error;
    if (bridge->stage != BRIDGE_STARTING)
        return;
    bridge->access.http_port = http_port;
    bridge->access.socks_port = socks_port;
    sink_debug(bridge->sink, "the proxy serves HTTP on port %u and SOCKS5 on port %u", http_port,
               socks_port);
    encode_variables(bridge, &body);
    bool sent = body.failed ? fail_memory(&error)
                            : channel_send(bridge->sockets, BRIDGE_READY, body.data, body.size,
                                           NULL, 0, &error);
    /* If the sandbox has already ended, the failed send is not a network error. */
    if (!sent && error.code != EPIPE && error.code != ECONNRESET) {
        on_failed(bridge, &error);
        return;
    }
    bridge->stage = BRIDGE_SERVING;
    fd_close(&bridge->sockets);
}

static void on_certified(void *argument, const char *certificate)
{
    struct bridge *bridge = argument;
    const struct bridge_options *options = &bridge->options;
    struct error error;
    if (bridge->stage == BRIDGE_STARTING && options->termination.certified &&
        !options->termination.certified(options->argument, certificate, &error))
        on_failed(bridge, &error);
}

static void on_flushed(void *argument, bool delivered)
{
    struct bridge *bridge = argument;
    bridge->stage = BRIDGE_OVER;
    bridge->delivered = delivered;
}

static bool on_request(void *argument, uint8_t type, struct cursor body, struct buffer *reply)
{
    struct bridge *bridge = argument;
    bridge->heard_ms = clock_ms();
    return child_requests_handle(&bridge->requests, type, body, reply);
}

static void on_answer(void *argument, uint64_t question, bool allowed)
{
    const struct bridge *bridge = argument;
    AUTO_BUFFER struct buffer body = {0};
    buffer_add_u64(&body, question);
    buffer_add_u8(&body, allowed);
    child_process_send(bridge->child, CHILD_ANSWER, &body);
}

/* The sandbox's only ways out were the child's sockets, which the kernel has closed. */
static void on_lost(void *argument, const char *cause)
{
    struct bridge *bridge = argument;
    struct error error;
    child_requests_withdraw_all(&bridge->requests);
    error_set(&error, "the proxy's process %s", cause);
    if (bridge->stage == BRIDGE_STARTING)
        on_failed(bridge, &error);
    else if (bridge->stage == BRIDGE_OVER)
        sink_warn(bridge->sink, "%s", error.text);
    else
        sink_warn(bridge->sink, "%s, so %s; run the command again", error.text,
                  bridge_needs_namespace(bridge) ? "the sandbox has no network from now on"
                                                 : "clients that use the proxy reach nothing");
    bridge->stage = BRIDGE_OVER;
}

static bool build_bridge(struct bridge *bridge, struct error *error)
{
    int pair[2];
    if (!port_plan_make(&bridge->port_plan, bridge->ruleset, &bridge->options, bridge->sink,
                        error) ||
        !channel_open(pair, error))
        return false;
    bridge->sockets = pair[0];
    bridge->peer = pair[1];
    return (bridge_needs_namespace(bridge) ||
            proxy_access_protect(&bridge->access, bridge->ruleset, error)) &&
           resolver_files_make(&bridge->files, bridge->port_plan.mode, error);
}

struct bridge *bridge_new(struct event_base *base, const struct ruleset *ruleset,
                          const struct bridge_options *options, const struct sink *sink,
                          struct error *error)
{
    struct bridge *bridge = allocate(sizeof *bridge, error);
    if (!bridge)
        return NULL;
    bridge->base = base;
    bridge->ruleset = ruleset;
    bridge->sink = sink;
    bridge->options = *options;
    bridge->sockets = bridge->peer = -1;
    bridge->requests = (struct child_requests){.sink = sink,
                                               .ready = on_ready,
                                               .failed = on_failed,
                                               .flushed = on_flushed,
                                               .answer = on_answer,
                                               .certified = on_certified,
                                               .argument = bridge};
    if (build_bridge(bridge, error))
        return bridge;
    bridge_free(bridge);
    return NULL;
}

static void send_termination(const struct bridge *bridge)
{
    const struct bridge_termination *termination = &bridge->options.termination;
    AUTO_WIPED_BUFFER struct buffer body = {0};
    buffer_add_blob(&body, termination->roots.at, termination->roots.left);
    secret_set_encode(termination->secrets, &body);
    child_process_send(bridge->child, CHILD_TERMINATE, &body);
}

static bool ask_for_ca(const struct bridge *bridge, struct error *error)
{
    AUTO_STRVEC struct strvec hosts = {0};
    AUTO_BUFFER struct buffer body = {0};
    termination_list_hosts(bridge->ruleset->network, bridge->options.termination.secrets, &hosts);
    strvec_encode(&hosts, &body);
    if (hosts.failed || body.failed)
        return fail_memory(error);
    child_process_send(bridge->child, CHILD_MAKE_CA, &body);
    return true;
}

bool bridge_spawn(struct bridge *bridge, int program, struct error *error)
{
    const struct child_process_options options = {program, bridge->sockets, on_request, on_lost,
                                                  bridge};
    bridge->child = child_process_start(bridge->base, &options, error);
    return bridge->child && (!bridge->options.termination.certified || ask_for_ca(bridge, error));
}

bool bridge_start(struct bridge *bridge, pid_t root, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    struct child_start start = {.sink = *bridge->sink,
                                .can_ask = bridge->sink->ask != NULL,
                                .ports_on_host = bridge->options.ports_on_host,
                                .password = bridge->access.password};
    if (bridge->options.ports)
        start.ports = *bridge->options.ports;
    child_start_encode(&start, &body);
    child_rules_encode(bridge->ruleset, &body);
    if (body.failed)
        return fail_memory(error);
    bridge->requests.root = root;
    if (bridge->options.termination.certified)
        send_termination(bridge);
    child_process_send(bridge->child, CHILD_START, &body);
    return true;
}

bool bridge_set_ruleset(struct bridge *bridge, const struct ruleset *ruleset, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    if (!bridge->child || bridge->stage == BRIDGE_OVER)
        return fail(error, "the sandbox's proxy has ended");
    child_rules_encode(ruleset, &body);
    if (body.failed)
        return fail_memory(error);
    child_process_send(bridge->child, CHILD_RULES, &body);
    return true;
}

void bridge_set_secret(struct bridge *bridge, const char *name, const char *value)
{
    AUTO_WIPED_BUFFER struct buffer body = {0};
    buffer_add_string(&body, name);
    buffer_add_string(&body, value);
    if (bridge->stage != BRIDGE_OVER)
        child_process_send(bridge->child, CHILD_SECRET, &body);
}

void bridge_look_for_servers(struct bridge *bridge)
{
    if (bridge->stage == BRIDGE_SERVING)
        child_process_send(bridge->child, CHILD_LISTEN, &(struct buffer){0});
}

static void on_tick(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what, (void)argument;
}

static uint64_t flush_deadline(const struct flush_limits *limits)
{
    return limits->until_ms ? *limits->until_ms : UINT64_MAX;
}

static void send_flush(const struct bridge *bridge, uint64_t stall_ms, uint64_t until_ms)
{
    AUTO_BUFFER struct buffer body = {0};
    buffer_add_u64(&body, stall_ms);
    buffer_add_u64(&body, until_ms);
    child_process_send(bridge->child, CHILD_FLUSH, &body);
}

void bridge_begin_flush(struct bridge *bridge)
{
    if (bridge->stage == BRIDGE_SERVING)
        send_flush(bridge, UINT64_MAX, UINT64_MAX);
}

/* Tells the child the limits, and waits until it is done or they change. The child keeps to them by
 * itself, so this returns false only if it has hung. */
static bool await_flush(struct bridge *bridge, const struct flush_limits *limits)
{
    const uint64_t until_ms = flush_deadline(limits), told_ms = bridge->heard_ms = clock_ms();
    const uint64_t due_ms = until_ms > told_ms ? until_ms : told_ms;
    send_flush(bridge, limits->stall_ms, until_ms);
    while (bridge->stage != BRIDGE_OVER && flush_deadline(limits) == until_ms) {
        uint64_t now = clock_ms();
        if ((now > due_ms && now - due_ms > FLUSH_GRACE_MS) ||
            now - bridge->heard_ms > limits->stall_ms + CHILD_HEARTBEAT_MS ||
            event_base_loop(bridge->base, EVLOOP_ONCE) != 0)
            return false;
    }
    return true;
}

bool bridge_flush(struct bridge *bridge, const struct flush_limits *limits)
{
    struct event *tick = event_new(bridge->base, -1, EV_PERSIST, on_tick, NULL);
    bool alive = tick && event_add(tick, &(struct timeval){.tv_usec = FLUSH_TICK_MS * 1000L}) == 0;
    while (alive && bridge->stage != BRIDGE_OVER)
        alive = await_flush(bridge, limits);
    event_release(&tick);
    if (!alive)
        sink_warn(bridge->sink, "the proxy's process doesn't answer, so the command's last bytes "
                                "may not have arrived");
    return bridge->delivered;
}

void bridge_free(struct bridge *bridge)
{
    if (!bridge)
        return;
    bridge->stage = BRIDGE_OVER;
    fd_close(&bridge->sockets);
    child_process_free(bridge->child);
    child_requests_withdraw_all(&bridge->requests);
    resolver_files_free(&bridge->files);
    port_plan_free(&bridge->port_plan);
    fd_close(&bridge->peer);
    free(bridge);
}

bool bridge_needs_namespace(const struct bridge *bridge)
{
    return bridge->port_plan.mode != NET_HOST;
}

const struct bridge_file *bridge_files(const struct bridge *bridge, size_t *count)
{
    *count = bridge->files.count;
    return bridge->files.items;
}

int bridge_take_peer(struct bridge *bridge)
{
    return fd_take(&bridge->peer);
}
