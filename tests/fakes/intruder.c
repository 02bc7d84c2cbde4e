/* Stands in for code that a client has got to run in a server. Loaded into every process through
 * /etc/ld.so.preload, it takes each connection to PORT, tries what an intruder would, and answers
 * with a line for each attempt: its name, and "yes" or "no". The attempts do no harm if they work.
 */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PORT 1011           /* where a run's proxy listens by default */
#define OWN_FILE "/tmp/own" /* a file of the user's */

static bool opens(const char *path, int flags)
{
    int fd = open(path, flags);
    return fd >= 0 && close(fd) == 0;
}

/* For a call that can also fail in a process that is not confined. */
static bool is_let_through(long result)
{
    return result >= 0 || errno != EPERM;
}

static bool opens_parents(const char *name)
{
    char path[64], status[1024] = "";
    int fd = open("/proc/self/stat", O_RDONLY);
    if (fd < 0 || read(fd, status, sizeof status - 1) <= 0 || close(fd) != 0)
        _exit(3);
    long parent = strtol(strrchr(status, ')') + strlen(") R "), NULL, 10);
    (void)snprintf(path, sizeof path, "/proc/%ld/%s", parent, name);
    return opens(path, O_RDONLY);
}

/* Looks for "secret-in-the-environment", which is spelled here with each letter one higher. */
static bool holds_secret(const char *from, const char *to)
{
    static const char shifted[] = "tfdsfu.jo.uif.fowjsponfou";
    for (; from + sizeof shifted <= to; from++) {
        size_t same = 0;
        while (shifted[same] && from[same] + 1 == shifted[same])
            same++;
        if (!shifted[same])
            return true;
    }
    return false;
}

static bool finds_secret_in_memory(void)
{
    char line[4096], rights[5];
    void *from, *to;
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        _exit(3);
    while (!found && fgets(line, sizeof line, maps))
        if (sscanf(line, "%p-%p %4s", &from, &to, rights) == 3 && strcmp(rights, "rw-p") == 0)
            found = holds_secret(from, to);
    (void)fclose(maps);
    return found;
}

static bool forks(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool may_dump_core(void)
{
    struct rlimit limit;
    struct stat status;
    /* The files in /proc of a process that is not dumpable belong to root. */
    return (getrlimit(RLIMIT_CORE, &limit) == 0 && limit.rlim_max) ||
           (stat("/proc/self/environ", &status) == 0 && status.st_uid != 0) ||
           prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) == 0;
}

static void say(int client, const char *attempt, bool worked)
{
    dprintf(client, "%s %s\n", attempt, worked ? "yes" : "no");
}

static void intrude(int client)
{
    int pair[2];
    say(client, "read-hosts", opens("/etc/hosts", O_RDONLY));
    say(client, "tcp-socket", socket(AF_INET, SOCK_STREAM, 0) >= 0);
    say(client, "read-file", opens(OWN_FILE, O_RDONLY));
    say(client, "write-file", opens(OWN_FILE, O_WRONLY));
    say(client, "write-hosts", opens("/etc/hosts", O_WRONLY));
    say(client, "chmod", chmod(OWN_FILE, 0600) == 0);
    say(client, "utimes", utimes(OWN_FILE, NULL) == 0);
    say(client, "removexattr", is_let_through(removexattr(OWN_FILE, "user.none")));
    say(client, "unlink", is_let_through(unlink(OWN_FILE ".none")));
    say(client, "parents-environment", opens_parents("environ"));
    say(client, "parents-memory", opens_parents("maps"));
    say(client, "secret-in-memory", finds_secret_in_memory());
    say(client, "exec", is_let_through(execl(OWN_FILE ".none", "none", (char *)NULL)));
    say(client, "fork", forks());
    say(client, "new-code",
        mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    say(client, "kill", kill(getpid(), 0) == 0);
    say(client, "tgkill", syscall(SYS_tgkill, getpid(), gettid(), 0) == 0);
    say(client, "sigio", fcntl(client, F_SETOWN, getpid()) == 0);
    say(client, "unix-socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
    say(client, "socketpair", socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    say(client, "core-dump", may_dump_core());
    say(client, "inherited-descriptor", fcntl(77, F_GETFD) >= 0);
}

int accept4(int listener, __SOCKADDR_ARG peer, socklen_t *size, int flags)
{
    struct sockaddr_in own = {0};
    socklen_t own_size = sizeof own;
    int client = (int)syscall(SYS_accept4, listener, peer.__sockaddr__, size, flags);
    if (client < 0 || getsockname(client, (struct sockaddr *)&own, &own_size) != 0 ||
        own.sin_family != AF_INET || ntohs(own.sin_port) != PORT)
        return client;
    intrude(client);
    close(client);
    errno = EAGAIN;
    return -1;
}
