#include "lib/objects.h"

#include "base/process.h"
#include "policy/fs/fs_rules.h"
#include "policy/host_view.h"
#include "policy/trust/trust_gate.h"

#define GRANT_ORIGIN "picket_options_add"

struct picket_options {
    struct policy_request request;
    struct policy_grant *grants;
    const char *directory;
    struct strvec environment;
    bool has_environment, unsandboxed, failed;
    struct arena arena;
};

picket_options *picket_options_new(picket_error **error)
{
    picket_options *options = calloc(1, sizeof *options);
    return options ? options : library_fail_memory(error);
}

void picket_options_free(picket_options *options)
{
    if (!options)
        return;
    strvec_free(&options->environment);
    arena_free(&options->arena);
    free(options);
}

static const char *copy_text(picket_options *options, const char *text)
{
    const char *copy = text ? arena_text(&options->arena, text) : NULL;
    options->failed |= text && !copy;
    return copy;
}

void picket_options_set_settings(picket_options *options, const char *path)
{
    options->request.settings = copy_text(options, path);
}

void picket_options_set_template(picket_options *options, const char *name)
{
    options->request.template_name = copy_text(options, name);
}

void picket_options_set_directory(picket_options *options, const char *path)
{
    options->directory = copy_text(options, path);
}

void picket_options_set_environment(picket_options *options, const char *const *variables)
{
    strvec_free(&options->environment);
    strvec_add_all(&options->environment, variables);
    options->has_environment = variables != NULL;
    options->failed |= options->environment.failed;
}

void picket_options_set_unsandboxed(picket_options *options, bool unsandboxed)
{
    options->unsandboxed = unsandboxed;
}

void picket_options_add(picket_options *options, const char *field, const char *value)
{
    struct policy_grant grant = {copy_text(options, field ? field : ""),
                                 copy_text(options, value ? value : ""), GRANT_ORIGIN};
    struct policy_grant *grants =
        arena_grow(&options->arena, options->grants, options->request.grant_count, sizeof *grants);
    options->failed |= !grants;
    if (!grants)
        return;
    grants[options->request.grant_count++] = grant;
    options->request.grants = options->grants = grants;
}

static void keep_warning(void *context, enum note_level level, const char *text)
{
    if (level == NOTE_WARNING)
        strvec_add(context, text);
}

/* Works on a copy of the path rules, because picket_spawn still needs the sandbox's view. */
static bool take_host_view(picket_policy *policy, struct error *error)
{
    policy->unsandboxed = true;
    policy->host_view = *policy->ruleset;
    policy->host_view.filesystem = fs_rules_copy(policy->ruleset->filesystem, error);
    return policy->host_view.filesystem && host_view_take(&policy->host_view, error);
}

bool library_context(const picket_options *options, struct strvec *environment,
                     struct context *context, struct error *error)
{
    static const char *const nothing[] = {NULL};
    strvec_add_all(environment, options && options->has_environment
                                    ? (const char *const *)options->environment.items
                                    : process_environment());
    if ((options && options->failed) || environment->failed)
        return fail_memory(error);
    const char *const *variables = (const char *const *)environment->items;
    return context_init(context, options ? options->directory : NULL,
                        variables ? variables : nothing, error);
}

bool library_chooses_policy(const picket_options *options)
{
    return options && (options->request.settings || options->request.template_name ||
                       options->request.grant_count);
}

static bool load_policy(picket_policy *policy, const picket_options *options, struct error *error)
{
    struct context context;
    if (!library_context(options, &policy->environment, &context, error))
        return false;
    const struct sink sink = {.note = keep_warning, .context = &policy->warnings};
    policy->ruleset = trust_gate_load(&(struct trust_gate){&sink, UNTRUSTED_WARN_EACH},
                                      &options->request, &context, error);
    return policy->ruleset && (!policy->warnings.failed || fail_memory(error)) &&
           (!options->unsandboxed || take_host_view(policy, error));
}

picket_policy *picket_policy_load(const picket_options *options, picket_error **error)
{
    static const picket_options defaults;
    struct error cause;
    picket_policy *policy = calloc(1, sizeof *policy);
    if (!policy)
        return library_fail_memory(error);
    if (load_policy(policy, options ? options : &defaults, &cause))
        return policy;
    picket_policy_free(policy);
    return library_fail(error, &cause);
}

void picket_policy_free(picket_policy *policy)
{
    if (!policy)
        return;
    fs_rules_free(policy->host_view.filesystem);
    ruleset_free(policy->ruleset);
    strvec_free(&policy->environment);
    strvec_free(&policy->warnings);
    free(policy);
}

const char *picket_policy_warning(const picket_policy *policy, size_t index)
{
    return index < policy->warnings.count ? policy->warnings.items[index] : NULL;
}
