#include "proxy/service/visitor.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/tls/tls.h"
#include "proxy/wire/haproxy_header.h"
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

struct visitor {
    LIST_ENTRY(visitor) link;
    struct lobby *lobby;
    struct arrival *arrival;
    struct address source;
    char source_text[ADDRESS_TEXT_SIZE];
    struct strvec certificate;
    bool counted;                /* in the overall account; otherwise it is in excess */
    const struct client *client; /* in whose account it is counted */
    struct check check;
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

static void refuse_because(const struct visitor *visitor, enum refusal refusal,
                           const struct client *client, const char *reason)
{
    const struct record record = {
        .layer = LAYER_TCP,
        .verdict = {.rule = refusals[refusal].rule, .reason = reason},
        .subject = visitor->source_text,
        .action = "accept",
        .client = client ? client->name : NULL,
        .peer = visitor->source_text,
    };
    visitor->lobby->ledger->refusals[refusal]++;
    sink_record(visitor->lobby->sink, &record);
}

static void refuse(const struct visitor *visitor, enum refusal refusal, const struct client *client)
{
    refuse_because(visitor, refusal, client, refusals[refusal].reason);
}

static void end_arrival(struct visitor *visitor)
{
    struct arrival *arrival = visitor->arrival;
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
    visitor->arrival = NULL;
}

static void leave(void *argument)
{
    struct visitor *visitor = argument;
    struct lobby *lobby = visitor->lobby;
    end_arrival(visitor);
    checker_cancel(lobby->checker, &visitor->check);
    if (visitor->client)
        ledger_leave(lobby->ledger, lobby->seat, visitor->client->account);
    if (visitor->counted)
        ledger_leave(lobby->ledger, lobby->seat, ACCOUNT_OVERALL);
    else
        lobby->excess--;
    LIST_REMOVE(visitor, link);
    strvec_free(&visitor->certificate);
    free(visitor);
}

static void turn_away(struct visitor *visitor, enum refusal refusal)
{
    refuse(visitor, refusal, NULL);
    leave(visitor);
}

static void serve(struct visitor *visitor, int fd)
{
    end_arrival(visitor);
    proxy_serve(visitor->lobby->proxy, fd, visitor);
}

static void on_handshake(void *argument, const struct tls_result *result)
{
    struct visitor *visitor = argument;
    visitor->arrival->handshake = NULL;
    if (result->fd < 0) {
        char reason[200];
        text_format(reason, sizeof reason, "%s: %s", refusals[REFUSED_TLS].reason, result->failure);
        refuse_because(visitor, REFUSED_TLS, NULL, reason);
        leave(visitor);
        return;
    }
    if (result->subject)
        strvec_add_all(&visitor->certificate, (const char *const *)result->names->items);
    serve(visitor, result->fd);
}

static void choose_transport(struct visitor *visitor, uint8_t first_byte)
{
    const struct lobby *lobby = visitor->lobby;
    struct arrival *arrival = visitor->arrival;
    if (first_byte == TLS_FIRST_BYTE && lobby->settings->tls) {
        event_del(arrival->readable);
        arrival->handshake = tls_start(lobby->pumps, lobby->settings->tls, fd_take(&arrival->fd),
                                       NULL, on_handshake, visitor);
        if (!arrival->handshake)
            leave(visitor);
    } else if (lobby->settings->policy->proxy.tls_required.on) {
        turn_away(visitor, REFUSED_TLS);
    } else {
        serve(visitor, fd_take(&arrival->fd));
    }
}

static void set_source(struct visitor *visitor, const struct address *source)
{
    visitor->source = *source;
    address_format(source, visitor->source_text);
}

/* Of the bytes that were peeked at, takes only those of the header. */
static bool read_header(struct visitor *visitor, char *peeked, size_t size)
{
    struct arrival *arrival = visitor->arrival;
    struct haproxy_header header;
    size_t before = arrival->header.size;
    buffer_add(&arrival->header, peeked, size);
    enum parse_status status =
        haproxy_header_parse(&header, arrival->header.data, arrival->header.size);
    if (status == PARSE_INVALID || arrival->header.failed)
        return false;
    arrival->wants_header = status == PARSE_INCOMPLETE;
    if (status == PARSE_DONE && header.has_source)
        set_source(visitor, &header.source);
    size_t taken = status == PARSE_DONE ? header.size - before : size;
    return recv(arrival->fd, peeked, taken, 0) == (ssize_t)taken;
}

static void on_arrival_event(evutil_socket_t fd, short what, void *argument)
{
    struct visitor *visitor = argument;
    char peeked[HAPROXY_HEADER_LIMIT];
    ssize_t size = what & EV_READ ? recv(fd, peeked, sizeof peeked, MSG_PEEK) : 0;
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0)
        leave(visitor);
    else if (!visitor->arrival->wants_header)
        choose_transport(visitor, (uint8_t)peeked[0]);
    else if (!read_header(visitor, peeked, (size_t)size))
        turn_away(visitor, REFUSED_PROXY_HEADER);
}

static bool begin_arrival(struct visitor *visitor, int fd, bool wants_header)
{
    struct event_base *base = visitor->lobby->base;
    const struct timeval patience = {(time_t)(visitor->lobby->settings->handshake_ms / 1000), 0};
    struct arrival *arrival = visitor->arrival = malloc(sizeof *arrival);
    if (!arrival) {
        fd_close(&fd);
        return false;
    }
    *arrival = (struct arrival){
        .fd = fd,
        .wants_header = wants_header,
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_arrival_event, visitor),
        .deadline = evtimer_new(base, on_arrival_event, visitor),
    };
    return arrival->readable && arrival->deadline && event_add(arrival->readable, NULL) == 0 &&
           evtimer_add(arrival->deadline, &patience) == 0;
}

void visitor_arrive(void *argument, int fd, const struct sockaddr *peer)
{
    struct lobby *lobby = argument;
    const struct settings *settings = lobby->settings;
    struct visitor *visitor = calloc(1, sizeof *visitor);
    struct address source;
    uint16_t port;
    if (!visitor || !address_from_socket(&source, &port, peer)) {
        free(visitor);
        fd_close(&fd);
        return;
    }
    lobby->ledger->accepted++;
    visitor->lobby = lobby;
    set_source(visitor, &source);
    LIST_INSERT_HEAD(&lobby->visitors, visitor, link);
    visitor->counted =
        ledger_enter(lobby->ledger, lobby->seat, ACCOUNT_OVERALL, settings->quota.connections);
    bool balanced = address_set_narrowest(&settings->balancers, &source).rule != NULL;
    if (!visitor->counted && ++lobby->excess > EXCESS_LIMIT) {
        fd_close(&fd);
        turn_away(visitor, REFUSED_CONNECTION_LIMIT);
    } else if (!balanced && !settings->tls) {
        serve(visitor, fd);
    } else if (!begin_arrival(visitor, fd, balanced)) {
        leave(visitor);
    }
}

void visitor_dismiss_all(struct lobby *lobby)
{
    for (struct visitor *visitor = LIST_FIRST(&lobby->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        leave(visitor);
    }
}

static bool takes_passwords(void *argument)
{
    const struct visitor *visitor = argument;
    return visitor->lobby->settings->has_passwords;
}

/* The requests of one connection may come from different clients. */
static bool count_as(struct visitor *visitor, const struct client *client)
{
    const struct lobby *lobby = visitor->lobby;
    if (visitor->client == client)
        return true;
    if (!ledger_enter(lobby->ledger, lobby->seat, client->account, client->quota.connections))
        return false;
    if (visitor->client)
        ledger_leave(lobby->ledger, lobby->seat, visitor->client->account);
    visitor->client = client;
    return true;
}

/* The client's rate comes first, so that one over its own limit can't use up everybody's. */
static enum admission charge(struct visitor *visitor, const struct client *client)
{
    const struct lobby *lobby = visitor->lobby;
    uint64_t now = clock_ms();
    if (!visitor->counted || !count_as(visitor, client))
        refuse(visitor, REFUSED_CONNECTION_LIMIT, client);
    else if (!ledger_spend(lobby->ledger, client->account, client->quota.requests_per_second,
                           now) ||
             !ledger_spend(lobby->ledger, ACCOUNT_OVERALL,
                           lobby->settings->quota.requests_per_second, now))
        refuse(visitor, REFUSED_RATE_LIMIT, client);
    else
        return ADMIT_YES;
    return ADMIT_BUSY;
}

static enum admission admit(void *argument, struct session *session,
                            const struct credentials *credentials, struct pass *pass)
{
    struct visitor *visitor = argument;
    const struct lobby *lobby = visitor->lobby;
    const struct client *client =
        settings_identify(lobby->settings, &visitor->source, credentials ? credentials->user : NULL,
                          &visitor->certificate);
    enum admission admission = client ? ADMIT_YES : ADMIT_UNKNOWN;
    if (client && client->password_hash)
        admission = checker_check(lobby->checker, client, credentials, &visitor->check, session);
    if (admission == ADMIT_UNKNOWN)
        refuse(visitor, REFUSED_UNKNOWN_CLIENT, client);
    if (admission != ADMIT_YES)
        return admission;
    checker_cancel(lobby->checker, &visitor->check);
    *pass = (struct pass){
        .network = client->rules->network,
        .ssh = client->rules->ssh,
        .binding = client->report_only ? client->rules->binding : NULL,
        .outbound = lobby->outbound,
        .client = client->name,
        .peer = visitor->source_text,
    };
    return charge(visitor, client);
}

const struct gate visitor_gate = {takes_passwords, admit, leave};
