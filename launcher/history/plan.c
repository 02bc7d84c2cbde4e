#include "launcher/history/plan.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_set.h"
#include "policy/project.h"
#include <sys/stat.h>
#include <unistd.h>

/* Only what a tool can make again, under names that nobody gives to sources. */
static const char *const excluded_by_default[] = {
    "**/{node_modules,bower_components,.pnpm-store,.venv,.tox}",
    "**/{__pycache__,.mypy_cache,.pytest_cache,.ruff_cache}",
    "~/{.cache,.npm,.bun/install/cache,.yarn/berry/cache,.local/share/pnpm/store,go/pkg}",
    "~/.cargo/{registry,git,.package-cache*,.global-cache*}",
    "~/{.m2/repository,.gradle/caches,.gradle/daemon,.config/go/telemetry}",
};

/* These are kept while there is room. An undo gives sources their old times, so a build tool would
 * take the run's output for fresh if that stayed. */
static const char *const build_output[] = {
    "**/target/{,*/}{debug,release}",
    "**/{.next,.nuxt,.svelte-kit,.turbo,.parcel-cache,.gradle,.zig-cache,.dart_tool}",
    "**/{CMakeFiles,site-packages,.terraform/providers,.yarn/cache,.yarn/unplugged}",
    "**/*.{o,rlib,rmeta,gch,pch}",
};

/* As the code template grants it. */
static const char *const agent_state[] = {
    "~/{.claude*,.codex,.cursor,.gemini,.copilot,.opencode,.amp,.factory,.kiro,.pi}",
    "~/.config/{amp,crush,cursor,github-copilot,goose,opencode}",
    "~/.local/share/{amp,crush,goose,kiro-cli,opencode}",
    "~/.local/state/{claude,goose,opencode}",
};

bool history_store_find(const struct context *context, char store[PATH_MAX], struct error *error)
{
    char project[PATH_MAX], digest[DIGEST_SIZE];
    if (!context->state[0])
        return fail(error, "there is no home folder for picket's state; set XDG_STATE_HOME");
    project_root(context, project);
    digest_text(project, digest);
    /* The runs' folders and files must fit too. */
    return text_format(store, PATH_MAX - NAME_MAX, "%s/" HISTORY_FOLDER "/%.32s", context->state,
                       digest) ||
           fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
}

bool history_store_make(const struct context *context, char store[PATH_MAX], struct error *error)
{
    char spelled[PATH_MAX];
    if (!history_store_find(context, spelled, error))
        return false;
    if (realpath(spelled, store))
        return true;
    return file_make_folders(spelled, 0700, error) &&
           (realpath(spelled, store) || fail_errno(error, "can't find %s", spelled));
}

/* Under sudo, root must not make folders in the user's home. */
void history_store_reserve(const struct context *context)
{
    char store[PATH_MAX], existing[PATH_MAX];
    struct stat status;
    struct error ignored; /* then no recorded run can make it either */
    if (!context->state[0] || !path_join(store, context->state, HISTORY_FOLDER) ||
        access(store, F_OK) == 0 || !text_copy(existing, sizeof existing, context->state))
        return;
    while (stat(existing, &status) != 0)
        if (!path_up(existing))
            return;
    if (status.st_uid == geteuid() || geteuid() != 0)
        (void)!file_make_folders(store, 0700, &ignored);
}

uint64_t history_max_size(const struct policy *policy)
{
    uint64_t size = policy->history.max_size.value;
    return size ? size : HISTORY_DEFAULT_MAX_SIZE;
}

/* A symlink in the project must not carry an exclusion to another folder, so only the one at
 * which the pattern starts is resolved. */
static bool add_exclusion(struct fs_rules *set, const char *pattern, const char *project,
                          const char *home, struct error *error)
{
    struct fs_rule model = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "history.exclude", pattern);
    const char *in_home = path_after_tilde(pattern);
    char resolved[PATH_MAX];
    if (in_home && !*home)
        return true;
    if (in_home)
        path_resolve(home, NULL, resolved);
    return (fs_pattern_valid(pattern, error) &&
            fs_set_add_pattern(set, &model, in_home ? resolved : project,
                               in_home ? in_home : pattern, error)) ||
           fail_within(error, "history.exclude \"%s\"", pattern);
}

/* A project may itself lie in a cache. */
static void drop_rules_covering(struct fs_rules *set, const char *project)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++)
        if (!fs_covers(&set->items[i], project))
            set->items[kept++] = set->items[i];
    set->count = kept;
}

static bool add_patterns(struct fs_rules *set, const char *const *patterns, size_t count,
                         const char *home, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!add_exclusion(set, patterns[i], set->cwd, home, error))
            return false;
    return true;
}

bool history_agent_state(const struct context *context, struct fs_rules *set, struct error *error)
{
    *set = (struct fs_rules){.cwd = context->cwd};
    return add_patterns(set, agent_state, COUNT_OF(agent_state), context->home, error) &&
           fs_set_sort(set, error);
}

bool history_plan_encode(const struct ruleset *ruleset, const char *store, struct buffer *out,
                         struct error *error)
{
    const struct policy_history *history = &ruleset->policy->history;
    const char *home = ruleset->context.home;
    char project[PATH_MAX];
    struct fs_rules set = {.cwd = project}, output = {.cwd = project};
    project_root(&ruleset->context, project);
    bool ok = add_patterns(&set, excluded_by_default, COUNT_OF(excluded_by_default), home, error) &&
              add_patterns(&output, build_output, COUNT_OF(build_output), home, error);
    drop_rules_covering(&set, project);
    for (size_t i = 0; ok && i < history->exclude.count; i++)
        ok = add_exclusion(&set, history->exclude.items[i].text, project, home, error);
    if (ok && (ok = fs_set_sort(&set, error) && fs_set_sort(&output, error))) {
        buffer_add_string(out, store);
        buffer_add_u64(out, history_max_size(ruleset->policy));
        buffer_add_u64(out, history->keep_days.value ? history->keep_days.value
                                                     : HISTORY_DEFAULT_KEEP_DAYS);
        fs_rules_encode(&set, out);
        fs_rules_encode(&output, out);
    }
    fs_set_release(&set);
    fs_set_release(&output);
    return ok && (!out->failed || fail_memory(error));
}

bool history_plan_give_up(const struct policy *policy, const char *cause, const struct sink *sink,
                          struct error *error)
{
    if (origin_is_flag(&policy->history.enabled.origin))
        return fail(error, "--record can't keep this run's changes, because %s", cause);
    return sink_fallback(sink, error, "this run is not recorded and can't be undone, because %s",
                         cause);
}
