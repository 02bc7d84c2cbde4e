#include "netns/linux/child/run_ca.h"

#include "base/linux/core_dumps.h"
#include "netns/channel.h"
#include "netns/linux/child/parent_link.h"
#include "proxy/proxy.h"
#include "proxy/tls/issuer.h"
#include <sys/resource.h>

void run_ca_decode(struct run_ca *ca, struct cursor *in)
{
    struct cursor roots = cursor_blob(in);
    if (!ca->roots && !roots.failed)
        ca->roots = strndup((const char *)roots.at, roots.left);
    ca->damaged |= !ca->roots || !secret_set_decode(&ca->secrets, in);
}

static bool make_issuer(struct run_ca *ca, struct cursor *in, struct error *error)
{
    AUTO_STRVEC struct strvec hosts = {0};
    AUTO_BUFFER struct buffer certificate = {0};
    AUTO_BUFFER struct buffer body = {0};
    /* Confinement rules out core dumps too, but that comes later. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) != 0)
        return fail_errno(error, "can't switch core dumps off");
    if (!core_dumps_omit_memory(error))
        return false;
    if (!strvec_decode(&hosts, in))
        return fail(error, "the proxy can't read the hosts of its CA");
    ca->issuer = issuer_new(&hosts, error);
    if (!ca->issuer)
        return fail_within(error, "request rules and secrets need a CA");
    issuer_add_certificate(ca->issuer, &certificate);
    buffer_add_string(&body, buffer_text(&certificate));
    if (certificate.failed || body.failed)
        return fail_memory(error);
    if (body.size > CHANNEL_MAX_BODY)
        return fail(error,
                    "request rules and secrets name %zu hosts, too many for one certificate; use "
                    "wildcards",
                    hosts.count);
    parent_link_send(REQUEST_CERTIFICATE, &body);
    return true;
}

void run_ca_make(struct run_ca *ca, struct cursor *in)
{
    ca->failed = !make_issuer(ca, in, &ca->error);
}

bool run_ca_install(struct run_ca *ca, struct proxy *proxy, struct error *error)
{
    if (ca->failed) {
        *error = ca->error;
        return false;
    }
    if (ca->damaged || !ca->issuer != !ca->roots)
        return fail(error, "the proxy can't read its secrets");
    if (!ca->issuer)
        return true;
    proxy_set_secrets(proxy, &ca->secrets);
    return proxy_set_termination(proxy, ca->issuer, ca->roots, error);
}

bool run_ca_refresh_secret(struct run_ca *ca, struct cursor *in, struct error *error)
{
    const char *name = cursor_string(in);
    const char *value = cursor_string(in);
    return name && value ? secret_set_refresh(&ca->secrets, name, value, error)
                         : fail(error, "the message is damaged");
}

void run_ca_free(struct run_ca *ca)
{
    issuer_free(ca->issuer);
    secret_set_free(&ca->secrets);
    free(ca->roots);
}
