#include "proxy/service/client_conn.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/tls/tls.h"
#include "proxy/wire/proxy_protocol.h"
#include <errno.h>
#include <event2/event.h>

enum {
    EXCESS_LIMIT = 256,
    TLS_FIRST_BYTE = 22,
};

/* What a connection needs only until the proxy has it. */
struct arrival {
    int fd;
    bool wants_header;
    struct buffer header;
    struct event *readable, *deadline;
    struct tls_pump *handshake;
};

struct client_conn {
    LIST_ENTRY(client_conn) link;
    struct frontend *frontend;
    struct arrival *arrival;
    struct address source;
    char source_text[ADDRESS_TEXT_SIZE];
    struct strvec certificate;
    bool counted;                /* in the overall account; otherwise it is in excess */
    const struct client *client; /* in whose account it is counted */
    struct auth_request check;
};

static const struct verdict refusals[] = {
    [REFUSED_UNKNOWN_CLIENT] = {.rule = "proxy.clients", .reason = "it is no known client"},
    [REFUSED_CONNECTION_LIMIT] = {.rule = "proxy.maxConnections",
                                  .reason = "there are too many connections"},
    [REFUSED_RATE_LIMIT] = {.rule = "proxy.requestsPerSecond",
                            .reason = "there are too many requests"},
    [REFUSED_PROXY_HEADER] = {.rule = "proxy.proxyProtocol",
                              .reason = "it sent no valid PROXY header"},
    [REFUSED_TLS] = {.rule = "proxy.tls", .reason = "it made no valid TLS handshake"},
};

static void refuse_because(const struct client_conn *conn, enum refusal refusal,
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

static void refuse(const struct client_conn *conn, enum refusal refusal,
                   const struct client *client)
{
    refuse_because(conn, refusal, client, refusals[refusal].reason);
}

static void end_arrival(struct client_conn *conn)
{
    struct arrival *arrival = conn->arrival;
    if (!arrival)
        return;
    if (arrival->readable)
        event_free(arrival->readable);
    if (arrival->deadline)
        event_free(arrival->deadline);
    if (arrival->handshake)
        tls_cancel(arrival->handshake);
    fd_close(&arrival->fd);
    buffer_free(&arrival->header);
    free(arrival);
    conn->arrival = NULL;
}

static void leave(void *argument)
{
    struct client_conn *conn = argument;
    struct frontend *frontend = conn->frontend;
    end_arrival(conn);
    auth_cancel(frontend->auth, &conn->check);
    if (conn->client)
        stats_leave(frontend->stats, frontend->slot, conn->client->account);
    if (conn->counted)
        stats_leave(frontend->stats, frontend->slot, ACCOUNT_OVERALL);
    else
        frontend->excess--;
    LIST_REMOVE(conn, link);
    strvec_free(&conn->certificate);
    free(conn);
}

static void turn_away(struct client_conn *conn, enum refusal refusal)
{
    refuse(conn, refusal, NULL);
    leave(conn);
}

static void serve(struct client_conn *conn, int fd)
{
    end_arrival(conn);
    proxy_serve(conn->frontend->proxy, fd, conn);
}

static void on_handshake(void *argument, const struct tls_result *result)
{
    struct client_conn *conn = argument;
    conn->arrival->handshake = NULL;
    if (result->fd < 0) {
        char reason[200];
        text_format(reason, sizeof reason, "%s: %s", refusals[REFUSED_TLS].reason, result->failure);
        refuse_because(conn, REFUSED_TLS, NULL, reason);
        leave(conn);
        return;
    }
    if (result->subject)
        strvec_add_all(&conn->certificate, (const char *const *)result->names->items);
    serve(conn, result->fd);
}

static void choose_transport(struct client_conn *conn, uint8_t first_byte)
{
    const struct frontend *frontend = conn->frontend;
    struct arrival *arrival = conn->arrival;
    if (first_byte == TLS_FIRST_BYTE && frontend->config->tls) {
        event_del(arrival->readable);
        arrival->handshake = tls_start(frontend->pumps, frontend->config->tls,
                                       fd_take(&arrival->fd), NULL, on_handshake, conn);
        if (!arrival->handshake)
            leave(conn);
    } else if (frontend->config->policy->proxy.tls_required.on) {
        turn_away(conn, REFUSED_TLS);
    } else {
        serve(conn, fd_take(&arrival->fd));
    }
}

static void set_source(struct client_conn *conn, const struct address *source)
{
    conn->source = *source;
    address_format(source, conn->source_text);
}

/* Of the bytes that were peeked at, takes only those of the header. */
static bool read_header(struct client_conn *conn, char *peeked, size_t size)
{
    struct arrival *arrival = conn->arrival;
    struct proxy_protocol_header header;
    size_t before = arrival->header.size;
    buffer_add(&arrival->header, peeked, size);
    enum parse_status status =
        proxy_protocol_parse(&header, arrival->header.data, arrival->header.size);
    if (status == PARSE_INVALID || arrival->header.failed)
        return false;
    arrival->wants_header = status == PARSE_INCOMPLETE;
    if (status == PARSE_DONE && header.has_source)
        set_source(conn, &header.source);
    size_t taken = status == PARSE_DONE ? header.size - before : size;
    return recv(arrival->fd, peeked, taken, 0) == (ssize_t)taken;
}

static void on_arrival_event(evutil_socket_t fd, short what, void *argument)
{
    struct client_conn *conn = argument;
    char peeked[PROXY_PROTOCOL_LIMIT];
    ssize_t size = what & EV_READ ? recv(fd, peeked, sizeof peeked, MSG_PEEK) : 0;
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0)
        leave(conn);
    else if (!conn->arrival->wants_header)
        choose_transport(conn, (uint8_t)peeked[0]);
    else if (!read_header(conn, peeked, (size_t)size))
        turn_away(conn, REFUSED_PROXY_HEADER);
}

static bool begin_arrival(struct client_conn *conn, int fd, bool wants_header)
{
    struct event_base *base = conn->frontend->base;
    const struct timeval patience = {(time_t)(conn->frontend->config->handshake_ms / 1000), 0};
    struct arrival *arrival = conn->arrival = malloc(sizeof *arrival);
    if (!arrival) {
        fd_close(&fd);
        return false;
    }
    *arrival = (struct arrival){
        .fd = fd,
        .wants_header = wants_header,
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_arrival_event, conn),
        .deadline = evtimer_new(base, on_arrival_event, conn),
    };
    return arrival->readable && arrival->deadline && event_add(arrival->readable, NULL) == 0 &&
           evtimer_add(arrival->deadline, &patience) == 0;
}

void client_conn_accept(void *argument, int fd, const struct sockaddr *peer)
{
    struct frontend *frontend = argument;
    const struct service_config *config = frontend->config;
    struct client_conn *conn = calloc(1, sizeof *conn);
    struct address source;
    uint16_t port;
    if (!conn || !address_from_socket(&source, &port, peer)) {
        free(conn);
        fd_close(&fd);
        return;
    }
    frontend->stats->accepted++;
    conn->frontend = frontend;
    set_source(conn, &source);
    LIST_INSERT_HEAD(&frontend->conns, conn, link);
    conn->counted =
        stats_enter(frontend->stats, frontend->slot, ACCOUNT_OVERALL, config->quota.connections);
    bool balanced = address_set_narrowest(&config->balancers, &source).rule != NULL;
    if (!conn->counted && ++frontend->excess > EXCESS_LIMIT) {
        fd_close(&fd);
        turn_away(conn, REFUSED_CONNECTION_LIMIT);
    } else if (!balanced && !config->tls) {
        serve(conn, fd);
    } else if (!begin_arrival(conn, fd, balanced)) {
        leave(conn);
    }
}

void client_conn_close_all(struct frontend *frontend)
{
    for (struct client_conn *conn = LIST_FIRST(&frontend->conns), *next; conn; conn = next) {
        next = LIST_NEXT(conn, link);
        leave(conn);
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
    if (!stats_enter(frontend->stats, frontend->slot, client->account, client->quota.connections))
        return false;
    if (conn->client)
        stats_leave(frontend->stats, frontend->slot, conn->client->account);
    conn->client = client;
    return true;
}

/* The client's rate comes first, so that one over its own limit can't use up everybody's. */
static enum admission charge(struct client_conn *conn, const struct client *client)
{
    const struct frontend *frontend = conn->frontend;
    uint64_t now = clock_ms();
    if (!conn->counted || !count_as(conn, client))
        refuse(conn, REFUSED_CONNECTION_LIMIT, client);
    else if (!stats_spend(frontend->stats, client->account, client->quota.requests_per_second,
                          now) ||
             !stats_spend(frontend->stats, ACCOUNT_OVERALL,
                          frontend->config->quota.requests_per_second, now))
        refuse(conn, REFUSED_RATE_LIMIT, client);
    else
        return ADMIT_YES;
    return ADMIT_BUSY;
}

static enum admission admit(void *argument, struct session *session,
                            const struct credentials *credentials, struct client_rules *rules)
{
    struct client_conn *conn = argument;
    const struct frontend *frontend = conn->frontend;
    const struct client *client =
        config_identify(frontend->config, &conn->source, credentials ? credentials->user : NULL,
                        &conn->certificate);
    enum admission admission = client ? ADMIT_YES : ADMIT_UNKNOWN;
    if (client && client->password_hash)
        admission = auth_check(frontend->auth, client, credentials, &conn->check, session);
    if (admission == ADMIT_UNKNOWN)
        refuse(conn, REFUSED_UNKNOWN_CLIENT, client);
    if (admission != ADMIT_YES)
        return admission;
    auth_cancel(frontend->auth, &conn->check);
    *rules = (struct client_rules){
        .network = client->rules->network,
        .ssh = client->rules->ssh,
        .binding = client->report_only ? client->rules->binding : NULL,
        .outbound = frontend->outbound,
        .client = client->name,
        .peer = conn->source_text,
    };
    return charge(conn, client);
}

const struct auth_ops client_conn_auth_ops = {takes_passwords, admit, leave};
