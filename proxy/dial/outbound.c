/* A dial has up to four stages: connecting to the target or its parent proxy, the TLS handshake
 * with an https parent, asking the parent for a tunnel, and the TLS handshake with the target. */
#include "proxy/dial/outbound.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/dial/connect.h"
#include "proxy/dial/dns.h"
#include "proxy/dial/geoip.h"
#include "proxy/dial/parent_handshake.h"
#include "proxy/io/stream.h"
#include "proxy/tls/tls.h"

#define DEFAULT_TIMEOUT_MS 30000

struct outbound {
    struct event_base *base;
    const struct sink *sink;
    struct connect_context context;
    struct parents parents;
    struct tls_context *tls;   /* trusts the system's CAs */
    struct tls_context *roots; /* for targets, in place of `tls`; or NULL */
    struct stream_pool streams;
};

struct dial {
    struct outbound *outbound;
    struct dial_request request;
    dial_done *done;
    void *argument;
    void (*stage)(struct dial *dial); /* what `wake` and the stream's events run */
    struct event *wake, *deadline;
    struct connector connector;
    struct address_facts facts; /* of the target; family 0 if a parent resolves it */

    const struct parent *parent;
    struct parent_handshake parent_handshake;
    struct stream stream;
};

static void on_stream_event(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    struct dial *dial = argument;
    stream_ready(&dial->stream, what);
    dial->stage(dial);
}

/* Address rules need an address, which we never learn when a parent resolves the name. */
static bool check_address_rules_enforceable(const struct outbound *outbound,
                                            const struct policy_network *network, const char *name,
                                            struct error *error)
{
    const struct parent *all[PARENT_ROLES];
    for (size_t i = 0; i < PARENT_ROLES; i++)
        all[i] = i != PARENT_UPSTREAM || parents_upstream_wanted(network)
                     ? outbound->parents.roles[i]
                     : NULL;
    const char *field = network->denied_addresses.count    ? "deniedAddresses"
                        : network->allowed_countries.count ? "allowedCountries"
                        : network->denied_countries.count  ? "deniedCountries"
                        : network->denied_asns.count       ? "deniedASNs"
                                                           : NULL;
    for (size_t i = 0; network->managed_addresses && i < PARENT_ROLES; i++)
        if (all[i] && !all[i]->origin.managed)
            return fail(error,
                        "the proxy in %s would lift the address rules of " MANAGED_POLICY
                        ", since it looks names up itself; unset it, or have it named there",
                        all[i]->setting);
    for (size_t i = 0; field && i < PARENT_ROLES; i++)
        if (all[i])
            return sink_fallback(
                outbound->sink, error,
                "network.%s%s%s is not enforced for names that go through the proxy "
                "in %s, which looks them up itself",
                field, name ? " for " : "", name ? name : "", all[i]->setting);
    return true;
}

static bool set_up_outbound(struct outbound *outbound, const struct policy_network *network,
                            const struct context *context, struct error *error)
{
    outbound->context.resolver = resolver_new(outbound->base, outbound->sink);
    if (!outbound->context.resolver)
        return fail_memory(error);
    if (network->geoip_databases.count > 0 &&
        !(outbound->context.facts.geoip = geoip_open(network, context, error)))
        return false;
    /* LD_LIBRARY_PATH may name a directory that the command can write to; an empty entry means the
     * working directory. If it is set, load libraries now, before the command can plant one. */
    return parents_load(&outbound->parents, network, context, error) &&
           check_address_rules_enforceable(outbound, network, NULL, error) &&
           (!getenv("LD_LIBRARY_PATH") || outbound_preload(outbound, error));
}

struct outbound *outbound_new(struct event_base *base, const struct policy *policy,
                              const struct context *context, const struct sink *sink,
                              struct error *error)
{
    struct outbound *outbound = allocate(sizeof *outbound, error);
    if (!outbound)
        return NULL;
    outbound->base = base;
    outbound->sink = sink;
    outbound->streams.base = base;
    outbound->streams.on_event = on_stream_event;
    if (set_up_outbound(outbound, &policy->network, context, error))
        return outbound;
    outbound_free(outbound);
    return NULL;
}

bool outbound_add_policy(struct outbound *outbound, const struct policy *policy, const char *name,
                         const struct context *context, struct error *error)
{
    return parents_load_upstream(&outbound->parents, &policy->network, context, error) &&
           check_address_rules_enforceable(outbound, &policy->network, name, error);
}

void outbound_free(struct outbound *outbound)
{
    if (!outbound)
        return;
    stream_pool_close(&outbound->streams);
    tls_context_release(outbound->roots);
    tls_context_release(outbound->tls);
    parents_free(&outbound->parents);
    resolver_free(outbound->context.resolver);
    fact_sources_free(&outbound->context.facts);
    free(outbound);
}

bool outbound_set_roots(struct outbound *outbound, const char *roots, struct error *error)
{
    tls_context_release(outbound->roots);
    outbound->roots = tls_client_context_with(roots, error);
    return outbound->roots != NULL;
}

bool outbound_preload(struct outbound *outbound, struct error *error)
{
    for (size_t i = 0; i < PARENT_ROLES && !outbound->tls; i++) {
        const struct parent *parent = outbound->parents.roles[i];
        if (parent && parent->url.scheme == PROXY_HTTPS &&
            !(outbound->tls = tls_client_context(error)))
            return false;
    }
    return true;
}

void outbound_avoid(struct outbound *outbound, const struct address *address, uint16_t port)
{
    parents_drop_own(&outbound->parents, address, port);
}

void dial_cancel(struct dial *dial)
{
    connect_end(&dial->connector);
    event_release(&dial->wake);
    event_release(&dial->deadline);
    parent_handshake_free(&dial->parent_handshake);
    stream_close(&dial->stream);
    free(dial);
}

/* The dial is freed before the callback runs, so that can't cancel it by mistake. */
static void finish_dial(struct dial *dial, struct dial_result result)
{
    char address[ADDRESS_TEXT_SIZE], detail[1024];
    const struct address_facts facts = dial->facts;
    if (facts.address.family) {
        address_format(&facts.address, address);
        result.address = address;
    }
    result.country = facts.country[0] ? facts.country : NULL;
    result.asn = facts.asn;
    struct stream stream = {.fd = -1};
    if (result.status == DIAL_CONNECTED) {
        stream_take(&stream, &dial->outbound->streams, &dial->stream, NULL);
        result.stream = &stream;
    } else {
        text_copy(detail, sizeof detail, result.detail);
        result.detail = detail;
        sink_debug(dial->outbound->sink, "%s port %u: %s", dial->request.target.host.text,
                   dial->request.target.port, detail);
    }
    dial_done *done = dial->done;
    void *argument = dial->argument;
    dial_cancel(dial);
    done(argument, &result);
    stream_close(&stream);
}

static void fail_from_connector(struct dial *dial)
{
    const struct connector *connector = &dial->connector;
    dial->facts = connector->facts;
    finish_dial(dial, (struct dial_result){.status = connector->status,
                                           .verdict = connector->verdict,
                                           .detail = connector->detail});
}

static void fail_through_parent(struct dial *dial, enum dial_status status, const char *problem,
                                const char *cause)
{
    const struct parent *parent = dial->parent;
    char detail[1024];
    text_format(detail, sizeof detail, "the proxy %s%sin %s %s%s%s", parent->label,
                parent->label[0] ? " " : "", parent->setting, problem, cause ? ": " : "",
                cause ? cause : "");
    const struct verdict refusal = {
        .kind = KIND_URL,
        .rule = dial->request.upstream ? "network.upstreamProxy" : "network.parentProxy",
        .origin = parent->origin,
        .reason = dial->request.upstream ? "the upstream proxy refused it"
                                         : "the parent proxy refused it",
        .grant = dial->request.upstream ? GRANT_DOMAIN : GRANT_NONE,
        .advice = "ask whoever runs that proxy to allow it",
    };
    finish_dial(dial, (struct dial_result){
                          .status = status,
                          .verdict = status == DIAL_DENIED ? refusal : (struct verdict){0},
                          .detail = detail,
                      });
}

static void on_wake(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct dial *dial = argument;
    dial->stage(dial);
}

/* Starts a TLS handshake. With no `context`, the system's CAs are loaded and used. */
static bool push_tls(struct dial *dial, struct tls_context *context, const struct host *server,
                     const char *protocols, struct error *error)
{
    struct outbound *outbound = dial->outbound;
    if (!context && !outbound->tls && !(outbound->tls = tls_client_context(error)))
        return false;
    return stream_push(&dial->stream,
                       tls_connect(context ? context : outbound->tls, server, protocols)) ||
           fail_memory(error);
}

/* Returns false while the TLS handshake goes on. Otherwise `failure` is NULL if it succeeded. */
static bool tls_is_over(struct stream *stream, const char **failure)
{
    const struct transport *tls = stream_transport(stream);
    stream_fill(stream, 1);
    *failure = NULL;
    if (tls->established)
        return true;
    *failure = tls->failure ? tls->failure : "out of memory";
    return stream->ended || !stream_watch(stream);
}

static void fail_target_tls(struct dial *dial, enum dial_status status, bool unverified,
                            const char *cause)
{
    char detail[1024];
    text_format(detail, sizeof detail, "%s: %s",
                unverified ? "its certificate is not trusted" : "the TLS handshake failed", cause);
    finish_dial(dial,
                (struct dial_result){.status = status, .unverified = unverified, .detail = detail});
}

static void target_tls_stage(struct dial *dial)
{
    const char *failure;
    if (!tls_is_over(&dial->stream, &failure))
        return;
    if (failure)
        fail_target_tls(dial, DIAL_FAILED, tls_peer_unverified(stream_transport(&dial->stream)),
                        failure);
    else if (dial->request.http2 && !tls_chose_http2(stream_transport(&dial->stream)))
        fail_target_tls(dial, DIAL_FAILED, false, "the server doesn't speak HTTP/2");
    else
        finish_dial(dial, (struct dial_result){.status = DIAL_CONNECTED});
}

static void on_target_reached(struct dial *dial)
{
    struct error error;
    if (!dial->request.secure) {
        finish_dial(dial, (struct dial_result){.status = DIAL_CONNECTED});
    } else if (push_tls(dial, dial->outbound->roots, &dial->request.target.host,
                        dial->request.http2 ? TLS_OFFER_HTTP2 : TLS_OFFER_HTTP1, &error)) {
        dial->stage = target_tls_stage;
        target_tls_stage(dial);
    } else {
        fail_target_tls(dial, DIAL_FAILED, false, error.text);
    }
}

/* Consumes only the parent's reply. Bytes after it belong to the tunnel, and a server that speaks
 * first may already have sent some. */
static void parent_handshake_stage(struct dial *dial)
{
    struct parent_handshake *handshake = &dial->parent_handshake;
    struct stream *stream = &dial->stream;
    while (!parent_handshake_over(handshake)) {
        stream_write(stream, handshake->out.data, handshake->out.size);
        buffer_truncate(&handshake->out, 0);
        stream_fill(stream, PARENT_REPLY_MOST);
        struct cursor in = stream_input(stream);
        if (!in.left) {
            if (stream->ended || stream->write_failed || !stream_watch(stream))
                fail_through_parent(dial, DIAL_UNREACHABLE, "gave no answer",
                                    "it closed the connection");
            return;
        }
        stream_consume(stream, parent_handshake_feed(handshake, in.at, in.left));
    }
    if (handshake->status == DIAL_CONNECTED)
        on_target_reached(dial);
    else
        fail_through_parent(dial, handshake->status, handshake->detail, NULL);
}

static void start_parent_handshake(struct dial *dial)
{
    const struct parent *parent = dial->parent;
    if (dial->request.plain_http && !dial->request.secure && parent->url.scheme != PROXY_SOCKS5) {
        finish_dial(dial, (struct dial_result){.status = DIAL_CONNECTED,
                                               .forwarding = true,
                                               .authorization = parent->authorization});
        return;
    }
    parent_handshake_start(&dial->parent_handshake, parent, &dial->request.target);
    dial->stage = parent_handshake_stage;
    parent_handshake_stage(dial);
}

static void parent_tls_stage(struct dial *dial)
{
    const char *failure;
    if (!tls_is_over(&dial->stream, &failure))
        return;
    if (failure)
        fail_through_parent(dial, DIAL_FAILED,
                            "failed the TLS handshake (SSL_CERT_FILE can name a private CA)",
                            failure);
    else
        start_parent_handshake(dial);
}

static void start_parent_tls(struct dial *dial)
{
    struct error error;
    dial->stage = parent_tls_stage;
    if (push_tls(dial, NULL, &dial->parent->url.endpoint.host, NULL, &error))
        parent_tls_stage(dial);
    else
        fail_through_parent(dial, DIAL_FAILED, "needs TLS", error.text);
}

static void take_socket(struct dial *dial)
{
    stream_open(&dial->stream, &dial->outbound->streams, fd_take(&dial->connector.fd), dial);
    /* The DNS reply for the other address family may still arrive, and must not wake a later
     * stage. */
    connect_end(&dial->connector);
    event_del(dial->wake);
}

static void connect_parent_stage(struct dial *dial)
{
    if (!connect_step(&dial->connector))
        return;
    if (dial->connector.status != DIAL_CONNECTED) {
        fail_through_parent(dial, DIAL_UNREACHABLE, "is out of reach", dial->connector.detail);
        return;
    }
    take_socket(dial);
    if (dial->parent->url.scheme == PROXY_HTTPS)
        start_parent_tls(dial);
    else
        start_parent_handshake(dial);
}

static void connect_target_stage(struct dial *dial)
{
    if (!connect_step(&dial->connector))
        return;
    if (dial->connector.status != DIAL_CONNECTED) {
        fail_from_connector(dial);
        return;
    }
    dial->facts = dial->connector.facts;
    take_socket(dial);
    on_target_reached(dial);
}

static void start_through_parent(struct dial *dial)
{
    if (!connect_permitted(&dial->connector)) {
        fail_from_connector(dial);
        return;
    }
    if (dial->parent->fault) {
        fail_through_parent(dial, DIAL_FAILED, "can't be used", dial->parent->fault);
        return;
    }
    dial->facts = dial->connector.facts;
    /* The user chose the parent, so the rules don't apply to its address. */
    connect_init(&dial->connector, &dial->outbound->context, NULL, &dial->parent->url.endpoint,
                 dial->wake);
    dial->connector.waiter.client = NULL; /* all clients share the parent's name */
    dial->stage = connect_parent_stage;
    connect_parent_stage(dial);
}

static void choose_route_stage(struct dial *dial)
{
    dial->parent = parents_choose(&dial->outbound->parents, &dial->request);
    if (dial->parent) {
        start_through_parent(dial);
    } else if (dial->request.upstream) {
        finish_dial(dial, (struct dial_result){.status = DIAL_FAILED,
                                               .detail = "network.upstreamProxy is not set"});
    } else {
        dial->stage = connect_target_stage;
        connect_target_stage(dial);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct dial *dial = argument;
    if (dial->stage == target_tls_stage) {
        fail_target_tls(dial, DIAL_TIMED_OUT, false, "the server did not answer in time");
        return;
    }
    if (dial->parent) {
        fail_through_parent(
            dial, dial->stage == parent_handshake_stage ? DIAL_TIMED_OUT : DIAL_UNREACHABLE,
            "did not answer in time", NULL);
        return;
    }
    connect_expire(&dial->connector);
    fail_from_connector(dial);
}

struct dial *outbound_dial(struct outbound *outbound, const struct dial_request *request,
                           dial_done *done, void *argument)
{
    struct dial *dial = calloc(1, sizeof *dial);
    if (!dial)
        return NULL;
    dial->outbound = outbound;
    dial->request = *request;
    dial->done = done;
    dial->argument = argument;
    dial->stage = choose_route_stage;
    dial->stream.fd = -1;
    dial->wake = event_new(outbound->base, -1, 0, on_wake, dial);
    dial->deadline = evtimer_new(outbound->base, on_deadline, dial);
    connect_init(&dial->connector, &outbound->context, request->rules, &dial->request.target,
                 dial->wake);
    dial->connector.waiter.client = request->client;
    uint32_t ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS;
    const struct timeval timeout = {(time_t)(ms / 1000), (suseconds_t)(ms % 1000 * 1000)};
    if (!dial->wake || !dial->deadline || evtimer_add(dial->deadline, &timeout) != 0) {
        dial_cancel(dial);
        return NULL;
    }
    event_active(dial->wake, EV_READ, 0);
    return dial;
}
