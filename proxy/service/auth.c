#include "proxy/service/auth.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "proxy/service/password.h"
#include <pthread.h>
#include <unistd.h>

/* The last credentials that were checked for a client, and whether they were correct. */
struct password_cache {
    bool cached, correct;
    struct credentials credentials;
    uint64_t turn;
};

struct auth {
    const struct service_config *config;
    struct password_cache *clients;
    TAILQ_HEAD(, auth_request) queue;
    size_t queued;
    uint64_t turn;   /* counts the hashes */
    bool cache_only; /* a check that needs a hash is queued, although the thread is free */
    int wake[2];
    struct event *woken;

    /* The thread owns these from its start until it is joined. */
    pthread_t thread;
    const struct client *client; /* NULL if no thread runs */
    struct password_cache attempt;
};

static void *verify_thread(void *argument)
{
    struct auth *auth = argument;
    struct password_cache *attempt = &auth->attempt;
    attempt->correct = password_verify(auth->client->password_hash, attempt->credentials.password);
    if (!fd_write_all(auth->wake[1], "", 1))
        abort(); /* every later check would hang; the master will start another worker */
    return NULL;
}

void auth_cancel(struct auth *auth, struct auth_request *request)
{
    if (!request->session)
        return;
    TAILQ_REMOVE(&auth->queue, request, link);
    auth->queued--;
    request->session = NULL;
}

static void resume_request(struct auth *auth, struct auth_request *request)
{
    struct session *session = request->session;
    auth_cancel(auth, request);
    session_resume(session);
}

static struct password_cache *cache_of(const struct auth *auth, const struct client *client)
{
    return &auth->clients[client - auth->config->clients];
}

/* The request whose peer has gone longest without a hash; for one peer, whose client has. */
static struct auth_request *next_in_turn(const struct auth *auth)
{
    struct auth_request *next = TAILQ_FIRST(&auth->queue);
    for (struct auth_request *other = next; other; other = TAILQ_NEXT(other, link))
        if (other->peer == next->peer
                ? cache_of(auth, other->client)->turn < cache_of(auth, next->client)->turn
                : other->peer->password_turn < next->peer->password_turn)
            next = other;
    return next;
}

/* The thread has finished. Every queued session asks again, since the cache may now answer it. Then
 * the next in turn starts another thread. */
static void on_woken(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct auth *auth = argument;
    char byte;
    if (read(fd, &byte, 1) != 1 || pthread_join(auth->thread, NULL) != 0)
        return;
    *cache_of(auth, auth->client) = auth->attempt;
    auth->client = NULL;
    auth->cache_only = true;
    for (size_t left = auth->queued; left && auth->queued; left--)
        resume_request(auth, TAILQ_FIRST(&auth->queue));
    auth->cache_only = false;
    while (auth->queued && !auth->client)
        resume_request(auth, next_in_turn(auth));
}

static bool start_verify_thread(struct auth *auth, const struct client *client,
                                const struct credentials *credentials, struct peer *peer)
{
    peer_charge(peer, COST_PASSWORD, clock_ms());
    peer->password_turn = ++auth->turn;
    auth->client = client;
    auth->attempt =
        (struct password_cache){.cached = true, .credentials = *credentials, .turn = auth->turn};
    if (pthread_create(&auth->thread, NULL, verify_thread, auth) != 0)
        auth->client = NULL;
    return auth->client != NULL;
}

enum admission auth_check(struct auth *auth, const struct client *client,
                          const struct credentials *credentials, struct auth_request *request,
                          struct session *session)
{
    const struct password_cache *cached = cache_of(auth, client);
    bool same = cached->cached && credentials_equal(&cached->credentials, credentials);
    if (cached->correct || same)
        return cached->correct && same ? ADMIT_YES : ADMIT_UNKNOWN;
    /* A client's first attempt is always checked, so that many can start from one address. */
    if (cached->cached && !peer_can_afford(request->peer, COST_PASSWORD, clock_ms()))
        return ADMIT_BUSY;
    if (!auth->client && !auth->cache_only &&
        !start_verify_thread(auth, client, credentials, request->peer))
        return ADMIT_BUSY;
    if (!request->session) {
        request->session = session;
        request->client = client;
        TAILQ_INSERT_TAIL(&auth->queue, request, link);
        auth->queued++;
    }
    return ADMIT_LATER;
}

struct auth *auth_new(struct event_base *base, const struct service_config *config,
                      struct error *error)
{
    struct auth *auth = allocate(sizeof *auth, error);
    if (!auth)
        return NULL;
    *auth = (struct auth){.config = config, .wake = {-1, -1}};
    TAILQ_INIT(&auth->queue);
    auth->clients = calloc(config->client_count, sizeof *auth->clients);
    if (auth->clients && fd_pipe(auth->wake))
        auth->woken = event_new(base, auth->wake[0], EV_READ | EV_PERSIST, on_woken, auth);
    if (auth->woken && event_add(auth->woken, NULL) == 0)
        return auth;
    error_set_errno(error, "can't set up the checking of passwords");
    auth_free(auth);
    return NULL;
}

void auth_free(struct auth *auth)
{
    if (!auth)
        return;
    if (auth->client)
        pthread_join(auth->thread, NULL);
    event_release(&auth->woken);
    fd_close(&auth->wake[0]);
    fd_close(&auth->wake[1]);
    free(auth->clients);
    free(auth);
}
