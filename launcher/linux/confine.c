/* Takes the steps in confine_steps.h, and writes the instructions for bubblewrap and the init. */
#include "launcher/linux/confine_steps.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/protocol/ssh_gateway.h"
#include "launcher/linux/account_files.h"
#include "launcher/linux/interception_files.h"
#include "launcher/linux/memfd.h"
#include "launcher/linux/ssh_files.h"
#include "launcher/linux/tracked_masks.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_set.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool add_bridge_file(struct confine *confine, const struct bridge_file *file,
                            struct error *error)
{
    if (mounts_show(&confine->mounts, file->path) && access(file->path, F_OK) != 0) {
        sink_debug(confine->sink, "the host has no %s to replace", file->path);
        return true;
    }
    int fd = memfd_from_data(file->contents, strlen(file->contents), error);
    return mount_args_add_file(&confine->handoff.mounts, fd, "0644", file->path, error);
}

/* A mount of a single file goes on showing the old one when the host saves by rename. A file in the
 * private /tmp is left alone, because the command may have moved its folder, and so is one
 * that picket replaces, which is all that bubblewrap's words name so far. */
static bool can_go_stale(const struct confine *confine, const struct mount *mount)
{
    return mount->kind == MOUNT_READ_ONLY && S_ISREG(mount->type) &&
           mount_is_sealed(&confine->mounts.items[mount->parent]) &&
           !strvec_has(&confine->handoff.mounts.words, mount->path);
}

/* The mask keeper finds a deny's path by itself, but must be told of a glob's matches, which may
 * lie at any depth, and of masked sockets and programs. */
static void plan_mask_keeper(struct confine *confine)
{
    const struct fs_rules *rules = confine->rules;
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_READ)
        if (!(deny->flags & FS_HISTORY)) /* picket never replaces that folder */
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
    for (size_t i = 0; i < confine->mounts.count; i++) {
        const struct mount *mount = &confine->mounts.items[i];
        if (can_go_stale(confine, mount)) {
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
            confine_add_step(confine, STEP_KEEP_SHOWN, mount->path);
        }
        if (mount->kind != MOUNT_HIDE_FILE && mount->kind != MOUNT_HIDE_FOLDER)
            continue;
        const struct fs_rule *deny = fs_denial(rules, FS_READ, mount->path, NULL);
        if (deny ? deny->glob.count > 0 : mount->kind == MOUNT_HIDE_FILE) {
            confine->flags |= LOCKDOWN_KEEPS_MASKS;
            confine_add_step(confine, STEP_KEEP_HIDDEN, mount->path);
        }
    }
}

static bool write_mounts(struct confine *confine, struct error *error)
{
    const struct mounts *mounts = &confine->mounts;
    struct mount_args *args = &confine->handoff.mounts;
    uint64_t tmp_size =
        confine->options.unsized ? 0 : confine->ruleset->policy->limits.tmp_size.value;
    strvec_add_each(&args->words, "--perms", "0700", "--dir", LOCKDOWN_RUNTIME_FOLDER);
    for (size_t i = 0; i < confine->options.file_count; i++)
        if (!add_bridge_file(confine, &confine->options.files[i], error))
            return false;
    if (confine->options.interception &&
        !interception_files_add(confine->options.interception, &confine->mounts, args, error))
        return false;
    if (!ssh_files_add(confine->ruleset, mounts, args, error) ||
        !account_files_add(mounts, args, error))
        return false;
    plan_mask_keeper(confine);
    return mount_plan_write(mounts, confine->ruleset->context.cwd, tmp_size, args, &confine->steps,
                            error);
}

/* Landlock attaches a rule to an existing folder, so a grant of something that may be created or
 * replaced needs a rule on its parent. In the workspace that includes folders: `rm -rf dist`. A
 * template has dozens of grants in the home folder, which the rule on `last` may cover already. */
static void add_broker_step(struct confine *confine, const struct fs_rule *grant,
                            char last[PATH_MAX])
{
    const char *start = ruleset_path_start(confine->ruleset);
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, grant->base);
    if (!grant->glob.count && path_within(folder, start) && !text_equal(folder, start))
        path_up(folder);
    if (*last && path_within(folder, last))
        return;
    while (!is_folder(folder) && path_up(folder))
        continue;
    confine_add_step(confine, STEP_LET_BROKER, folder);
    text_copy(last, PATH_MAX, folder);
}

/* Listing is limited only if allowExecute names a folder, as `/` then can't be listed either. */
static bool limit_listing(struct confine *confine, struct error *error)
{
    const struct fs_rules *rules = confine->rules;
    const struct fs_rule *unlisted = NULL;
    FS_EACH (rule, rules, FS_ALLOW_EXECUTE, FS_ALLOW_EXECUTE) {
        struct verdict verdict = fs_judge(rules, FS_LIST, rule->base, NULL);
        if (!verdict_allows(&verdict) && is_folder(rule->base))
            unlisted = rule;
    }
    if (!unlisted || !rules->reads_need_grant || confine->chosen.nests)
        return true;
    if (!confine->kernel.landlock_abi)
        return sink_fallback(confine->sink, error, "allowExecute \"%s\" can be listed, because %s",
                             unlisted->source.text, confine->kernel.no_landlock);
    confine->flags |= LOCKDOWN_LIMITS_LISTING;
    for (size_t i = 0; i < confine->mounts.count; i++) {
        const char *path = confine->mounts.items[i].path;
        struct verdict verdict = fs_judge(rules, FS_LIST, path, NULL);
        if (verdict_allows(&verdict))
            confine_add_step(confine, STEP_LET_LIST, path);
    }
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_READ)
        if (!rule->glob.count && !rule->link_length)
            confine_add_step(confine, STEP_LET_LIST, rule->base);
    return true;
}

static bool add_landlock_steps(struct confine *confine, struct error *error)
{
    char last[PATH_MAX] = "";
    confine_add_step(confine, STEP_LET_WRITE_EXISTING, "/dev");
    confine_add_step(confine, STEP_LET_WRITE_EXISTING, "/proc");
    confine_add_step(confine, STEP_LET_WRITE, "/dev/shm");
    if (policy_uses_gateway(confine->ruleset->policy) && confine->flags & LOCKDOWN_LIMITS_SOCKETS) {
        confine_add_step(confine, STEP_LET_CONNECT, GATEWAY_SOCKET);
        confine_add_step(confine, STEP_LET_CONNECT, GATEWAY_AGENT_SOCKET);
    }
    if (!confine->rules->share_tmp)
        confine_add_step(confine, STEP_LET_WRITE, "/tmp");
    for (size_t i = 0; i < confine->mounts.count; i++)
        if (confine->mounts.items[i].kind == MOUNT_WRITABLE)
            confine_add_step(confine, STEP_LET_WRITE, confine->mounts.items[i].path);
    FS_EACH (rule, confine->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (confine->flags & LOCKDOWN_BROKERS && !(rule->flags & FS_SANDBOX_PRIVATE) &&
            !rule->link_length &&
            (rule->glob.count || !fs_is_sandbox_private(confine->rules, rule->base)))
            add_broker_step(confine, rule, last);
    /* The user may agree to a write anywhere, and a Landlock ruleset can't be widened later. */
    if (confine->sink->asks && confine->flags & LOCKDOWN_BROKERS)
        confine_add_step(confine, STEP_LET_BROKER, "/");
    else if (confine->sink->asks && confine->flags & LOCKDOWN_WAITS_KILLABLY)
        sink_warn(confine->sink,
                  "--ask doesn't ask about writes, because this run has no write broker");
    return limit_listing(confine, error);
}

/* The user's folder is kept if the sandbox can write there, since a private one uses memory and is
 * lost at the end. */
static void set_folder_variable(struct confine *confine, const char *name, const char *otherwise)
{
    const char *given = context_variable(&confine->ruleset->context, name);
    char resolved[PATH_MAX];
    struct verdict verdict = {0};
    if (given && given[0] == '/' && is_folder(given) && access(given, W_OK) == 0)
        verdict = fs_check(confine->rules, FS_WRITE, given, resolved);
    bool kept = verdict_allows(&verdict) && !fs_is_sandbox_private(confine->rules, resolved) &&
                mounts_show(&confine->mounts, resolved);
    strvec_printf(&confine->handoff.variables, "%s=%s", name, kept ? resolved : otherwise);
}

static void set_variables(struct confine *confine)
{
    set_folder_variable(confine, "TMPDIR", "/tmp");
    set_folder_variable(confine, "XDG_RUNTIME_DIR", LOCKDOWN_RUNTIME_FOLDER);
    tracked_masks_prepare(confine->ruleset, &confine->mounts, confine->options.base != NULL,
                          &confine->handoff.variables);
    if (confine->options.interception)
        interception_add_variables(confine->options.interception->interception,
                                   LOCKDOWN_RUNTIME_FOLDER, &confine->handoff.variables);
}

/* Sets `*passed` to the init's copy of the descriptor, or to -1 if no broker will hand it out. */
static bool pass_snapshot(struct confine *confine, int *passed, struct error *error)
{
    *passed = -1;
    if (!(confine->flags & LOCKDOWN_LISTENS))
        return true;
    if (!snapshot_file_open(&confine->snapshot, error))
        return false;
    *passed = fcntl(confine->snapshot.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return (*passed >= 0 || fail_errno(error, "can't copy the policy for the sandbox")) &&
           mount_args_pass_fd(&confine->handoff.mounts, *passed, error);
}

static bool encode_lockdown(struct confine *confine, struct error *error)
{
    struct confine_handoff *handoff = &confine->handoff;
    int snapshot;
    if (!pass_snapshot(confine, &snapshot, error))
        return false;
    buffer_add_u32(&handoff->lockdown, confine->flags);
    buffer_add_u8(&handoff->lockdown, (uint8_t)confine->kernel.landlock_abi);
    buffer_add_u32(&handoff->lockdown, (uint32_t)confine->host_root);
    buffer_add_u32(&handoff->lockdown, (uint32_t)snapshot);
    fs_rules_encode(confine->rules, &handoff->lockdown);
    buffer_add(&handoff->lockdown, confine->history.data, confine->history.size);
    buffer_add(&handoff->lockdown, confine->steps.data, confine->steps.size);
    buffer_add_u8(&handoff->lockdown, STEP_END);
    if (confine->flags & LOCKDOWN_TRAPS_EXEC) {
        command_rules_encode(confine->ruleset->commands, &handoff->lockdown);
        ssh_rules_encode(ssh_rules_if_direct(confine->ruleset->ssh), &handoff->lockdown);
        buffer_add_string(&handoff->lockdown, confine->ruleset->context.home);
    }
    return !(confine->steps.failed || handoff->lockdown.failed || handoff->mounts.words.failed ||
             handoff->variables.failed) ||
           fail_memory(error);
}

static bool confine_build(struct confine *confine, struct error *error)
{
    confine->kernel = kernel_probe();
    confine->mounts.rules = confine->rules = fs_rules_copy(confine->ruleset->filesystem, error);
    if (!confine->rules || !confine_choose(confine, error))
        return false;
    if (!confine_build_view(confine, error))
        return false;
    if (!write_mounts(confine, error) || !add_landlock_steps(confine, error))
        return false;
    set_variables(confine);
    tracked_masks_warn_of_read_only(&confine->mounts, confine->sink);
    return encode_lockdown(confine, error);
}

struct confine *confine_new(const struct ruleset *ruleset, const struct confine_options *options,
                            const struct sink *sink, struct error *error)
{
    struct confine *confine = allocate(sizeof *confine, error);
    if (!confine)
        return NULL;
    *confine = (struct confine){
        .ruleset = ruleset, .options = *options, .sink = sink, .host_root = -1, .snapshot.fd = -1};
    if (confine_build(confine, error))
        return confine;
    confine_free(confine);
    return NULL;
}

void confine_free(struct confine *confine)
{
    if (!confine)
        return;
    confine_started(confine);
    fd_close(&confine->snapshot.fd);
    strvec_free(&confine->handoff.mounts.words);
    strvec_free(&confine->handoff.variables);
    buffer_free(&confine->handoff.lockdown);
    buffer_free(&confine->steps);
    buffer_free(&confine->history);
    mounts_free(&confine->mounts);
    fs_rules_free(confine->rules);
    free(confine);
}

const struct confine_handoff *confine_handoff(const struct confine *confine)
{
    return &confine->handoff;
}

bool confine_show_policy(struct confine *confine, const struct ruleset *ruleset,
                         struct error *error)
{
    return snapshot_file_append(&confine->snapshot, ruleset, error);
}

void confine_started(struct confine *confine)
{
    mount_args_close_fds(&confine->handoff.mounts);
}

static void describe_mounts(const struct confine *confine, struct buffer *out)
{
    const struct mounts *mounts = &confine->mounts;
    for (size_t i = 0; i < mounts->count + confine->options.file_count; i++) {
        bool own = i < mounts->count;
        buffer_printf(out, "  %-16s", own ? mount_label(mounts->items[i].kind) : "replaced");
        text_add_printable(out, own ? mounts->items[i].path
                                    : confine->options.files[i - mounts->count].path);
        buffer_add_char(out, '\n');
    }
}

void confine_describe(const struct confine *confine, struct buffer *out)
{
    AUTO_STRVEC struct strvec paths = {0};
    buffer_add_text(out, "Mounts:\n");
    describe_mounts(confine, out);
    fs_writable_paths(confine->rules, &paths);
    if (paths.count)
        buffer_printf(out, "Writable, through %s:\n",
                      confine->flags & LOCKDOWN_BROKERS ? "the broker" : "those mounts");
    for (size_t i = 0; i < paths.count; i++)
        text_add_line(out, "  ", paths.items[i]);
    enforcement_describe(confine->chosen, out);
    if (confine->kernel.landlock_abi)
        buffer_printf(out, "Landlock: ABI %u%s\n", confine->kernel.landlock_abi,
                      confine->chosen.nests ? ", with no rules on files" : "");
    else
        buffer_add_text(out, "Landlock: none\n");
    buffer_printf(out, "Host sockets: %s\n",
                  confine->ruleset->policy->network.allow_all_unix_sockets.on ? "all allowed"
                  : confine->flags & LOCKDOWN_LIMITS_SOCKETS ? "closed by Landlock, unless listed"
                                                             : "masked, unless listed");
    out->failed |= paths.failed;
}
