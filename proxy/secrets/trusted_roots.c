#include "proxy/secrets/trusted_roots.h"

#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/core/verdict.h"

#define FILE_MAX_BYTES ((size_t)8 << 20)

const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Alpine, Arch, NixOS */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem", /* openSUSE */
    "/etc/ssl/cert.pem",      /* macOS */
    NULL,
};

void trusted_roots_free(struct trusted_roots *roots)
{
    buffer_free(&roots->pem);
    strvec_free(&roots->files);
}

/* Neither Base64 nor a line break has a dash, so the next one starts the block's last line. */
static void copy_certificates(const char *text, struct buffer *out)
{
    static const char begin[] = "-----BEGIN CERTIFICATE-----", end[] = "-----END CERTIFICATE-----";
    for (const char *at = text; (at = strstr(at, begin));) {
        const char *dash = strchr(at + strlen(begin), '-');
        if (!dash)
            return;
        if (text_starts(dash, end)) {
            buffer_add(out, at, (size_t)(dash - at) + strlen(end));
            buffer_add_char(out, '\n');
        }
        at = dash;
    }
}

static bool add_roots(struct trusted_roots *roots, const struct rule *file,
                      struct secret_host_view view, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX], real[PATH_MAX];
    size_t before = roots->pem.size;
    if (!rule_path(file, view.context, path, error) || !host_path_resolve(view, path, real, error))
        return false;
    if (strvec_has(&roots->files, real))
        return true;
    if (!host_path_read(view, file, FILE_MAX_BYTES, real, &text, error))
        return false;
    /* OpenSSL rejects a whole bundle for one block whose lines end in a lone CR. */
    for (char *at = text.data; (at = strchr(at, '\r')); at++)
        *at = at[1] == '\n' ? '\r' : '\n';
    copy_certificates(text.data, &roots->pem);
    if (roots->pem.size == before)
        return fail(error,
                    "%s holds no PEM certificate; convert it with `openssl x509 -in FILE -out "
                    "FILE.pem`",
                    path);
    strvec_add(&roots->files, real);
    return true;
}

void trusted_roots_add_file(struct trusted_roots *roots, const char *path,
                            struct secret_host_view view)
{
    struct error ignored;
    if (path)
        add_roots(roots, &(struct rule){path}, view, &ignored);
}

bool trusted_roots_read(struct trusted_roots *roots, const struct policy *policy,
                        struct secret_host_view view, size_t *system_size, struct error *error)
{
    const struct rule_list *listed = &policy->network.trusted_cas;
    for (const char *const *path = system_bundles; *path && !roots->pem.size; path++)
        trusted_roots_add_file(roots, *path, (struct secret_host_view){view.context});
    *system_size = roots->pem.size;
    trusted_roots_add_file(roots, context_variable(view.context, "SSL_CERT_FILE"), view);
    trusted_roots_add_file(roots, context_variable(view.context, "NODE_EXTRA_CA_CERTS"), view);
    for (size_t i = 0; i < listed->count; i++) {
        AUTO_BUFFER struct buffer where = {0};
        if (add_roots(roots, &listed->items[i], view, error))
            continue;
        origin_describe(&listed->items[i].origin, &where);
        return fail_within(error, "%s: network.trustedCAs", buffer_text(&where));
    }
    return !(roots->pem.failed || roots->files.failed) || fail_memory(error);
}
