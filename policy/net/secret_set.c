#include "policy/net/secret_set.h"

#include "base/text.h"
#include "base/wipe.h"
#include "policy/net/request_path.h"
#include <string.h>

static void free_value(char *value)
{
    if (value)
        wipe(value, strlen(value));
    free(value);
}

void secret_set_free(struct secret_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free_value(set->items[i].value);
        free_value(set->items[i].previous);
    }
    arena_free(&set->arena);
    *set = (struct secret_set){0};
}

bool secret_value_valid(const char *value, struct error *error)
{
    size_t size = strlen(value);
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)value[i] < ' ' || (unsigned char)value[i] >= 0x7f)
            return fail(error, "its value has several lines, or a character that is not printable "
                               "ASCII, and so can't go in a header");
    return (size >= SECRET_MIN_BYTES && size <= SECRET_MAX_BYTES) ||
           fail(error, "its value must have from %d to %d characters", SECRET_MIN_BYTES,
                SECRET_MAX_BYTES);
}

static bool copy_hosts(struct secret *secret, const struct rule_list *hosts, struct arena *arena,
                       struct error *error)
{
    secret->hosts = arena_alloc(arena, hosts->count + 1, sizeof *secret->hosts);
    if (!secret->hosts)
        return fail_memory(error);
    for (; secret->host_count < hosts->count; secret->host_count++) {
        const struct rule *from = &hosts->items[secret->host_count];
        struct secret_host *host = &secret->hosts[secret->host_count];
        host->rule = (struct rule){arena_text(arena, from->text), from->origin};
        if (from->origin.file)
            host->rule.origin.file = arena_text(arena, from->origin.file);
        if (!host->rule.text || (from->origin.file && !host->rule.origin.file))
            return fail_memory(error);
        if (!domain_pattern_parse(&host->pattern, from->text, error))
            return false;
    }
    return true;
}

static bool copy_headers(struct secret *secret, const struct rule_list *headers,
                         struct arena *arena)
{
    secret->headers = (const char **)arena_alloc(arena, headers->count + 1, sizeof(char *));
    for (; secret->headers && secret->header_count < headers->count; secret->header_count++) {
        char *name = arena_text(arena, headers->items[secret->header_count].text);
        if (!name)
            return false;
        for (char *at = name; *at; at++)
            *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
        secret->headers[secret->header_count] = name;
    }
    return secret->headers != NULL;
}

static bool copy_exemptions(struct secret *secret, const struct rule_list *requests,
                            struct arena *arena, struct error *error)
{
    char pattern[REQUEST_PATH_MAX_BYTES + 1];
    secret->exemptions = arena_alloc(arena, requests->count + 1, sizeof *secret->exemptions);
    if (!secret->exemptions)
        return fail_memory(error);
    for (; secret->exemption_count < requests->count; secret->exemption_count++) {
        struct secret_exemption *exemption = &secret->exemptions[secret->exemption_count];
        exemption->text = arena_text(arena, requests->items[secret->exemption_count].text);
        if (!exemption->text)
            return fail_memory(error);
        if (!request_rule_parse(&exemption->rule, exemption->text, error) ||
            !request_pattern_decode(exemption->rule.path, pattern, error))
            return false;
        exemption->pattern = arena_text(arena, pattern);
        if (!exemption->pattern)
            return fail_memory(error);
    }
    return true;
}

bool secret_set_add(struct secret_set *set, const struct policy_secret *declared, const char *value,
                    const char *placeholder, struct error *error)
{
    struct secret secret = {.name = arena_text(&set->arena, declared->name.text),
                            .placeholder = arena_text(&set->arena, placeholder)};
    if (!secret_value_valid(value, error) || !secret_value_valid(placeholder, error) ||
        !copy_hosts(&secret, &declared->hosts, &set->arena, error) ||
        !copy_exemptions(&secret, &declared->other_credentials, &set->arena, error))
        return false;
    struct secret *items = arena_grow(&set->arena, set->items, set->count, sizeof secret);
    if (!items || !secret.name || !secret.placeholder ||
        !copy_headers(&secret, &declared->headers, &set->arena))
        return fail_memory(error);
    set->items = items;
    secret.value = strdup(value);
    if (!secret.value)
        return fail_memory(error);
    items[set->count++] = secret;
    return true;
}

struct secret *secret_set_find(const struct secret_set *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(set->items[i].name, name))
            return &set->items[i];
    return NULL;
}

bool secret_set_refresh(struct secret_set *set, const char *name, const char *value,
                        struct error *error)
{
    struct secret *secret = secret_set_find(set, name);
    if (!secret)
        return fail(error, "there is no such secret");
    if (text_equal(secret->value, value))
        return true;
    if (!secret_value_valid(value, error))
        return false;
    char *copy = strdup(value);
    if (!copy)
        return fail_memory(error);
    free_value(secret->previous);
    secret->previous = secret->value;
    secret->value = copy;
    return true;
}

void secret_set_encode(const struct secret_set *set, struct buffer *out)
{
    buffer_add_u32(out, (uint32_t)set->count);
    for (size_t i = 0; i < set->count; i++) {
        const struct secret *secret = &set->items[i];
        buffer_add_string(out, secret->name);
        buffer_add_string(out, secret->value);
        buffer_add_string(out, secret->placeholder);
        buffer_add_u32(out, (uint32_t)secret->host_count);
        for (size_t j = 0; j < secret->host_count; j++) {
            buffer_add_string(out, secret->hosts[j].rule.text);
            buffer_add_string(out, secret->hosts[j].rule.origin.file);
            buffer_add_u32(out, secret->hosts[j].rule.origin.line);
        }
        buffer_add_u32(out, (uint32_t)secret->header_count);
        for (size_t j = 0; j < secret->header_count; j++)
            buffer_add_string(out, secret->headers[j]);
        buffer_add_u32(out, (uint32_t)secret->exemption_count);
        for (size_t j = 0; j < secret->exemption_count; j++)
            buffer_add_string(out, secret->exemptions[j].text);
    }
}

static bool decode_rules(struct rule_list *list, bool with_origin, struct arena *arena,
                         struct cursor *in)
{
    list->count = cursor_u32(in);
    if (list->count > in->left)
        return false;
    list->items = arena_alloc(arena, list->count + 1, sizeof *list->items);
    for (size_t i = 0; list->items && i < list->count; i++) {
        list->items[i].text = cursor_string(in);
        if (with_origin) {
            list->items[i].origin.file = cursor_string(in);
            list->items[i].origin.line = cursor_u32(in);
        }
        if (!list->items[i].text)
            return false;
    }
    return list->items && !in->failed;
}

bool secret_set_decode(struct secret_set *set, struct cursor *in)
{
    struct error ignored;
    for (uint32_t left = cursor_u32(in); left; left--) {
        struct policy_secret declared = {.name.text = cursor_string(in)};
        const char *value = cursor_string(in);
        const char *placeholder = cursor_string(in);
        if (!declared.name.text || !value || !placeholder ||
            !decode_rules(&declared.hosts, true, &set->arena, in) ||
            !decode_rules(&declared.headers, false, &set->arena, in) ||
            !decode_rules(&declared.other_credentials, false, &set->arena, in) ||
            !secret_set_add(set, &declared, value, placeholder, &ignored))
            return false;
    }
    return !in->failed;
}

const struct rule *secret_binding(const struct secret *secret, const struct endpoint *target)
{
    for (size_t i = 0; i < secret->host_count; i++) {
        const struct secret_host *host = &secret->hosts[i];
        if (domain_port_covers_http(host->pattern.port, target->port) &&
            domain_pattern_covers(&host->pattern, &target->host))
            return &host->rule;
    }
    return NULL;
}

static bool is_exempt(const struct secret *secret, const struct endpoint *target,
                      const struct request_line *line, const char *path)
{
    for (size_t i = 0; i < secret->exemption_count; i++) {
        const struct request_rule *rule = &secret->exemptions[i].rule;
        if (domain_port_covers_http(rule->host.port, target->port) &&
            domain_pattern_covers(&rule->host, &target->host) &&
            request_methods_allow(rule->methods, rule->methods_size, line) &&
            request_pattern_allows(secret->exemptions[i].pattern, path))
            return true;
    }
    return false;
}

bool secret_set_admits_others(const struct secret_set *set, const struct endpoint *target,
                              const struct request_line *line)
{
    char path[REQUEST_PATH_MAX_BYTES + 1];
    if (!request_method_valid(line) || request_path_decode(line->path, line->path_size, path))
        return false;
    for (size_t i = 0; i < set->count; i++)
        if (secret_binding(&set->items[i], target) &&
            !is_exempt(&set->items[i], target, line, path))
            return false;
    return true;
}

struct verdict secret_denial(const struct secret *secret, enum secret_misuse misuse)
{
    static const struct {
        const char *reason, *advice;
    } texts[] = {
        [SECRET_OTHER_HOST] = {"it carries the placeholder of a secret for another host",
                               "if this host should get the secret, add it to the secret's hosts"},
        [SECRET_PLAIN_HTTP] = {"it carries a secret's placeholder without TLS",
                               "a secret is sent only over https; change the URL"},
        [SECRET_FOREIGN] = {"it carries a credential other than this host's secret",
                            "use the secret's variable, or list the secret under \"remove\""},
    };
    struct verdict verdict = {.kind = KIND_URL,
                              .rule = "secrets",
                              .pattern = secret->name,
                              .reason = texts[misuse].reason,
                              .advice = texts[misuse].advice};
    if (secret->host_count)
        verdict.origin = secret->hosts->rule.origin;
    return verdict;
}
