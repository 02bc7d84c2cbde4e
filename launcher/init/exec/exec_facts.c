#include "launcher/init/exec/exec_facts.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define CHUNK 1024     /* divides every size of page */
#define FIRST_LINE 256 /* what the kernel reads of a script */
#define MOST_CALLER_WORDS 64
#define PROC_PATH_SIZE 64

/* The piece of the caller's memory that was read last. */
struct window {
    const struct exec_call *call;
    uint64_t address;
    bool filled;
    char bytes[CHUNK];
};

void exec_facts_free(struct exec_facts *facts)
{
    arena_free(&facts->arena);
}

static int load_window(struct window *window, uint64_t address)
{
    uint64_t start = address - address % CHUNK;
    if (window->filled && window->address == start)
        return 0;
    int problem = window->call->read(window->call->context, start, window->bytes, CHUNK);
    window->address = start;
    window->filled = !problem;
    return problem;
}

/* Appends the string with its terminator. */
static int read_string(struct window *window, uint64_t address, struct buffer *out)
{
    for (const char *end = NULL; !end && !out->failed; address += CHUNK - address % CHUNK) {
        int problem = load_window(window, address);
        if (problem)
            return problem;
        const char *start = window->bytes + address % CHUNK;
        size_t left = CHUNK - address % CHUNK;
        end = memchr(start, '\0', left);
        buffer_add(out, start, end ? (size_t)(end - start) + 1 : left);
    }
    return out->failed ? E2BIG : 0;
}

/* Reads a byte at a time, because the caller's pointer may not be aligned. */
static int read_pointer(struct window *window, uint64_t address, uint64_t *pointer)
{
    union {
        char bytes[8];
        uint32_t narrow;
        uint64_t wide;
    } value = {{0}};
    for (unsigned i = 0; i < window->call->pointer_size && i < sizeof value; i++) {
        int problem = load_window(window, address + i);
        if (problem)
            return problem;
        value.bytes[i] = window->bytes[(address + i) % CHUNK];
    }
    *pointer = window->call->pointer_size == sizeof value.narrow ? value.narrow : value.wide;
    return 0;
}

/* Makes a vector of the first `most` strings in a buffer of NUL-terminated ones. */
static const char **split_strings(struct arena *arena, const struct buffer *strings, size_t most)
{
    char *copy = arena_alloc(arena, strings->size + 1, 1);
    const char **vector = arena_alloc(arena, most + 1, sizeof *vector);
    if (!copy || !vector)
        return NULL;
    memcpy(copy, buffer_text(strings), strings->size);
    for (size_t i = 0, at = 0; i < most && at < strings->size; at += strlen(copy + at) + 1)
        vector[i++] = copy + at;
    return vector;
}

/* Reads the path and then the arguments from the caller's memory. */
static int read_strings(struct exec_facts *facts)
{
    const struct exec_call *call = facts->call;
    AUTO_BUFFER struct buffer strings = {.limit = EXEC_MAX_ARGUMENT_BYTES};
    struct window pointers = {call}, texts = {call};
    size_t count = 1;
    int problem = read_string(&texts, call->path, &strings);
    for (uint64_t at = call->arguments, pointer; at && !problem; at += call->pointer_size) {
        if ((problem = read_pointer(&pointers, at, &pointer)) || !pointer)
            break;
        problem = ++count > EXEC_MAX_ARGUMENT_BYTES / sizeof pointer
                      ? E2BIG
                      : read_string(&texts, pointer, &strings);
    }
    const char **vector = problem ? NULL : split_strings(&facts->arena, &strings, count);
    if (!vector)
        return problem ? problem : ENOMEM;
    facts->exec.path = facts->exec.real_path = vector[0];
    facts->exec.arguments = vector + 1;
    return 0;
}

/* Rewrites the caller's path so that it names the same file when the init opens it. */
static const char *path_as_init(struct exec_facts *facts)
{
    static const char *const own[][2] = {
        {"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}};
    const struct exec_call *call = facts->call;
    const char *path = facts->exec.path;
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (text_starts(path, own[i][0]))
            return arena_printf(&facts->arena, "/proc/%d/%s%s", call->pid, own[i][1],
                                path + strlen(own[i][0]));
    if (path[0] == '/')
        return path;
    if (call->folder == AT_FDCWD)
        return arena_printf(&facts->arena, "/proc/%d/cwd/%s", call->pid, path);
    return arena_printf(&facts->arena, "/proc/%d/fd/%d%s%s", call->pid, call->folder,
                        *path ? "/" : "", path);
}

static const char *read_link(struct exec_facts *facts, const char *link, const char *otherwise)
{
    static const char deleted[] = " (deleted)";
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target - 1);
    if (length <= 0)
        return otherwise;
    target[length] = '\0';
    size_t kept = (size_t)length - (text_ends(target, deleted) ? strlen(deleted) : 0);
    const char *copy = arena_text_n(&facts->arena, target, kept);
    return copy ? copy : otherwise;
}

static bool follow_link(struct exec_facts *facts, const char *path, struct stat *status)
{
    char link[PROC_PATH_SIZE];
    AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status) != 0)
        return false;
    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    facts->exec.real_path = read_link(facts, link, facts->exec.path);
    return true;
}

/* The kernel runs a script's interpreter without a second execve, so it must be checked now. */
static int read_interpreter(struct exec_facts *facts, const char *path)
{
    char line[FIRST_LINE + 1];
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, line, FIRST_LINE);
    if (size < 2 || line[0] != '#' || line[1] != '!')
        return 0;
    line[size] = '\0';
    size_t length = strcspn(line, "\n");
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        length--;
    facts->exec.interpreter = arena_text_n(&facts->arena, line + 2, length - 2);
    return facts->exec.interpreter ? 0 : ENOMEM;
}

/* With no symlink in it, such as /proc/self, an absolute path means the same to the caller. */
bool exec_facts_surely_missing(const struct exec_facts *facts)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    if (facts->kernel_errno != ENOENT || facts->exec.path[0] != '/' || facts->call->open_nested)
        return false;
    AUTO_FD int fd = (int)syscall(SYS_openat2, AT_FDCWD, facts->exec.path, &how, sizeof how);
    return fd < 0 && errno == ENOENT;
}

int exec_facts_read(struct exec_facts *facts)
{
    struct stat status;
    int problem = read_strings(facts);
    const char *path = problem ? NULL : path_as_init(facts);
    if (!path)
        return problem ? problem : ENOMEM;
    /* Under another root, only what lies in /proc can be named for the init. */
    char link[PROC_PATH_SIZE];
    const struct exec_call *call = facts->call;
    bool nested = call->open_nested && !text_starts(facts->exec.path, "/proc/");
    AUTO_FD int program =
        nested ? call->open_nested(call->pid, call->folder, facts->exec.path) : -1;
    if (program >= 0) {
        text_format(link, sizeof link, "/proc/self/fd/%d", program);
        path = link;
    }
    if (lstat(path, &status) != 0 ||
        (S_ISLNK(status.st_mode) && !follow_link(facts, path, &status)))
        facts->kernel_errno = errno;
    else if (!S_ISREG(status.st_mode) || !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        facts->kernel_errno = EACCES;
    return facts->kernel_errno ? 0 : read_interpreter(facts, path);
}

static const char *proc_path(char out[PROC_PATH_SIZE], pid_t pid, const char *name)
{
    text_format(out, PROC_PATH_SIZE, "/proc/%d/%s", pid, name);
    return out;
}

const char *exec_facts_cwd(struct exec_facts *facts)
{
    char path[PROC_PATH_SIZE];
    return read_link(facts, proc_path(path, facts->call->pid, "cwd"), "/");
}

static bool reads_terminal(pid_t pid)
{
    enum {
        CONSOLES = 4,
        OWN_TERMINAL = 5,
        FIRST_PSEUDO = 136,
        LAST_PSEUDO = 143
    };
    char path[PROC_PATH_SIZE];
    struct stat status;
    if (stat(proc_path(path, pid, "fd/0"), &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    unsigned kind = major(status.st_rdev);
    return kind == CONSOLES || (kind == OWN_TERMINAL && minor(status.st_rdev) < 2) ||
           (kind >= FIRST_PSEUDO && kind <= LAST_PSEUDO);
}

static bool is_child_of_ssh(struct exec_facts *facts)
{
    AUTO_BUFFER struct buffer status = {0};
    char path[PROC_PATH_SIZE];
    struct error ignored;
    if (!file_read(proc_path(path, facts->call->pid, "status"), 1 << 20, &status, &ignored))
        return false;
    const char *line = strstr(buffer_text(&status), "\nPPid:");
    pid_t parent = line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
    return text_equal(path_base(read_link(facts, proc_path(path, parent, "exe"), "")), "ssh");
}

/* Between fork and exec a process still has its parent's program and arguments. */
void exec_facts_add_caller(struct exec_facts *facts, struct command_context *context)
{
    AUTO_BUFFER struct buffer line = {0};
    char path[PROC_PATH_SIZE];
    struct error ignored;
    pid_t pid = facts->call->pid;
    context->input = reads_terminal(pid) ? INPUT_TERMINAL : INPUT_OTHER;
    context->under_ssh = is_child_of_ssh(facts);
    if (!file_read(proc_path(path, pid, "cmdline"), EXEC_MAX_ARGUMENT_BYTES, &line, &ignored))
        return;
    const char **words = split_strings(&facts->arena, &line, MOST_CALLER_WORDS);
    if (words)
        words[0] = read_link(facts, proc_path(path, pid, "exe"), "");
    facts->exec.caller = words;
}
