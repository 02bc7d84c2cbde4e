/* Any text is refused as a URL or leads to a canonical endpoint, and makes one line of valid JSON
 * in the audit log. */
#include "policy/net/url.h"
#include "base/json/jsonc.h"
#include "base/text.h"
#include "policy/audit/record_text.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_url(const char *text)
{
    struct url url, again;
    struct error error;
    char endpoint[ENDPOINT_TEXT_SIZE];
    if (!url_parse(&url, text, &error))
        return;
    endpoint_format(&url.target, endpoint);
    if (!url_parse(&again, endpoint, &error) || again.target.port != url.target.port ||
        !host_equal(&again.target.host, &url.target.host))
        abort();
}

static void check_line(const char *text, enum verdict_kind kind)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_JSONC struct jsonc parsed = {0};
    struct error error;
    struct record record = {.verdict.kind = kind, .subject = text, .action = text};
    record_add_audit_line(&record, &(struct audit_stamp){0}, text, &line);
    if (strcspn(line.data, "\n") != line.size - 1 ||
        !jsonc_parse(&parsed, "line", line.data, line.size, &error) ||
        !text_equal(jsonc_string(jsonc_member(parsed.root, "kind")), verdict_kind_name(kind)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
    if (!text)
        return 0;
    check_url(text);
    check_line(text, size % 2 ? KIND_URL : KIND_COMMAND);
    return 0;
}
