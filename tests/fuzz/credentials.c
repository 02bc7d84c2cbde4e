/* Whatever a client sends, a secret's value goes only into its own headers, on its host, over TLS.
 */
#include "proxy/filter/request_credentials.h"
#include <assert.h>
#include <strings.h>

/* The fuzzer learns the operands of comparisons, so it may send the value itself. */
#define VALUE "the-real-value"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct secret_set *get_secrets(void)
{
    static struct secret_set set;
    struct error error;
    struct rule host = {.text = "api.test"}, header = {.text = "Cookie"};
    const struct policy_secret declared = {.name.text = "TOKEN",
                                           .hosts = {.items = &host, .count = 1},
                                           .headers = {.items = &header, .count = 1}};
    assert(set.count || secret_set_add(&set, &declared, VALUE, "placeholder0", &error));
    return &set;
}

static void check_request(struct http_request *request)
{
    struct verdict denial;
    if (!request_credentials_apply(request, get_secrets(), &denial)) {
        assert(!verdict_allows(&denial) && denial.reason);
        return;
    }
    bool may_have = request->secure && strcmp(request->target.host.text, "api.test") == 0;
    assert(!request->fields.failed && !strstr(request->path, VALUE));
    for (size_t i = 0; i < request->fields.count; i++) {
        const struct http_owned_field *field = &request->fields.items[i];
        bool is_for_credentials =
            strcasestr(field->name, "token") || strcasestr(field->name, "api") ||
            strcasecmp(field->name, "Authorization") == 0 || strcasecmp(field->name, "Cookie") == 0;
        assert(!strstr(field->value, VALUE) || (may_have && is_for_credentials));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct http_head head;
    struct http_request request = {0};
    struct error error;
    size_t scanned = 0;
    if (!memmem(data, size, VALUE, strlen(VALUE)) &&
        http_parse_request(&head, data, size, &scanned) == PARSE_DONE &&
        http_request_from_head(&request, &head, NULL, &error) && request.path)
        check_request(&request);
    http_request_free(&request);
    return 0;
}
