/* DNS through the system's resolver, which alone knows the servers that a split-tunnel VPN or
 * /etc/resolver names for a domain. getaddrinfo blocks, so each query has a thread, and the caller
 * limits how many are under way. A thread shares no memory with the loop. It answers over a socket
 * pair, so it can be abandoned. */
#include "proxy/dial/dns.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

/* getaddrinfo gives no TTL. The system has a cache of its own that honours it. */
#define TTL_SECONDS 5

/* Owned by its thread. */
struct system_question {
    char name[HOST_TEXT_SIZE + 1];
    sa_family_t family;
    int fd;
};

/* The loop's side of a question. */
struct pending {
    struct dns_request *query;
    struct event *answered;
    int fd;
    LIST_ENTRY(pending) link;
};

/* What a struct dns is on macOS. */
struct system_dns {
    struct event_base *base;
    LIST_HEAD(, pending) pending;
};

static struct system_dns *system_dns_of(struct dns *dns)
{
    return (struct system_dns *)dns;
}

static void look_up(const struct system_question *question, struct dns_reply *reply)
{
    /* With no flag at all, macOS would assume AI_V4MAPPED and AI_ADDRCONFIG. */
    const struct addrinfo hints = {
        .ai_flags = AI_NUMERICSERV, .ai_family = question->family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int status = getaddrinfo(question->name, NULL, &hints, &found);
    if (status != 0) {
        if (status != EAI_NONAME && status != EAI_NODATA)
            reply->failure = "the system's resolver gave no answer";
        return;
    }
    for (const struct addrinfo *at = found; at && reply->count < DNS_ADDRESSES_MOST;
         at = at->ai_next)
        reply->count += address_from_socket(&reply->addresses[reply->count], NULL, at->ai_addr);
    freeaddrinfo(found);
}

static void *answer_question(void *argument)
{
    struct system_question *question = argument;
    struct dns_reply reply = {.ttl = TTL_SECONDS};
    look_up(question, &reply);
    /* If this fails, the loop has stopped waiting, or sees end-of-file. */
    (void)send(question->fd, &reply, sizeof reply, MSG_NOSIGNAL);
    fd_close(&question->fd);
    free(question);
    return NULL;
}

/* Takes `*fd` if it succeeds. The thread blocks every signal, to leave them to the loop. */
static bool start_thread(const char *name, sa_family_t family, int *fd)
{
    struct system_question *question = malloc(sizeof *question);
    sigset_t all, before;
    pthread_t thread;
    if (!question)
        return false;
    *question = (struct system_question){.family = family, .fd = *fd};
    text_format(question->name, sizeof question->name, "%s.", name);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, answer_question, question) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!started) {
        free(question);
        return false;
    }
    pthread_detach(thread);
    fd_take(fd);
    return true;
}

static void finish(struct pending *pending, const struct dns_reply *reply)
{
    struct dns_request *query = pending->query;
    LIST_REMOVE(pending, link);
    event_release(&pending->answered);
    fd_close(&pending->fd);
    free(pending);
    query->done(query->argument, reply);
}

static void on_answer(evutil_socket_t fd, short what, void *argument)
{
    struct dns_reply reply;
    (void)what;
    if (recv(fd, &reply, sizeof reply, 0) != (ssize_t)sizeof reply)
        reply = (struct dns_reply){.failure = "the answer of the system's resolver was lost"};
    finish(argument, &reply);
}

void dns_ask(struct dns *dns, const char *name, sa_family_t family, struct dns_request *query)
{
    static const struct dns_reply exhausted = {
        .failure = "picket is out of memory, threads or descriptors for a look-up"};
    struct pending *pending = malloc(sizeof *pending);
    int ends[2] = {-1, -1};
    query->dns = dns;
    if (!pending) {
        query->done(query->argument, &exhausted);
        return;
    }
    bool open = fd_socket_pair(SOCK_STREAM, ends);
    AUTO_FD int theirs = ends[1];
    *pending = (struct pending){query, .fd = ends[0]};
    LIST_INSERT_HEAD(&system_dns_of(dns)->pending, pending, link);
    if (open)
        pending->answered =
            event_new(system_dns_of(dns)->base, pending->fd, EV_READ, on_answer, pending);
    if (!pending->answered || event_add(pending->answered, NULL) != 0 ||
        !start_thread(name, family, &theirs))
        finish(pending, &exhausted);
}

struct dns *dns_new(struct event_base *base)
{
    struct system_dns *dns = calloc(1, sizeof *dns);
    if (dns)
        dns->base = base;
    return (struct dns *)dns;
}

void dns_free(struct dns *dns)
{
    if (!dns)
        return;
    for (struct pending *pending = LIST_FIRST(&system_dns_of(dns)->pending), *next; pending;
         pending = next) {
        next = LIST_NEXT(pending, link);
        finish(pending, &(struct dns_reply){.failure = "the lookup was abandoned"});
    }
    free(dns);
}
