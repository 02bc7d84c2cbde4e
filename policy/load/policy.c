/* The order of loading: the chosen policy, the flags' grants, then the managed policy over both. */
#include "policy/core/policy.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/load/chain.h"
#include "policy/load/discover.h"
#include "policy/load/layer.h"
#include "policy/load/managed.h"
#include "policy/load/rule_list.h"
#include "policy/load/templates.h"
#include <errno.h>
#include <string.h>

/* A managed folder that can't be searched may hold a policy, so that is an error too. */
static bool load_managed(struct policy *managed, const struct place *place, struct error *error)
{
    struct stat status;
    if (lstat(MANAGED_POLICY, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    struct chain chain = {.policy = managed, .place = place, .is_managed = true, .error = error};
    return chain_file(&chain, MANAGED_POLICY, SOURCE_MANAGED, NULL);
}

static bool load_named(const struct chain *chain, const struct policy_request *request)
{
    char path[PATH_MAX];
    if (request->template_name && !chain_template(chain, request->template_name))
        return false;
    if (!request->settings)
        return true;
    if (!*request->settings)
        return fail(chain->error, "the name of the settings file is empty");
    if (!place_expand(chain->place, request->settings, path, chain->error))
        return false;
    path_clean(path);
    return chain_file(chain, path, request->draft ? SOURCE_PROJECT : SOURCE_SETTINGS,
                      request->draft);
}

/* A project's policy takes the place of the user's, but must not switch this off by doing so. */
static bool inherit_require_trust(const struct chain *chain, const char *user_path)
{
    struct policy user = {.arena = chain->policy->arena};
    struct chain own = {&user, .place = chain->place, .skip_templates = true,
                        .error = chain->error};
    bool loaded = chain_file(&own, user_path, SOURCE_USER, NULL);
    chain->policy->arena = user.arena;
    if (user.require_trust.on)
        chain->policy->require_trust = user.require_trust;
    return loaded;
}

static bool load_discovered(const struct chain *chain)
{
    char project[PATH_MAX], user[PATH_MAX];
    bool has_user = discover_user(chain->place, user);
    if (!discover_project(chain->place, project) || (has_user && text_equal(project, user)))
        return !has_user || chain_file(chain, user, SOURCE_USER, NULL);
    return chain_file(chain, project, SOURCE_PROJECT, NULL) &&
           (!has_user || inherit_require_trust(chain, user));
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

static bool load(struct policy *policy, const struct policy_request *request,
                 const struct place *place, struct error *error)
{
    struct policy managed = {0};
    bool loaded = load_managed(&managed, place, error);
    policy->arena = managed.arena;
    struct chain chain = {policy, &managed, place, .error = error};
    bool named = request->settings || request->template_name;
    loaded = loaded && (named ? load_named(&chain, request) : load_discovered(&chain));
    for (size_t i = 0; loaded && i < request->grant_count; i++)
        loaded = layer_grant(policy, &request->grants[i], error);
    return loaded &&
           ((add_managed(policy, &managed) && rule_lists_unique(policy)) || fail_memory(error));
}

struct policy *policy_load(const struct policy_request *request, const struct place *place,
                           struct error *error)
{
    struct policy *policy = calloc(1, sizeof *policy);
    if (!policy) {
        error_set(error, "out of memory");
        return NULL;
    }
    if (load(policy, request, place, error))
        return policy;
    policy_free(policy);
    return NULL;
}

const struct policy_source *policy_source_of(const struct policy *policy,
                                             const struct origin *origin)
{
    const char *name = origin->file;
    if (origin_is_template(origin))
        name += strlen(TEMPLATE_ORIGIN);
    for (size_t i = policy->source_count; i-- > 0;)
        if (text_equal(policy->sources[i].name, name))
            return &policy->sources[i];
    return NULL;
}

void policy_free(struct policy *policy)
{
    if (policy)
        arena_free(&policy->arena);
    free(policy);
}
