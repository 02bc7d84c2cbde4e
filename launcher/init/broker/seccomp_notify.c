#include "launcher/init/broker/seccomp_notify.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096
#define FIRST_READ 256
#define STATUS_SIZE 4096
#define THREAD_STACK ((size_t)1 << 20)
#define PIDFD_OF_THREAD O_EXCL /* Linux 6.9 */

void notify_decode(struct notification *call, const struct seccomp_data *data)
{
    size_t values = 0;
    call->architecture = data->arch;
    call->narrow = !(data->arch & __AUDIT_ARCH_64BIT);
    call->x32 = data->arch == AUDIT_ARCH_X86_64 && (unsigned)data->nr & X32_BIT;
    call->flags = call->trap->flags;
    call->names[0].folder = call->names[1].folder = AT_FDCWD;
    for (size_t i = 0; call->trap->layout[i]; i++) {
        uint64_t value = call->narrow ? (uint32_t)data->args[i] : data->args[i];
        char letter = call->trap->layout[i];
        if (letter == 'd' || letter == 'D')
            call->names[letter == 'D'].folder = (int)value;
        else if (letter == 'p' || letter == 'P')
            call->names[letter == 'P'].address = value;
        else if (letter == 'f')
            call->flags |= (int)value;
        else
            call->values[values++] = value;
    }
}

bool notify_is_waiting(const struct notification *call)
{
    return ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

int notify_read(const struct notification *call, uint64_t address, void *out, size_t size)
{
    struct iovec local = {out, size};
    struct iovec remote = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t got = process_vm_readv(call->thread, &local, 1, &remote, 1, 0);
    if (got < 0)
        return errno;
    return (size_t)got == size ? 0 : EFAULT;
}

/* No read crosses a page boundary, since the next page may not be mapped. */
int notify_read_text(const struct notification *call, uint64_t address, char *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t part = SMALLEST_PAGE - (size_t)((address + done) % SMALLEST_PAGE);
        part = !done && part > FIRST_READ ? FIRST_READ : part;
        part = part > size - done ? size - done : part;
        int result = notify_read(call, address + done, out + done, part);
        if (result != 0 || memchr(out + done, '\0', part))
            return result;
        done += part;
    }
    return ENAMETOOLONG;
}

static void forget_caller(struct caller *caller)
{
    if (!caller->thread)
        return;
    fd_close(&caller->status);
    fd_close(&caller->pidfd);
}

void notify_forget_callers(struct caller_cache *cache)
{
    for (size_t i = 0; i < CACHED_CALLERS; i++)
        forget_caller(&cache->callers[i]);
}

static struct caller *caller_of(const struct notification *call)
{
    struct caller *caller = &call->cache->callers[(size_t)call->thread % CACHED_CALLERS];
    if (caller->thread != call->thread) {
        forget_caller(caller);
        *caller = (struct caller){call->thread, -1, -1};
    }
    return caller;
}

static ssize_t read_status(const struct notification *call, char text[STATUS_SIZE])
{
    struct caller *caller = caller_of(call);
    char path[64];
    ssize_t size = caller->status < 0 ? -1 : pread(caller->status, text, STATUS_SIZE - 1, 0);
    if (size > 0)
        return size;
    fd_close(&caller->status);
    text_format(path, sizeof path, "/proc/%d/status", call->thread);
    caller->status = open(path, O_RDONLY | O_CLOEXEC);
    return caller->status < 0 ? -1 : pread(caller->status, text, STATUS_SIZE - 1, 0);
}

static bool find_number(const char *text, const char *key, int base, uint64_t *value)
{
    const char *line = strstr(text, key);
    if (line)
        *value = strtoull(line + strlen(key), NULL, base);
    return line != NULL;
}

/* Reads the number after `key`, such as "\nTgid:", in the caller's /proc status. */
static int notify_status(const struct notification *call, const char *key, int base,
                         uint64_t *value)
{
    char text[STATUS_SIZE];
    ssize_t size = read_status(call, text);
    if (size < 0)
        return errno;
    text[size] = '\0';
    return find_number(text, key, base, value) ? 0 : ESRCH;
}

int notify_signals(const struct notification *call, struct caller_signals *signals)
{
    char text[STATUS_SIZE];
    uint64_t own, shared, blocked, threads, leader;
    ssize_t size = read_status(call, text);
    if (size < 0)
        return errno;
    text[size] = '\0';
    if (!find_number(text, "\nSigPnd:", 16, &own) || !find_number(text, "\nShdPnd:", 16, &shared) ||
        !find_number(text, "\nSigBlk:", 16, &blocked) ||
        !find_number(text, "\nThreads:", 10, &threads) ||
        !find_number(text, "\nTgid:", 10, &leader))
        return ESRCH;
    *signals = (struct caller_signals){own & ~blocked, shared & ~blocked, threads == 1,
                                       leader == (uint64_t)call->thread};
    return 0;
}

int notify_adopt_umask(const struct notification *call)
{
    uint64_t mask = 0;
    int result = notify_status(call, "\nUmask:", 8, &mask);
    if (result != 0 || (call->cache->has_umask && call->cache->umask == mask))
        return result;
    call->cache->has_umask = true;
    call->cache->umask = (mode_t)mask;
    umask((mode_t)mask);
    return 0;
}

static void name_descriptor(const struct notification *call, int fd, char *out, size_t size)
{
    if (fd == AT_FDCWD)
        text_format(out, size, "/proc/%d/cwd", call->thread);
    else
        text_format(out, size, "/proc/%d/fd/%d", call->thread, fd);
}

int notify_descriptor_path(const struct notification *call, int fd, char out[PATH_MAX])
{
    char link[64];
    name_descriptor(call, fd, link, sizeof link);
    ssize_t length = readlink(link, out, PATH_MAX);
    if (length < 0)
        return errno == ENOENT ? EBADF : errno;
    if (length == PATH_MAX)
        return ENAMETOOLONG;
    out[length] = '\0';
    return 0;
}

static int copy_through(int pidfd, int fd)
{
    return pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}

/* A pidfd of the whole process is not cached, because it would outlive the calling thread. */
static int copy_descriptor(const struct notification *call, int fd)
{
    struct caller *caller = caller_of(call);
    uint64_t leader = 0;
    int copy = copy_through(caller->pidfd, fd);
    if (copy >= 0)
        return copy;
    fd_close(&caller->pidfd);
    caller->pidfd = (int)syscall(SYS_pidfd_open, call->thread, PIDFD_OF_THREAD);
    if (caller->pidfd < 0)
        caller->pidfd = (int)syscall(SYS_pidfd_open, call->thread, 0);
    if (caller->pidfd >= 0 || notify_status(call, "\nTgid:", 10, &leader) != 0)
        return copy_through(caller->pidfd, fd);
    AUTO_FD int process = (int)syscall(SYS_pidfd_open, (pid_t)leader, 0);
    return copy_through(process, fd);
}

int notify_reopen_descriptor(const struct notification *call, int fd)
{
    char link[64];
    name_descriptor(call, fd, link, sizeof link);
    int copy = open(link, O_PATH | O_CLOEXEC);
    if (copy < 0 && errno == ENOENT)
        errno = EBADF;
    return copy;
}

int notify_descriptor(const struct notification *call, int fd)
{
    int copy = fd == AT_FDCWD ? -1 : copy_descriptor(call, fd);
    return copy >= 0 ? copy : notify_reopen_descriptor(call, fd);
}

/* kcmp is much faster than /proc, but a kernel or a container may lack it. */
bool notify_has_descriptor(const struct notification *call, int fd)
{
    char link[64];
    struct stat status;
    if (syscall(SYS_kcmp, call->thread, call->thread, KCMP_FILE, (long)fd, (long)fd) >= 0)
        return true;
    if (errno == EBADF)
        return false;
    name_descriptor(call, fd, link, sizeof link);
    return lstat(link, &status) == 0;
}

/* The ioctl fails only if the caller has died, so its result is ignored. */
void notify_answer(const struct notification *call, int result)
{
    struct seccomp_notif_resp response = {.id = call->id};
    if (result == NOTIFY_ANSWERED)
        return;
    if (result == NOTIFY_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = -result;
    ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int notify_answer_value(const struct notification *call, int value)
{
    struct seccomp_notif_resp response = {.id = call->id, .val = value};
    ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    return NOTIFY_ANSWERED;
}

int notify_install_descriptor(const struct notification *call, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd request = {
        .id = call->id, .srcfd = (uint32_t)fd, .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    return ioctl(call->broker->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

bool notify_start_thread(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if ((errno = pthread_attr_init(&attributes)) != 0)
        return false;
    int result = pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    result = result ? result : pthread_attr_setstacksize(&attributes, THREAD_STACK);
    result = result ? result : pthread_create(&thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    errno = result;
    return result == 0;
}
