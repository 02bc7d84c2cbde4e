#include "launcher/linux/gateway/session/dialer.h"

#include "base/fd.h"
#include "policy/net/proxy_url.h"
#include "proxy/dial/outbound.h"
#include "proxy/io/stream.h"
#include "proxy/service/linux/confinement.h"

struct dialer {
    const struct ssh_hop *hop;
    int link;
    int pair[2]; /* for relaying, made before the confinement */
    struct stream_pool pool;
    struct stream server, ssh;
    bool connected;
    struct error *error;
};

static void relay_flow(struct stream *from, struct stream *to)
{
    while (stream_move(from, to, UINT64_MAX))
        continue;
    if (!to->shut && stream_delivered(from, to))
        stream_shut(to);
}

static void relay_streams(struct dialer *dialer)
{
    struct stream *server = &dialer->server, *ssh = &dialer->ssh;
    relay_flow(server, ssh);
    relay_flow(ssh, server);
    if ((server->shut && ssh->shut) || ssh->write_failed || !stream_watch(server) ||
        !stream_watch(ssh))
        event_base_loopbreak(dialer->pool.base);
}

static void on_stream_event(evutil_socket_t fd, short what, void *argument)
{
    struct dialer *dialer = argument;
    stream_ready(fd == dialer->server.fd ? &dialer->server : &dialer->ssh, what);
    relay_streams(dialer);
}

/* ssh gets the socket itself, unless TLS to a parent lies on it or the server's first bytes came
 * with the parent's reply. */
static void pass_connection(struct dialer *dialer, struct stream *stream)
{
    bool relays = stream_transport(stream) || stream_input(stream).left;
    dialer->connected = channel_send(dialer->link, WORKER_AGREES, NULL, 0,
                                     relays ? &dialer->pair[1] : &stream->fd, 1, dialer->error);
    fd_close(&dialer->pair[1]);
    if (!dialer->connected || !relays) {
        event_base_loopbreak(dialer->pool.base);
        return;
    }
    stream_take(&dialer->server, &dialer->pool, stream, dialer);
    stream_open(&dialer->ssh, &dialer->pool, dialer->pair[0], dialer);
    relay_streams(dialer);
}

static void on_dialled(void *argument, const struct dial_result *result)
{
    struct dialer *dialer = argument;
    const struct endpoint *target = &dialer->hop->host.real;
    if (result->status == DIAL_CONNECTED) {
        pass_connection(dialer, result->stream);
        return;
    }
    if (result->status == DIAL_DENIED)
        hop_deny(dialer->hop, &result->verdict, dialer->error);
    else
        error_set(dialer->error, "ssh can't reach %s port %u: %s", target->host.text, target->port,
                  result->detail ? result->detail : "the connection failed");
    event_base_loopbreak(dialer->pool.base);
}

static bool dial_hop(const struct ssh_session *session, void *hop, int link, struct error *error)
{
    const struct ruleset *ruleset = &session->ruleset;
    struct dialer dialer = {hop, link, .pool = {event_base_new(), on_stream_event}, .error = error};
    const struct dial_request request = {ruleset->network, dialer.hop->host.real,
                                         .timeout_ms = session->request.connect_seconds * 1000U};
    if (!dialer.pool.base || !fd_socket_pair(SOCK_STREAM, dialer.pair))
        return fail_errno(error, "the SSH gateway can't make a socket");
    struct outbound *outbound =
        outbound_new(dialer.pool.base, ruleset->policy, &ruleset->context, &session->sink, error);
    if (!outbound || !outbound_preload(outbound, error) ||
        !confinement_enter("the SSH gateway's dialer", &session->sink, error))
        return false;
    if (!outbound_dial(outbound, &request, on_dialled, &dialer))
        return fail_memory(error);
    error_set(error, "the SSH gateway's event loop failed");
    event_base_dispatch(dialer.pool.base);
    return dialer.connected;
}

static bool limits_addresses(const struct policy_network *network)
{
    return network->denied_addresses.count || network->allowed_countries.count ||
           network->denied_countries.count || network->denied_asns.count ||
           proxy_url_is_set(network->parent_proxy.text);
}

bool dialer_connect(const struct ssh_session *session, const struct ssh_hop *hop, int *socket,
                    struct error *error)
{
    static const struct verdict unchecked = {
        .kind = KIND_URL,
        .rule = "ssh.mode",
        .reason = "its ProxyCommand would bypass the rules on addresses, or network.parentProxy",
        .advice = "use ProxyJump for this host, or no ProxyCommand"};
    struct message answer;
    *socket = -1;
    if (hop->proxy_command)
        return !limits_addresses(&session->ruleset.policy->network) ||
               hop_deny(hop, &unchecked, error);
    if (!session_run_worker(session, &(struct worker_job){dial_hop, (void *)hop, {-1, -1, -1, -1}},
                            &answer, error))
        return false;
    if (answer.fd_count == 1)
        *socket = fd_take(&answer.fds[0]);
    message_release(&answer);
    return *socket >= 0 || fail(error, "the SSH gateway got no connection");
}
