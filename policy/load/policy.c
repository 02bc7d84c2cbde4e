/* The order of loading: the chosen policy, the flags' grants, then the managed policy over both. */
#include "policy/core/policy.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/load/extends.h"
#include "policy/load/managed.h"
#include "policy/load/merge.h"
#include "policy/load/rule_list.h"
#include "policy/load/rule_path.h"
#include <errno.h>

/* A managed folder that can't be searched may hold a policy, so that is an error too. */
static bool load_managed(struct policy *managed, const struct context *context, struct error *error)
{
    struct stat status;
    if (lstat(MANAGED_POLICY, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    struct extends loader = {
        .policy = managed, .context = context, .is_managed = true, .error = error};
    return extends_load_file(&loader, MANAGED_POLICY, SOURCE_MANAGED, NULL);
}

static bool load_named(const struct extends *loader, const struct policy_request *request)
{
    char path[PATH_MAX];
    if (request->template_name && !extends_load_template(loader, request->template_name))
        return false;
    if (!request->settings)
        return true;
    if (!*request->settings)
        return fail(loader->error, "the name of the settings file is empty");
    if (!context_expand(loader->context, request->settings, path, loader->error))
        return false;
    path_clean(path);
    return extends_load_file(loader, path, request->draft ? SOURCE_PROJECT : SOURCE_SETTINGS,
                             request->draft);
}

/* A project's policy replaces the user's, but that must not switch off the user's requireTrust. */
static bool inherit_require_trust(const struct extends *loader, const char *user_path)
{
    struct policy user = {.arena = loader->policy->arena};
    struct extends user_loader = {&user, .context = loader->context, .skip_templates = true,
                                  .error = loader->error};
    bool loaded = extends_load_file(&user_loader, user_path, SOURCE_USER, NULL);
    loader->policy->arena = user.arena;
    if (user.require_trust.on)
        loader->policy->require_trust = user.require_trust;
    return loaded;
}

static bool load_discovered(const struct extends *loader, const char *search_from)
{
    char project[PATH_MAX], user[PATH_MAX];
    bool has_user = discover_user(loader->context, user);
    if (!discover_project(search_from ? search_from : loader->context->cwd, project) ||
        (has_user && text_equal(project, user)))
        return !has_user || extends_load_file(loader, user, SOURCE_USER, NULL);
    return extends_load_file(loader, project, SOURCE_PROJECT, NULL) &&
           (!has_user || inherit_require_trust(loader, user));
}

static bool is_listed(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->other_files.count; i++)
        if (text_equal(policy->other_files.items[i].text, path))
            return true;
    return policy_source_of(policy, &(struct origin){path}) != NULL;
}

/* This run doesn't use the file, so it is no error if the file doesn't load. */
static bool list_chain(struct policy *policy, const char *path, const struct context *context)
{
    struct rule_list files = {0};
    struct error error;
    struct extends loader = {.policy = policy,
                             .context = context,
                             .skip_templates = true,
                             .skip_fields = true,
                             .files = &files,
                             .error = &error};
    if (!is_listed(policy, path) && !extends_load_file(&loader, path, SOURCE_PROJECT, NULL) &&
        error.code == ENOMEM)
        return false;
    for (size_t i = 0; i < files.count; i++)
        if (!is_listed(policy, files.items[i].text) &&
            !rule_list_add(&policy->other_files, &policy->arena, files.items[i]))
            return false;
    return true;
}

static bool list_other_files(struct policy *policy, const struct context *context)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (discover_user(context, path) && !list_chain(policy, path, context))
        return false;
    for (size_t i = 0; i < policy->proxy.client_count; i++) {
        const struct rule *file = &policy->proxy.clients[i].policy;
        struct error ignored;
        if (rule_names_file(file) && rule_path(file, context, path, &ignored) &&
            !list_chain(policy, path, context))
            return false;
    }
    text_copy(folder, sizeof folder, context->cwd);
    do {
        if (discover_in(folder, path) && !list_chain(policy, path, context))
            return false;
    } while (path_up(folder));
    return true;
}

static bool add_managed(struct policy *policy, const struct policy *managed)
{
    for (size_t i = 0; i < managed->source_count; i++) {
        struct policy_source *sources =
            arena_grow(&policy->arena, policy->sources, policy->source_count, sizeof *sources);
        if (!sources)
            return false;
        sources[policy->source_count++] = managed->sources[i];
        policy->sources = sources;
    }
    return !managed->source_count || managed_impose(policy, managed);
}

static bool load_all_sources(struct policy *policy, const struct policy_request *request,
                             const struct context *context, struct error *error)
{
    struct policy managed = {0};
    bool loaded = load_managed(&managed, context, error);
    policy->arena = managed.arena;
    struct extends loader = {policy, &managed, context, .error = error};
    bool named = request->settings || request->template_name;
    loaded = loaded && (named ? load_named(&loader, request)
                              : load_discovered(&loader, request->search_from));
    for (size_t i = 0; loaded && i < request->grant_count; i++)
        loaded = merge_grant(policy, &request->grants[i], error);
    return loaded && ((add_managed(policy, &managed) && rule_lists_unique(policy) &&
                       list_other_files(policy, context)) ||
                      fail_memory(error));
}

struct policy *policy_load(const struct policy_request *request, const struct context *context,
                           struct error *error)
{
    struct policy *policy = allocate(sizeof *policy, error);
    if (!policy)
        return NULL;
    if (load_all_sources(policy, request, context, error))
        return policy;
    policy_free(policy);
    return NULL;
}
