/* A dial has up to three stages: connecting to the target or its parent proxy, the TLS handshake
 * with an https parent, and asking the parent for a tunnel. */
#include "proxy/dial/outbound.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/dial/connect.h"
#include "proxy/dial/dns.h"
#include "proxy/dial/geoip.h"
#include "proxy/dial/parent_handshake.h"
#include "proxy/tls/tls.h"
#include <errno.h>
#include <string.h>

#define DEFAULT_TIMEOUT_MS 30000

struct outbound {
    struct event_base *base;
    const struct sink *sink;
    struct connect_context context;
    struct parents parents;
    struct tls_context *tls;
    struct tls_pumps *pumps;
};

struct dial {
    struct outbound *outbound;
    struct dial_request request;
    dial_done *done;
    void *argument;
    void (*stage)(struct dial *dial); /* what `wake` runs */
    struct event *wake, *deadline;
    struct connector connector;
    struct address_facts facts; /* of the target; family 0 if a parent resolves it */

    const struct parent *parent;
    struct tls_pump *handshake;
    struct parent_handshake parent_handshake;
    struct event *parent_event;
    int fd;
};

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
    outbound->pumps = tls_pumps_new(outbound->base);
    if (!outbound->context.resolver || !outbound->pumps)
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
    tls_pumps_free(outbound->pumps);
    tls_context_release(outbound->tls);
    parents_free(&outbound->parents);
    resolver_free(outbound->context.resolver);
    fact_sources_free(&outbound->context.facts);
    free(outbound);
}

bool outbound_busy(const struct outbound *outbound)
{
    return tls_pumps_count(outbound->pumps) > 0;
}

bool outbound_unsent(const struct outbound *outbound, uint64_t *position)
{
    return tls_pumps_unsent(outbound->pumps, position);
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
    if (dial->handshake)
        tls_cancel(dial->handshake);
    event_release(&dial->wake);
    event_release(&dial->deadline);
    event_release(&dial->parent_event);
    parent_handshake_free(&dial->parent_handshake);
    fd_close(&dial->fd);
    free(dial);
}

/* The dial is freed before the callback runs, so the callback may free the outbound itself. */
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
    result.fd = result.status == DIAL_CONNECTED ? fd_take(&dial->fd) : -1;
    if (result.status != DIAL_CONNECTED) {
        text_copy(detail, sizeof detail, result.detail);
        result.detail = detail;
        sink_debug(dial->outbound->sink, "%s port %u: %s", dial->request.target.host.text,
                   dial->request.target.port, detail);
    }
    dial_done *done = dial->done;
    void *argument = dial->argument;
    dial_cancel(dial);
    done(argument, &result);
}

static void finish_from_connector(struct dial *dial)
{
    struct connector *connector = &dial->connector;
    dial->facts = connector->facts;
    dial->fd = fd_take(&connector->fd);
    finish_dial(dial, (struct dial_result){
                          .status = connector->status,
                          .verdict = connector->verdict,
                          .detail = connector->status == DIAL_CONNECTED ? NULL : connector->detail,
                      });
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

static bool parent_send(struct dial *dial)
{
    struct buffer *out = &dial->parent_handshake.out;
    ssize_t sent = send(dial->fd, out->data, out->size, 0);
    if (sent < 0)
        return false;
    memmove(out->data, out->data + sent, out->size - (size_t)sent);
    buffer_truncate(out, out->size - (size_t)sent);
    return true;
}

/* Peeks first and consumes only the parent's reply. Bytes after it belong to the tunnel, and a
 * server that speaks first may already have sent some. */
static bool parent_receive(struct dial *dial)
{
    uint8_t bytes[1024];
    ssize_t size = recv(dial->fd, bytes, sizeof bytes, MSG_PEEK);
    if (size == 0)
        errno = ECONNRESET;
    if (size <= 0)
        return false;
    size_t used = parent_handshake_feed(&dial->parent_handshake, bytes, (size_t)size);
    if (recv(dial->fd, bytes, used, 0) == (ssize_t)used)
        return true;
    errno = EIO;
    return false;
}

static bool parent_wait(struct dial *dial)
{
    event_release(&dial->parent_event);
    dial->parent_event =
        event_new(dial->outbound->base, dial->fd,
                  dial->parent_handshake.out.size > 0 ? EV_WRITE : EV_READ, on_wake, dial);
    return dial->parent_event && event_add(dial->parent_event, NULL) == 0;
}

static void parent_handshake_stage(struct dial *dial)
{
    while (!parent_handshake_over(&dial->parent_handshake)) {
        if (dial->parent_handshake.out.size > 0 ? parent_send(dial) : parent_receive(dial))
            continue;
        if ((errno != EAGAIN && errno != EINTR) || !parent_wait(dial))
            fail_through_parent(dial, DIAL_UNREACHABLE, "gave no answer", strerror(errno));
        return;
    }
    if (dial->parent_handshake.status == DIAL_CONNECTED)
        finish_dial(dial, (struct dial_result){.status = DIAL_CONNECTED});
    else
        fail_through_parent(dial, dial->parent_handshake.status, dial->parent_handshake.detail,
                            NULL);
}

static void start_parent_handshake(struct dial *dial)
{
    const struct parent *parent = dial->parent;
    if (dial->request.plain_http && parent->url.scheme != PROXY_SOCKS5) {
        finish_dial(dial, (struct dial_result){.status = DIAL_CONNECTED,
                                               .forwarding = true,
                                               .authorization = parent->authorization});
        return;
    }
    parent_handshake_start(&dial->parent_handshake, parent, &dial->request.target);
    dial->stage = parent_handshake_stage;
    parent_handshake_stage(dial);
}

static void on_tls_handshake(void *argument, const struct tls_result *result)
{
    struct dial *dial = argument;
    dial->handshake = NULL;
    dial->fd = result->fd;
    if (result->failure)
        fail_through_parent(dial, DIAL_FAILED,
                            "failed the TLS handshake (SSL_CERT_FILE names a private authority)",
                            result->failure);
    else
        start_parent_handshake(dial);
}

static void start_tls_handshake(struct dial *dial)
{
    struct outbound *outbound = dial->outbound;
    struct error error;
    if (!outbound->tls && !(outbound->tls = tls_client_context(&error))) {
        fail_through_parent(dial, DIAL_FAILED, "needs TLS", error.text);
        return;
    }
    dial->handshake = tls_start(outbound->pumps, outbound->tls, fd_take(&dial->fd),
                                &dial->parent->url.endpoint.host, on_tls_handshake, dial);
    if (!dial->handshake)
        fail_through_parent(dial, DIAL_FAILED, "needs TLS", "out of memory");
}

static void connect_parent_stage(struct dial *dial)
{
    if (!connect_step(&dial->connector))
        return;
    dial->fd = fd_take(&dial->connector.fd);
    /* The DNS reply for the other address family may still arrive, and must not wake a later
     * stage. */
    connect_end(&dial->connector);
    event_del(dial->wake);
    if (dial->connector.status != DIAL_CONNECTED)
        fail_through_parent(dial, DIAL_UNREACHABLE, "is out of reach", dial->connector.detail);
    else if (dial->parent->url.scheme == PROXY_HTTPS)
        start_tls_handshake(dial);
    else
        start_parent_handshake(dial);
}

static void connect_target_stage(struct dial *dial)
{
    if (connect_step(&dial->connector))
        finish_from_connector(dial);
}

static void start_through_parent(struct dial *dial)
{
    if (!connect_permitted(&dial->connector)) {
        finish_from_connector(dial);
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
    if (dial->parent) {
        fail_through_parent(
            dial, dial->stage == parent_handshake_stage ? DIAL_TIMED_OUT : DIAL_UNREACHABLE,
            "did not answer in time", NULL);
        return;
    }
    connect_expire(&dial->connector);
    finish_from_connector(dial);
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
    dial->fd = -1;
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
