/* For the fuzzers that play both the client and the server of a proxy. Whatever they do, every
 * session must end once both have gone, and the server must never see a request that a filter
 * refused. The policy allows one port on loopback, which the fuzzer itself listens on. */
#pragma once

#include "base/fd.h"
#include "policy/net/net_rules.h"
#include "proxy/io/sockets.h"
#include "proxy/session.h"
#include "proxy/tls/issuer.h"
#include <assert.h>
#include <signal.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define ORIGIN "127.0.0.1:47080"
/* Huffman coding would lengthen it, so HPACK leaves it as it is. */
#define REFUSED_MARK "{~^~}{~^~}"

enum {
    MOVE_LIMIT = 32,
    TURNS = 6,
    HOLD_LIMIT = 64
};

static struct {
    struct event_base *base;
    struct ruleset ruleset;
    struct net_rules *terminating; /* the same, with a rule on requests */
    struct issuer *issuer;
    bool mark_is_ours;
    struct endpoint target;
    int listener, client, server;
    struct proxy *proxy;
} world = {.client = -1, .server = -1};

/* Each letter in a request's path switches one behaviour of the filters on. */
static bool asks_for(const struct exchange *exchange, char letter)
{
    return strchr(exchange->request.path, letter) != NULL;
}

/* Pauses at every other call. */
static bool pauses(struct filter *filter, struct exchange *exchange)
{
    bool *paused = filter->state;
    *paused = !*paused && asks_for(exchange, 'p');
    if (*paused)
        exchange_resume(exchange);
    return *paused;
}

static enum filter_step on_request(struct filter *filter, struct exchange *exchange)
{
    if (pauses(filter, exchange))
        return FILTER_PAUSE;
    if (asks_for(exchange, 'h') && !exchange->request_body.complete)
        return exchange_hold(exchange, HOLD_LIMIT);
    if (!asks_for(exchange, 'd'))
        return FILTER_PASS;
    http_fields_set(&exchange->request.fields, "Refused", REFUSED_MARK);
    return exchange_deny(exchange, &(struct verdict){.rule = "r", .reason = "no"}, "v", NULL);
}

static enum filter_step on_response(struct filter *filter, struct exchange *exchange)
{
    if (asks_for(exchange, 'H') && !exchange->response_body.complete)
        return exchange_hold(exchange, HOLD_LIMIT);
    if (pauses(filter, exchange))
        return FILTER_PAUSE;
    if (asks_for(exchange, 'D'))
        return exchange_refuse(exchange, 403, exchange->response.phrase, "no");
    filter->body_use = asks_for(exchange, 't')   ? FILTER_BODY_TRANSFORMED
                       : asks_for(exchange, 'o') ? FILTER_BODY_OVERWRITTEN
                       : asks_for(exchange, 'w') ? FILTER_BODY_OBSERVED
                                                 : FILTER_BODY_IGNORED;
    return FILTER_PASS;
}

static bool on_body(struct filter *filter, struct exchange *exchange, struct cursor piece,
                    bool last, struct buffer *out)
{
    if (filter->body_use != FILTER_BODY_OBSERVED)
        buffer_add(out, piece.at, piece.left);
    if (filter->body_use == FILTER_BODY_TRANSFORMED)
        buffer_add_text(out, last ? "end" : "more");
    return !asks_for(exchange, 'x');
}

static const struct filter_ops filters[] = {
    {FILTER_RANK_PACKAGES, sizeof(bool), on_request, on_response, on_body},
    {FILTER_RANK_SECRETS, sizeof(bool), on_request, on_response, on_body},
};

static void set_up(void)
{
    static const char *const no_variables[] = {NULL};
    static struct rule allowed = {.text = ORIGIN};
    static struct policy policy = {.network.allowed_domains = {&allowed, 1}};
    static struct rule denied = {.text = "DELETE " ORIGIN "/**"};
    static struct policy limiting = {.network.allowed_domains = {&allowed, 1},
                                     .network.denied_requests = {&denied, 1}};
    struct error error;
    struct sockaddr_storage address;
    struct strvec hosts = {0};
    strvec_add(&hosts, "127.0.0.1");
    world.issuer = issuer_new(&hosts, &error);
    strvec_free(&hosts);
    world.terminating = net_rules_build(&limiting, NET_FOR_SANDBOX, &error);
    world.base = event_base_new();
    world.ruleset.policy = &policy;
    world.ruleset.network = net_rules_build(&policy, NET_FOR_SANDBOX, &error);
    world.listener = fd_socket(AF_INET, SOCK_STREAM, 0);
    if (!world.base || !world.ruleset.network || !world.terminating || !world.issuer ||
        signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        !context_init(&world.ruleset.context, "/", no_variables, &error) ||
        !endpoint_parse(&world.target, ORIGIN, strlen(ORIGIN), 0, &error))
        abort();
    socklen_t size = address_to_socket(&world.target.host.address, world.target.port, &address);
    if (!fd_set_option(world.listener, SOL_SOCKET, SO_REUSEADDR, 1) ||
        bind(world.listener, (struct sockaddr *)&address, size) || listen(world.listener, 64))
        abort();
}

static void drop_server(void)
{
    if (world.server >= 0)
        socket_reset_on_close(world.server);
    fd_close(&world.server);
}

static void settle(void)
{
    char bytes[4096];
    ssize_t size;
    for (int i = 0; i < TURNS; i++) {
        struct sockaddr_storage peer;
        event_base_loop(world.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
        for (int fd; (fd = socket_accept(world.listener, &peer)) >= 0; world.server = fd) {
            socket_no_delay(fd);
            drop_server();
        }
    }
    while (world.client >= 0 && read(world.client, bytes, sizeof bytes) > 0)
        continue;
    while (world.server >= 0 && (size = read(world.server, bytes, sizeof bytes)) > 0)
        assert(!world.mark_is_ours ||
               !memmem(bytes, (size_t)size, REFUSED_MARK, strlen(REFUSED_MARK)));
}

static void new_client(bool redirected)
{
    int pair[2];
    fd_close(&world.client);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || !fd_nonblocking(pair[0]) ||
        !fd_nonblocking(pair[1]))
        abort();
    world.client = pair[0];
    if (redirected)
        proxy_adopt(world.proxy, pair[1], &world.target);
    else
        proxy_serve(world.proxy, pair[1], world.proxy);
}

/* Has later clients' tunnels terminated. */
static void terminate_tunnels(void)
{
    struct error error;
    struct ruleset ruleset = {.network = world.terminating};
    proxy_set_ruleset(world.proxy, &ruleset);
    if (!proxy_set_issuer(world.proxy, world.issuer, &error))
        abort();
}

static void begin_script(const uint8_t *data, size_t size)
{
    static const struct sink sink = {.wants_allowed = true};
    struct error error;
    if (!world.base)
        set_up();
    if (!(world.proxy = proxy_new(world.base, &world.ruleset, &sink, &error)))
        abort();
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        proxy_add_filter(world.proxy, &filters[i], NULL);
    world.mark_is_ours = !size || !memmem(data, size, "~^", 2);
}

static void end_script(size_t size)
{
    fd_close(&world.client);
    for (size_t i = 0; world.proxy->sessions; i++) {
        assert(i < 1000 + size);
        drop_server();
        settle();
    }
    world.mark_is_ours = false;
    settle();
    drop_server();
    proxy_free(world.proxy);
}
