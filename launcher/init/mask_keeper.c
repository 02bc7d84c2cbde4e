#include "launcher/init/mask_keeper.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/close_fds.h"
#include "launcher/init/folder_watch.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/own_filter.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/init/sandbox_view.h"
#include "netns/channel.h"
#include "policy/fs/fs_set.h"
#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `**` could lead anywhere in a tree. It is followed this many folders down, and only while fewer
 * than this many folders are watched. */
#define DEEP_LEVELS 2
#define DEEP_FOLDERS 256

struct mask_keeper {
    int channel;
    struct buffer encoded;
    struct launch launch;
    struct fs_rules *rules;
    struct fs_rules pending; /* denies to add once nothing points into `rules` */
    struct sandbox_view view;
    struct folder_watch watch;
    struct strvec queue; /* the folders to look at */
    struct strvec shown; /* the granted files that are mounted by themselves */
    bool warned, warned_of_stale;
};

/* A deny that may match something in the folder at hand. */
struct keeper_lead {
    const struct fs_rule *rule;
    const char *rest; /* of its base, below the folder; NULL once the glob has begun */
    glob_state state;
    bool deep; /* `**` may take another folder */
};

/* Only the first gap is reported. */
static bool report_gap(struct mask_keeper *keeper, const struct error *cause, struct error *error)
{
    bool first = !keeper->warned;
    keeper->warned = true;
    return !first ||
           sink_fallback(&keeper->launch.sink, error, LAUNCH_KEEPER_GAP ": %s", cause->text);
}

static bool has_deny(const struct fs_rules *rules, const char *base, struct fs_glob glob)
{
    for (const struct fs_rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule->effect == FS_DENY_READ && !rule->link_length && rule->glob.count == glob.count &&
            (!glob.count || rule->glob.parts == glob.parts) && text_equal(rule->base, base))
            return true;
    return false;
}

/* As at the start of a run, a deny that leads through a symlink covers its target. */
static bool deny_target(struct mask_keeper *keeper, const struct fs_rule *rule, const char *path,
                        struct fs_glob glob, struct error *error)
{
    char target[PATH_MAX];
    return path_resolve(path, NULL, target) == ELOOP || has_deny(keeper->rules, target, glob) ||
           fs_set_add(&keeper->pending, rule, target, glob, error);
}

static bool adopt_pending(struct mask_keeper *keeper, struct error *error)
{
    for (size_t i = 0; i < keeper->pending.count; i++) {
        const struct fs_rule *rule = &keeper->pending.items[i];
        if (!fs_set_add(keeper->rules, rule, rule->base, rule->glob, error))
            return false;
    }
    arena_free(&keeper->pending.arena);
    keeper->pending = (struct fs_rules){0};
    return fs_set_sort(keeper->rules, error);
}

static const char *path_below(const char *path, const char *folder)
{
    const char *rest = path + strlen(folder);
    return rest + (*rest == '/');
}

static bool find_lead(const struct fs_rule *rule, const char *folder, struct keeper_lead *lead)
{
    *lead = (struct keeper_lead){rule};
    if (rule->link_length)
        return false;
    if (!path_within(folder, rule->base)) {
        lead->rest = path_within(rule->base, folder) ? path_below(rule->base, folder) : NULL;
        return lead->rest != NULL;
    }
    if (!rule->glob.count)
        return false;
    unsigned levels = 0;
    lead->state = glob_start(&rule->glob);
    for (const char *name = path_below(folder, rule->base); *name; name += *name == '/') {
        size_t length = strcspn(name, "/");
        glob_state advanced;
        lead->state =
            glob_step(&rule->glob, lead->state, name, length, rule->flags & FS_FOLD, &advanced);
        levels += !advanced;
        name += length;
    }
    lead->deep = levels < DEEP_LEVELS;
    return lead->state != 0;
}

/* Watches a folder, and queues it. One that can't be listed can't be watched, but may lead on. */
static bool enter_folder(struct mask_keeper *keeper, const char *path, struct error *error)
{
    struct error cause;
    if (folder_watch_has(&keeper->watch, path) || (fs_is_sandbox_private(keeper->rules, path) &&
                                                   !fs_reaches_into(keeper->rules, FS_SHOW, path)))
        return true;
    bool watched = folder_watch_add(&keeper->watch, path);
    int code = errno;
    if (!watched && (code == ENOENT || code == ENOTDIR || code == ELOOP))
        return true;
    if (!watched)
        error_set_errno(&cause, "can't watch %s", path);
    strvec_add(&keeper->queue, path);
    return watched || code == EACCES || report_gap(keeper, &cause, error);
}

/* Follows one lead to one entry of a folder. `type` is a d_type. */
static bool follow_lead(struct mask_keeper *keeper, const struct keeper_lead *lead,
                        const char *folder, const char *name, unsigned char type,
                        struct error *error)
{
    const struct fs_rule *rule = lead->rule;
    bool named = true, matched;
    if (lead->rest) {
        matched = !rule->glob.count && !strchr(lead->rest, '/');
    } else {
        glob_state advanced, state = glob_step(&rule->glob, lead->state, name, strlen(name),
                                               rule->flags & FS_FOLD, &advanced);
        matched = glob_matched(&rule->glob, state);
        named = advanced;
        if (!matched && !named && !(state && lead->deep && keeper->watch.count < DEEP_FOLDERS))
            return true;
    }
    char path[PATH_MAX];
    struct stat status;
    if (!path_join(path, folder, name) || (type == DT_UNKNOWN && lstat(path, &status) != 0))
        return true;
    if (type == DT_UNKNOWN)
        type = (unsigned char)IFTODT(status.st_mode);
    bool denied = matched && fs_denial(keeper->rules, FS_READ, path, NULL);
    if (type == DT_LNK && lead->rest && (denied || !matched))
        return deny_target(keeper, rule, rule->base, rule->glob, error);
    if (type == DT_LNK)
        return !denied || deny_target(keeper, rule, path, (struct fs_glob){0}, error);
    if (denied)
        return sandbox_view_hide(&keeper->view, path, error);
    return matched || type != DT_DIR || enter_folder(keeper, path, error);
}

static bool list_folder(struct mask_keeper *keeper, const char *path,
                        const struct keeper_lead *leads, size_t count, struct error *error)
{
    struct error cause;
    bool ok = true;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && ok && (errno = 0, entry = readdir(folder));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        for (size_t i = 0; ok && i < count; i++)
            ok = follow_lead(keeper, &leads[i], path, entry->d_name, entry->d_type, error);
    }
    if (ok && errno && errno != ENOENT && errno != ENOTDIR && errno != EACCES) {
        error_set_errno(&cause, "can't list %s", path);
        ok = report_gap(keeper, &cause, error);
    }
    if (folder)
        closedir(folder);
    return ok;
}

/* Hides what is denied in a folder, and enters the subfolders that lead to more. */
static bool check_folder(struct mask_keeper *keeper, const char *path, struct error *error)
{
    AUTO_FREE struct keeper_lead *globs = calloc(keeper->rules->count + 1, sizeof *globs);
    size_t count = 0;
    if (!globs)
        return fail_memory(error);
    folder_watch_prune(&keeper->watch, path);
    char name[PATH_MAX], followed[PATH_MAX] = "";
    FS_EACH (rule, keeper->rules, FS_DENY_READ, FS_DENY_READ) {
        struct keeper_lead lead;
        if (!find_lead(rule, path, &lead))
            continue;
        if (!lead.rest) {
            globs[count++] = lead;
            continue;
        }
        text_format(name, sizeof name, "%.*s", (int)strcspn(lead.rest, "/"), lead.rest);
        /* Most rules share their first folders, which need to be entered only once. */
        bool passes = strchr(lead.rest, '/');
        if (passes && text_equal(name, followed))
            continue;
        size_t queued = keeper->queue.count;
        if (!follow_lead(keeper, &lead, path, name, DT_UNKNOWN, error))
            return false;
        if (keeper->queue.count > queued)
            text_copy(followed, sizeof followed, name);
    }
    return !count || list_folder(keeper, path, globs, count, error);
}

/* The sandbox doesn't see the host's folders above a granted file. They are watched through the
 * descriptor of the host's root, by paths that start at /proc/self/fd and so not with a slash. */
static size_t host_prefix(const struct mask_keeper *keeper, char out[PATH_MAX])
{
    text_format(out, PATH_MAX, "%d/.", keeper->view.host_root);
    return strlen(out);
}

static void warn_of_stale(struct mask_keeper *keeper, const struct error *cause)
{
    if (!keeper->warned_of_stale)
        sink_warn(&keeper->launch.sink, "%s", cause->text);
    keeper->warned_of_stale = true;
}

/* Watches a folder of the host's, and queues it. */
static void enter_host_folder(struct mask_keeper *keeper, const char *path, const char *file)
{
    struct error cause;
    if (folder_watch_has(&keeper->watch, path))
        return;
    if (folder_watch_add(&keeper->watch, path) || errno == EACCES) {
        strvec_add(&keeper->queue, path);
    } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        error_set_errno(&cause, "the command won't see it if %s is replaced", file);
        warn_of_stale(keeper, &cause);
    }
}

/* Shows the new version of each granted file in a folder, and enters those that lead to more. */
static void check_host_folder(struct mask_keeper *keeper, const char *path)
{
    char next[PATH_MAX], entered[PATH_MAX] = "";
    const char *folder = path + host_prefix(keeper, next);
    size_t length = strlen(folder);
    struct error cause;
    folder_watch_prune(&keeper->watch, path);
    for (size_t i = 0; i < keeper->shown.count; i++) {
        const char *file = keeper->shown.items[i];
        if (!text_starts(file, folder) || file[length] != '/')
            continue;
        const char *name = file + length + 1, *slash = strchr(name, '/');
        if (!slash && !sandbox_view_refresh(&keeper->view, file, &cause))
            warn_of_stale(keeper, &cause);
        if (slash && text_format(next, sizeof next, "%s/%.*s", path, (int)(slash - name), name) &&
            !text_equal(next, entered)) {
            text_copy(entered, sizeof entered, next);
            enter_host_folder(keeper, next, file);
        }
    }
}

/* Works breadth first, so the limit on `**` favours the folders nearest the top. */
static bool check_queue(struct mask_keeper *keeper, struct error *error)
{
    for (size_t i = 0; i < keeper->queue.count; i++) {
        if (keeper->queue.items[i][0] != '/')
            check_host_folder(keeper, keeper->queue.items[i]);
        else if (!check_folder(keeper, keeper->queue.items[i], error))
            return false;
        if (i + 1 < keeper->queue.count || !keeper->pending.count)
            continue;
        if (!adopt_pending(keeper, error))
            return false;
        folder_watch_list(&keeper->watch, &keeper->queue);
    }
    bool complete = !keeper->queue.failed;
    strvec_free(&keeper->queue);
    keeper->queue = (struct strvec){0};
    return complete || fail_memory(error);
}

/* Reads the rules, and adds one for each mask that no rule names by its path. */
static bool read_rules(struct mask_keeper *keeper, struct cursor *plan, struct error *error)
{
    const struct fs_rule unruled = fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, "protected", "masked");
    (void)cursor_u32(plan); /* the flags, Landlock's ABI and the descriptors are the init's */
    (void)cursor_u8(plan);
    (void)cursor_u32(plan);
    (void)cursor_u32(plan);
    keeper->rules = fs_rules_decode(plan, error);
    if (!keeper->rules)
        return false;
    for (enum lockdown_step step; (step = cursor_u8(plan)) != STEP_END;) {
        const char *path = cursor_string(plan);
        if (path && step == STEP_KEEP_SHOWN)
            strvec_add(&keeper->shown, path);
        if (!path || step != STEP_KEEP_HIDDEN)
            continue;
        const struct fs_rule *deny = fs_denial(keeper->rules, FS_READ, path, NULL);
        if (!fs_set_add(&keeper->pending, deny ? deny : &unruled, path, (struct fs_glob){0}, error))
            return false;
    }
    if (keeper->shown.failed)
        return fail_memory(error);
    if (plan->failed)
        return fail(error, "the sandbox's plan arrived damaged");
    return !keeper->pending.count || adopt_pending(keeper, error);
}

static bool receive_plan(struct mask_keeper *keeper, int *mount_namespace, struct error *error)
{
    struct message message;
    /* A program that uses libpicket may have left descriptors open across the exec. */
    if (!close_fds_for_command(&keeper->launch, keeper->channel, error))
        return false;
    if (channel_receive(keeper->channel, true, &message, error) != CHANNEL_MESSAGE ||
        message.fd_count != 2)
        return fail(error, "the mask keeper didn't get its descriptors");
    AUTO_FD int spec = message.fds[0];
    *mount_namespace = message.fds[1];
    if (!file_read_fd(spec, BUFFER_DEFAULT_LIMIT, &keeper->encoded, error))
        return false;
    struct cursor in = cursor_over(keeper->encoded.data, keeper->encoded.size);
    if (!launch_decode(&keeper->launch, &in))
        return fail(error, "the mask keeper can't read its plan");
    host_channel_attach(&keeper->launch.sink, &keeper->channel);
    return read_rules(keeper, &keeper->launch.lockdown, error);
}

static bool keep_masks(struct mask_keeper *keeper, struct error *error)
{
    AUTO_FD int mount_namespace = -1;
    struct error cause;
    if (!receive_plan(keeper, &mount_namespace, error))
        return false;
    if (!sandbox_view_enter(&keeper->view, mount_namespace, &cause) ||
        !folder_watch_open(&keeper->watch, &cause))
        return report_gap(keeper, &cause, error) &&
               launch_send(keeper->channel, LAUNCH_KEEPER_READY, false, 0);
    if (!own_filter_enter(OWN_KEEPER, keeper->channel, error))
        return false;
    if (!enter_folder(keeper, "/", error) || !check_queue(keeper, error))
        return false;
    char root[PATH_MAX];
    host_prefix(keeper, root);
    if (keeper->shown.count)
        enter_host_folder(keeper, root, keeper->shown.items[0]);
    if (!check_queue(keeper, error))
        return false;
    launch_send(keeper->channel, LAUNCH_KEEPER_READY, true, 0);
    /* The init sends nothing more, so its channel is readable only once it has ended. */
    struct pollfd waits[] = {{keeper->channel, POLLIN}, {keeper->watch.events, POLLIN}};
    for (;;) {
        if (poll(waits, COUNT_OF(waits), -1) < 0 && errno != EINTR)
            return fail_errno(error, "can't watch the denied paths");
        if (waits[0].revents)
            return true;
        folder_watch_read(&keeper->watch, &keeper->queue);
        if (!check_queue(keeper, error))
            return false;
    }
}

void mask_keeper_main(void)
{
    struct mask_keeper keeper = {.channel = STDIN_FILENO};
    struct error error = {0};
    if (!keep_masks(&keeper, &error))
        host_channel_fail(keeper.channel, 1, &error);
    _exit(0);
}
