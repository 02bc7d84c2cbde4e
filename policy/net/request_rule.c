#include "policy/net/request_rule.h"

#include "base/text.h"
#include "policy/net/request_path.h"
#include <string.h>
#include <strings.h>

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define METHOD_MAX_BYTES 32
#define UPGRADE "UPGRADE"
#define EXAMPLE "\"GET,HEAD example.com/docs/**\""

/* Steps to the next name in a list of methods, and returns its length, or 0 after the last. */
static size_t next_method(const char **at, const char *end)
{
    size_t length = 0;
    while (*at < end && (**at == ',' || **at == ' '))
        (*at)++;
    while (*at + length < end && (*at)[length] != ',' && (*at)[length] != ' ')
        length++;
    return length;
}

static bool lists_method(const char *methods, size_t size, const char *name, size_t name_size)
{
    const char *at = methods;
    for (size_t length; (length = next_method(&at, methods + size)); at += length)
        if (*at == '*' || (length == name_size && strncasecmp(at, name, length) == 0))
            return true;
    return false;
}

static bool check_methods(const struct request_rule *rule, struct error *error)
{
    const char *at = rule->methods;
    size_t count = 0;
    for (size_t length; (length = next_method(&at, rule->methods + rule->methods_size));
         at += length, count++)
        if (!(length == 1 && *at == '*') &&
            (length > METHOD_MAX_BYTES ||
             strspn(at, CAPITALS "abcdefghijklmnopqrstuvwxyz-_") < length))
            return fail(error, "write the methods with commas between them, or *, as in " EXAMPLE);
    return count || fail(error, "it names no method; write one like " EXAMPLE);
}

static bool parse_parts(struct request_rule *rule, const char *text, struct error *error)
{
    char host[4 * ENDPOINT_TEXT_SIZE], decoded[REQUEST_PATH_MAX_BYTES + 1];
    if (strstr(text, "://"))
        return fail(error, "a rule has no scheme; write one like " EXAMPLE);
    rule->path = strchr(text, '/');
    if (!rule->path)
        return fail(error, "it has no path; for every path, end it with /**");
    const char *start = rule->path;
    while (start > text && start[-1] != ' ')
        start--;
    rule->methods = text;
    rule->methods_size = (size_t)(start - text);
    if (!check_methods(rule, error))
        return false;
    if (start == rule->path ||
        !text_format(host, sizeof host, "%.*s", (int)(rule->path - start), start))
        return fail(error, "it names no host; write one like " EXAMPLE);
    if (strchr(rule->path, ' '))
        return fail(error,
                    "its path has a space; write %%20, or give each rule a string of its own");
    return domain_pattern_parse(&rule->host, host, error) &&
           request_pattern_decode(rule->path, decoded, error);
}

bool request_rule_parse(struct request_rule *rule, const char *text, struct error *error)
{
    /* A pasted URL may have a token in its query. */
    size_t shown = strcspn(text, "?");
    return parse_parts(rule, text, error) ||
           fail_within(error, "\"%.*s\"", (int)(shown < 200 ? shown : 200), text);
}

bool request_rule_valid(const char *text, struct error *error)
{
    struct request_rule rule;
    return request_rule_parse(&rule, text, error);
}

bool request_rule_has_known_methods(const char *text)
{
    static const char known[] = "GET HEAD POST PUT PATCH DELETE OPTIONS TRACE CONNECT QUERY "
                                "PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH "
                                "MERGE MKACTIVITY CHECKOUT PURGE LINK UNLINK " UPGRADE;
    struct request_rule rule;
    struct error ignored;
    if (!request_rule_parse(&rule, text, &ignored))
        return false;
    const char *at = rule.methods;
    for (size_t length; (length = next_method(&at, rule.methods + rule.methods_size)); at += length)
        if (*at != '*' && !lists_method(known, strlen(known), at, length))
            return false;
    return true;
}

static bool method_is(const struct request_line *line, const char *name)
{
    return line->method_size == strlen(name) && memcmp(line->method, name, strlen(name)) == 0;
}

bool request_method_valid(const struct request_line *line)
{
    for (size_t i = 0; i < line->method_size; i++)
        if (!line->method[i] || !strchr(CAPITALS "-_", line->method[i]))
            return false;
    return line->method_size && line->method_size <= METHOD_MAX_BYTES && !method_is(line, UPGRADE);
}

/* A server may ignore the wish to upgrade and carry out the method, so any other must be listed. */
static bool is_handshake(const struct request_line *line)
{
    return line->upgrade && (method_is(line, "GET") || method_is(line, "CONNECT"));
}

bool request_methods_allow(const char *methods, size_t size, const struct request_line *line)
{
    return (!line->upgrade || lists_method(methods, size, UPGRADE, strlen(UPGRADE))) &&
           (is_handshake(line) || lists_method(methods, size, line->method, line->method_size));
}

bool request_methods_deny(const char *methods, size_t size, const struct request_line *line)
{
    return lists_method(methods, size, line->method, line->method_size) ||
           (line->upgrade && lists_method(methods, size, UPGRADE, strlen(UPGRADE))) ||
           (is_handshake(line) && lists_method(methods, size, "GET", strlen("GET")));
}

void request_rule_suggest(const struct endpoint *target, const struct request_line *line,
                          struct buffer *out)
{
    char endpoint[ENDPOINT_TEXT_SIZE];
    endpoint_format(target, endpoint);
    if (target->port == 443)
        *strrchr(endpoint, ':') = '\0';
    if (!is_handshake(line))
        buffer_add(out, line->method, line->method_size);
    if (line->upgrade)
        buffer_add_text(out, is_handshake(line) ? UPGRADE : "," UPGRADE);
    buffer_printf(out, " %s", endpoint);
    for (size_t i = 0; i < line->path_size && line->path[i] != '?'; i++) {
        unsigned char byte = (unsigned char)line->path[i];
        if (byte <= ' ' || byte >= 0x7f || strchr("*{}", byte))
            buffer_printf(out, "%%%02X", byte);
        else
            buffer_add_char(out, (char)byte);
    }
}

void request_rule_sample(const struct request_rule *rule, struct buffer *out)
{
    static const char *const labels[] = {
        [DOMAIN_EXACT] = "", [DOMAIN_BELOW] = "any-name.", [DOMAIN_ANY] = "any-name.invalid"};
    char endpoint[ENDPOINT_TEXT_SIZE];
    const char *method = rule->methods;
    size_t length = next_method(&method, rule->methods + rule->methods_size);
    endpoint_format(&(struct endpoint){rule->host.host, rule->host.port ? rule->host.port : 443},
                    endpoint);
    if (*method == '*')
        buffer_add_text(out, "GET");
    else
        buffer_add(out, method, length);
    buffer_printf(out, " https://%s%s", labels[rule->host.reach], endpoint);
    for (const char *at = rule->path; *at; at++) {
        if (*at == '*')
            buffer_add_text(out, "any");
        else
            buffer_add_char(out, *at);
    }
}
