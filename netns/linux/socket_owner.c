#include "netns/socket_owner.h"

#include "base/file.h"
#include "base/text.h"
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MOST_PROCESSES 256
#define MOST_DESCRIPTORS 2048
#define SOCKET_LINK "socket:["

bool process_holds_socket(pid_t pid, inode_test *test, const void *context, unsigned *budget)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/fd", (int)pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool holds = false;
    for (const struct dirent *entry; !holds && *budget && (entry = readdir(folder)); --*budget) {
        char link[32] = "";
        const char *digits = link + strlen(SOCKET_LINK);
        uint64_t inode;
        holds = readlinkat(dirfd(folder), entry->d_name, link, sizeof link - 1) > 0 &&
                text_starts(link, SOCKET_LINK) &&
                text_number(digits, strcspn(digits, "]"), UINT32_MAX, &inode) &&
                test(context, (uint32_t)inode);
    }
    closedir(folder);
    return holds;
}

struct process_list {
    pid_t pids[MOST_PROCESSES];
    size_t count;
};

static void add_listed(struct process_list *list, const char *text)
{
    while (*text && list->count < MOST_PROCESSES) {
        size_t length = strcspn(text, " ");
        uint64_t pid;
        if (text_number(text, length, INT_MAX, &pid))
            list->pids[list->count++] = (pid_t)pid;
        text += length + strspn(text + length, " ");
    }
}

/* Each thread has children of its own. */
static void add_children(struct process_list *list, pid_t pid, unsigned *budget)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; *budget && (entry = readdir(folder)); --*budget) {
        AUTO_BUFFER struct buffer text = {0};
        struct error ignored;
        if (entry->d_name[0] != '.' &&
            text_format(path, sizeof path, "/proc/%d/task/%s/children", (int)pid, entry->d_name) &&
            file_read(path, 4096, &text, &ignored))
            add_listed(list, buffer_text(&text));
    }
    closedir(folder);
}

static bool is_inode(const void *wanted, uint32_t inode)
{
    return *(const uint32_t *)wanted == inode;
}

static bool read_name(pid_t pid, char name[PROGRAM_NAME_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    char path[64];
    text_format(path, sizeof path, "/proc/%d/comm", (int)pid);
    if (!file_read(path, 64, &text, &ignored) || text.size < 2)
        return false;
    buffer_truncate(&text, text.size - 1);
    return text_copy(name, PROGRAM_NAME_SIZE, buffer_text(&text));
}

bool socket_owner_name(pid_t root, uint32_t inode, char name[PROGRAM_NAME_SIZE])
{
    struct process_list list = {{root}, 1};
    unsigned budget = MOST_DESCRIPTORS;
    for (size_t i = 0; i < list.count; i++)
        add_children(&list, list.pids[i], &budget);
    for (size_t i = list.count - 1; i > 0; i--)
        if (process_holds_socket(list.pids[i], is_inode, &inode, &budget))
            return read_name(list.pids[i], name);
    return false;
}
