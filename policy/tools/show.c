#include "policy/tools/show.h"

#include "base/text.h"
#include "policy/net/proxy_url.h"
#include <inttypes.h>
#include <string.h>

static void start_line(struct buffer *out, bool after_another, int depth)
{
    buffer_printf(out, "%s\n%*s", after_another ? "," : "", depth * 2, "");
}

static void show_variable(const char *pair, struct buffer *out)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_add(&name, pair, strcspn(pair, "="));
    out->failed |= name.failed;
    text_add_json(out, buffer_text(&name));
    buffer_add_text(out, ": ");
    text_add_json(out, pair + strcspn(pair, "=") + 1);
}

/* The entries of git.push are pairs, which are written as a list of refs for each repository. */
static void show_refs(const struct rule_list *list, int depth, struct buffer *out)
{
    AUTO_STRVEC struct strvec shown = {0};
    buffer_add_char(out, '{');
    for (size_t i = 0; i < list->count; i++) {
        const char *pair = list->items[i].text, *separator = ": [";
        size_t length = (size_t)(strrchr(pair, ' ') - pair);
        AUTO_FREE char *repository = strndup(pair, length);
        out->failed |= !repository;
        if (!repository || strvec_has(&shown, repository))
            continue;
        strvec_add(&shown, repository);
        start_line(out, i > 0, depth + 1);
        text_add_json(out, repository);
        for (size_t j = i; j < list->count; j++) {
            const char *other = list->items[j].text;
            if (strncmp(other, pair, length) != 0 || strrchr(other, ' ') != other + length)
                continue;
            buffer_add_text(out, separator);
            text_add_json(out, other + length + 1);
            separator = ", ";
        }
        buffer_add_char(out, ']');
    }
    start_line(out, false, depth);
    buffer_add_char(out, '}');
    out->failed |= shown.failed;
}

static void show_list(const struct field *field, const struct rule_list *list, int depth,
                      struct buffer *out)
{
    if (field->syntax == SYNTAX_GIT_PUSH) {
        show_refs(list, depth, out);
        return;
    }
    buffer_add_char(out, field->type == FIELD_VARIABLES ? '{' : '[');
    for (size_t i = 0; i < list->count; i++) {
        start_line(out, i > 0, depth + 1);
        if (field->type == FIELD_VARIABLES)
            show_variable(list->items[i].text, out);
        else if (field->type == FIELD_NUMBERS)
            buffer_add_text(out, list->items[i].text);
        else
            text_add_json(out, list->items[i].text);
    }
    start_line(out, false, depth);
    buffer_add_char(out, field->type == FIELD_VARIABLES ? '}' : ']');
}

static void show_text(const struct field *field, const char *text, struct buffer *out)
{
    AUTO_BUFFER struct buffer redacted = {0};
    if (field->traits & TRAIT_HIDDEN)
        text = "***";
    if (field->syntax == SYNTAX_PROXY_URL)
        proxy_url_redact(text, &redacted);
    out->failed |= redacted.failed;
    text_add_json(out, field->syntax == SYNTAX_PROXY_URL ? buffer_text(&redacted) : text);
}

static void show_section(const struct field *section, const void *holder, int depth,
                         struct buffer *out);

static void show_clients(const struct field *field, const struct policy_proxy *proxy, int depth,
                         struct buffer *out)
{
    buffer_add_char(out, '[');
    for (size_t i = 0; i < proxy->client_count; i++) {
        start_line(out, i > 0, depth + 1);
        show_section(field, &proxy->clients[i], depth + 1, out);
    }
    start_line(out, false, depth);
    buffer_add_char(out, ']');
}

static void show_secrets(const struct field *field, const struct policy_secrets *secrets, int depth,
                         struct buffer *out)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < secrets->count; i++) {
        start_line(out, i > 0, depth + 1);
        text_add_json(out, secrets->items[i].name.text);
        buffer_add_text(out, ": ");
        show_section(field, &secrets->items[i], depth + 1, out);
    }
    start_line(out, false, depth);
    buffer_add_char(out, '}');
}

static void show_value(const struct field *field, const void *value, int depth, struct buffer *out)
{
    switch (field->type) {
    case FIELD_CLIENTS:
        show_clients(field, value, depth, out);
        break;
    case FIELD_SECRETS:
        show_secrets(field, value, depth, out);
        break;
    case FIELD_SWITCH:
    case FIELD_TRISTATE:
        buffer_add_text(out, ((const struct opt_bool *)value)->on ? "true" : "false");
        break;
    case FIELD_TEXT:
        show_text(field, ((const struct rule *)value)->text, out);
        break;
    case FIELD_NUMBER:
        buffer_printf(out, "%" PRIu64, ((const struct opt_u64 *)value)->value);
        break;
    case FIELD_SIZE:
        buffer_add_char(out, '"');
        field_add_size(out, ((const struct opt_u64 *)value)->value);
        buffer_add_char(out, '"');
        break;
    default:
        show_list(field, value, depth, out);
    }
}

/* `any` says that a member has been written already. */
static void show_members(const struct field *section, const void *holder, int depth, bool any,
                         struct buffer *out)
{
    for (const struct field *field = NULL; (field = field_next(section, field));) {
        if (field_is_empty(field, holder))
            continue;
        start_line(out, any, depth + 1);
        any = true;
        buffer_printf(out, "\"%s\": ", field_key(field));
        if (field->type == FIELD_SECTION)
            show_section(field, holder, depth + 1, out);
        else
            show_value(field, field_value(field, holder), depth + 1, out);
    }
    if (any)
        start_line(out, false, depth);
    buffer_add_char(out, '}');
}

static void show_section(const struct field *section, const void *holder, int depth,
                         struct buffer *out)
{
    buffer_add_char(out, '{');
    show_members(section, holder, depth, false, out);
}

void show_child_policy(const struct policy *policy, const char *extends, struct buffer *out)
{
    buffer_add_char(out, '{');
    if (extends) {
        buffer_add_text(out, "\n  \"extends\": ");
        text_add_json(out, extends);
    }
    show_members(NULL, policy, 0, extends != NULL, out);
    buffer_add_char(out, '\n');
}

void show_policy(const struct policy *policy, struct buffer *out)
{
    show_child_policy(policy, NULL, out);
}

void show_sources(const struct policy *policy, struct buffer *out)
{
    static const char *const labels[] = {
        [SOURCE_PROJECT] = "project config",    [SOURCE_USER] = "user config",
        [SOURCE_SETTINGS] = "settings file",    [SOURCE_EXTENDED] = "extended file",
        [SOURCE_TEMPLATE] = "builtin template", [SOURCE_MANAGED] = "managed policy",
    };
    if (!policy->source_count)
        buffer_add_text(out, "  builtin default: no network and no writes\n");
    for (size_t i = 0; i < policy->source_count; i++) {
        const struct policy_source *source = &policy->sources[i];
        if (source->kind == SOURCE_TEMPLATE && strchr(source->name, ','))
            continue; /* each of the list has a line of its own */
        buffer_printf(out, "  %s: ",
                      policy_source_is_always(source) ? "\"always\" of user config"
                                                      : labels[source->kind]);
        text_add_line(out, "", source->name);
    }
}
