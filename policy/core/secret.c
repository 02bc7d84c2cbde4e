#include "policy/core/secret.h"

#include "base/text.h"
#include "policy/core/field.h"

const struct policy_secret *policy_find_secret(const struct policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->secrets.count; i++)
        if (text_equal(policy->secrets.items[i].name.text, name))
            return &policy->secrets.items[i];
    return NULL;
}

/* A relative path starts at the file that holds it, so the origins must agree too. */
bool policy_secrets_equal(const struct policy_secret *one, const struct policy_secret *other)
{
    const struct field *secrets = field_find("secrets");
    for (const struct field *field = NULL; (field = field_next(secrets, field));) {
        struct rule a, b;
        size_t i = 0;
        for (; field_entry(field, one, i, &a); i++)
            if (!field_entry(field, other, i, &b) || !text_equal(a.text, b.text) ||
                !text_equal(a.origin.file, b.origin.file))
                return false;
        if (field_entry(field, other, i, &b))
            return false;
    }
    return one->ttl_seconds.value == other->ttl_seconds.value;
}

static void add_joined(const struct rule_list *list, const char *separator, struct buffer *out)
{
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(out, i ? separator : "");
        buffer_add_text(out, list->items[i].text);
    }
}

void policy_secret_describe(const struct policy_secret *secret, struct buffer *out)
{
    buffer_add_text(out, "is sent to ");
    add_joined(&secret->hosts, ", ", out);
    buffer_add_text(out, "; its value is ");
    if (secret->optional.on && (secret->command.count || secret->file.text || secret->pattern.text))
        buffer_add_text(out, "your variable of that name, or ");
    if (secret->command.count) {
        buffer_add_text(out, "what this prints, run outside the sandbox:");
        for (size_t i = 0; i < secret->command.count; i++) {
            buffer_add_char(out, ' ');
            text_add_shell(out, secret->command.items[i].text);
        }
    } else if (secret->file.text) {
        buffer_printf(out, "read from %s", secret->file.text);
    } else if (secret->pattern.text) {
        buffer_add_text(out, "read from ");
        add_joined(&secret->mask_files, " or ", out);
    } else {
        buffer_add_text(out, "your variable of that name");
    }
    if (secret->other_credentials.count)
        buffer_add_text(out, "; other credentials may go with ");
    add_joined(&secret->other_credentials, " and ", out);
    if (secret->unless_set.count)
        buffer_add_text(out, "; it is an ordinary variable if you set ");
    add_joined(&secret->unless_set, " or ", out);
}
