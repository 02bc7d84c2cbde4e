#include "launcher/init/leftovers.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "netns/sock_diag.h"
#include "netns/socket_owner.h"
#include <poll.h>
#include <signal.h>
#include <string.h>

enum {
    MOST_PROCESSES = 64,
    MOST_DESCRIPTORS = 256, /* of each */
    MOST_WAIT_MS = 50,      /* for all together */
    /* The numbers that proc_pid_stat(5) gives its fields, and two of the kernel's task flags. */
    FIELD_STATE = 3,
    FIELD_FLAGS = 9,
    FIELD_PENDING = 31,
    FIELD_IGNORED = 33,
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
};

struct process_facts {
    char name[PROGRAM_NAME_SIZE];
    char state;
    uint64_t fields[FIELD_IGNORED + 1]; /* 0 where a field isn't an unsigned number */
};

static bool read_facts(pid_t pid, struct process_facts *facts)
{
    AUTO_BUFFER struct buffer line = {0};
    struct error ignored;
    char path[64];
    text_format(path, sizeof path, "/proc/%d/stat", (int)pid);
    if (!file_read(path, 4096, &line, &ignored) || !line.size)
        return false;
    char *name = strchr(line.data, '('), *rest = strrchr(line.data, ')');
    if (!name || !rest || !rest[1])
        return false;
    *rest = '\0';
    rest += 2;
    text_copy(facts->name, sizeof facts->name, name + 1);
    facts->state = *rest;
    for (size_t i = FIELD_STATE; i < COUNT_OF(facts->fields); i++) {
        const char *word = strsep(&rest, " ");
        if (!word || !text_number(word, strlen(word), UINT64_MAX, &facts->fields[i]))
            facts->fields[i] = 0;
    }
    return true;
}

/* The kernel turns any fatal signal into a pending SIGKILL. */
static bool is_dying(const struct process_facts *facts)
{
    return facts->fields[FIELD_FLAGS] & PF_EXITING ||
           facts->fields[FIELD_PENDING] >> (SIGKILL - 1) & 1;
}

static bool has_own_program(const struct process_facts *facts)
{
    return !(facts->fields[FIELD_FLAGS] & PF_FORKNOEXEC);
}

/* A script's `&` makes a process ignore SIGINT and SIGQUIT. */
static bool was_put_in_background(const struct process_facts *facts)
{
    const uint64_t marks = 1U << (SIGINT - 1) | 1U << (SIGQUIT - 1);
    return (facts->fields[FIELD_IGNORED] & marks) == marks;
}

/* After `nohup server &` as a script's last line, the child may be on its way to its last exec. */
static bool read_settled_facts(struct leftovers *leftovers, pid_t pid, struct process_facts *facts)
{
    while (read_facts(pid, facts) && !is_dying(facts)) {
        bool may_be_starting =
            strchr("RD", facts->state) && (!has_own_program(facts) || was_put_in_background(facts));
        if (!may_be_starting || leftovers->waited_ms == MOST_WAIT_MS)
            return true;
        leftovers->waited_ms++;
        poll(NULL, 0, 1);
    }
    return false;
}

/* A server that was started a moment ago doesn't listen yet, so any background job counts. But a
 * subshell with a `sleep` is a script's watchdog. */
static bool is_background_job(const struct process_facts *facts)
{
    return was_put_in_background(facts) && has_own_program(facts) &&
           !text_equal(facts->name, "sleep");
}

static void add_listener(void *context, const struct tcp_socket *socket)
{
    struct leftovers *leftovers = context;
    if (leftovers->listener_count < COUNT_OF(leftovers->listeners))
        leftovers->listeners[leftovers->listener_count++] = socket->inode;
}

static bool is_listener(const void *context, uint32_t inode)
{
    const struct leftovers *leftovers = context;
    for (size_t i = 0; i < leftovers->listener_count; i++)
        if (leftovers->listeners[i] == inode)
            return true;
    return false;
}

static void list_listeners(struct leftovers *leftovers)
{
    AUTO_FD int diag = sock_diag_open();
    if (diag >= 0)
        sock_diag_each(diag, TCP_LISTENERS, add_listener, leftovers);
}

void leftovers_examine(struct leftovers *leftovers, pid_t pid)
{
    struct process_facts facts;
    unsigned budget = MOST_DESCRIPTORS;
    if (leftovers->examined == MOST_PROCESSES || !read_settled_facts(leftovers, pid, &facts))
        return;
    if (!leftovers->examined++)
        list_listeners(leftovers);
    if (is_background_job(&facts) || process_holds_socket(pid, is_listener, leftovers, &budget))
        sink_notice(leftovers->sink, NOTICE_BACKGROUND, facts.name, NULL);
}
