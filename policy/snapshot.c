#include "policy/snapshot.h"

#include "base/text.h"
#include "policy/core/field_codec.h"
#include "policy/net/proxy_url.h"
#include <string.h>

#define HIDDEN_PROXY "http://hidden.invalid:1"
#define EXTENDS_KEY "\"extends\""

static const char *const sections[] = {"network.", "filesystem.", "command.", "ssh.",
                                       "env.",     "devices.",    "audit.",   "packages."};

static const size_t other_lists[] = {
    offsetof(struct policy, other_files), offsetof(struct policy, unhidden),
    offsetof(struct policy, unhidden_variables), offsetof(struct policy, unlisted_variables)};

static const size_t context_paths[] = {
    offsetof(struct context, cwd), offsetof(struct context, home),
    offsetof(struct context, config_home), offsetof(struct context, state),
    offsetof(struct context, program)};

static bool is_in_snapshot(const struct field *field)
{
    bool listed = !strchr(field->name, '.');
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        listed |= text_starts(field->name, sections[i]);
    return listed && !field_has_members(field) && !(field->traits & TRAIT_HIDDEN);
}

static void encode_fields(const struct policy *policy, struct buffer *out)
{
    FIELD_EACH (field) {
        if (!is_in_snapshot(field))
            continue;
        const void *value = field_value(field, policy);
        const struct rule *url = value;
        if (field->syntax == SYNTAX_PROXY_URL && proxy_url_is_set(url->text))
            field_encode(field, &(struct rule){HIDDEN_PROXY, url->origin}, out);
        else
            field_encode(field, value, out);
    }
}

/* The command that fetches a secret may have a password among its arguments. */
static bool describes_secret(const struct field *field)
{
    return field->traits & TRAIT_SECRET && field->offset != offsetof(struct policy_secret, command);
}

static void encode_secrets(const struct policy_secrets *secrets, struct buffer *out)
{
    buffer_add_u8(out, (uint8_t)secrets->count);
    for (size_t i = 0; i < secrets->count; i++) {
        field_encode_rule(&secrets->items[i].name, out);
        FIELD_EACH (field)
            if (describes_secret(field))
                field_encode(field, field_value(field, &secrets->items[i]), out);
    }
}

static void decode_secrets(struct policy *policy, struct cursor *in)
{
    struct policy_secrets *secrets = &policy->secrets;
    size_t count = cursor_u8(in);
    secrets->items = arena_alloc(&policy->arena, count + 1, sizeof *secrets->items);
    in->failed |= !secrets->items;
    for (; !in->failed && secrets->count < count; secrets->count++) {
        struct policy_secret *secret = &secrets->items[secrets->count];
        *secret = (struct policy_secret){0};
        field_decode_rule(&secret->name, in);
        FIELD_EACH (field)
            if (describes_secret(field))
                field_decode(field, secret, &policy->arena, in);
    }
}

/* Of a source's text, a suggestion needs to know only whether it extends another. */
static void encode_sources(const struct policy *policy, struct buffer *out)
{
    buffer_add_u8(out, (uint8_t)policy->source_count);
    for (size_t i = 0; i < policy->source_count; i++) {
        const struct policy_source *source = &policy->sources[i];
        buffer_add_u8(out, (uint8_t)source->kind);
        buffer_add_u8(out, source->of_user);
        buffer_add_string(out, source->name);
        buffer_add_string(out, strstr(source->text, EXTENDS_KEY) ? EXTENDS_KEY : "");
    }
}

void snapshot_encode(const struct ruleset *ruleset, struct buffer *out)
{
    AUTO_BUFFER struct buffer body = {0};
    const struct policy *policy = ruleset->policy;
    buffer_add_string(&body, PICKET_VERSION);
    buffer_add_u32(&body, (uint32_t)policy_field_count);
    for (size_t i = 0; i < COUNT_OF(context_paths); i++)
        buffer_add_string(&body, (const char *)&ruleset->context + context_paths[i]);
    encode_fields(policy, &body);
    encode_secrets(&policy->secrets, &body);
    encode_sources(policy, &body);
    for (size_t i = 0; i < COUNT_OF(other_lists); i++)
        field_encode_list((const void *)((const char *)policy + other_lists[i]), &body);
    buffer_add_u8(&body, policy->network.managed_addresses);
    buffer_add_string(&body, policy->network.always_addresses);
    buffer_add_u8(&body, ruleset->untrusted);
    buffer_add_u8(&body, ruleset->keys_withheld);
    buffer_add_blob(out, body.data, body.size);
    out->failed |= body.failed;
}

static void decode_sources(struct policy *policy, struct cursor *in)
{
    size_t count = cursor_u8(in);
    policy->sources = arena_alloc(&policy->arena, count + 1, sizeof *policy->sources);
    in->failed |= !policy->sources;
    for (; !in->failed && policy->source_count < count; policy->source_count++) {
        struct policy_source *source = &policy->sources[policy->source_count];
        source->kind = cursor_u8(in);
        source->of_user = cursor_u8(in);
        source->name = cursor_string(in);
        source->text = cursor_string(in);
        in->failed |= !source->name || !source->text;
    }
}

static bool decode_policy(struct policy *policy, struct context *context, struct cursor *in,
                          struct error *error)
{
    if (!text_equal(cursor_string(in), PICKET_VERSION) || cursor_u32(in) != policy_field_count)
        return fail(error, "another version of picket runs this sandbox; use that one, or name a "
                           "policy with --settings or --template");
    for (size_t i = 0; i < COUNT_OF(context_paths); i++) {
        const char *path = cursor_string(in);
        in->failed |= !path || !text_copy((char *)context + context_paths[i], PATH_MAX, path);
    }
    FIELD_EACH (field)
        if (is_in_snapshot(field))
            field_decode(field, policy, &policy->arena, in);
    decode_secrets(policy, in);
    decode_sources(policy, in);
    for (size_t i = 0; i < COUNT_OF(other_lists); i++)
        field_decode_list((void *)((char *)policy + other_lists[i]), &policy->arena, in);
    policy->network.managed_addresses = cursor_u8(in);
    policy->network.always_addresses = cursor_string(in);
    return !in->failed || fail(error, "the sandbox's copy of its policy is damaged");
}

/* Returns the last snapshot, copied into the arena. One that is still being written is skipped. */
static struct cursor copy_last(struct cursor series, struct arena *arena)
{
    struct cursor last = {0};
    while (series.left) {
        struct cursor next = cursor_blob(&series);
        if (series.failed)
            break;
        last = next;
    }
    void *copy = last.left ? arena_alloc(arena, last.left, 1) : NULL;
    return copy ? cursor_over(memcpy(copy, last.at, last.left), last.left)
                : (struct cursor){.failed = true};
}

struct ruleset *snapshot_load(struct cursor series, const char *const *environment,
                              struct error *error)
{
    struct context context = {.environment = environment};
    struct policy *policy = allocate(sizeof *policy, error);
    if (!policy)
        return NULL;
    struct cursor in = copy_last(series, &policy->arena);
    if (in.failed ? !fail(error, "can't read the sandbox's copy of its policy")
                  : !decode_policy(policy, &context, &in, error)) {
        policy_free(policy);
        return NULL;
    }
    struct ruleset *ruleset = ruleset_compile(policy, &context, error);
    if (ruleset) {
        ruleset->untrusted = cursor_u8(&in);
        ruleset->keys_withheld = cursor_u8(&in);
    }
    return ruleset;
}
