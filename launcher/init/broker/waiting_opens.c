#include "launcher/init/broker/waiting_opens.h"

#include "base/clock.h"
#include "base/fd.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/target.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#define LONGEST_PAUSE_MS 50
#define WAIT_PER_PAUSE 8
/* Reading a caller's signals is most of a retry's cost, so in a crowd the callers take turns. */
#define SIGNAL_CHECKS_PER_RETRY 16

struct waiter {
    struct waiter *next;
    struct notification call;
    struct opening opening;
    int fd, result;
    bool done;
    unsigned retries;
    uint64_t process_signals; /* that were pending at the last check */
};

struct waited_file {
    struct waited_file *next;
    int fd;
    struct stat status;
    struct waiter *waiters;
    unsigned count;
};

/* A signal for the whole process may go to another thread, and then must not restart this one. The
 * kernel prefers the leader, so a signal that no other thread has taken since the last check is the
 * leader's. */
static bool signal_is_due(struct waiter *waiter)
{
    struct caller_signals signals;
    if (notify_signals(&waiter->call, &signals) != 0)
        return false;
    uint64_t lasting = signals.leader ? signals.process & waiter->process_signals : 0;
    waiter->process_signals = signals.process;
    return (signals.thread | (signals.alone ? signals.process : lasting)) != 0;
}

/* A caller that has died must not count as a writer. */
static void open_for_waiters(const struct waited_file *file)
{
    struct descriptor_name name = own_descriptor_name(file->fd);
    for (struct waiter *waiter = file->waiters; waiter; waiter = waiter->next) {
        waiter->result = notify_is_waiting(&waiter->call)
                             ? opening_try(AT_FDCWD, name.text, &waiter->opening, &waiter->fd)
                             : ESRCH;
        waiter->done = !opening_would_block(&waiter->opening, waiter->result);
        if (!waiter->done)
            return;
    }
}

static void check_caller(struct waiter *waiter)
{
    struct caller_cache cache = {0};
    waiter->call.cache = &cache;
    waiter->done = !notify_is_waiting(&waiter->call) || signal_is_due(waiter);
    waiter->result = NOTIFY_RESTART;
    waiter->call.cache = NULL;
    notify_forget_callers(&cache);
}

static void retry_file(struct waited_file *file)
{
    unsigned turns = file->count / SIGNAL_CHECKS_PER_RETRY + 1;
    open_for_waiters(file);
    for (struct waiter **link = &file->waiters, *waiter; (waiter = *link);) {
        if (!waiter->done && waiter->retries++ % turns == 0)
            check_caller(waiter);
        if (!waiter->done) {
            link = &waiter->next;
            continue;
        }
        if (waiter->result == 0)
            waiter->result = opening_hand_over(&waiter->call, &waiter->opening, waiter->fd);
        notify_answer(&waiter->call, waiter->result);
        *link = waiter->next;
        file->count--;
        free(waiter);
    }
}

static void retry_all(struct waiting_opens *waiting)
{
    for (struct waited_file **link = &waiting->files, *file; (file = *link);) {
        retry_file(file);
        if (file->waiters) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        fd_close(&file->fd);
        free(file);
    }
}

void waiting_opens_retry(struct waiting_opens *waiting)
{
    pthread_mutex_lock(&waiting->lock);
    retry_all(waiting);
    pthread_mutex_unlock(&waiting->lock);
}

int waiting_opens_tick(struct waiting_opens *waiting)
{
    pthread_mutex_lock(&waiting->lock);
    uint64_t now = waiting->files ? clock_ms() : 0;
    if (waiting->files && now >= waiting->due_ms) {
        uint64_t pause = (now - waiting->newest_ms) / WAIT_PER_PAUSE + 1;
        waiting->due_ms = now + (pause < LONGEST_PAUSE_MS ? pause : LONGEST_PAUSE_MS);
        retry_all(waiting);
    }
    int timeout = waiting->files ? (int)(waiting->due_ms - now) : -1;
    pthread_mutex_unlock(&waiting->lock);
    return timeout;
}

/* The init needs a descriptor for each file, and for a moment one for each of its writers. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Takes *fd if the file is new. Returns NULL and sets errno on failure. */
static struct waited_file *find_or_add_file(struct waiting_opens *waiting, int *fd)
{
    struct stat status;
    struct waited_file *file;
    if (fstat(*fd, &status) != 0)
        return NULL;
    for (file = waiting->files; file; file = file->next)
        if (same_file(&file->status, &status))
            return file;
    if (!(file = malloc(sizeof *file)))
        return NULL;
    *file = (struct waited_file){waiting->files, fd_take(fd), status};
    return waiting->files = file;
}

static int add_waiter(struct waited_file *file, const struct notification *call,
                      const struct opening *opening)
{
    struct waiter **last = &file->waiters;
    while (*last)
        last = &(*last)->next;
    if (!(*last = malloc(sizeof **last)))
        return ENOMEM;
    **last = (struct waiter){.call = *call, .opening = *opening, .retries = file->count++};
    /* The file is reopened through its descriptor's symlink. */
    (*last)->opening.flags &= ~(O_NOFOLLOW | O_CREAT);
    (*last)->opening.resolve = 0;
    return NOTIFY_ANSWERED;
}

int waiting_opens_add(const struct notification *call, int file, const struct opening *opening)
{
    struct waiting_opens *waiting = &call->broker->waiting;
    raise_descriptor_limit();
    pthread_mutex_lock(&waiting->lock);
    struct waited_file *waited = find_or_add_file(waiting, &file);
    int result = waited ? add_waiter(waited, call, opening) : errno;
    waiting->newest_ms = waiting->due_ms = clock_ms();
    pthread_mutex_unlock(&waiting->lock);
    fd_close(&file);
    broker_wake_main_thread();
    return result;
}
