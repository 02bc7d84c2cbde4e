#include "netns/linux/child_protocol.h"

#include "base/text.h"
#include "policy/core/field_codec.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/net/net_rules.h"
#include "policy/net/proxy_url.h"

void child_start_encode(const struct child_start *start, struct buffer *out)
{
    buffer_add_u8(out, start->sink.strict);
    buffer_add_u8(out, start->sink.debug);
    buffer_add_u8(out, start->sink.wants_allowed);
    buffer_add_u8(out, start->sink.watch_reads);
    buffer_add_u8(out, start->can_ask);
    buffer_add_u8(out, start->ports_on_host);
    buffer_add_string(out, start->password);
    strvec_encode(&start->ports, out);
}

bool child_start_decode(struct child_start *start, struct cursor *in)
{
    *start = (struct child_start){0};
    start->sink.strict = cursor_u8(in);
    start->sink.debug = cursor_u8(in);
    start->sink.wants_allowed = cursor_u8(in);
    start->sink.watch_reads = cursor_u8(in);
    start->can_ask = cursor_u8(in);
    start->ports_on_host = cursor_u8(in);
    start->password = cursor_string(in);
    return start->password && strvec_decode(&start->ports, in);
}

static bool is_for_child(const struct field *field)
{
    return !field_has_members(field) &&
           (text_starts(field->name, "network.") || text_starts(field->name, "packages.") ||
            text_starts(field->name, "ssh.") || text_starts(field->name, "git."));
}

static void encode_context(const struct ruleset *ruleset, struct buffer *out)
{
    AUTO_STRVEC struct strvec names = {0};
    AUTO_STRVEC struct strvec variables = {0};
    strvec_add_each(&names, "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy",
                    "ALL_PROXY", "no_proxy", "NO_PROXY");
    proxy_secret_variables(ruleset->policy, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = context_variable(&ruleset->context, names.items[i]);
        if (value)
            strvec_printf(&variables, "%s=%s", names.items[i], value);
    }
    buffer_add_string(out, ruleset->context.cwd);
    buffer_add_string(out, ruleset->context.home);
    buffer_add_string(out, ruleset->context.state);
    buffer_add_string(out, ruleset->project);
    strvec_encode(&variables, out);
    out->failed |= names.failed || variables.failed;
}

static bool decode_context(struct child_rules *rules, struct cursor *in)
{
    static const char *const no_variables[] = {NULL};
    struct context *context = &rules->ruleset.context;
    const char *cwd = cursor_string(in);
    const char *home = cursor_string(in);
    const char *state = cursor_string(in);
    rules->ruleset.project = cursor_string(in);
    if (!cwd || !home || !state || !strvec_decode(&rules->variables, in))
        return false;
    context->environment =
        rules->variables.count ? (const char *const *)rules->variables.items : no_variables;
    return text_copy(context->cwd, sizeof context->cwd, cwd) &&
           text_copy(context->state, sizeof context->state, state) &&
           text_copy(context->home, sizeof context->home, home);
}

void child_rules_encode(const struct ruleset *ruleset, struct buffer *out)
{
    const struct policy *policy = ruleset->policy;
    FIELD_EACH (field)
        if (is_for_child(field))
            field_encode(field, field_value(field, policy), out);
    buffer_add_u8(out, policy->network.managed_addresses);
    buffer_add_string(out, policy->network.always_addresses);
    encode_context(ruleset, out);
    ssh_rules_encode(ruleset->ssh, out);
}

static bool decode_rules(struct child_rules *rules, struct error *error)
{
    struct cursor in = cursor_over(rules->bytes.data, rules->bytes.size);
    struct policy *policy = rules->ruleset.policy = &rules->policy;
    FIELD_EACH (field)
        if (is_for_child(field))
            field_decode(field, policy, &policy->arena, &in);
    policy->network.managed_addresses = cursor_u8(&in);
    policy->network.always_addresses = cursor_string(&in);
    if (!decode_context(rules, &in))
        return fail(error, "the proxy can't read its rules");
    rules->ruleset.ssh = ssh_rules_decode(&in, error);
    if (rules->ruleset.ssh)
        rules->ruleset.network = net_rules_build(policy, NET_FOR_SANDBOX, error);
    return rules->ruleset.network != NULL;
}

struct child_rules *child_rules_decode(struct cursor in, struct error *error)
{
    struct child_rules *rules = allocate(sizeof *rules, error);
    if (!rules)
        return NULL;
    buffer_add(&rules->bytes, in.at, in.left);
    if (rules->bytes.failed ? fail_memory(error) : decode_rules(rules, error))
        return rules;
    child_rules_free(rules);
    return NULL;
}

void child_rules_free(struct child_rules *rules)
{
    for (struct child_rules *earlier; rules; rules = earlier) {
        earlier = rules->earlier;
        if (rules->ruleset.network)
            net_rules_free(rules->ruleset.network);
        ssh_rules_free(rules->ruleset.ssh);
        arena_free(&rules->policy.arena);
        strvec_free(&rules->variables);
        buffer_free(&rules->bytes);
        free(rules);
    }
}
