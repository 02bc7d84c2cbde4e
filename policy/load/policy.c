/* The order of loading: the chosen policy, the flags' grants, the user's `always` over both, and
 * the managed policy over all. */
#include "policy/core/policy.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/load/discover.h"
#include "policy/load/dropped.h"
#include "policy/load/extends.h"
#include "policy/load/managed.h"
#include "policy/load/merge.h"
#include "policy/load/project_proxy.h"
#include "policy/load/rule_list.h"
#include <errno.h>

/* One load. The arena of `policy` ends up with the strings of all the others. */
struct loading {
    struct policy *policy;
    const struct policy_request *request;
    const struct context *context;
    struct error *error;
    struct policy managed;
    struct always always;
    struct policy unused_user; /* the user's files, if the chosen policy doesn't extend them */
    char user[PATH_MAX];       /* the path of the user's policy, or "" */
};

static struct extends loader_of(struct loading *loading, struct policy *policy)
{
    return (struct extends){policy, &loading->managed, loading->context, &loading->always,
                            .error = loading->error};
}

static struct policy_source user_source(const struct loading *loading)
{
    return (struct policy_source){SOURCE_USER, loading->user, .of_user = true};
}

/* A managed folder that can't be searched may hold a policy, so that is an error too. */
static bool load_managed(struct loading *loading)
{
    struct stat status;
    if (lstat(MANAGED_POLICY, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    struct extends loader = loader_of(loading, &loading->managed);
    loader.managed = NULL;
    loader.is_managed = true;
    bool loaded =
        extends_load_file(&loader, (struct policy_source){SOURCE_MANAGED, MANAGED_POLICY});
    loading->policy->arena = loading->managed.arena;
    return loaded;
}

static bool load_named(struct loading *loading)
{
    const struct policy_request *request = loading->request;
    const struct extends loader = loader_of(loading, loading->policy);
    char path[PATH_MAX];
    if (request->template_name && !extends_load_templates(&loader, request->template_name))
        return false;
    if (!request->settings)
        return true;
    if (!*request->settings)
        return fail(loading->error, "the name of the settings file is empty");
    if (!context_expand(loading->context, request->settings, path, loading->error))
        return false;
    path_clean(path);
    const struct policy_source file = {request->draft ? SOURCE_PROJECT : SOURCE_SETTINGS, path,
                                       request->draft, .of_user = text_equal(path, loading->user)};
    return extends_load_file(&loader, file);
}

/* A newcomer may name the policy after the program. It would then restrict nothing, in silence. */
static bool warn_of_misnamed(struct loading *loading)
{
    static const char *const names[] = {"picket.jsonc", "picket.json"};
    struct policy *policy = loading->policy;
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (path_join(path, loading->context->cwd, names[i]) && discover_exists(path))
            return rule_list_note(&policy->warnings, &policy->arena, (struct origin){path},
                                  "this file is not used; rename it to " POLICY_NAME
                                  ", or pass it with -s") ||
                   fail_memory(loading->error);
    return true;
}

static bool load_discovered(struct loading *loading)
{
    const struct extends loader = loader_of(loading, loading->policy);
    const char *from = loading->request->search_from;
    char project[PATH_MAX];
    if (discover_project(from ? from : loading->context->cwd, project) &&
        !text_equal(project, loading->user))
        return extends_load_file(&loader, (struct policy_source){SOURCE_PROJECT, project});
    return warn_of_misnamed(loading) &&
           (!*loading->user || extends_load_file(&loader, user_source(loading)));
}

static bool has_users_file(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].of_user && text_equal(policy->sources[i].name, path))
            return true;
    return false;
}

/* Another policy replaces the user's, but not the user's `always`. */
static bool load_unused_user(struct loading *loading)
{
    struct extends loader = loader_of(loading, &loading->unused_user);
    if (!*loading->user || has_users_file(loading->policy, loading->user))
        return true;
    loader.skip_templates = true;
    loading->unused_user.arena = loading->policy->arena;
    bool loaded = extends_load_file(&loader, user_source(loading));
    loading->policy->arena = loading->unused_user.arena;
    if (!loaded && (loading->request->settings || loading->request->template_name))
        error_set(loading->error, "%s; fix it, since your own policy is read for every run",
                  loading->error->text);
    return loaded;
}

/* A project's policy must not switch off the user's requireTrust, even by `remove`. */
static void inherit_require_trust(struct loading *loading)
{
    if (!loading->request->settings && policy_project(loading->policy) &&
        loading->always.require_trust.on)
        loading->policy->require_trust = loading->always.require_trust;
}

/* One of the user's files may also have been reached by another way. */
static bool warn_misplaced_always(struct loading *loading)
{
    const struct always *always = &loading->always;
    for (size_t i = 0; i < always->misplaced.count; i++) {
        const struct rule *file = &always->misplaced.items[i];
        bool in_force = false;
        for (size_t j = 0; j < always->rules.source_count; j++)
            in_force = in_force || file_is_same(file->text, always->rules.sources[j].name);
        if (!in_force && !rule_warn_unenforced(
                             loading->policy, file->origin,
                             "\"always\" is ignored here: it counts only in your own policy and "
                             "the files that it extends; move its rules to the top level"))
            return false;
    }
    return true;
}

static bool add_other_file(struct policy *policy, const char *path)
{
    return policy_source_of(policy, &(struct origin){path}) ||
           rule_list_has(&policy->other_files, path) ||
           rule_list_add(&policy->other_files, &policy->arena, (struct rule){path});
}

/* This run doesn't use the project's policy, so it is no error if that doesn't load. */
static bool list_chain(struct loading *loading, const char *path)
{
    struct policy *policy = loading->policy;
    struct extends loader = loader_of(loading, policy);
    struct rule_list files = {0};
    const struct policy_source *used = policy_source_of(policy, &(struct origin){path});
    if (used && !(loading->request->draft && used->kind == SOURCE_PROJECT))
        return true;
    loader.skip_templates = true;
    loader.files = &files;
    if (!extends_load_file(&loader, (struct policy_source){SOURCE_PROJECT, path}))
        return false;
    for (size_t i = 0; i < files.count; i++)
        if (!add_other_file(policy, files.items[i].text))
            return false;
    return true;
}

static bool list_other_files(struct loading *loading)
{
    const struct policy_request *request = loading->request;
    const struct policy_source *project = policy_project(loading->policy);
    char folder[PATH_MAX], path[PATH_MAX];
    for (size_t i = 0; i < loading->unused_user.source_count; i++)
        if (!add_other_file(loading->policy, loading->unused_user.sources[i].name))
            return false;
    for (size_t i = 0; i < loading->policy->proxy.client_count; i++) {
        const struct rule *file = &loading->policy->proxy.clients[i].policy;
        struct error ignored;
        if (rule_names_file(file) && rule_path(file, loading->context, path, &ignored) &&
            !list_chain(loading, path))
            return false;
    }
    text_copy(folder, sizeof folder, loading->context->cwd);
    /* Discovery has searched the folders up to the project's. */
    if (project && !request->settings && !request->search_from) {
        text_copy(folder, sizeof folder, project->name);
        path_up(folder); /* to the folder that holds the file */
        if (!path_up(folder))
            return true;
    }
    do {
        if (discover_in(folder, path) && !list_chain(loading, path))
            return false;
    } while (path_up(folder));
    return true;
}

static bool impose(struct policy *policy, const struct policy *managed)
{
    for (size_t i = 0; i < managed->source_count; i++) {
        struct policy_source *sources =
            arena_grow(&policy->arena, policy->sources, policy->source_count, sizeof *sources);
        if (!sources)
            return false;
        sources[policy->source_count++] = managed->sources[i];
        policy->sources = sources;
    }
    return !(managed->source_count || managed->warnings.count) || managed_impose(policy, managed);
}

/* Under the `agent` template, listing a host for SSH or git chooses the gateway. */
static void choose_ssh_mode(struct policy *policy)
{
    const struct rule_list *const lists[] = {&policy->ssh.allowed_hosts, &policy->git.fetch,
                                             &policy->git.push};
    bool of_agent = false;
    for (size_t i = 0; i < policy->source_count; i++)
        of_agent |= policy->sources[i].kind == SOURCE_TEMPLATE &&
                    text_equal(policy->sources[i].name, "agent");
    for (size_t i = 0; of_agent && !policy->ssh.mode.text && i < COUNT_OF(lists); i++)
        if (lists[i]->count)
            policy->ssh.mode = (struct rule){"gateway", lists[i]->items->origin};
}

static bool load_all_sources(struct loading *loading)
{
    struct policy *policy = loading->policy;
    const struct policy_request *request = loading->request;
    struct error *error = loading->error;
    bool named = request->settings || request->template_name;
    if (!discover_user(loading->context, loading->user))
        loading->user[0] = '\0';
    if (!load_managed(loading) || !(named ? load_named(loading) : load_discovered(loading)) ||
        !load_unused_user(loading))
        return false;
    inherit_require_trust(loading);
    for (size_t i = 0; i < request->grant_count; i++)
        if (!merge_grant(policy, &request->grants[i], error))
            return false;
    if (!warn_misplaced_always(loading) || !impose(policy, &loading->always.rules) ||
        !impose(policy, &loading->managed) || !rule_lists_unique(policy) ||
        !list_other_files(loading))
        return fail_memory(error);
    choose_ssh_mode(policy);
    if (request->strict && policy->unenforced)
        return fail(error, "%s (under --strict or a hook, this is an error)", policy->unenforced);
    if (named && request->warn_dropped &&
        !dropped_warn(policy, &loading->unused_user, loading->context))
        return fail_memory(error);
    return named || project_proxy_check(policy, loading->context, error);
}

struct policy *policy_load(const struct policy_request *request, const struct context *context,
                           struct error *error)
{
    struct policy *policy = allocate(sizeof *policy, error);
    if (!policy)
        return NULL;
    if (load_all_sources(&(struct loading){policy, request, context, error}))
        return policy;
    policy_free(policy);
    return NULL;
}
