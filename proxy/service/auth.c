#include "proxy/service/auth.h"

#include "base/event.h"
#include "base/fd.h"
#include "proxy/service/password.h"
#include <pthread.h>
#include <unistd.h>

/* The last credentials that were checked for a client, and whether they were correct. */
struct password_cache {
    bool cached, correct;
    struct credentials credentials;
};

struct auth {
    const struct service_config *config;
    struct password_cache *clients;
    TAILQ_HEAD(, auth_request) queue;
    size_t queued;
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

/* The thread has finished. Every queued session asks again, in order, and the first whose password
 * is not in the cache starts the next thread. */
static void on_woken(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct auth *auth = argument;
    char byte;
    if (read(fd, &byte, 1) != 1 || pthread_join(auth->thread, NULL) != 0)
        return;
    auth->clients[auth->client - auth->config->clients] = auth->attempt;
    auth->client = NULL;
    for (size_t left = auth->queued; left && auth->queued; left--) {
        struct session *session = TAILQ_FIRST(&auth->queue)->session;
        auth_cancel(auth, TAILQ_FIRST(&auth->queue));
        session_resume(session);
    }
}

static bool start_verify_thread(struct auth *auth, const struct client *client,
                                const struct credentials *credentials)
{
    auth->client = client;
    auth->attempt = (struct password_cache){.cached = true, .credentials = *credentials};
    if (pthread_create(&auth->thread, NULL, verify_thread, auth) != 0)
        auth->client = NULL;
    return auth->client != NULL;
}

enum admission auth_check(struct auth *auth, const struct client *client,
                          const struct credentials *credentials, struct auth_request *request,
                          struct session *session)
{
    const struct password_cache *cached = &auth->clients[client - auth->config->clients];
    bool same = cached->cached && credentials_equal(&cached->credentials, credentials);
    if (cached->correct || same)
        return cached->correct && same ? ADMIT_YES : ADMIT_UNKNOWN;
    if (!auth->client && !start_verify_thread(auth, client, credentials))
        return ADMIT_BUSY;
    if (!request->session) {
        request->session = session;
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
