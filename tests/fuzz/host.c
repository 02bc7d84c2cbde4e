/* Whatever is read as a host must be harmless in a header, and read back as itself. The same text
 * goes through the readers of rules, proxy URLs and NO_PROXY. */
#include "policy/net/net_rules.h"
#include "proxy/dial/parents.h"
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_canonical(const struct endpoint *endpoint)
{
    struct endpoint again;
    struct error error;
    char text[ENDPOINT_TEXT_SIZE];
    endpoint_format(endpoint, text);
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]")] != '\0' ||
        !endpoint_parse(&again, text, strlen(text), 0, &error) ||
        !host_equal(&again.host, &endpoint->host) || again.port != endpoint->port ||
        again.host.is_address != endpoint->host.is_address)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct endpoint endpoint;
    struct error error;
    if (endpoint_parse(&endpoint, (const char *)data, size, 443, &error))
        check_canonical(&endpoint);
    AUTO_FREE char *text = strndup((const char *)data, size);
    AUTO_BUFFER struct buffer shown = {0};
    if (!text)
        return 0;
    net_domain_rule_valid(text, &error);
    net_address_rule_valid(text, &error);
    net_proxy_url_valid(text, &error);
    proxy_url_redact(text, &shown);
    no_proxy_matches(text, &(struct endpoint){.host.text = "x.a.test", .port = 443});
    return 0;
}
