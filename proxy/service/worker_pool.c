#include "proxy/service/worker_pool.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/service/log.h"
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    LINE_LIMIT = 1 << 20,
    LATE_MS = 3 * WORKER_HEARTBEAT_MS,
    STOPPED_MS = 2 * WORKER_HEARTBEAT_MS,
    HUNG_MS = 15 * WORKER_HEARTBEAT_MS, /* long, since a busy machine can starve a sound worker */
};

static void worker_free(struct worker *worker)
{
    LIST_REMOVE(worker, link);
    worker->pool->slot_used[worker->slot] = false;
    event_release(&worker->readable);
    fd_close(&worker->channel);
    buffer_free(&worker->input);
    free(worker);
}

/* Called when a worker's channel has closed, which normally means that it has exited. SIGKILL makes
 * sure, so that waitpid can't block on a worker that misbehaves. */
static void worker_reap(struct worker *worker)
{
    struct worker_pool *pool = worker->pool;
    int status = 0;
    kill(worker->pid, SIGKILL);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    pool->stats->workers--;
    pool->on_reaped(pool->context, worker, status);
    stats_clear_slot(pool->stats, worker->slot);
    worker_free(worker);
}

static void handle_status_line(struct worker *worker, const char *line)
{
    if (text_starts(line, WORKER_READY) && worker->state == WORKER_STATE_STARTING)
        worker->state = WORKER_STATE_SERVING;
    if (text_starts(line, WORKER_RETIRED) && worker->state == WORKER_STATE_STOPPING)
        worker->state = WORKER_STATE_RETIRED;
}

static void pass_records(struct worker *worker, const char *start, const char *end, uint64_t count)
{
    worker->records += count;
    if (count)
        worker->pool->on_records(worker->pool->context, start, (size_t)(end - start), count);
}

/* Passes on consecutive audit records in one call, and handles the other lines between them. */
bool worker_take_input(struct worker *worker, const char *bytes, size_t size)
{
    const struct worker_pool *pool = worker->pool;
    size_t searched = worker->input.size;
    buffer_add(&worker->input, bytes, size);
    if (worker->input.failed || worker->input.size > LINE_LIMIT)
        return false;
    if (!memchr(worker->input.data + searched, '\n', size))
        return true;
    char *text = worker->input.data, *limit = text + worker->input.size, *run = text, *line = text;
    uint64_t count = 0;
    for (char *end; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
        if (!text_is_printable(line, (size_t)(end - line))) {
            pass_records(worker, run, line, count);
            return false;
        }
        if (*line == '{') {
            count++;
            continue;
        }
        pass_records(worker, run, line, count);
        if (*line == '[' || text_starts(line, WORKER_FAILED))
            pool->on_message(pool->context, line, (size_t)(end + 1 - line));
        else
            handle_status_line(worker, line);
        run = end + 1;
        count = 0;
    }
    pass_records(worker, run, line, count);
    memmove(text, line, (size_t)(limit - line));
    buffer_truncate(&worker->input, (size_t)(limit - line));
    if (!worker->input.size)
        buffer_free(&worker->input); /* retired workers can be many, and are mostly idle */
    return true;
}

static void on_readable(evutil_socket_t channel, short what, void *argument)
{
    (void)what;
    struct worker *worker = argument;
    char bytes[READ_SIZE];
    ssize_t size = read(channel, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0 || !worker_take_input(worker, bytes, (size_t)size))
        worker_reap(worker);
}

/* The master prints the error, since a write to standard error could block. */
static void report_failure(int channel, const struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    log_format_failure(error, &line);
    if (line.failed || !fd_write_all(channel, line.data, line.size))
        return; /* the master still reports the exit */
}

static _Noreturn void become_worker(struct worker_pool *pool, const struct worker_start *start)
{
    struct error error;
    /* Until event_reinit, the child shares the loop's epoll or kqueue state with the master. */
    if (event_reinit(pool->base) != 0) {
        error_set(&error, "can't start a worker");
        report_failure(start->channel, &error);
        _exit(EXIT_FAILURE);
    }
    for (struct worker *worker = LIST_FIRST(&pool->workers), *next; worker; worker = next) {
        next = LIST_NEXT(worker, link);
        worker_free(worker);
    }
    pool->on_fork(pool->context);
    if (worker_run(start, &error))
        exit(EXIT_SUCCESS);
    report_failure(start->channel, &error);
    exit(EXIT_FAILURE);
}

static struct worker *worker_new(struct worker_pool *pool, int channel, struct error *error)
{
    unsigned slot = 0;
    while (slot < STATS_SLOTS && pool->slot_used[slot])
        slot++;
    struct worker *worker = slot < STATS_SLOTS ? malloc(sizeof *worker) : NULL;
    if (!worker) {
        error_set(error, slot < STATS_SLOTS ? "out of memory"
                                            : "too many workers from earlier reloads still have "
                                              "tunnels open; wait, or restart");
        fd_close(&channel);
        return NULL;
    }
    *worker = (struct worker){.pool = pool, .slot = slot, .channel = channel};
    pool->slot_used[slot] = true;
    LIST_INSERT_HEAD(&pool->workers, worker, link);
    worker->readable = event_new(pool->base, channel, EV_READ | EV_PERSIST, on_readable, worker);
    if (worker->readable && event_add(worker->readable, NULL) == 0)
        return worker;
    error_set_errno(error, "can't watch a worker");
    worker_free(worker);
    return NULL;
}

bool worker_pool_spawn(struct worker_pool *pool, struct worker_start start, unsigned generation,
                       struct error *error)
{
    int pair[2];
    sigset_t all, old_mask;
    if (!fd_socket_pair(SOCK_STREAM, pair))
        return fail_errno(error, "can't make a channel to a worker");
    AUTO_FD int theirs = pair[1];
    struct worker *worker = worker_new(pool, pair[0], error);
    if (!worker)
        return false;
    worker->index = start.index;
    worker->generation = generation;
    start.slot = worker->slot;
    start.channel = theirs;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old_mask);
    worker->pid = fork();
    if (worker->pid == 0)
        become_worker(pool, &start);
    bool started = worker->pid > 0 || fail_errno(error, "can't start a worker");
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    if (started)
        pool->stats->workers++;
    else
        worker_free(worker);
    return started;
}

static bool belongs_to(const struct worker *worker, unsigned generation)
{
    return !generation || worker->generation == generation;
}

void worker_pool_command(struct worker_pool *pool, unsigned generation, enum worker_command command)
{
    const char byte = (char)command;
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        if (!belongs_to(worker, generation))
            continue;
        worker->state = WORKER_STATE_STOPPING;
        if (write(worker->channel, &byte, 1) != 1)
            kill(worker->pid, SIGTERM);
    }
}

void worker_pool_send(struct worker_pool *pool, unsigned generation, enum worker_command command,
                      const void *data, size_t size)
{
    char byte = (char)command;
    const struct iovec parts[] = {{&byte, 1}, {(void *)data, size}};
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        if (worker->generation == generation &&
            writev(worker->channel, parts, COUNT_OF(parts)) != (ssize_t)(1 + size))
            kill(worker->pid, SIGKILL);
    }
}

size_t worker_pool_count(const struct worker_pool *pool, unsigned generation,
                         enum worker_state state)
{
    size_t count = 0;
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        count += belongs_to(worker, generation) && worker->state == state;
    }
    return count;
}

bool worker_pool_has(const struct worker_pool *pool, unsigned generation, unsigned index)
{
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        if (belongs_to(worker, generation) && worker->index == index)
            return true;
    }
    return false;
}

bool worker_pool_has_older(const struct worker_pool *pool, unsigned generation)
{
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        if (worker->generation < generation)
            return true;
    }
    return false;
}

static bool is_stopped(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid == pid;
}

/* Time is counted in calls and not by the clock, so that no worker is blamed for a pause of the
 * whole service, as under Ctrl-Z or a frozen cgroup. */
size_t worker_pool_check(struct worker_pool *pool, unsigned generation, uint64_t interval_ms)
{
    size_t answering = 0;
    for (struct worker *worker = LIST_FIRST(&pool->workers); worker;
         worker = LIST_NEXT(worker, link)) {
        uint64_t heartbeats = pool->stats->by_slot[worker->slot].heartbeats;
        worker->silent_ms = heartbeats == worker->heartbeats ? worker->silent_ms + interval_ms : 0;
        worker->heartbeats = heartbeats;
        bool stopped = is_stopped(worker->pid);
        if (worker->silent_ms >= (stopped ? STOPPED_MS : HUNG_MS)) {
            worker->hung = true;
            kill(worker->pid, SIGKILL);
        }
        answering += worker->generation == generation && worker->state == WORKER_STATE_SERVING &&
                     !stopped && !worker->hung && worker->silent_ms < LATE_MS;
    }
    return answering;
}

void worker_pool_kill_all(struct worker_pool *pool)
{
    for (struct worker *worker = LIST_FIRST(&pool->workers), *next; worker; worker = next) {
        next = LIST_NEXT(worker, link);
        worker->state = WORKER_STATE_STOPPING;
        worker_reap(worker);
    }
}
