#include "proxy/service/checker.h"

#include "base/fd.h"
#include "proxy/service/password.h"
#include <event2/event.h>
#include <pthread.h>
#include <unistd.h>

/* What is known of one client's password. */
struct knowledge {
    bool known, right;
    struct credentials credentials;
};

struct checker {
    const struct settings *settings;
    struct knowledge *clients;
    TAILQ_HEAD(, check) queue;
    size_t queued;
    int wake[2];
    struct event *woken;

    /* The thread has these from its start until it is joined. */
    pthread_t thread;
    const struct client *client; /* NULL if no thread runs */
    struct knowledge trial;
};

static void *run_trial(void *argument)
{
    struct checker *checker = argument;
    struct knowledge *trial = &checker->trial;
    trial->right = password_verify(checker->client->password_hash, trial->credentials.password);
    if (!fd_write_all(checker->wake[1], "", 1))
        abort(); /* every later check would hang; the master will start another worker */
    return NULL;
}

void checker_cancel(struct checker *checker, struct check *check)
{
    if (!check->session)
        return;
    TAILQ_REMOVE(&checker->queue, check, link);
    checker->queued--;
    check->session = NULL;
}

/* Each that waited asks again, in order, and the first that is still in doubt starts a thread. */
static void on_woken(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct checker *checker = argument;
    char byte;
    if (read(fd, &byte, 1) != 1 || pthread_join(checker->thread, NULL) != 0)
        return;
    checker->clients[checker->client - checker->settings->clients] = checker->trial;
    checker->client = NULL;
    for (size_t left = checker->queued; left && checker->queued; left--) {
        struct session *session = TAILQ_FIRST(&checker->queue)->session;
        checker_cancel(checker, TAILQ_FIRST(&checker->queue));
        session_resume(session);
    }
}

static bool start_trial(struct checker *checker, const struct client *client,
                        const struct credentials *credentials)
{
    checker->client = client;
    checker->trial = (struct knowledge){.known = true, .credentials = *credentials};
    if (pthread_create(&checker->thread, NULL, run_trial, checker) != 0)
        checker->client = NULL;
    return checker->client != NULL;
}

enum admission checker_check(struct checker *checker, const struct client *client,
                             const struct credentials *credentials, struct check *check,
                             struct session *session)
{
    const struct knowledge *known = &checker->clients[client - checker->settings->clients];
    bool same = known->known && credentials_equal(&known->credentials, credentials);
    if (known->right || same)
        return known->right && same ? ADMIT_YES : ADMIT_UNKNOWN;
    if (!checker->client && !start_trial(checker, client, credentials))
        return ADMIT_BUSY;
    if (!check->session) {
        check->session = session;
        TAILQ_INSERT_TAIL(&checker->queue, check, link);
        checker->queued++;
    }
    return ADMIT_LATER;
}

struct checker *checker_new(struct event_base *base, const struct settings *settings,
                            struct error *error)
{
    struct checker *checker = malloc(sizeof *checker);
    if (!checker) {
        error_set(error, "out of memory");
        return NULL;
    }
    *checker = (struct checker){.settings = settings, .wake = {-1, -1}};
    TAILQ_INIT(&checker->queue);
    checker->clients = calloc(settings->client_count, sizeof *checker->clients);
    if (checker->clients && fd_pipe(checker->wake))
        checker->woken = event_new(base, checker->wake[0], EV_READ | EV_PERSIST, on_woken, checker);
    if (checker->woken && event_add(checker->woken, NULL) == 0)
        return checker;
    error_set_errno(error, "can't set up the checking of passwords");
    checker_free(checker);
    return NULL;
}

void checker_free(struct checker *checker)
{
    if (!checker)
        return;
    if (checker->client)
        pthread_join(checker->thread, NULL);
    if (checker->woken)
        event_free(checker->woken);
    fd_close(&checker->wake[0]);
    fd_close(&checker->wake[1]);
    free(checker->clients);
    free(checker);
}
