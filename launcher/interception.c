#include "launcher/interception.h"

#include "base/text.h"
#include "base/wipe.h"
#include "launcher/npm_cas.h"
#include "launcher/npm_tokens.h"
#include "policy/env_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/termination.h"
#include "proxy/secrets/sources.h"
#include <errno.h>
#include <sys/resource.h>

#define GIT_SETTINGS "GIT_CONFIG_PARAMETERS"

/* Each of these replaces its client's CAs, so the file that it names on the host goes into the
 * bundle too. The first reaches OpenSSL, Go, httpx, uv and Bun. */
static const char *const bundle_variables[] = {
    "SSL_CERT_FILE",      "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",     "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "HTTPLIB2_CA_CERTS",  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CARGO_HTTP_CAINFO",  "DENO_CERT",
    "AWS_CA_BUNDLE",      "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
};

static struct secret_host_view view_of(const struct interception *interception)
{
    const struct ruleset *ruleset = interception->ruleset;
    return (struct secret_host_view){&ruleset->context, ruleset->filesystem};
}

static bool read_roots(struct interception *interception, struct error *error)
{
    const struct ruleset *ruleset = interception->ruleset;
    struct trusted_roots *roots = &interception->roots;
    if (!trusted_roots_read(roots, ruleset->policy, view_of(interception),
                            &interception->system_size, error))
        return false;
    interception->proxy_size = roots->pem.size;
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        trusted_roots_add_file(roots, context_variable(&ruleset->context, bundle_variables[i]),
                               view_of(interception));
    interception->npm_has_cas = npm_cas_find(ruleset, roots);
    return !roots->pem.failed || fail_memory(error);
}

static bool deny_is_lifted(const struct fs_rules *rules, const struct fs_rule *deny,
                           const char *path)
{
    FS_EACH (exception, rules, FS_EXCEPT_READ, FS_EXCEPT_READ)
        if (fs_lifts(exception, deny) && fs_covers(exception, path))
            return true;
    return false;
}

/* A template hides a file for the secret in it, so its deny gives way once that is masked. Any
 * other deny holds. */
static bool may_show_copy(const struct fs_rules *rules, const char *path, bool has_placeholder)
{
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_READ)
        if (!(deny->flags & FS_REPLACED) && fs_applies(rules, deny, path, NULL) &&
            !deny_is_lifted(rules, deny, path) &&
            !(has_placeholder && origin_is_template(&deny->source.origin)))
            return false;
    return has_placeholder || !rules->reads_need_grant || fs_find(rules, FS_ALLOW_READ, path) ||
           fs_find(rules, FS_ALLOW_WRITE, path);
}

static bool add_masked_file(struct interception *interception, const struct rule *file,
                            struct error *error)
{
    AUTO_WIPED_BUFFER struct buffer text = {0};
    char real[PATH_MAX];
    if (!host_path_read(view_of(interception), file, SECRET_MASK_FILE_MAX_BYTES, real, &text,
                        error))
        return error->code == ENOENT;
    for (size_t i = 0; i < interception->masked_count; i++)
        if (text_equal(interception->masked[i].path, real))
            return true;
    bool has_placeholder = false;
    if (file == npm_tokens_file(interception->ruleset->policy) &&
        !npm_tokens_mask(file, text.data, &interception->secrets, interception->sink,
                         &has_placeholder, error))
        return false;
    has_placeholder |= secret_sources_mask(&interception->secrets, text.data, text.size);
    if (!may_show_copy(interception->ruleset->filesystem, real, has_placeholder)) {
        sink_debug(interception->sink, "%s stays hidden, although maskFiles lists it", real);
        return true;
    }
    struct arena *arena = &interception->arena;
    char *contents = arena_alloc(arena, text.size + 1, 1);
    struct masked_file masked = {arena_text(arena, real), contents, text.size};
    struct masked_file *all =
        arena_grow(arena, interception->masked, interception->masked_count, sizeof masked);
    if (!contents || !masked.path || !all)
        return fail_memory(error);
    memcpy(contents, text.data, text.size);
    all[interception->masked_count++] = masked;
    interception->masked = all;
    return true;
}

bool interception_prepare(struct interception *interception, const struct ruleset *ruleset,
                          const struct sink *sink, struct error *error)
{
    const struct policy *policy = ruleset->policy;
    *interception = (struct interception){ruleset, sink};
    if (!secret_sources_read(policy, view_of(interception), sink, &interception->secrets, error))
        return false;
    interception->declared_count = interception->secrets.count;
    /* This file goes first, since it adds secrets that the others may hold too. */
    const struct rule *npmrc = npm_tokens_file(policy);
    if (npmrc && !add_masked_file(interception, npmrc, error))
        return fail_within(error, "can't mask the tokens in %s", npmrc->text);
    for (size_t i = 0; i < policy->secrets.count; i++) {
        const struct policy_secret *secret = &policy->secrets.items[i];
        for (size_t j = 0; j < secret->mask_files.count; j++)
            if (!add_masked_file(interception, &secret->mask_files.items[j], error))
                return fail_within(error, "can't mask the secret %s", secret->name.text);
    }
    interception->terminates = termination_is_needed(ruleset->network, &interception->secrets);
    return !interception->terminates || read_roots(interception, error);
}

/* The process stays dumpable in the kernel's sense, since other pickets identify it through /proc.
 */
bool interception_start(struct interception *interception, struct event_base *base,
                        void (*refreshed)(void *argument, const char *name, const char *value),
                        void *argument, struct error *error)
{
    struct rlimit core;
    if (!interception->secrets.count)
        return true;
    if (getrlimit(RLIMIT_CORE, &core) != 0 ||
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, core.rlim_max}) != 0)
        return fail_errno(error, "can't switch core dumps off");
    const struct secret_refresh_options options = {base,
                                                   interception->ruleset->policy,
                                                   view_of(interception),
                                                   interception->sink,
                                                   refreshed,
                                                   argument};
    interception->refresh = secret_refresh_new(&options, &interception->secrets, error);
    return interception->refresh != NULL;
}

void interception_free(struct interception *interception)
{
    secret_refresh_free(interception->refresh);
    secret_set_free(&interception->secrets);
    trusted_roots_free(&interception->roots);
    arena_free(&interception->arena);
}

void interception_mask_variables(const struct interception *interception, struct strvec *variables)
{
    for (size_t i = 0; interception->secrets.count && i < variables->count; i++) {
        char *equals = strchr(variables->items[i], '=');
        if (equals)
            secret_sources_mask(&interception->secrets, equals + 1, strlen(equals + 1));
    }
}

bool interception_check_ruleset(const struct interception *interception,
                                const struct ruleset *ruleset, struct error *error)
{
    AUTO_STRVEC struct strvec first = {0};
    AUTO_STRVEC struct strvec wanted = {0};
    termination_list_hosts(interception->ruleset->network, &interception->secrets, &first);
    termination_list_hosts(ruleset->network, NULL, &wanted);
    if (first.failed || wanted.failed)
        return fail_memory(error);
    for (size_t i = 0; !strvec_has(&first, "*") && i < wanted.count; i++)
        if (!strvec_has(&first, wanted.items[i]))
            return fail(error, "it has no CA for %s", wanted.items[i]);
    return true;
}

/* The settings that git would otherwise get: picket's own, or else the host's. NULL if none. */
static const char *find_git_settings(const struct ruleset *ruleset, const struct strvec *variables)
{
    AUTO_ENV_RULES struct env_rules rules = {0};
    struct error ignored;
    for (size_t i = 0; i < variables->count; i++)
        if (text_starts(variables->items[i], GIT_SETTINGS "="))
            return variables->items[i] + strlen(GIT_SETTINGS "=");
    return env_rules_build(&rules, ruleset->policy, &ruleset->context, &ignored) &&
                   env_check(&rules, GIT_SETTINGS).outcome == VERDICT_ALLOW
               ? context_variable(&ruleset->context, GIT_SETTINGS)
               : NULL;
}

/* git sends no credential unless a helper gives it one. The empty entry drops the user's helpers
 * for the host, which would store the placeholder over the real token. GIT_CONFIG_COUNT won't do:
 * agents drop variables with KEY in their names, and git then refuses to run at all. */
static void add_git_helpers(const struct interception *interception, struct strvec *variables)
{
    AUTO_BUFFER struct buffer helpers = {0};
    for (size_t i = interception->declared_count; i-- > 0;) {
        const struct secret *secret = &interception->secrets.items[i];
        bool for_git = text_starts(secret->name, "GH_") || text_starts(secret->name, "GIT");
        for (size_t j = 0; j < secret->host_count; j++) {
            if (!for_git && !git_rules_naming(net_rules_git(interception->ruleset->network),
                                              &secret->hosts[j].pattern.host, 0))
                continue;
            const char *host = secret->hosts[j].rule.text;
            buffer_printf(&helpers,
                          " 'credential.https://%s.helper=' 'credential.https://%s.helper=!f() { "
                          "test \"$1\" != get || printf \"username=x-access-token\\npassword=%%s"
                          "\\n\" \"$%s\"; }; f'",
                          host, host, secret->name);
        }
    }
    variables->failed |= helpers.failed;
    if (!helpers.size)
        return;
    AUTO_WIPED_BUFFER struct buffer earlier = {0};
    const char *settings = find_git_settings(interception->ruleset, variables);
    buffer_add_text(&earlier, settings ? settings : "");
    secret_sources_mask(&interception->secrets, earlier.data, earlier.size);
    variables->failed |= earlier.failed;
    strvec_printf(variables, GIT_SETTINGS "=%s%s", buffer_text(&earlier),
                  helpers.data + (earlier.size ? 0 : strlen(" ")));
}

static bool node_adds_system_cas(const struct interception *interception)
{
    const char *extra = context_variable(&interception->ruleset->context, "NODE_EXTRA_CA_CERTS");
    char real[PATH_MAX];
    return extra && interception->system_size && realpath(extra, real) &&
           text_equal(real, interception->roots.files.items[0]);
}

void interception_add_variables(const struct interception *interception, const char *folder,
                                struct strvec *variables)
{
    const struct secret_set *secrets = &interception->secrets;
    if (!interception->terminates)
        return;
    if (secrets->count)
        add_git_helpers(interception, variables);
    for (size_t i = 0; i < interception->declared_count; i++)
        strvec_printf(variables, "%s=%s", secrets->items[i].name, secrets->items[i].placeholder);
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        strvec_printf(variables, "%s=%s/" INTERCEPTION_BUNDLE, bundle_variables[i], folder);
    if (interception->npm_has_cas) {
        strvec_printf(variables, "npm_config_cafile=%s/" INTERCEPTION_BUNDLE, folder);
        strvec_printf(variables, "NPM_CONFIG_CAFILE=%s/" INTERCEPTION_BUNDLE, folder);
    }
    /* Node adds these to its own CAs, and parses them all at each start. */
    strvec_printf(variables, "NODE_EXTRA_CA_CERTS=%s/%s", folder,
                  node_adds_system_cas(interception) ? INTERCEPTION_BUNDLE : INTERCEPTION_CA);
}

void interception_add_listed_cas(const struct interception *interception, struct buffer *out)
{
    if (interception->proxy_size > interception->system_size)
        buffer_add(out, interception->roots.pem.data + interception->system_size,
                   interception->proxy_size - interception->system_size);
}

void interception_add_bundle(const struct interception *interception, const char *certificate,
                             struct buffer *out)
{
    buffer_add_text(out, certificate);
    buffer_add(out, interception->roots.pem.data, interception->roots.pem.size);
}
