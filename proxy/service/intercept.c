#include "proxy/service/intercept.h"

#include "base/file.h"
#include "base/wipe.h"
#include "policy/core/rule_path.h"
#include "policy/net/termination.h"
#include "proxy/secrets/trusted_roots.h"
#include "proxy/tls/issuer.h"

#define PEM_FILE_LIMIT ((size_t)1 << 20)

static bool check_unneeded(const struct client_policy *entry, struct error *error)
{
    for (; entry; entry = entry->next)
        if (termination_is_needed(entry->network, NULL))
            return fail(error,
                        "%s has rules that need to see inside TLS; give proxy.intercept a CA's "
                        "certificate and key, or take the rules out",
                        entry->name ? entry->name : "the policy");
    return true;
}

static bool add_pem_file(const struct rule *file, const struct context *context, struct buffer *pem,
                         struct error *error)
{
    char path[PATH_MAX];
    AUTO_WIPED_BUFFER struct buffer text = {0};
    if (!rule_path(file, context, path, error) || !file_read(path, PEM_FILE_LIMIT, &text, error))
        return false;
    const char *start = strstr(buffer_text(&text), "-----BEGIN ");
    if (!start)
        return fail(error, "%s is not in PEM format", path);
    buffer_add_text(pem, start);
    buffer_add_char(pem, '\n');
    return !pem->failed || fail_memory(error);
}

static struct issuer *read_issuer(const struct policy_proxy *proxy, const struct context *context,
                                  struct error *error)
{
    AUTO_WIPED_BUFFER struct buffer pem = {0};
    if (!add_pem_file(&proxy->intercept_certificate, context, &pem, error) ||
        !add_pem_file(&proxy->intercept_key, context, &pem, error))
        return NULL;
    return issuer_from_pem(pem.data, error);
}

bool intercept_load(struct service_config *config, const struct context *context,
                    struct error *error)
{
    const struct policy_proxy *proxy = &config->policy->proxy;
    if (!proxy->intercept_certificate.text && !proxy->intercept_key.text)
        return check_unneeded(config->loaded_policies, error);
    if (!proxy->intercept_certificate.text || !proxy->intercept_key.text)
        return fail(error, "proxy.intercept needs both a certificate and a key");
    if (!(config->issuer = read_issuer(proxy, context, error)))
        return fail_within(error, "proxy.intercept");
    struct trusted_roots roots = {0};
    size_t system_size;
    bool read = trusted_roots_read(&roots, config->policy, (struct secret_host_view){context},
                                   &system_size, error);
    config->roots = read ? arena_text(&config->arena, buffer_text(&roots.pem)) : NULL;
    trusted_roots_free(&roots);
    return read && (config->roots || fail_memory(error));
}
