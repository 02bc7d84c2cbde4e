#include "proxy/wire/http_head.h"

#include "base/text.h"
#include <string.h>
#include <strings.h>

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (!a.size || strncasecmp(a.at, b.at, a.size) == 0);
}

bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

/* Returns the text before `mark`, and advances `rest` past the mark. If there is no mark, it
 * returns all of `rest`. */
static struct span cut_at(struct span *rest, char mark)
{
    const char *found = memchr(rest->at, mark, rest->size);
    struct span taken = {rest->at, found ? (size_t)(found - rest->at) : rest->size};
    size_t used = taken.size + (found != NULL);
    *rest = (struct span){rest->at + used, rest->size - used};
    return taken;
}

static struct span cut_line(struct span *rest)
{
    struct span line = cut_at(rest, '\n');
    if (line.size && line.at[line.size - 1] == '\r')
        line.size--;
    return line;
}

static struct span trim(struct span span)
{
    while (span.size && (*span.at == ' ' || *span.at == '\t'))
        span = (struct span){span.at + 1, span.size - 1};
    while (span.size && (span.at[span.size - 1] == ' ' || span.at[span.size - 1] == '\t'))
        span.size--;
    return span;
}

bool http_is_token_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           (c && strchr("-!#$%&'*+.^_`|~", c));
}

bool http_is_text_char(char c)
{
    return c == '\t' || ((uint8_t)c >= ' ' && c != 0x7f);
}

static bool is_target_char(char c)
{
    return (uint8_t)c > ' ' && c != 0x7f;
}

static bool all_chars(struct span span, bool (*test)(char))
{
    for (size_t i = 0; i < span.size; i++)
        if (!test(span.at[i]))
            return false;
    return true;
}

bool http_is_token(struct span span)
{
    return span.size && all_chars(span, http_is_token_char);
}

bool http_is_text(struct span span)
{
    return all_chars(span, http_is_text_char);
}

bool http_is_target(struct span span)
{
    return span.size && all_chars(span, is_target_char);
}

bool http_list_next(struct span *list, struct span *item)
{
    while (list->size) {
        *item = trim(cut_at(list, ','));
        if (item->size)
            return true;
    }
    return false;
}

struct span http_field(const struct http_head *head, const char *name)
{
    struct span wanted = span_of(name);
    for (size_t i = 0; i < head->field_count; i++)
        if (span_equal(head->fields[i].name, wanted))
            return head->fields[i].value;
    return (struct span){0};
}

static bool invalid_head(struct http_head *head, unsigned refusal, const char *problem)
{
    head->refusal = refusal;
    head->problem = problem;
    return false;
}

static bool parse_version(struct http_head *head, struct span version)
{
    if (version.size != 8 || memcmp(version.at, "HTTP/", 5) != 0)
        return invalid_head(head, 400, "the first line is not that of an HTTP message");
    if (memcmp(version.at + 5, "1.0", 3) != 0 && memcmp(version.at + 5, "1.1", 3) != 0)
        return invalid_head(head, 400, "the version is neither HTTP/1.0 nor HTTP/1.1");
    head->minor = version.at[7] == '1';
    return true;
}

static bool parse_request_line(struct http_head *head, struct span line)
{
    head->method = cut_at(&line, ' ');
    head->target = cut_at(&line, ' ');
    if (head->method.size >= HTTP_METHOD_SIZE || !http_is_token(head->method))
        return invalid_head(head, 400, "the method is malformed");
    if (!http_is_target(head->target))
        return invalid_head(head, 400, "the target is missing or holds a control character");
    return parse_version(head, line);
}

static bool parse_status_line(struct http_head *head, struct span line)
{
    if (!parse_version(head, cut_at(&line, ' ')))
        return false;
    struct span code = cut_at(&line, ' ');
    uint64_t status = 0;
    if (code.size != 3 || !text_number(code.at, code.size, 999, &status) || status < 100 ||
        !http_is_text(line))
        return invalid_head(head, 400, "the status line is malformed");
    head->status = (unsigned)status;
    head->reason = line;
    return true;
}

static bool parse_field(struct http_head *head, struct span line)
{
    if (head->field_count == HTTP_FIELD_LIMIT)
        return invalid_head(head, 431, "there are more than 256 header fields");
    size_t whole = line.size;
    struct span name = cut_at(&line, ':');
    if (name.size == whole || !http_is_token(name))
        return invalid_head(head, 400, "a header field is folded or has a malformed name");
    if (!http_is_text(line))
        return invalid_head(head, 400, "a header field holds a control character");
    head->fields[head->field_count++] = (struct http_field){name, trim(line)};
    return true;
}

static bool read_length(struct http_head *head, struct span value)
{
    uint64_t length = 0;
    if (!text_number(value.at, value.size, INT64_MAX, &length))
        return invalid_head(head, 400, "Content-Length is not a number");
    if (head->has_length && head->length != length)
        return invalid_head(head, 400, "there are two different values of Content-Length");
    head->has_length = true;
    head->length = length;
    return true;
}

static bool read_coding(struct http_head *head, struct span value)
{
    if (head->chunked || !head->minor || !span_is(value, "chunked"))
        return invalid_head(head, 400, "Transfer-Encoding may only be chunked, once, in HTTP/1.1");
    head->chunked = true;
    return true;
}

static bool has_option(const struct http_head *head, const char *option)
{
    for (size_t i = 0; i < head->field_count; i++) {
        struct span name = head->fields[i].name, list = head->fields[i].value, item;
        if (!span_is(name, "Connection") && !span_is(name, "Proxy-Connection"))
            continue;
        while (http_list_next(&list, &item))
            if (span_is(item, option))
                return true;
    }
    return false;
}

static bool read_framing(struct http_head *head)
{
    for (size_t i = 0; i < head->field_count; i++) {
        const struct http_field *field = &head->fields[i];
        if (span_is(field->name, "Content-Length") && !read_length(head, field->value))
            return false;
        if (span_is(field->name, "Transfer-Encoding") && !read_coding(head, field->value))
            return false;
    }
    if (head->chunked && head->has_length)
        return invalid_head(head, 400, "it has both Content-Length and Transfer-Encoding");
    head->persistent =
        !has_option(head, "close") && (head->minor || has_option(head, "keep-alive"));
    head->upgrade = head->minor && http_field(head, "Upgrade").size && has_option(head, "upgrade");
    return true;
}

/* Returns the offset just past the first empty line after `start`, or 0 if there is none. */
static size_t find_end(const char *text, size_t size, size_t start)
{
    for (size_t at = start; at < size; at++) {
        const char *newline = memchr(text + at, '\n', size - at);
        if (!newline)
            break;
        at = (size_t)(newline - text);
        if (at + 1 < size && text[at + 1] == '\n')
            return at + 2;
        if (at + 2 < size && text[at + 1] == '\r' && text[at + 2] == '\n')
            return at + 3;
    }
    return 0;
}

/* Some clients send an empty line after a body. */
static size_t leading_empty_lines(const char *text, size_t size)
{
    size_t count = 0;
    while (count < size && count < 4 && (text[count] == '\r' || text[count] == '\n'))
        count++;
    return count;
}

static enum parse_status check_partial_head(struct http_head *head, struct span seen, size_t size)
{
    if (seen.size && !http_is_token_char(*seen.at))
        invalid_head(head, 400, "it is not HTTP");
    else if (size >= HTTP_HEAD_LIMIT)
        invalid_head(head, 431, "the headers are larger than 64 KiB");
    return head->problem ? PARSE_INVALID : PARSE_INCOMPLETE;
}

static enum parse_status parse_head(struct http_head *head, const char *text, size_t size,
                                    size_t *scanned,
                                    bool (*first_line)(struct http_head *, struct span))
{
    memset(head, 0, offsetof(struct http_head, fields));
    if (size > HTTP_HEAD_LIMIT)
        size = HTTP_HEAD_LIMIT;
    size_t start = leading_empty_lines(text, size);
    head->size = find_end(text, size, *scanned > start ? *scanned : start);
    if (!head->size) {
        *scanned = size > 2 ? size - 2 : 0;
        return check_partial_head(head, (struct span){text + start, size - start}, size);
    }
    *scanned = 0;
    struct span rest = {text + start, head->size - start};
    if (!first_line(head, cut_line(&rest)))
        return PARSE_INVALID;
    for (struct span line = cut_line(&rest); line.size; line = cut_line(&rest))
        if (!parse_field(head, line))
            return PARSE_INVALID;
    return read_framing(head) ? PARSE_DONE : PARSE_INVALID;
}

enum parse_status http_parse_request(struct http_head *head, const void *bytes, size_t size,
                                     size_t *scanned)
{
    return parse_head(head, bytes, size, scanned, parse_request_line);
}

enum parse_status http_parse_response(struct http_head *head, const void *bytes, size_t size,
                                      size_t *scanned)
{
    return parse_head(head, bytes, size, scanned, parse_status_line);
}

enum parse_status http_check_opening(const void *bytes, size_t size)
{
    enum {
        EXAMINED = 1024
    };
    struct http_head head;
    size_t start = leading_empty_lines(bytes, size);
    struct span rest = {(const char *)bytes + start, (size < EXAMINED ? size : EXAMINED) - start};
    bool whole = memchr(rest.at, '\n', rest.size) != NULL;
    struct span line = cut_line(&rest);
    if (whole)
        return parse_request_line(&head, line) ? PARSE_DONE : PARSE_INVALID;
    if (!http_is_text(line))
        return PARSE_INVALID;
    return size < EXAMINED ? PARSE_INCOMPLETE : PARSE_DONE;
}
