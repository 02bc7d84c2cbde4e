#include "policy/exec/ssh/ssh_compiled.h"

#include "base/text.h"
#include <arpa/inet.h>
#include <string.h>

bool ssh_rules_compile(struct ssh_rules *rules)
{
    return pattern_list_add_all(&rules->allowed_commands, &rules->arena, "ssh.allowedCommands",
                                &rules->allowed_texts) &&
           pattern_list_add_all(&rules->denied_commands, &rules->arena, "ssh.deniedCommands",
                                &rules->denied_texts);
}

void ssh_rules_free(struct ssh_rules *rules)
{
    if (rules)
        arena_free(&rules->arena);
    free(rules);
}

bool ssh_rules_in_force(const struct ssh_rules *rules)
{
    return rules && rules->in_force;
}

const struct ssh_rules *ssh_rules_if_direct(const struct ssh_rules *rules)
{
    return rules && !rules->gateway ? rules : NULL;
}

void ssh_rules_encode(const struct ssh_rules *rules, struct buffer *out)
{
    buffer_add_u8(out, ssh_rules_in_force(rules));
    if (!ssh_rules_in_force(rules))
        return;
    buffer_add_u8(out, rules->allow_all);
    buffer_add_u8(out, rules->inherit_deny);
    buffer_add_u8(out, rules->gateway);
    buffer_add_u8(out, rules->allow_shell);
    buffer_add_u8(out, (uint8_t)rules->transfers);
    buffer_add_string(out, rules->user);
    buffer_add_string(out, rules->home);
    rule_list_encode(&rules->allowed_hosts.written, out);
    rule_list_encode(&rules->allowed_hosts.canonical, out);
    rule_list_encode(&rules->denied_hosts.written, out);
    rule_list_encode(&rules->denied_hosts.canonical, out);
    rule_list_encode(&rules->allowed_texts, out);
    rule_list_encode(&rules->denied_texts, out);
}

static bool decode_hosts(struct ssh_hosts *hosts, struct arena *arena, struct cursor *in)
{
    return rule_list_decode(&hosts->written, arena, in) &&
           rule_list_decode(&hosts->canonical, arena, in) &&
           hosts->written.count == hosts->canonical.count;
}

static bool decode_rules(struct ssh_rules *rules, struct cursor *in)
{
    rules->in_force = cursor_u8(in);
    if (!rules->in_force)
        return !in->failed;
    rules->allow_all = cursor_u8(in);
    rules->inherit_deny = cursor_u8(in);
    rules->gateway = cursor_u8(in);
    rules->allow_shell = cursor_u8(in);
    rules->transfers = cursor_u8(in);
    rules->user = cursor_string(in);
    rules->home = cursor_string(in);
    return rules->user && rules->home && decode_hosts(&rules->allowed_hosts, &rules->arena, in) &&
           decode_hosts(&rules->denied_hosts, &rules->arena, in) &&
           rule_list_decode(&rules->allowed_texts, &rules->arena, in) &&
           rule_list_decode(&rules->denied_texts, &rules->arena, in) && ssh_rules_compile(rules);
}

struct ssh_rules *ssh_rules_decode(struct cursor *in, struct error *error)
{
    struct ssh_rules *rules = calloc(1, sizeof *rules);
    if (rules && decode_rules(rules, in))
        return rules;
    ssh_rules_free(rules);
    error_set(error, "can't read the ssh rules");
    return NULL;
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool ssh_wildcard_matches(const char *pattern, size_t length, const char *text, bool any_case)
{
    const char *retry = NULL;
    size_t at = 0, after_star = 0;
    while (*text) {
        if (at < length && pattern[at] == '*') {
            after_star = ++at;
            retry = text;
        } else if (at < length && (pattern[at] == '?' || pattern[at] == *text ||
                                   (any_case && lower(pattern[at]) == lower(*text)))) {
            at++;
            text++;
        } else if (retry) {
            at = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (at < length && pattern[at] == '*')
        at++;
    return at == length;
}

bool ssh_host_canonical(const char *name, char out[HOST_TEXT_SIZE])
{
    struct address address;
    struct in_addr number;
    size_t length = strlen(name) - text_ends(name, ".");
    if (length >= HOST_TEXT_SIZE)
        return false;
    for (size_t i = 0; i < length; i++)
        out[i] = lower(name[i]);
    out[length] = '\0';
    if (!strchr(out, ' ') && inet_aton(out, &number)) {
        address = address_from_bytes(AF_INET, &number);
        address_format(&address, out);
    } else if (address_parse(&address, out, strcspn(out, "%"))) {
        address_format(&address, out);
    }
    return true;
}

static const struct rule *find_host(const struct ssh_hosts *hosts, const char *host)
{
    for (size_t i = 0; host && i < hosts->canonical.count; i++) {
        const char *pattern = hosts->canonical.items[i].text;
        if (ssh_wildcard_matches(pattern, strlen(pattern), host, true))
            return &hosts->written.items[i];
    }
    return NULL;
}

struct verdict ssh_check_host(const struct ssh_rules *rules, const char *host, const char *alias)
{
    const struct rule *rule = find_host(&rules->denied_hosts, host);
    if (rule || (rule = find_host(&rules->denied_hosts, alias))) {
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_COMMAND, "ssh.deniedHosts", rule, GRANT_NONE);
        if (!verdict.advice)
            verdict.advice = "remove the entry from ssh.deniedHosts";
        return verdict;
    }
    if ((rule = find_host(&rules->allowed_hosts, host)))
        return verdict_of_rule(VERDICT_ALLOW, KIND_COMMAND, "ssh.allowedHosts", rule, GRANT_NONE);
    if (rules->gateway)
        return (struct verdict){.kind = KIND_COMMAND,
                                .rule = "ssh.allowedHosts",
                                .reason = "host not in allowedHosts",
                                .grant = GRANT_SSH};
    if (!rules->allowed_hosts.written.count)
        return (struct verdict){.outcome = VERDICT_ALLOW, .kind = KIND_COMMAND};
    return (struct verdict){
        .kind = KIND_COMMAND,
        .rule = "ssh.allowedHosts",
        .reason = "host not in allowedHosts",
        .advice = "add the host to ssh.allowedHosts; network.allowedDomains must allow it too",
    };
}

struct verdict ssh_check_tunnel(const struct ssh_rules *rules, const char *host)
{
    struct verdict verdict = {.outcome = VERDICT_ALLOW};
    if (rules && rules->gateway)
        return (struct verdict){.kind = KIND_URL,
                                .rule = "ssh.mode",
                                .reason = "it speaks SSH, which leaves only through the gateway",
                                .advice = "have the program run the system's ssh"};
    if (ssh_rules_in_force(rules))
        verdict = ssh_check_host(rules, host, NULL);
    verdict.kind = KIND_URL;
    if (!verdict_allows(&verdict) && !verdict.pattern) {
        verdict.reason = "it speaks SSH, and the host is not in ssh.allowedHosts";
        verdict.advice = "add the host to ssh.allowedHosts; the network rules allow it already";
    }
    return verdict;
}
