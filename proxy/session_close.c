/* The two ways to end a session without losing what a peer has yet to read. */
#include "base/clock.h"
#include "proxy/io/sockets.h"
#include "proxy/session.h"
#include "proxy/session_log.h"

enum {
    LINGER_MS = 5000,
    POLL_MS = 20,
};

static void discard_input(struct stream *stream)
{
    do {
        stream_fill(stream, SESSION_INPUT_LIMIT);
        stream_consume(stream, stream_input(stream).left);
    } while (stream->readable && !stream->ended);
}

/* Closing with input unread would send a reset, which can overtake the answer. */
static enum step linger(struct session *session)
{
    struct stream *client = &session->client;
    discard_input(client);
    if (stream_blocked(client))
        return session->expired ? STEP_ABORT : STEP_WAIT;
    if (client->ended || client->write_failed || session->expired)
        return STEP_CLOSE;
    if (!client->shut) {
        stream_shut(client);
        session_deadline(session, LINGER_MS);
    }
    return STEP_WAIT;
}

enum step session_finish(struct session *session)
{
    forward_drop_server(session);
    session_log_close(session);
    session_watch_idle(session);
    return session_enter(session, linger);
}

/* A reset throws away what the kernel has not sent, and no event tells when it has. */
static enum step await_sent(struct session *session)
{
    struct stream *survivor = session->client.pool ? &session->client : &session->server;
    if (!survivor->pool)
        return STEP_ABORT;
    discard_input(survivor);
    bool sent = !stream_blocked(survivor) && !socket_unsent(survivor->fd);
    if (sent || survivor->reset || survivor->write_failed ||
        clock_ms() - session->active_at > LINGER_MS)
        return STEP_ABORT;
    if (!session->timing)
        session_deadline(session, POLL_MS);
    return STEP_WAIT;
}

enum step session_fail(struct session *session, struct stream *failed)
{
    stream_abort(failed);
    session_deadline(session, 0);
    session->active_at = clock_ms();
    return session_enter(session, await_sent);
}
