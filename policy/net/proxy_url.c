#include "policy/net/proxy_url.h"

#include "base/ascii.h"
#include "base/file.h"
#include "base/text.h"
#include <string.h>
#include <strings.h>

#define SPACE " \t\r\n"
#define FORM "write http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"
#define BACKUP_MOST ((size_t)32 << 20)
#define NAME_SIZE 128
#define SOCKS_CREDENTIAL_MOST 255

struct url_part {
    const char *at;
    size_t size;
};

struct url_parts {
    struct url_part whole, scheme, user, password, rest;
};

static struct url_part between(const char *start, const char *end)
{
    return (struct url_part){start, (size_t)(end - start)};
}

/* The last `@` ends the credentials, so that a password with a raw `@` or `/` stays in one piece.
 */
static struct url_parts split_url(struct url_part text)
{
    while (text.size > 0 && strchr(SPACE, text.at[0]))
        text = (struct url_part){text.at + 1, text.size - 1};
    while (text.size > 0 && strchr(SPACE, text.at[text.size - 1]))
        text.size--;
    const char *start = text.at, *end = text.at + text.size;
    struct url_parts parts = {text, {start, 0}, {start, 0}, {start, 0}, text};
    const char *colon = memchr(start, ':', text.size);
    if (colon && end - colon >= 3 && text_starts(colon, "://")) {
        parts.scheme = between(start, colon);
        start = colon + 3;
    }
    const char *host = start;
    for (const char *at; (at = memchr(host, '@', (size_t)(end - host)));)
        host = at + 1;
    parts.rest = between(host, end);
    if (host > start) {
        colon = memchr(start, ':', (size_t)(host - start));
        parts.user = between(start, colon ? colon : host - 1);
        parts.password = between(colon ? colon + 1 : host - 1, host - 1);
    }
    return parts;
}

static struct url_parts split_text(const char *text)
{
    return split_url((struct url_part){text, strlen(text)});
}

/* Whether the text is `${NAME}`. If so, the name is copied out. */
static bool is_variable_reference(struct url_part text, char name[NAME_SIZE])
{
    static const char letters[] = ALPHANUMERIC "_";
    if (text.size < 4 || text.size - 3 >= NAME_SIZE || !text_starts(text.at, "${") ||
        text.at[text.size - 1] != '}' || strspn(text.at + 2, letters) != text.size - 3)
        return false;
    return text_format(name, NAME_SIZE, "%.*s", (int)text.size - 3, text.at + 2);
}

static const char *require_variable(const struct context *context, const char *name,
                                    struct error *error)
{
    const char *value = context_variable(context, name);
    if (!value)
        error_set(error, "the variable %s is not set; export it before running picket", name);
    return value;
}

static bool percent_decode(struct url_part text, char out[PROXY_SECRET_SIZE], struct error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.at[i], hex[3] = {0};
        if (c == '%' && text.size - i > 2)
            memcpy(hex, text.at + i + 1, 2);
        if (strspn(hex, "0123456789abcdefABCDEF") == 2) {
            c = (char)strtol(hex, NULL, 16);
            i += 2;
        }
        if (c == '\0' || size + 1 == PROXY_SECRET_SIZE)
            return fail(error, "a proxy's user and password take at most %d bytes each, and no NUL",
                        PROXY_SECRET_SIZE - 1);
        out[size++] = c;
    }
    out[size] = '\0';
    return true;
}

static bool read_credential(struct url_part text, const struct context *context,
                            char out[PROXY_SECRET_SIZE], struct error *error)
{
    char name[NAME_SIZE];
    if (!context || !is_variable_reference(text, name))
        return percent_decode(text, out, error);
    const char *value = require_variable(context, name, error);
    return value && (text_copy(out, PROXY_SECRET_SIZE, value) ||
                     fail(error, "the variable %s is over %d bytes", name, PROXY_SECRET_SIZE - 1));
}

static bool read_address(struct proxy_url *url, const struct url_parts *parts, struct error *error)
{
    static const struct {
        const char *name;
        enum proxy_scheme scheme;
        uint16_t port;
    } schemes[] = {
        {"", PROXY_HTTP, 80},
        {"http", PROXY_HTTP, 80},
        {"https", PROXY_HTTPS, 443},
        {"socks5", PROXY_SOCKS5, 1080},
        {"socks5h", PROXY_SOCKS5, 1080},
        {"socks", PROXY_SOCKS5, 1080},
    };
    struct url_part rest = parts->rest;
    if (rest.size > 0 && rest.at[rest.size - 1] == '/')
        rest.size--;
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strlen(schemes[i].name) != parts->scheme.size ||
            strncasecmp(schemes[i].name, parts->scheme.at, parts->scheme.size) != 0)
            continue;
        url->scheme = schemes[i].scheme;
        return endpoint_parse(&url->endpoint, rest.at, rest.size, schemes[i].port, error) ||
               fail(error, "the proxy's URL has a bad host or port, or a path; " FORM);
    }
    return fail(error, "the proxy's URL has an unknown scheme; " FORM);
}

bool proxy_url_parse(struct proxy_url *url, const char *text, const struct context *context,
                     struct error *error)
{
    struct url_parts parts = split_text(text);
    char name[NAME_SIZE];
    if (is_variable_reference(parts.whole, name)) {
        if (!context)
            return true;
        if (!(text = require_variable(context, name, error)))
            return false;
        parts = split_text(text);
        context = NULL; /* variables aren't expanded recursively */
    }
    if (!read_address(url, &parts, error) ||
        !read_credential(parts.user, context, url->user, error) ||
        !read_credential(parts.password, context, url->password, error))
        return false;
    if (url->scheme == PROXY_SOCKS5 && (strlen(url->user) > SOCKS_CREDENTIAL_MOST ||
                                        strlen(url->password) > SOCKS_CREDENTIAL_MOST))
        return fail(error, "SOCKS5 takes a user and a password of at most 255 bytes each");
    return true;
}

bool proxy_url_is_none(const char *text)
{
    return text && strcasecmp(text, "none") == 0;
}

bool proxy_url_is_set(const char *text)
{
    return text && text[0] && !proxy_url_is_none(text);
}

/* With no password the user is the secret, as with services that take a token. */
static bool holds_secret(const struct url_parts *parts)
{
    char name[NAME_SIZE];
    struct url_part secret = parts->password.size > 0 ? parts->password : parts->user;
    return secret.size > 0 && !is_variable_reference(secret, name);
}

void proxy_url_redact(const char *text, struct buffer *out)
{
    struct url_parts parts = split_text(text);
    if (!holds_secret(&parts)) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add(out, text, (size_t)(parts.user.at - text));
    buffer_printf(out, "***@%s", parts.rest.at);
}

void proxy_url_variables(const char *text, struct strvec *names)
{
    struct url_parts parts = split_text(text ? text : "");
    const struct url_part spans[] = {parts.whole, parts.user, parts.password};
    char name[NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        if (is_variable_reference(spans[i], name) && !strvec_has(names, name))
            strvec_add(names, name);
}

void proxy_secret_variables(const struct policy *policy, struct strvec *names)
{
    proxy_url_variables(policy->network.parent_proxy.text, names);
    proxy_url_variables(policy->network.upstream_proxy.text, names);
}

/* Searches the file's raw text, since a URL that was overridden or commented out is as secret as
 * one in use. */
static bool text_holds_secret(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key));) {
        at += strlen(key);
        const char *value = strchr(at, '"');
        if (!value)
            return false;
        struct url_parts parts = split_url((struct url_part){value + 1, strcspn(value + 1, "\"")});
        if (holds_secret(&parts))
            return true;
    }
    return false;
}

static bool rule_holds_secret(const struct rule *rule, const char *file)
{
    struct url_parts parts = split_text(rule->text ? rule->text : "");
    return text_equal(origin_file(&rule->origin), file) && holds_secret(&parts);
}

static bool file_holds_secret(const char *text)
{
    return text_holds_secret(text, "\"parentProxy\"") ||
           text_holds_secret(text, "\"upstreamProxy\"");
}

/* A backup may keep a password that the file itself no longer has. */
static void add_backup(const char *file, struct strvec *paths)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX];
    struct error ignored;
    if (text_format(path, sizeof path, "%s" BACKUP_SUFFIX, file) &&
        file_read(path, BACKUP_MOST, &text, &ignored) && file_holds_secret(buffer_text(&text)))
        strvec_add(paths, path);
}

void proxy_secret_files(const struct policy *policy, struct strvec *paths)
{
    for (size_t i = 0; i < policy->source_count; i++) {
        const struct policy_source *source = &policy->sources[i];
        if (source->kind == SOURCE_TEMPLATE)
            continue;
        if (rule_holds_secret(&policy->network.parent_proxy, source->name) ||
            rule_holds_secret(&policy->network.upstream_proxy, source->name) ||
            file_holds_secret(source->text))
            strvec_add(paths, source->name);
        add_backup(source->name, paths);
    }
}
