/* file_calls SEED COUNT [CONDITION...]: makes random file calls in the working directory, which
 * should be empty, and prints each with its result, then the tree that is left. The conditions:
 *   signals   a timer ticks, and its handler doesn't restart calls
 *   limits    some calls are made with no descriptor to spare
 *   children  some runs of calls are made by a child, while other children end */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PICK(world, array) ((array)[below(world, COUNT_OF(array))])
#define PATH_SIZE 512
#define OLD_TIMES 1000000
#define TICK_MICROSECONDS 500
#define CALLS_IN_A_RUN 10

struct path {
    int folder;
    char text[PATH_SIZE];
};

struct call_state {
    uint64_t random;
    char root[PATH_SIZE / 2];
    int folder, file; /* the last of each that was opened */
    bool signals, limits, children;
};

static unsigned below(struct call_state *world, size_t limit)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((world->random >> 33) % limit);
}

/* Names are few, so that calls meet what others made. No path or link leads up, out of the tree. */
static void relative_path(struct call_state *world, char *out)
{
    static const char *const names[] = {"a", "b", "c", "a", "b", "d e"};
    static const char *const joints[] = {"/", "/", "/", "/", "//", "/./"};
    static const char *const endings[] = {"/", "/."};
    static const unsigned depths[] = {1, 1, 1, 2, 2, 3};
    int size = 0;
    for (unsigned left = PICK(world, depths); left; left--) {
        const char *name = PICK(world, names);
        size += sprintf(out + size, "%s%s", name, left > 1 ? PICK(world, joints) : "");
    }
    if (below(world, 12) == 0)
        (void)sprintf(out + size, "%s", PICK(world, endings));
}

static struct path random_path(struct call_state *world)
{
    struct path path = {AT_FDCWD};
    char tail[64];
    unsigned form = below(world, 10);
    relative_path(world, tail);
    printf(" %u:'%s'", form, tail);
    path.folder = form == 0 ? world->folder : AT_FDCWD;
    if (form == 1)
        (void)snprintf(path.text, PATH_SIZE, "%s/%s", world->root, tail);
    else if (form == 2)
        (void)snprintf(path.text, PATH_SIZE, "/proc/self/cwd/%s", tail);
    else
        (void)snprintf(path.text, PATH_SIZE, "%s%s", form == 3 ? "fixed/../" : "", tail);
    return path;
}

static mode_t random_mode(struct call_state *world)
{
    static const mode_t modes[] = {0777, 0755, 0700, 0766, 01777, 0755, 0711, 0555};
    return PICK(world, modes);
}

/* O_NONBLOCK is always there, since a path may be a FIFO. */
static int random_flags(struct call_state *world)
{
    static const int access[] = {O_WRONLY, O_RDWR, O_WRONLY, O_RDONLY};
    static const int extras[] = {O_CREAT,  O_CREAT,    O_EXCL,   O_TRUNC,
                                 O_APPEND, O_NOFOLLOW, O_CLOEXEC};
    int flags = PICK(world, access) | O_NONBLOCK;
    for (size_t i = 0; i < COUNT_OF(extras); i++)
        flags |= below(world, 3) == 0 ? extras[i] : 0;
    printf(" %#o", flags);
    return flags;
}

static long keep_file(struct call_state *world, long opened)
{
    struct stat status;
    int fd = (int)opened;
    if (fd < 0 || fstat(fd, &status) != 0)
        return -1;
    printf(" flags %#o %d", fcntl(fd, F_GETFL), fcntl(fd, F_GETFD));
    if (!S_ISREG(status.st_mode))
        return close(fd);
    printf(" wrote %zd", write(fd, "0123456789", below(world, 10)));
    /* The mount of a file opened for reading is read-only, which shows once it has no name. */
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return close(fd);
    close(world->file);
    world->file = fd;
    return 0;
}

static long call_open(struct call_state *world)
{
    struct path path = random_path(world);
    int flags = random_flags(world);
    return keep_file(world, openat(path.folder, path.text, flags, random_mode(world)));
}

static long call_openat2(struct call_state *world)
{
    static const uint64_t limits[] = {0, RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS};
    struct path path = random_path(world);
    struct open_how how = {.flags = (unsigned)random_flags(world)};
    how.resolve = PICK(world, limits);
    how.mode = how.flags & O_CREAT ? 0640 : 0;
    long fd;
    do /* EAGAIN comes from a rename anywhere on the machine. */
        fd = syscall(SYS_openat2, path.folder, path.text, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    return keep_file(world, fd);
}

static long call_tmpfile(struct call_state *world)
{
    struct path path = random_path(world);
    return keep_file(world, openat(path.folder, path.text, O_TMPFILE | O_RDWR, 0666));
}

static long call_open_folder(struct call_state *world)
{
    struct path path = random_path(world);
    int fd = openat(path.folder, path.text, O_RDONLY | O_DIRECTORY);
    return fd < 0 || dup2(fd, world->folder) < 0 ? -1 : close(fd);
}

static long call_mkdir(struct call_state *world)
{
    struct path path = random_path(world);
    return mkdirat(path.folder, path.text, random_mode(world));
}

static long call_mkfifo(struct call_state *world)
{
    struct path path = random_path(world);
    return mkfifoat(path.folder, path.text, 0666);
}

static long call_symlink(struct call_state *world)
{
    char target[64];
    struct path path = random_path(world);
    relative_path(world, target);
    return symlinkat(target, path.folder, path.text);
}

static long call_unlink(struct call_state *world)
{
    struct path path = random_path(world);
    return unlinkat(path.folder, path.text, below(world, 3) == 0 ? AT_REMOVEDIR : 0);
}

static long call_rename(struct call_state *world)
{
    static const unsigned flags[] = {0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE};
    struct path from = random_path(world), to = random_path(world);
    return renameat2(from.folder, from.text, to.folder, to.text, PICK(world, flags));
}

static long call_link(struct call_state *world)
{
    struct path from = random_path(world), to = random_path(world);
    return linkat(from.folder, from.text, to.folder, to.text,
                  below(world, 2) ? AT_SYMLINK_FOLLOW : 0);
}

static long call_on_descriptor(struct call_state *world)
{
    char name[32];
    unsigned choice = below(world, 5);
    (void)snprintf(name, sizeof name, "/dev/fd/%d", world->file);
    printf(" %u", choice);
    if (choice == 0)
        return fchmod(world->file, random_mode(world));
    if (choice == 1)
        return futimens(world->file, (struct timespec[]){{5, 0}, {below(world, OLD_TIMES), 6}});
    if (choice == 2)
        return keep_file(world, open(name, O_WRONLY | O_APPEND));
    if (choice == 3)
        return fchown(world->file, getuid(), (gid_t)-1);
    struct path to = random_path(world);
    return linkat(AT_FDCWD, name, to.folder, to.text, AT_SYMLINK_FOLLOW);
}

static long call_chmod(struct call_state *world)
{
    struct path path = random_path(world);
    mode_t mode = random_mode(world);
    return fchmodat(path.folder, path.text, mode, below(world, 3) ? 0 : AT_SYMLINK_NOFOLLOW);
}

static long call_chown(struct call_state *world)
{
    struct path path = random_path(world);
    return fchownat(path.folder, path.text, (uid_t)-1, getgid(),
                    below(world, 2) ? 0 : AT_SYMLINK_NOFOLLOW);
}

static long call_times(struct call_state *world)
{
    struct path path = random_path(world);
    struct timespec times[] = {{0, UTIME_OMIT}, {below(world, OLD_TIMES), 7}};
    return utimensat(path.folder, path.text, times, below(world, 2) ? 0 : AT_SYMLINK_NOFOLLOW);
}

static long call_truncate(struct call_state *world)
{
    struct path path = random_path(world);
    return truncate(path.text, below(world, 100));
}

static long call_xattr(struct call_state *world)
{
    struct path path = random_path(world);
    if (below(world, 3) == 0)
        return removexattr(path.text, "user.key");
    return lsetxattr(path.text, "user.key", "value", below(world, 6), 0);
}

static long call_access(struct call_state *world)
{
    struct path path = random_path(world);
    return faccessat(path.folder, path.text, W_OK, below(world, 2) ? 0 : AT_EACCESS);
}

static long call_bind(struct call_state *world)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    relative_path(world, address.sun_path);
    printf(" '%s'", address.sun_path);
    int result = bind(fd, (struct sockaddr *)&address, sizeof address), cause = errno;
    close(fd);
    errno = cause;
    return result;
}

static long call_umask(struct call_state *world)
{
    static const mode_t masks[] = {022, 077, 0, 027};
    umask(PICK(world, masks));
    return 0;
}

static const struct {
    const char *name;
    long (*make)(struct call_state *);
    unsigned weight;
} calls[] = {
    {"open", call_open, 8},          {"openat2", call_openat2, 3},  {"tmpfile", call_tmpfile, 1},
    {"folder", call_open_folder, 2}, {"mkdir", call_mkdir, 10},     {"mkfifo", call_mkfifo, 1},
    {"symlink", call_symlink, 3},    {"unlink", call_unlink, 16},   {"rename", call_rename, 6},
    {"link", call_link, 3},          {"fd", call_on_descriptor, 3}, {"chmod", call_chmod, 3},
    {"chown", call_chown, 1},        {"times", call_times, 2},      {"truncate", call_truncate, 2},
    {"xattr", call_xattr, 2},        {"access", call_access, 2},    {"bind", call_bind, 1},
    {"umask", call_umask, 1},
};

/* Lowers the limit to the first free descriptor, or to the one after it. Returns the old limit. */
static struct rlimit limit_descriptors(struct call_state *world)
{
    struct rlimit old;
    unsigned spare = below(world, 2);
    int first_free = dup(STDOUT_FILENO);
    if (first_free < 0 || close(first_free) != 0 || getrlimit(RLIMIT_NOFILE, &old) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)first_free + spare, old.rlim_max}) != 0)
        exit(2);
    printf(" spare %u", spare);
    return old;
}

static void make_call(struct call_state *world)
{
    size_t i;
    do
        i = below(world, COUNT_OF(calls));
    while (below(world, 16) >= calls[i].weight);
    printf("%s", calls[i].name);
    bool limited = world->limits && below(world, 2);
    struct rlimit old = limited ? limit_descriptors(world) : (struct rlimit){0};
    long result = calls[i].make(world);
    printf(" = %s\n", result < 0 ? strerrorname_np(errno) : "done");
    if (limited && setrlimit(RLIMIT_NOFILE, &old) != 0)
        exit(2);
}

static void on_signal(int number)
{
    (void)number;
}

static void catch_without_restart(int number)
{
    if (sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL) != 0)
        exit(2);
}

/* A child inherits the handler, but not the timer. */
static void set_timer(suseconds_t period)
{
    if (setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL) != 0)
        exit(2);
}

static pid_t start_child(void)
{
    pid_t child = fflush(stdout) == 0 ? fork() : -1;
    if (child < 0)
        exit(2);
    return child;
}

static void make_run_of_calls(struct call_state *world)
{
    set_timer(world->signals ? TICK_MICROSECONDS : 0);
    if (world->children && start_child() == 0)
        _exit(0);
    for (int i = 0; i < CALLS_IN_A_RUN; i++)
        make_call(world);
    set_timer(0);
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
}

/* The child has its own descriptors and umask, and its own random numbers. */
static void make_run_in_child(struct call_state *world)
{
    int status;
    unsigned seed = below(world, INT32_MAX);
    if (start_child() == 0) {
        world->random = seed;
        make_run_of_calls(world);
        exit(0);
    }
    while (wait(&status) < 0)
        if (errno != EINTR)
            exit(2);
    if (status != 0)
        exit(2);
}

static void print_tree(const char *path)
{
    char inner[4096], text[64] = "";
    struct dirent **entries;
    struct stat status;
    if (lstat(path, &status) != 0 || (S_ISLNK(status.st_mode) && readlink(path, text, 63) < 0))
        return;
    printf("%s %#o links %lu size %ld time %ld xattr %zd %s\n", path, status.st_mode,
           (unsigned long)status.st_nlink, S_ISDIR(status.st_mode) ? 0 : (long)status.st_size,
           status.st_mtime < OLD_TIMES ? (long)status.st_mtime : -1,
           lgetxattr(path, "user.key", NULL, 0), text);
    int count = S_ISDIR(status.st_mode) ? scandir(path, &entries, NULL, alphasort) : -1;
    for (int i = 0; i < count; i++) {
        (void)snprintf(inner, sizeof inner, "%s/%s", path, entries[i]->d_name);
        if (entries[i]->d_name[0] != '.')
            print_tree(inner);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

int main(int count, char **arguments)
{
    struct call_state world = {0};
    if (count < 3 || !getcwd(world.root, sizeof world.root) || mkdir("fixed", 0755) != 0)
        return 2;
    world.random = strtoull(arguments[1], NULL, 10);
    world.folder = open(".", O_RDONLY | O_DIRECTORY);
    world.file = open("first", O_RDWR | O_CREAT, 0644);
    for (int i = 3; i < count; i++) {
        world.signals |= strcmp(arguments[i], "signals") == 0;
        world.limits |= strcmp(arguments[i], "limits") == 0;
        world.children |= strcmp(arguments[i], "children") == 0;
    }
    if (world.signals)
        catch_without_restart(SIGALRM);
    if (world.children)
        catch_without_restart(SIGCHLD);
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left -= CALLS_IN_A_RUN) {
        if (world.children && below(&world, 2))
            make_run_in_child(&world);
        else
            make_run_of_calls(&world);
    }
    print_tree(".");
    return 0;
}
