/* A push reads alike whole and in two pieces. If it is allowed, a lenient reader of the same bytes
 * finds only allowed refs. If not, the report is whole pkt-lines. */
#include "proxy/wire/git_push.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t line_length(const void *at)
{
    char digits[5] = {0};
    memcpy(digits, at, 4);
    return strtoul(digits, NULL, 16);
}

static void check_allowed(const uint8_t *data, size_t size)
{
    size_t at = 0;
    for (size_t length; (length = line_length(data + at)); at += length) {
        AUTO_FREE char *line = strndup((const char *)data + at + 4, length - 4);
        const char *second = strchr(line, ' '), *ref = second ? strchr(second + 1, ' ') : NULL;
        assert(strncmp(line, "shallow ", 8) == 0 ? !ref
                                                 : ref && strncmp(ref, " refs/heads/a/", 14) == 0);
        assert(!strstr(line, ".."));
    }
    assert(at + 4 == size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUFFER struct buffer report = {0};
    struct git_push whole = {0}, split = {0};
    struct git_entry entry = {{.path = "app"}, "refs/heads/a/*", &(struct rule){"rule"}};
    struct git_action action = {entry.remote};
    enum parse_status status = git_push_parse(&whole, cursor_over(data, size));
    enum parse_status first = git_push_parse(&split, cursor_over(data, size / 2));
    assert(status ==
           (first == PARSE_INCOMPLETE ? git_push_parse(&split, cursor_over(data, size)) : first));
    assert(whole.size == split.size && whole.count == split.count && whole.size <= size);
    struct verdict verdict =
        git_push_check(&whole, &(struct git_rules){&entry, 1}, &action, &report);
    assert(status != PARSE_INVALID || !verdict_allows(&verdict));
    if (status == PARSE_DONE && verdict_allows(&verdict))
        check_allowed(data, whole.size);
    size_t at = 0;
    while (at < report.size && line_length(report.data + at))
        at += line_length(report.data + at);
    assert(!report.size || at + 4 == report.size);
    git_push_free(&whole);
    git_push_free(&split);
    return 0;
}
