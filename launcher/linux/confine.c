#include "launcher/linux/confine_parts.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/linux/confine_exec.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void confine_add_step(struct confine *confine, enum lockdown_step step, const char *path)
{
    buffer_add_u8(&confine->steps, (uint8_t)step);
    buffer_add_string(&confine->steps, path);
}

bool confine_pass_fd(struct confine *confine, int fd, struct error *error)
{
    struct confine_handoff *handoff = &confine->handoff;
    if (handoff->fd_count == CONFINE_MAX_FDS) {
        close(fd);
        return fail(error, "the sandbox needs more than %d descriptors", CONFINE_MAX_FDS);
    }
    handoff->fds[handoff->fd_count++] = fd;
    return true;
}

static bool grants_writes(const struct fs_rules *rules)
{
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!(rule->flags & FS_SANDBOX_PRIVATE) &&
            (rule->glob.count || !fs_is_sandbox_private(rules, rule->base)))
            return true;
    return false;
}

static bool warn_of_fallback(const struct confine *confine, struct error *error)
{
    const struct kernel *kernel = &confine->kernel;
    if (confine->mounts.writable)
        return sink_fallback(confine->sink, error,
                             "denyWrite and the protected names hold only for files that exist "
                             "now, because %s",
                             kernel->no_listener ? kernel->no_listener
                                                 : "the write broker needs Linux 5.19");
    if (!kernel->landlock_abi)
        return sink_fallback(
            confine->sink, error,
            "the host's named pipes, and files given as standard input, can be "
            "written, because the kernel offers no Landlock (Linux 5.19 or later)");
    return true;
}

static bool choose_means(struct confine *confine, struct error *error)
{
    const struct kernel *kernel = &confine->kernel;
    bool writes = grants_writes(confine->rules);
    if (!kernel->no_listener) {
        confine->flags |= LOCKDOWN_LISTENS;
        confine->flags |=
            confine->ruleset->policy->limits.processes.value ? LOCKDOWN_ONE_THREAD : 0;
        confine->flags |= kernel->waits_killably ? LOCKDOWN_WAITS_KILLABLY : 0;
        confine->flags |= kernel->waits_killably && writes ? LOCKDOWN_BROKERS : 0;
        confine->flags |= confine->sink->watch_reads ? LOCKDOWN_TRAPS_READS : 0;
        confine->flags |= confine->sink->wants_allowed ? LOCKDOWN_RECORDS_ALLOWED : 0;
    }
    confine->mounts.writable = writes && !(confine->flags & LOCKDOWN_BROKERS);
    if (!warn_of_fallback(confine, error))
        return false;
    if (!(confine->flags & (LOCKDOWN_BROKERS | LOCKDOWN_TRAPS_READS)))
        return true;
    confine->host_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return (confine->host_root >= 0 || fail_errno(error, "can't open /")) &&
           confine_pass_fd(confine, confine->host_root, error);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Landlock ties a rule to a folder that exists, so a grant of something that may be made or
 * replaced needs the folder above it. In the workspace that includes folders: `rm -rf dist`. */
static void let_broker_reach(struct confine *confine, const struct fs_rule *grant)
{
    const struct context *context = &confine->ruleset->context;
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, grant->base);
    if (!grant->glob.count && path_within(folder, context->cwd) &&
        !text_equal(folder, context->cwd))
        path_up(folder);
    while (!is_folder(folder) && path_up(folder))
        continue;
    confine_add_step(confine, STEP_LET_BROKER, folder);
}

/* Only a folder under allowExecute calls for it, and it keeps programs from listing `/`. */
static bool limit_listing(struct confine *confine, struct error *error)
{
    const struct fs_rules *rules = confine->rules;
    const struct fs_rule *unlisted = NULL;
    FS_EACH (rule, rules, FS_ALLOW_EXECUTE, FS_ALLOW_EXECUTE) {
        struct verdict verdict = fs_judge(rules, FS_LIST, rule->base, NULL);
        if (!verdict_allows(&verdict) && is_folder(rule->base))
            unlisted = rule;
    }
    if (!unlisted || !rules->reads_need_grant)
        return true;
    if (!confine->kernel.landlock_abi)
        return sink_fallback(confine->sink, error,
                             "allowExecute \"%s\" can be listed, because the kernel offers no "
                             "Landlock",
                             unlisted->source.text);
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

static bool plan_landlock(struct confine *confine, struct error *error)
{
    confine_add_step(confine, STEP_LET_WRITE_EXISTING, "/dev");
    confine_add_step(confine, STEP_LET_WRITE_EXISTING, "/proc");
    confine_add_step(confine, STEP_LET_WRITE, "/dev/shm");
    if (!confine->rules->share_tmp)
        confine_add_step(confine, STEP_LET_WRITE, "/tmp");
    for (size_t i = 0; i < confine->mounts.count; i++)
        if (confine->mounts.items[i].kind == MOUNT_WRITABLE)
            confine_add_step(confine, STEP_LET_WRITE, confine->mounts.items[i].path);
    FS_EACH (rule, confine->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (confine->flags & LOCKDOWN_BROKERS && !(rule->flags & FS_SANDBOX_PRIVATE) &&
            !rule->link_length &&
            (rule->glob.count || !fs_is_sandbox_private(confine->rules, rule->base)))
            let_broker_reach(confine, rule);
    return limit_listing(confine, error);
}

/* The user's own TMPDIR is kept if the sandbox can write there: /tmp takes memory. */
static void set_variables(struct confine *confine)
{
    const char *given = context_variable(&confine->ruleset->context, "TMPDIR");
    char resolved[PATH_MAX];
    struct verdict verdict = {0};
    if (given && given[0] == '/' && is_folder(given) && access(given, W_OK) == 0)
        verdict = fs_check(confine->rules, FS_WRITE, given, resolved);
    bool kept = verdict_allows(&verdict) && !fs_is_sandbox_private(confine->rules, resolved);
    strvec_printf(&confine->handoff.variables, "TMPDIR=%s", kept ? resolved : "/tmp");
    strvec_add(&confine->handoff.variables, "XDG_RUNTIME_DIR=" RUNTIME_FOLDER);
}

static bool encode(struct confine *confine, struct error *error)
{
    struct confine_handoff *handoff = &confine->handoff;
    buffer_add_u32(&handoff->lockdown, confine->flags);
    buffer_add_u8(&handoff->lockdown, (uint8_t)confine->kernel.landlock_abi);
    buffer_add_u32(&handoff->lockdown, (uint32_t)confine->host_root);
    fs_rules_encode(confine->rules, &handoff->lockdown);
    buffer_add(&handoff->lockdown, confine->steps.data, confine->steps.size);
    buffer_add_u8(&handoff->lockdown, STEP_END);
    if (confine->flags & LOCKDOWN_TRAPS_EXEC)
        confine_encode_exec(confine, &handoff->lockdown);
    return !(confine->steps.failed || handoff->lockdown.failed || handoff->arguments.failed ||
             handoff->variables.failed) ||
           fail_memory(error);
}

static bool build(struct confine *confine, struct error *error)
{
    confine->kernel = kernel_probe();
    confine->mounts.rules = confine->rules = fs_rules_copy(confine->ruleset->filesystem, error);
    if (!confine->rules || !choose_means(confine, error) || !confine_plan_exec(confine, error) ||
        !confine_plan_view(confine, error) || !confine_write_mounts(confine, error) ||
        !plan_landlock(confine, error))
        return false;
    set_variables(confine);
    return encode(confine, error);
}

struct confine *confine_new(const struct ruleset *ruleset, const struct confine_options *options,
                            const struct sink *sink, struct error *error)
{
    struct confine *confine = calloc(1, sizeof *confine);
    if (!confine) {
        error_set(error, "out of memory");
        return NULL;
    }
    *confine =
        (struct confine){.ruleset = ruleset, .options = *options, .sink = sink, .host_root = -1};
    if (build(confine, error))
        return confine;
    confine_free(confine);
    return NULL;
}

void confine_free(struct confine *confine)
{
    if (!confine)
        return;
    confine_started(confine);
    strvec_free(&confine->handoff.arguments);
    strvec_free(&confine->handoff.variables);
    buffer_free(&confine->handoff.lockdown);
    buffer_free(&confine->steps);
    mounts_free(&confine->mounts);
    fs_rules_free(confine->rules);
    free(confine);
}

const struct confine_handoff *confine_handoff(const struct confine *confine)
{
    return &confine->handoff;
}

void confine_started(struct confine *confine)
{
    while (confine->handoff.fd_count)
        fd_close(&confine->handoff.fds[--confine->handoff.fd_count]);
}

void confine_describe(const struct confine *confine, struct buffer *out)
{
    AUTO_STRVEC struct strvec places = {0};
    buffer_add_text(out, "Mounts:\n");
    confine_describe_mounts(confine, out);
    fs_writable_places(confine->rules, &places);
    if (places.count)
        buffer_printf(out, "Writable, through %s:\n",
                      confine->flags & LOCKDOWN_BROKERS ? "the broker" : "those mounts");
    for (size_t i = 0; i < places.count; i++) {
        buffer_add_text(out, "  ");
        text_add_printable(out, places.items[i]);
        buffer_add_char(out, '\n');
    }
    if (confine->kernel.landlock_abi)
        buffer_printf(out, "Landlock: ABI %u\n", confine->kernel.landlock_abi);
    else
        buffer_add_text(out, "Landlock: none\n");
    buffer_printf(out, "Host sockets: %s\n",
                  confine->ruleset->policy->network.allow_all_unix_sockets.on ? "all allowed"
                  : confine->flags & LOCKDOWN_LIMITS_SOCKETS ? "closed by Landlock, unless listed"
                                                             : "masked, unless listed");
    out->failed |= places.failed;
}
