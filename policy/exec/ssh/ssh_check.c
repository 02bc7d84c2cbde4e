/* Checks an ssh command: every host that it may reach, and what it may run there. */
#include "policy/exec/ssh/ssh_check.h"

#include "base/text.h"
#include "policy/exec/ssh/ssh_compiled.h"
#include "policy/exec/ssh/ssh_request.h"
#include <string.h>

#define MAX_JUMPS 16
#define MAX_LINES_APPLIED 4000000
#define MAX_LOADS 256

struct ssh_check {
    const struct command_context *context;
    struct command_finding *finding;
    bool final; /* nothing will look at the command again */
    size_t lines_applied, loads;
};

/* The proxy blocks a host that is merely unlisted. So if a command has several possible readings
 * and one is allowed, an unlisted host in another is no reason to refuse it. */
enum result {
    RESULT_UNLISTED,
    RESULT_ALLOWED,
    RESULT_DENIED
};

static enum result check_request(struct ssh_check *check, struct ssh_request *request,
                                 unsigned jumps);

static enum result result_of(bool allowed)
{
    return allowed ? RESULT_ALLOWED : RESULT_DENIED;
}

static enum result combine_results(enum result a, enum result b)
{
    return a > b ? a : b;
}

static enum result cannot_know(struct ssh_check *check, const char *reason)
{
    if (!check->final)
        return RESULT_ALLOWED;
    finding_refuse(check->finding, "ssh.allowedHosts", reason,
                   "give ssh a plain destination and configuration");
    return RESULT_DENIED;
}

static void name_host(struct ssh_check *check, const char *host)
{
    text_copy(check->finding->host, sizeof check->finding->host, *host ? host : "''");
}

static enum result check_host(struct ssh_check *check, const char *name, const char *alias)
{
    char host[HOST_TEXT_SIZE], other[HOST_TEXT_SIZE];
    name_host(check, name);
    if (!ssh_host_canonical(name, host) || !ssh_host_canonical(alias, other))
        return cannot_know(check, "the host's name is too long");
    struct verdict verdict = ssh_check_host(check->context->ssh, host, other);
    if (verdict_allows(&verdict))
        return RESULT_ALLOWED;
    check->finding->verdict = verdict;
    text_copy(check->finding->value, sizeof check->finding->value, verdict.grant ? host : "");
    return verdict.pattern ? RESULT_DENIED : RESULT_UNLISTED;
}

static struct ssh_request new_request(const struct ssh_check *check)
{
    const struct command_context *context = check->context;
    const char *home = context->home && *context->home ? context->home : context->ssh->home;
    return (struct ssh_request){.config = {context->cwd, home, context->open_file}};
}

/* Checks jump hosts the way ssh connects: the last hop is itself a destination, reached through the
 * hops before it. */
static enum result check_jumps(struct ssh_check *check, const struct ssh_request *outer,
                               const struct ssh_outcome *outcome, unsigned jumps)
{
    AUTO_SSH_REQUEST struct ssh_request request = new_request(check);
    AUTO_BUFFER struct buffer hops = {0};
    const char *setting = ssh_setting(outcome, SSH_PROXY_JUMP);
    if (!setting)
        return RESULT_ALLOWED;
    if (jumps == MAX_JUMPS || !ssh_expand(outcome, setting, &hops) || !hops.size)
        return cannot_know(check, "its jump hosts can't be followed");
    hops.data[strcspn(hops.data, " \t#")] = '\0';
    char *comma = strrchr(hops.data, ',');
    if (comma) {
        *comma = '\0';
        ssh_config_add(&request.config, SSH_PROXY_JUMP, hops.data);
    } else if (text_equal(hops.data, "none")) {
        return RESULT_ALLOWED;
    }
    request.config_file = outer->config_file;
    ssh_request_aim(&request, comma ? comma + 1 : hops.data, true);
    return check_request(check, &request, jumps + 1);
}

/* -W is how ssh goes through a jump host, and otherwise one more way to forward a port. */
static enum result check_relay(struct ssh_check *check, const char *relay)
{
    AUTO_SSH_REQUEST struct ssh_request target = new_request(check);
    const struct command_context *context = check->context;
    bool for_ssh = context->under_ssh || text_ends(relay, ":22");
    if (!context->ssh->allow_all && !for_ssh)
        return result_of(
            ssh_refuse_unjudged(check->finding, "allowedCommands can't judge port forwarding"));
    ssh_request_aim(&target, relay, true);
    if (!target.alias)
        return cannot_know(check, target.config.problem);
    return result_of(check_host(check, target.alias, target.alias) == RESULT_ALLOWED);
}

/* -W drops the other forwardings, unless it is told not to. */
static bool forwards(const struct ssh_request *request, const struct ssh_outcome *outcome)
{
    bool cleared = outcome->settings[SSH_CLEAR_FORWARDS]
                       ? ssh_setting_on(outcome, SSH_CLEAR_FORWARDS)
                       : request->relay != NULL;
    return !cleared && (outcome->settings[SSH_FORWARD] || ssh_setting_on(outcome, SSH_TUNNEL));
}

/* A shell with no command takes its commands from standard input. */
static bool check_login(struct ssh_check *check)
{
    const struct command_context *context = check->context;
    const struct ssh_rules *rules = context->ssh;
    bool restricted = !rules->allow_all || rules->denied_commands.count ||
                      (rules->inherit_deny && command_rules_deny_any(context->commands));
    if (!restricted || context->input != INPUT_OTHER)
        return true;
    return finding_refuse(check->finding, "ssh.allowedCommands",
                          "commands are restricted, so a session with no command needs a terminal",
                          "give the command as an argument of ssh");
}

/* Appends the remote command. Returns false if part of it is not known yet. */
static bool remote_command(const struct ssh_request *request, const struct ssh_outcome *outcome,
                           struct buffer *out)
{
    const char *setting = ssh_setting(outcome, SSH_REMOTE_COMMAND);
    bool known = true;
    for (size_t i = 0; i < request->command_count; i++) {
        buffer_printf(out, i ? " %s" : "%s", request->command[i].text);
        known &= !request->command[i].unknown;
    }
    /* ssh refuses to have both, unless the first is empty. */
    return (setting && !out->size ? ssh_expand(outcome, setting, out) : known) && !out->failed;
}

static enum result check_session(struct ssh_check *check, const struct ssh_request *request,
                                 const struct ssh_outcome *outcome)
{
    AUTO_BUFFER struct buffer command = {0};
    struct command_finding *finding = check->finding;
    bool listed_only = !check->context->ssh->allow_all;
    bool known = remote_command(request, outcome, &command);
    if (listed_only && forwards(request, outcome))
        return result_of(
            ssh_refuse_unjudged(finding, "allowedCommands can't judge port forwarding"));
    if (request->relay && check_relay(check, request->relay) != RESULT_ALLOWED)
        return RESULT_DENIED;
    if (!known && !check->final)
        return RESULT_ALLOWED;
    if (!known && (listed_only || command.failed))
        return result_of(
            ssh_refuse_unjudged(finding, "allowedCommands can't judge what is not yet expanded"));
    if (command.size)
        return result_of(ssh_check_remote(check->context, command.data, finding));
    /* Through a shared connection -N still starts a shell, so an allow list doesn't trust it. */
    return result_of(request->relay || request->controls || (request->no_session && !listed_only) ||
                     check_login(check));
}

static enum result check_outcome(struct ssh_check *check, const struct ssh_request *request,
                                 const struct ssh_outcome *outcome, unsigned jumps)
{
    if (!jumps) {
        AUTO_BUFFER struct buffer command = {0};
        remote_command(request, outcome, &command);
        text_copy(check->finding->remote, sizeof check->finding->remote, buffer_text(&command));
    }
    const struct command_context *context = check->context;
    if (context->at_gateway && !jumps) {
        name_host(check, outcome->host);
        return context->at_gateway(context->gateway_argument, outcome->host, outcome->alias,
                                   check->finding)
                   ? check_jumps(check, request, outcome, jumps)
                   : RESULT_DENIED;
    }
    enum result result = check_host(check, outcome->host, outcome->alias);
    if (result == RESULT_ALLOWED)
        result = check_jumps(check, request, outcome, jumps);
    if (result != RESULT_ALLOWED || jumps)
        return result;
    name_host(check, outcome->host);
    return check_session(check, request, outcome);
}

/* Only DNS can tell which of CanonicalDomains has the name, so each of them is checked. */
static enum result check_domains(struct ssh_check *check, const struct ssh_request *request,
                                 unsigned guesses, unsigned *guesses_used, unsigned jumps)
{
    enum result result = RESULT_UNLISTED;
    for (size_t domain = 0, last = 0; domain <= last && result != RESULT_DENIED; domain++) {
        struct ssh_outcome outcome = {request->alias, check->context->ssh->user, guesses, domain};
        check->lines_applied += request->config.count + 1000;
        ssh_config_apply(&request->config, &outcome);
        if (outcome.guesses_used > SSH_MAX_GUESSES || check->lines_applied > MAX_LINES_APPLIED)
            return cannot_know(check, "ssh's configuration has too many conditions to be checked");
        if (outcome.guesses_used > *guesses_used)
            *guesses_used = outcome.guesses_used;
        last = outcome.domain_count;
        result = combine_results(result, check_outcome(check, request, &outcome, jumps));
    }
    return result;
}

/* The request must be allowed for every outcome of the conditions that only ssh can evaluate. */
static enum result check_request(struct ssh_check *check, struct ssh_request *request,
                                 unsigned jumps)
{
    unsigned guesses_used = 0;
    enum result result = RESULT_ALLOWED;
    if (++check->loads > MAX_LOADS)
        return cannot_know(check, "its jump hosts can't be followed");
    ssh_request_load(request, check->context->ssh->home);
    if (request->config.problem)
        return cannot_know(check, request->config.problem);
    for (unsigned guesses = 0; !(guesses >> guesses_used) && result == RESULT_ALLOWED; guesses++)
        result = check_domains(check, request, guesses, &guesses_used, jumps);
    return result;
}

static enum result check_reading(struct ssh_check *check, const struct shell_word *words,
                                 size_t count, bool old, bool *tagged)
{
    AUTO_SSH_REQUEST struct ssh_request request = new_request(check);
    ssh_request_read(&request, words, count, old);
    *tagged = request.tagged;
    name_host(check, request.alias ? request.alias : "?");
    if (request.unknown)
        return cannot_know(check, "its options or its destination are not known before the start");
    if (!request.alias && !request.config.problem)
        return RESULT_ALLOWED;
    if (request.strange)
        return cannot_know(check, "it has an option that picket doesn't know");
    return request.local ? RESULT_ALLOWED : check_request(check, &request, 0);
}

bool ssh_check_words(const struct command_context *context, const struct shell_word *words,
                     size_t count, bool at_exec, struct command_finding *finding)
{
    struct command_finding first = *finding, second = *finding;
    struct ssh_check check = {context, &first, at_exec || context->final};
    bool tagged;
    enum result result = check_reading(&check, words, count, false, &tagged);
    check.finding = &second;
    if (result != RESULT_ALLOWED) {
        *finding = first;
        return false;
    }
    if (!tagged || check_reading(&check, words, count, true, &tagged) != RESULT_DENIED)
        return true;
    *finding = second;
    return false;
}
