/* The input is a pattern, a line break and a path. An accepted path can't climb, the rule that is
 * suggested for it allows it, and a pattern that would allow it also denies it. */
#include "policy/net/request_path.h"
#include "policy/net/request_rule.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_suggestion(const char *sent, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    char pattern[REQUEST_PATH_MAX_BYTES + 1];
    struct request_rule rule;
    struct error error;
    request_rule_suggest(&(struct endpoint){.host.text = "a.test", .port = 443},
                         &(struct request_line){"GET", 3, sent, strlen(sent)}, &text);
    if (text.size > REQUEST_PATTERN_MAX_BYTES)
        return;
    if (!request_rule_parse(&rule, text.data, &error) ||
        !request_pattern_decode(rule.path, pattern, &error) ||
        !request_pattern_allows(pattern, path))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
    char pattern[REQUEST_PATH_MAX_BYTES + 1], path[REQUEST_PATH_MAX_BYTES + 1];
    struct error error;
    char *sent = text ? strchr(text, '\n') : NULL;
    if (!sent)
        return 0;
    *sent++ = '\0';
    (void)request_rule_valid(text, &error);
    if (request_path_decode(sent, strlen(sent), path))
        return 0;
    if (strstr(path, "/../") || strstr(path, "/./") || strstr(path, "//") || strchr(path, '\\'))
        abort();
    check_suggestion(sent, path);
    if (request_pattern_decode(text, pattern, &error) && request_pattern_allows(pattern, path) &&
        !request_pattern_denies(pattern, path))
        abort();
    return 0;
}
