#include "proxy/tunnel.h"

#include "policy/exec/ssh/ssh_rules.h"
#include "proxy/route.h"

/* One direction of a tunnel, with the inspector's functions for that direction. */
struct tunnel_flow {
    struct stream *from, *to;
    bool (*wanted)(const struct inspector *);
    void (*inspect)(struct inspector *, const void *, size_t, bool, struct finding *);
};

static bool is_inspected(const struct session *session, const struct tunnel_flow *flow)
{
    return session->route && flow->wanted(&session->route->inspector);
}

/* Returns false if the inspector found something that the rules deny. */
static bool relay_flow(struct session *session, const struct tunnel_flow *flow)
{
    while (!stream_blocked(flow->to) && is_inspected(session, flow)) {
        struct finding finding;
        stream_fill(flow->from, SESSION_INPUT_LIMIT);
        struct cursor in = stream_input(flow->from);
        flow->inspect(&session->route->inspector, in.at, in.left, flow->from->ended, &finding);
        if (!route_check_finding(session, &finding))
            return false;
        if (!finding.cleared)
            return true;
        stream_write(flow->to, in.at, finding.cleared);
        stream_consume(flow->from, finding.cleared);
    }
    while (stream_move(flow->from, flow->to, UINT64_MAX))
        continue;
    return true;
}

/* Passes a FIN on as a FIN and a reset as a reset. If a peer sent a FIN but a later write to it
 * failed, the other peer's data was lost, so that one gets a reset too. */
static enum step propagate_end(struct session *session, const struct tunnel_flow *flow)
{
    if (!stream_delivered(flow->from, flow->to))
        return STEP_WAIT;
    if (!flow->from->reset)
        stream_shut(flow->to);
    return flow->from->reset || flow->from->write_failed ? session_fail(session, flow->from)
                                                         : STEP_WAIT;
}

/* A partial ClientHello must be completed within the handshake timeout. At all other times a tunnel
 * has only the idle timeout. */
static void update_hello_deadline(struct session *session, const struct tunnel_flow *up)
{
    bool holding = is_inspected(session, up) && stream_input(up->from).left &&
                   !stream_blocked(up->to) && session->route->inspector.phase != INSPECT_RECORDS;
    bool has_deadline = session->timing && !session->watching_idle;
    if (holding && !has_deadline)
        session_deadline(session, session->proxy->timeouts.handshake);
    else if (!holding && has_deadline)
        session_watch_idle(session);
}

static enum step relay_stage(struct session *session)
{
    struct stream *client = &session->client, *server = &session->server;
    const struct tunnel_flow up = {client, server, inspect_wants_client, inspect_client};
    const struct tunnel_flow down = {server, client, inspect_wants_server, inspect_server};
    if (session->expired)
        return STEP_ABORT;
    /* The server goes first, since its answer may clear bytes of the client's. */
    if (!relay_flow(session, &down) || !relay_flow(session, &up))
        return session_fail(session, server);
    update_hello_deadline(session, &up);
    if (!is_inspected(session, &up) && !is_inspected(session, &down))
        session_drop_route(session);
    bool failed = client->reset || client->write_failed || server->reset || server->write_failed;
    if (!failed && stream_delivered(client, server) && stream_delivered(server, client))
        return STEP_CLOSE;
    enum step step = propagate_end(session, &down);
    return step == STEP_WAIT ? propagate_end(session, &up) : step;
}

enum step tunnel_start(struct session *session)
{
    const struct client_rules *rules = &session->route->rules;
    session->route->inspector = inspect_start(
        rules->network && net_rules_sni(rules->network) != SNI_OFF, ssh_rules_in_force(rules->ssh));
    session_watch_idle(session);
    return session_enter(session, relay_stage);
}
