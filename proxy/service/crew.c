#include "proxy/service/crew.h"

#include "base/fd.h"
#include "base/text.h"
#include "cli/cli.h"
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    LINE_LIMIT = 1 << 20,
};

static void member_free(struct member *member)
{
    LIST_REMOVE(member, link);
    member->crew->seated[member->seat] = false;
    if (member->readable)
        event_free(member->readable);
    fd_close(&member->channel);
    buffer_free(&member->heard);
    free(member);
}

/* A worker's channel closes as it exits, so the signal changes nothing unless it misbehaves. */
static void bury(struct member *member)
{
    struct crew *crew = member->crew;
    int status = 0;
    kill(member->pid, SIGKILL);
    while (waitpid(member->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    ledger_clear_seat(crew->ledger, member->seat);
    crew->ledger->workers--;
    crew->on_end(crew->context, member, status);
    member_free(member);
}

static void note_news(struct member *member, const char *line)
{
    if (text_starts(line, WORKER_READY) && member->state == MEMBER_STARTING)
        member->state = MEMBER_SERVING;
    if (text_starts(line, WORKER_RETIRED) && member->state == MEMBER_TOLD)
        member->state = MEMBER_RETIRED;
}

/* Passes on each run of records in one piece, and keeps what follows the last whole line. */
static void take_lines(struct member *member)
{
    const struct crew *crew = member->crew;
    char *text = member->heard.data, *limit = text + member->heard.size, *run = text, *line = text;
    for (char *end; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
        if (*line == '{')
            continue;
        crew->on_records(crew->context, run, (size_t)(line - run));
        note_news(member, line);
        run = end + 1;
    }
    crew->on_records(crew->context, run, (size_t)(line - run));
    memmove(text, line, (size_t)(limit - line));
    buffer_truncate(&member->heard, (size_t)(limit - line));
    if (!member->heard.size)
        buffer_free(&member->heard); /* old workers can be many, and are mostly silent */
}

static void on_readable(evutil_socket_t channel, short what, void *argument)
{
    (void)what;
    struct member *member = argument;
    char bytes[READ_SIZE];
    ssize_t size = read(channel, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0)
        buffer_add(&member->heard, bytes, (size_t)size);
    if (size <= 0 || member->heard.failed)
        bury(member);
    else
        take_lines(member);
}

static _Noreturn void become_worker(struct crew *crew, const struct worker_start *start)
{
    struct error error;
    /* Until this is done, the loop's kernel state is still shared with the master. */
    if (event_reinit(crew->base) != 0)
        _exit(cli_error("can't start a worker"));
    for (struct member *member = LIST_FIRST(&crew->members), *next; member; member = next) {
        next = LIST_NEXT(member, link);
        member_free(member);
    }
    crew->on_fork(crew->context);
    exit(worker_run(start, &error) ? 0 : cli_fail(&error));
}

static struct member *member_new(struct crew *crew, int channel, struct error *error)
{
    unsigned seat = 0;
    while (seat < LEDGER_SEATS && crew->seated[seat])
        seat++;
    struct member *member = seat < LEDGER_SEATS ? malloc(sizeof *member) : NULL;
    if (!member) {
        error_set(error, seat < LEDGER_SEATS ? "out of memory"
                                             : "too many workers from earlier reloads still have "
                                               "tunnels open; wait, or restart");
        fd_close(&channel);
        return NULL;
    }
    *member = (struct member){.crew = crew, .seat = seat, .channel = channel};
    member->heard.limit = LINE_LIMIT;
    crew->seated[seat] = true;
    LIST_INSERT_HEAD(&crew->members, member, link);
    member->readable = event_new(crew->base, channel, EV_READ | EV_PERSIST, on_readable, member);
    if (member->readable && event_add(member->readable, NULL) == 0)
        return member;
    error_set_errno(error, "can't watch a worker");
    member_free(member);
    return NULL;
}

bool crew_hire(struct crew *crew, struct worker_start start, unsigned generation,
               struct error *error)
{
    int pair[2];
    sigset_t all, usual;
    if (!fd_socket_pair(SOCK_STREAM, pair))
        return fail_errno(error, "can't make a channel to a worker");
    AUTO_FD int theirs = pair[1];
    struct member *member = member_new(crew, pair[0], error);
    if (!member)
        return false;
    member->index = start.index;
    member->generation = generation;
    start.seat = member->seat;
    start.channel = theirs;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    member->pid = fork();
    if (member->pid == 0)
        become_worker(crew, &start);
    bool started = member->pid > 0 || fail_errno(error, "can't start a worker");
    sigprocmask(SIG_SETMASK, &usual, NULL);
    if (started)
        crew->ledger->workers++;
    else
        member_free(member);
    return started;
}

static bool belongs_to(const struct member *member, unsigned generation)
{
    return !generation || member->generation == generation;
}

void crew_order(struct crew *crew, unsigned generation, enum order order)
{
    const char byte = (char)order;
    for (struct member *member = LIST_FIRST(&crew->members); member;
         member = LIST_NEXT(member, link)) {
        if (!belongs_to(member, generation))
            continue;
        member->state = MEMBER_TOLD;
        if (write(member->channel, &byte, 1) != 1)
            kill(member->pid, SIGTERM);
    }
}

size_t crew_count(const struct crew *crew, unsigned generation, enum member_state state)
{
    size_t count = 0;
    for (struct member *member = LIST_FIRST(&crew->members); member;
         member = LIST_NEXT(member, link)) {
        count += belongs_to(member, generation) && member->state == state;
    }
    return count;
}

bool crew_has(const struct crew *crew, unsigned generation, unsigned index)
{
    for (struct member *member = LIST_FIRST(&crew->members); member;
         member = LIST_NEXT(member, link)) {
        if (belongs_to(member, generation) && member->index == index)
            return true;
    }
    return false;
}

bool crew_has_older(const struct crew *crew, unsigned generation)
{
    for (struct member *member = LIST_FIRST(&crew->members); member;
         member = LIST_NEXT(member, link)) {
        if (member->generation < generation)
            return true;
    }
    return false;
}

void crew_disband(struct crew *crew)
{
    for (struct member *member = LIST_FIRST(&crew->members), *next; member; member = next) {
        next = LIST_NEXT(member, link);
        member->state = MEMBER_TOLD;
        bury(member);
    }
}
