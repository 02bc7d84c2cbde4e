#include "launcher/linux/cgroup.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "picket-"

static bool read_setting(const char *folder, const char *name, struct buffer *out)
{
    char path[PATH_MAX];
    struct error error;
    return path_join(path, folder, name) && file_read(path, 64 << 10, out, &error);
}

static int open_setting(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, folder, name) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
}

static bool write_setting(const char *folder, const char *name, uint64_t value)
{
    char text[32];
    AUTO_FD int fd = open_setting(folder, name);
    text_format(text, sizeof text, "%" PRIu64, value);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

/* Returns the text after the whole word `word`, or NULL if it doesn't occur. */
static const char *after_word(const char *text, const char *word)
{
    for (const char *at = text; *at; at += strspn(at, " \n")) {
        size_t length = strcspn(at, " \n");
        if (length == strlen(word) && text_starts(at, word))
            return at + length;
        at += length;
    }
    return NULL;
}

static bool can_enforce_limits(const char *folder, const struct policy_limits *limits)
{
    AUTO_BUFFER struct buffer enabled = {0};
    AUTO_FD int procs = open_setting(folder, "cgroup.procs");
    return procs >= 0 && access(folder, W_OK) == 0 &&
           read_setting(folder, "cgroup.subtree_control", &enabled) &&
           (!limits->memory.value || after_word(buffer_text(&enabled), "memory")) &&
           (!limits->processes.value || after_word(buffer_text(&enabled), "pids"));
}

/* A sibling of this cgroup would escape its limits. pids.max doesn't count, because every systemd
 * unit has one, far above any real use. */
static bool has_own_limits(const char *folder)
{
    static const char *const names[] = {"memory.max", "memory.high", "cpu.max"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUFFER struct buffer value = {0};
        if (read_setting(folder, names[i], &value) && !text_starts(buffer_text(&value), "max"))
            return true;
    }
    return false;
}

bool cgroup_find_parent(const char *root, const char *own, const struct policy_limits *limits,
                        char out[PATH_MAX])
{
    if (!text_format(out, PATH_MAX, "%s/%s", root, own))
        return false;
    for (path_clean(out); path_within(out, root);) {
        if (can_enforce_limits(out, limits))
            return true;
        if (has_own_limits(out) || !path_up(out))
            break;
    }
    return false;
}

bool cgroup_available(const struct policy_limits *limits, char parent[PATH_MAX])
{
    AUTO_BUFFER struct buffer list = {0};
    if ((!limits->memory.value && !limits->processes.value) ||
        !read_setting("/proc/self", "cgroup", &list) || !list.size)
        return false;
    char *line = text_starts(list.data, "0::") ? list.data : strstr(list.data, "\n0::");
    char *own = line ? strchr(line, '/') : NULL;
    if (!own)
        return false;
    own[strcspn(own, "\n")] = '\0';
    return cgroup_find_parent(CGROUP_HIERARCHY, own, limits, parent);
}

bool cgroup_is_exposed(const struct fs_rules *rules)
{
    const struct fs_rule *deny = fs_denial(rules, FS_WRITE, CGROUP_HIERARCHY, NULL);
    enum fs_effect opening = deny ? FS_EXCEPT_WRITE : FS_ALLOW_WRITE;
    FS_EACH (rule, rules, opening, opening)
        if ((!deny || fs_lifts(rule, deny)) && (path_within(rule->base, CGROUP_HIERARCHY) ||
                                                path_within(CGROUP_HIERARCHY, rule->base)))
            return true;
    return false;
}

/* A picket that got SIGKILL leaves an empty cgroup behind. rmdir fails on one that is in use. */
static void remove_stale_cgroups(const char *parent)
{
    DIR *folder = opendir(parent);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *number = entry->d_name + strlen(PREFIX);
        uint64_t pid;
        if (text_starts(entry->d_name, PREFIX) &&
            text_number(number, strcspn(number, "-"), INT_MAX, &pid) && pid &&
            kill((pid_t)pid, 0) < 0 && errno == ESRCH)
            unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
    }
    closedir(folder);
}

static bool write_limits(struct cgroup *cgroup, const struct policy_limits *limits)
{
    const char *path = cgroup->path;
    if (limits->memory.value && (!write_setting(path, "memory.max", limits->memory.value) ||
                                 (!write_setting(path, "memory.swap.max", 0) && errno != ENOENT)))
        return false;
    if (limits->processes.value && !write_setting(path, "pids.max", limits->processes.value))
        return false;
    cgroup->procs = open_setting(path, "cgroup.procs");
    return cgroup->procs >= 0;
}

bool cgroup_create(struct cgroup *cgroup, const char *parent, const struct policy_limits *limits,
                   struct error *error)
{
    remove_stale_cgroups(parent);
    cgroup->procs = -1;
    if (!text_format(cgroup->path, PATH_MAX, "%s/" PREFIX "%d-XXXXXX", parent, (int)getpid()) ||
        !mkdtemp(cgroup->path)) {
        cgroup->path[0] = '\0';
        return fail_errno(error, "can't make a cgroup in %s", parent);
    }
    if (write_limits(cgroup, limits))
        return true;
    error_set_errno(error, "can't set the limits of the cgroup %s", cgroup->path);
    cgroup_remove(cgroup);
    return false;
}

static bool event_occurred(const struct cgroup *cgroup, const char *name, const char *event)
{
    AUTO_BUFFER struct buffer events = {0};
    if (!read_setting(cgroup->path, name, &events))
        return false;
    const char *count = after_word(buffer_text(&events), event);
    return count && !text_starts(count, " 0");
}

void cgroup_inspect(const struct cgroup *cgroup, struct sandbox_end *end)
{
    if (!cgroup->path[0])
        return;
    end->memory_total = true;
    end->out_of_memory = event_occurred(cgroup, "memory.events", "oom_kill");
    end->out_of_processes = event_occurred(cgroup, "pids.events", "max");
}

void cgroup_remove(struct cgroup *cgroup)
{
    fd_close(&cgroup->procs);
    if (cgroup->path[0])
        rmdir(cgroup->path);
    cgroup->path[0] = '\0';
}
