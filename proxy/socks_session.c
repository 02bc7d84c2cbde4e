#include "proxy/socks_session.h"

#include "proxy/http_session.h"
#include "proxy/route.h"

static void send_pair(struct session *session, uint8_t version, uint8_t value)
{
    const uint8_t bytes[] = {version, value};
    stream_write(&session->client, bytes, sizeof bytes);
}

/* The bound address is always 0.0.0.0:0. No client needs the real one, which would reveal an
 * address of the host. */
static void send_reply(struct session *session, enum socks_code code)
{
    const uint8_t bytes[10] = {SOCKS_VERSION, (uint8_t)code, 0, SOCKS_IPV4};
    stream_write(&session->client, bytes, sizeof bytes);
}

static enum step socks_send_refusal(struct session *session, struct reply reply, const char *text)
{
    (void)text;
    send_reply(session, reply.socks);
    return session_finish(session);
}

static enum step socks_send_success(struct session *session)
{
    send_reply(session, SOCKS_SUCCEEDED);
    return http_enter_tunnel(session);
}

static const struct frontend_ops socks_frontend = {LAYER_SOCKS, .refuse = socks_send_refusal,
                                                   .connected = socks_send_success};

static struct cursor next_message(struct session *session)
{
    stream_fill(&session->client, SESSION_INPUT_LIMIT);
    return stream_input(&session->client);
}

static void consume_to(struct session *session, struct cursor rest)
{
    stream_consume(&session->client, stream_input(&session->client).left - rest.left);
}

static enum step await_more(const struct session *session)
{
    return session->client.ended || session->expired ? STEP_CLOSE : STEP_WAIT;
}

static enum step await_admission(const struct session *session)
{
    return session->client.reset || session->expired ? STEP_CLOSE : STEP_WAIT;
}

static enum step read_request(struct session *session)
{
    struct cursor in = next_message(session);
    struct socks_request request;
    struct error error;
    enum parse_status status = socks_parse_request(&request, &in, &error);
    if (status == PARSE_INCOMPLETE)
        return await_more(session);
    if (status == PARSE_INVALID) {
        sink_debug(session->proxy->sink, "refused a SOCKS5 request: %s", error.text);
        return socks_send_refusal(session, (struct reply){.socks = request.refusal}, NULL);
    }
    if (session->route->admission != ADMIT_YES)
        return socks_send_refusal(session, (struct reply){.socks = SOCKS_FAILED}, NULL);
    consume_to(session, in);
    session->route->target = request.target;
    session->route->frontend = &socks_frontend;
    return route_decide(session);
}

static enum step read_login(struct session *session)
{
    struct cursor in = next_message(session);
    struct credentials credentials;
    enum parse_status status = socks_parse_login(&credentials, &in);
    if (status == PARSE_INCOMPLETE)
        return await_more(session);
    enum admission admission =
        status == PARSE_DONE ? session_admit(session, &credentials) : ADMIT_UNKNOWN;
    if (admission == ADMIT_LATER)
        return await_admission(session);
    send_pair(session, SOCKS_LOGIN_VERSION, admission == ADMIT_UNKNOWN);
    if (admission == ADMIT_UNKNOWN)
        return session_finish(session);
    consume_to(session, in);
    return session_enter(session, read_request);
}

/* A client that offers only password authentication may use it, even if no password is required. */
static enum socks_method choose_method(struct session *session, struct socks_greeting offered)
{
    const struct auth_ops *auth_ops = session->proxy->auth_ops;
    if (offered.password && (!offered.anonymous || auth_ops->takes_passwords(session->conn)))
        return SOCKS_PASSWORD;
    if (offered.anonymous && session_admit(session, NULL) != ADMIT_UNKNOWN)
        return SOCKS_ANONYMOUS;
    return SOCKS_NO_METHOD;
}

enum step socks_start(struct session *session)
{
    struct cursor in = next_message(session);
    struct socks_greeting greeting;
    if (socks_parse_greeting(&greeting, &in) != PARSE_DONE)
        return await_more(session);
    enum socks_method method = choose_method(session, greeting);
    send_pair(session, SOCKS_VERSION, (uint8_t)method);
    if (method == SOCKS_NO_METHOD)
        return session_finish(session);
    consume_to(session, in);
    return session_enter(session, method == SOCKS_PASSWORD ? read_login : read_request);
}
