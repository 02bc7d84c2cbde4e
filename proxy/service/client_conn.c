#include "proxy/service/client_conn.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/tls/tls.h"
#include "proxy/wire/proxy_protocol.h"
#include <errno.h>

enum {
    TLS_FIRST_BYTE = 22,
};

/* State that a connection needs only until it is handed to the proxy. */
struct conn_setup {
    int fd;
    bool wants_header;
    struct buffer header;
    struct event *readable, *deadline;
};

struct client_conn {
    LIST_ENTRY(client_conn) link;
    struct frontend *frontend;
    struct conn_setup *setup;
    struct address source;
    char source_text[ADDRESS_TEXT_SIZE];
    struct strvec certificate;
    struct peer *peer; /* what it is charged to until it is admitted */
    bool began_tls, admitted;
    const struct client *client; /* whose limit it counts towards, besides the overall one */
    struct auth_request request;
};

static const struct verdict refusals[] = {
    [REFUSED_UNKNOWN_CLIENT] = {.rule = "proxy.clients", .reason = "it is not a known client"},
    [REFUSED_CONNECTION_LIMIT] = {.rule = "proxy.maxConnections",
                                  .reason = "there are too many connections"},
    [REFUSED_RATE_LIMIT] = {.rule = "proxy.requestsPerSecond",
                            .reason = "there are too many requests"},
    [REFUSED_PROXY_HEADER] = {.rule = "proxy.proxyProtocol",
                              .reason = "it sent no valid PROXY header"},
    [REFUSED_TLS] = {.rule = "proxy.tls", .reason = "it made no valid TLS handshake"},
};

static void record_refusal_reason(const struct client_conn *conn, enum refusal refusal,
                                  const struct client *client, const char *reason)
{
    const struct record record = {
        .layer = LAYER_TCP,
        .verdict = {.rule = refusals[refusal].rule, .reason = reason},
        .subject = conn->source_text,
        .action = "accept",
        .client = client ? client->name : NULL,
        .peer = conn->source_text,
    };
    conn->frontend->stats->refusals[refusal]++;
    sink_record(conn->frontend->sink, &record);
}

static void record_refusal(const struct client_conn *conn, enum refusal refusal,
                           const struct client *client)
{
    record_refusal_reason(conn, refusal, client, refusals[refusal].reason);
}

/* Names the client that the address alone would make it, if there is one. */
static void record_peer_refusal(const struct client_conn *conn, enum refusal refusal,
                                const char *reason)
{
    const struct client *client =
        config_identify(conn->frontend->config, &conn->source, NULL, &conn->certificate);
    record_refusal_reason(conn, refusal, client, reason);
}

/* Charges the connection to its source, in place of a load balancer that it was charged to. */
static bool charge_to_source(struct client_conn *conn, bool is_balancer)
{
    struct peers *peers = conn->frontend->peers;
    if (conn->peer)
        peers_leave(peers, conn->peer, false);
    conn->peer = conn->request.peer = peers_enter(peers, &conn->source, is_balancer);
    if (!conn->peer)
        record_peer_refusal(conn, REFUSED_CONNECTION_LIMIT,
                            "too many of its connections are silent, unfinished or refused");
    return conn->peer != NULL;
}

static bool may_begin_tls(struct client_conn *conn)
{
    conn->began_tls = peer_can_afford(conn->peer, COST_HANDSHAKE, clock_ms());
    if (!conn->began_tls)
        record_peer_refusal(conn, REFUSED_TLS, "too many of its TLS handshakes led to no request");
    return conn->began_tls;
}

static void stop_counting(struct client_conn *conn)
{
    const struct frontend *frontend = conn->frontend;
    if (!conn->client)
        return;
    stats_remove_connection(frontend->stats, frontend->slot, conn->client->stats_index);
    stats_remove_connection(frontend->stats, frontend->slot, STATS_ADMITTED);
    conn->client = NULL;
}

static void end_setup(struct client_conn *conn)
{
    struct conn_setup *setup = conn->setup;
    if (!setup)
        return;
    event_release(&setup->readable);
    event_release(&setup->deadline);
    fd_close(&setup->fd);
    buffer_free(&setup->header);
    free(setup);
    conn->setup = NULL;
}

static void client_conn_free(void *argument)
{
    struct client_conn *conn = argument;
    struct frontend *frontend = conn->frontend;
    end_setup(conn);
    auth_cancel(frontend->auth, &conn->request);
    stop_counting(conn);
    stats_remove_connection(frontend->stats, frontend->slot, STATS_OVERALL);
    if (conn->began_tls && !conn->admitted)
        peer_charge(conn->peer, COST_HANDSHAKE, clock_ms());
    if (conn->peer)
        peers_leave(frontend->peers, conn->peer, conn->admitted);
    LIST_REMOVE(conn, link);
    strvec_free(&conn->certificate);
    free(conn);
}

static void client_conn_reject(struct client_conn *conn, enum refusal refusal)
{
    record_refusal(conn, refusal, NULL);
    client_conn_free(conn);
}

static void hand_to_proxy(struct client_conn *conn, int fd)
{
    end_setup(conn);
    proxy_serve(conn->frontend->proxy, fd, conn);
}

static bool client_conn_secured(void *argument, const struct transport *tls)
{
    struct client_conn *conn = argument;
    AUTO_BUFFER struct buffer subject = {0};
    char reason[200];
    if (tls->established)
        return tls_describe_peer(tls, &subject, &conn->certificate);
    text_format(reason, sizeof reason, "%s: %s", refusals[REFUSED_TLS].reason,
                tls->failure ? tls->failure : "out of memory");
    record_refusal_reason(conn, REFUSED_TLS, NULL, reason);
    return false;
}

static void choose_transport(struct client_conn *conn, uint8_t first_byte)
{
    const struct frontend *frontend = conn->frontend;
    struct conn_setup *setup = conn->setup;
    bool is_tls = first_byte == TLS_FIRST_BYTE && frontend->config->tls;
    if (is_tls && !may_begin_tls(conn)) {
        client_conn_free(conn);
    } else if (is_tls) {
        int fd = fd_take(&setup->fd);
        end_setup(conn);
        proxy_serve_tls(frontend->proxy, fd, frontend->config->tls, conn);
    } else if (frontend->config->policy->proxy.tls_required.on) {
        client_conn_reject(conn, REFUSED_TLS);
    } else {
        hand_to_proxy(conn, fd_take(&setup->fd));
    }
}

static void set_source(struct client_conn *conn, const struct address *source)
{
    conn->source = *source;
    address_format(source, conn->source_text);
}

/* Parses the PROXY header from bytes that were peeked at, and consumes only the header's own. */
static bool read_header(struct client_conn *conn, char *peeked, size_t size)
{
    struct conn_setup *setup = conn->setup;
    struct proxy_protocol_header header;
    size_t before = setup->header.size;
    buffer_add(&setup->header, peeked, size);
    enum parse_status status =
        proxy_protocol_parse(&header, setup->header.data, setup->header.size);
    if (status == PARSE_INVALID || setup->header.failed)
        return false;
    setup->wants_header = status == PARSE_INCOMPLETE;
    if (status == PARSE_DONE && header.has_source)
        set_source(conn, &header.source);
    size_t taken = status == PARSE_DONE ? header.size - before : size;
    return recv(setup->fd, peeked, taken, 0) == (ssize_t)taken;
}

static void on_setup_event(evutil_socket_t fd, short what, void *argument)
{
    struct client_conn *conn = argument;
    char peeked[PROXY_PROTOCOL_LIMIT];
    ssize_t size = what & EV_READ ? recv(fd, peeked, sizeof peeked, MSG_PEEK) : 0;
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        client_conn_free(conn);
        return;
    }
    if (!conn->setup->wants_header)
        choose_transport(conn, (uint8_t)peeked[0]);
    else if (!read_header(conn, peeked, (size_t)size))
        client_conn_reject(conn, REFUSED_PROXY_HEADER);
    else if (!conn->setup->wants_header && !charge_to_source(conn, false))
        client_conn_free(conn);
}

static bool begin_setup(struct client_conn *conn, int fd, bool wants_header)
{
    struct event_base *base = conn->frontend->base;
    const struct timeval timeout = {(time_t)(conn->frontend->config->handshake_ms / 1000), 0};
    struct conn_setup *setup = conn->setup = malloc(sizeof *setup);
    if (!setup) {
        fd_close(&fd);
        return false;
    }
    *setup = (struct conn_setup){
        .fd = fd,
        .wants_header = wants_header,
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_setup_event, conn),
        .deadline = evtimer_new(base, on_setup_event, conn),
    };
    return setup->readable && setup->deadline && event_add(setup->readable, NULL) == 0 &&
           evtimer_add(setup->deadline, &timeout) == 0;
}

void client_conn_accept(void *argument, int fd, const struct sockaddr *peer)
{
    struct frontend *frontend = argument;
    const struct service_config *config = frontend->config;
    struct client_conn *conn = calloc(1, sizeof *conn);
    struct address source;
    uint16_t port;
    if (!conn || !address_from_socket(&source, &port, peer) ||
        !stats_add_connection(frontend->stats, frontend->slot, STATS_OVERALL, 0)) {
        free(conn);
        fd_close(&fd);
        return;
    }
    frontend->stats->accepted++;
    conn->frontend = frontend;
    set_source(conn, &source);
    LIST_INSERT_HEAD(&frontend->conns, conn, link);
    bool from_balancer = address_set_narrowest(&config->balancers, &source).rule != NULL;
    if (!charge_to_source(conn, from_balancer)) {
        fd_close(&fd);
        client_conn_free(conn);
    } else if (!from_balancer && !config->tls) {
        hand_to_proxy(conn, fd);
    } else if (!begin_setup(conn, fd, from_balancer)) {
        client_conn_free(conn);
    }
}

void client_conn_close_all(struct frontend *frontend)
{
    for (struct client_conn *conn = LIST_FIRST(&frontend->conns), *next; conn; conn = next) {
        next = LIST_NEXT(conn, link);
        client_conn_free(conn);
    }
}

static bool takes_passwords(void *argument)
{
    const struct client_conn *conn = argument;
    return conn->frontend->config->has_passwords;
}

/* The requests of one connection may come from different clients. */
static bool count_as(struct client_conn *conn, const struct client *client)
{
    const struct frontend *frontend = conn->frontend;
    if (conn->client == client)
        return true;
    if (!stats_add_connection(frontend->stats, frontend->slot, client->stats_index,
                              client->quota.connections))
        return false;
    if (conn->client) {
        stats_remove_connection(frontend->stats, frontend->slot, conn->client->stats_index);
    } else if (!stats_add_connection(frontend->stats, frontend->slot, STATS_ADMITTED,
                                     frontend->config->quota.connections)) {
        stats_remove_connection(frontend->stats, frontend->slot, client->stats_index);
        return false;
    }
    conn->client = client;
    return true;
}

/* An admitted connection pays for one wasted handshake, since many clients first try without their
 * password and then connect again. */
static enum admission stop_waiting(struct client_conn *conn)
{
    if (conn->admitted)
        return ADMIT_YES;
    conn->admitted = true;
    peers_admit(conn->frontend->peers, conn->peer);
    peer_refund(conn->peer, COST_HANDSHAKE);
    return ADMIT_YES;
}

/* The client's own rate is checked first, so that a client over its limit can't use up the overall
 * rate. */
static enum admission check_quota(struct client_conn *conn, const struct client *client)
{
    const struct frontend *frontend = conn->frontend;
    uint64_t now = clock_ms();
    if (!count_as(conn, client))
        record_refusal(conn, REFUSED_CONNECTION_LIMIT, client);
    else if (!stats_admit_request(frontend->stats, client->stats_index,
                                  client->quota.requests_per_second, now) ||
             !stats_admit_request(frontend->stats, STATS_OVERALL,
                                  frontend->config->quota.requests_per_second, now))
        record_refusal(conn, REFUSED_RATE_LIMIT, client);
    else
        return stop_waiting(conn);
    if (!conn->admitted)
        stop_counting(conn);
    return ADMIT_BUSY;
}

static enum admission client_conn_admit(void *argument, struct session *session,
                                        const struct credentials *credentials,
                                        struct client_rules *rules)
{
    struct client_conn *conn = argument;
    const struct frontend *frontend = conn->frontend;
    const struct client *client =
        config_identify(frontend->config, &conn->source, credentials ? credentials->user : NULL,
                        &conn->certificate);
    enum admission admission = client ? ADMIT_YES : ADMIT_UNKNOWN;
    if (client && client->password_hash)
        admission = auth_check(frontend->auth, client, credentials, &conn->request, session);
    if (admission == ADMIT_UNKNOWN)
        record_refusal(conn, REFUSED_UNKNOWN_CLIENT, client);
    if (admission == ADMIT_BUSY)
        record_refusal_reason(conn, REFUSED_RATE_LIMIT, client, "too many passwords were tried");
    if (admission != ADMIT_YES)
        return admission;
    auth_cancel(frontend->auth, &conn->request);
    *rules = (struct client_rules){
        .network = client->rules->network,
        .ssh = client->rules->ssh,
        .secrets = &client->rules->secrets,
        .binding = client->report_only ? client->rules->binding : NULL,
        .outbound = frontend->outbound,
        .client = client->name,
        .peer = conn->source_text,
    };
    return check_quota(conn, client);
}

const struct auth_ops client_conn_auth_ops = {takes_passwords, client_conn_admit, client_conn_free,
                                              client_conn_secured};
