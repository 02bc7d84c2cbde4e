#include "launcher/init/broker/broker.h"

#include "launcher/init/broker/filter.h"
#include "launcher/init/broker/handlers.h"
#include "launcher/init/broker/nested.h"
#include "launcher/init/broker/questions.h"
#include "launcher/init/exec/exec_check.h"
#include "policy/snapshot.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Linux 6.6: caller and broker take turns on one processor, which saves most of a call's cost. */
#define NOTIFY_SET_FLAGS _IOW('!', 4, uint64_t)
#define NOTIFY_SYNC_WAKE_UP 1UL

#define MOST_THREADS 4
#define CALLS_BETWEEN_LOAD_CHECKS 32
#define SPARE_TURNS_BEFORE_REST 16

enum locking {
    LOCK_NONE,
    LOCK_SHARED,
    LOCK_EXCLUSIVE
};

/* The broker would bypass a program's own Landlock rules, so we report no Landlock. */
static int handle_landlock(struct notification *call)
{
    return call->broker->flags & LOCKDOWN_BROKERS ? EOPNOTSUPP : NOTIFY_CONTINUE;
}

/* The filter could refuse it alone, but then the user would not be told. */
static int handle_user_namespace(struct notification *call)
{
    sink_record(call->broker->sink, &(struct record){.notice = NOTICE_NAMESPACE,
                                                     .subject = call->trap->name,
                                                     .pid = (uint32_t)call->thread});
    return EPERM;
}

/* A picket in a nested sandbox has a policy of its own, and so gets none. */
static int hand_out_snapshot(struct notification *call)
{
    if (!nested_has_our_mounts(call))
        return EBADF;
    int fd = notify_install_descriptor(call, call->broker->snapshot, true);
    return fd < 0 ? errno : notify_answer_value(call, fd);
}

/* The host looks for the new server, and so needs no polling. */
static int handle_listen(struct notification *call)
{
    if ((int)call->values[0] == -1 && (int)call->values[1] == SNAPSHOT_REQUEST)
        return hand_out_snapshot(call);
    sink_notice(call->broker->sink, NOTICE_LISTEN, "", NULL);
    return NOTIFY_CONTINUE;
}

static int read_for_exec(void *call, uint64_t address, void *out, size_t size)
{
    return notify_read(call, address, out, size);
}

static int ask_for_exec(void *call, const struct record *denial)
{
    return questions_ask_for_call(call, denial, denial->subject);
}

static int handle_exec(struct notification *call)
{
    struct exec_call exec = {.pid = call->thread,
                             .folder = call->names[0].folder,
                             .flags = call->flags,
                             .path = call->names[0].address,
                             .arguments = call->values[0],
                             .pointer_size = call->narrow || call->x32 ? 4 : 8,
                             .read = read_for_exec,
                             .ask = call->broker->questions ? ask_for_exec : NULL,
                             .context = call};
    if (call->broker->flags & LOCKDOWN_NESTS)
        exec.open_nested = nested_open;
    int result = call->broker->exec ? exec_checker_check(call->broker->exec, &exec) : 0;
    return result != 0 ? result : NOTIFY_CONTINUE;
}

static const struct handler {
    notify_handler *handle;
    enum locking locking;
} handlers[OP_COUNT] = {
    [OP_OPEN] = {handle_open, LOCK_SHARED},
    [OP_OPEN_HOW] = {handle_open_how, LOCK_SHARED},
    [OP_MKDIR] = {handle_mkdir, LOCK_SHARED},
    [OP_MKNOD] = {handle_mknod, LOCK_SHARED},
    [OP_SYMLINK] = {handle_symlink, LOCK_SHARED},
    [OP_BIND] = {handle_bind, LOCK_EXCLUSIVE},
    [OP_LISTEN] = {handle_listen, LOCK_NONE},
    [OP_UNLINK] = {handle_unlink, LOCK_SHARED},
    [OP_RENAME] = {handle_rename, LOCK_EXCLUSIVE},
    [OP_LINK] = {handle_link, LOCK_EXCLUSIVE},
    [OP_CHMOD] = {handle_chmod, LOCK_SHARED},
    [OP_CHOWN] = {handle_chown, LOCK_SHARED},
    [OP_TRUNCATE] = {handle_truncate, LOCK_SHARED},
    [OP_TIMES] = {handle_times, LOCK_SHARED},
    [OP_SET_XATTR] = {handle_xattr, LOCK_SHARED},
    [OP_REMOVE_XATTR] = {handle_xattr, LOCK_SHARED},
    [OP_ACCESS] = {handle_access, LOCK_NONE},
    [OP_LANDLOCK] = {handle_landlock, LOCK_NONE},
    [OP_EXEC] = {handle_exec, LOCK_NONE},
    [OP_USER_NAMESPACE] = {handle_user_namespace, LOCK_NONE},
    [OP_SIGACTION] = {handle_sigaction, LOCK_NONE},
    [OP_PTRACE] = {handle_ptrace, LOCK_NONE},
};

static int dispatch_call(struct notification *call)
{
    const struct handler *handler = &handlers[call->trap->operation];
    pthread_rwlock_t *lock = &call->broker->names;
    int nested_result;
    if (nested_handle(call, &nested_result))
        return nested_result;
    if (handler->locking == LOCK_NONE)
        return handler->handle(call);
    bool alone = handler->locking == LOCK_EXCLUSIVE || call->broker->recording;
    int result = alone ? pthread_rwlock_wrlock(lock) : pthread_rwlock_rdlock(lock);
    if (result != 0)
        return result;
    result = handler->handle(call);
    pthread_rwlock_unlock(lock);
    return result;
}

void broker_serve_again(struct notification call)
{
    struct caller_cache cache = {0};
    call.cache = &cache;
    notify_answer(&call, dispatch_call(&call));
    notify_forget_callers(&cache);
}

static void *broker_thread(void *argument);

/* Call this while a caller waits for its answer. Afterwards, that caller's next call would look
 * like a second caller's. Most runs never have two calls waiting, and so keep to one thread. */
static void add_thread_if_busy(struct broker *broker)
{
    struct pollfd waiting = {.fd = broker->listener, .events = POLLIN};
    unsigned threads = atomic_load(&broker->threads), resting = atomic_load(&broker->resting);
    if ((threads == MOST_THREADS && !resting) || poll(&waiting, 1, 0) != 1)
        return;
    if (resting && atomic_compare_exchange_strong(&broker->resting, &resting, resting - 1))
        sem_post(&broker->wanted);
    else if (threads < MOST_THREADS &&
             atomic_compare_exchange_strong(&broker->threads, &threads, threads + 1))
        notify_start_thread(broker_thread, broker);
}

/* The kernel wakes every receiving thread for each call, so one too many slows them all. A thread
 * rests only when it has just seen another receiving, so the last one never does. */
static void rest_if_spare(struct broker *broker, unsigned *spare_turns)
{
    *spare_turns = atomic_load(&broker->receiving) ? *spare_turns + 1 : 0;
    if (*spare_turns < SPARE_TURNS_BEFORE_REST)
        return;
    *spare_turns = 0;
    atomic_fetch_add(&broker->resting, 1);
    while (sem_wait(&broker->wanted) != 0 && errno == EINTR)
        continue;
}

/* Returns false once no process uses the filter any more. */
static bool serve_one_call(struct broker *broker, struct caller_cache *cache, bool checks_load)
{
    struct seccomp_notif request = {0};
    atomic_fetch_add(&broker->receiving, 1);
    int result = ioctl(broker->listener, SECCOMP_IOCTL_NOTIF_RECV, &request);
    atomic_fetch_sub(&broker->receiving, 1);
    if (result != 0) {
        struct pollfd state = {.fd = broker->listener};
        return (errno == ENOENT || errno == EINTR) && poll(&state, 1, 0) == 0;
    }
    if (checks_load)
        add_thread_if_busy(broker);
    struct notification call = {.broker = broker, .cache = cache, .id = request.id};
    call.thread = (pid_t)request.pid;
    call.trap = filter_trap(request.data.arch, (uint32_t)request.data.nr);
    if (call.trap)
        notify_decode(&call, &request.data);
    notify_answer(&call, call.trap ? dispatch_call(&call) : ENOSYS);
    return true;
}

/* Each thread adopts its caller's umask, so it must not share one with the other threads. */
static void *broker_thread(void *argument)
{
    struct broker *broker = argument;
    struct caller_cache cache = {0};
    bool shares_umask = unshare(CLONE_FS) != 0;
    if (shares_umask && atomic_load(&broker->threads) > 1)
        return NULL;
    bool may_add = !shares_umask && !(broker->flags & LOCKDOWN_ONE_THREAD);
    for (unsigned calls = 1, spare_turns = 0;
         serve_one_call(broker, &cache, may_add && calls % CALLS_BETWEEN_LOAD_CHECKS == 0); calls++)
        rest_if_spare(broker, &spare_turns);
    return NULL;
}

static bool make_lock(pthread_rwlock_t *lock)
{
    pthread_rwlockattr_t attributes;
    return (errno = pthread_rwlockattr_init(&attributes)) == 0 &&
           (errno = pthread_rwlockattr_setkind_np(
                &attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP)) == 0 &&
           (errno = pthread_rwlock_init(lock, &attributes)) == 0;
}

void broker_init(struct broker *broker, const struct sink *sink)
{
    *broker = (struct broker){.sink = sink,
                              .checkouts = {.lock = PTHREAD_MUTEX_INITIALIZER},
                              .tracer = {.lock = PTHREAD_MUTEX_INITIALIZER},
                              .waiting = {.lock = PTHREAD_MUTEX_INITIALIZER}};
}

bool broker_start(struct broker *broker, struct error *error)
{
    ioctl(broker->listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    atomic_init(&broker->threads, 1);
    sink_notice(broker->sink, NOTICE_LISTEN, "", NULL); /* tells the host that more will come */
    return (created_files_start(&broker->created, broker->flags & LOCKDOWN_BROKERS,
                                broker->host_root) &&
            sem_init(&broker->wanted, 0, 0) == 0 && make_lock(&broker->names) &&
            notify_start_thread(broker_thread, broker)) ||
           fail_errno(error, "can't start the write broker");
}

int broker_tick(struct broker *broker)
{
    tracer_serve_requests(broker);
    return waiting_opens_tick(&broker->waiting);
}

/* The main thread already waits for this signal, so a run needs no descriptor for it. */
void broker_wake_main_thread(void)
{
    kill(getpid(), SIGCHLD);
}
