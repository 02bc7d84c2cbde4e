#include "launcher/linux/gateway/session/hops.h"

#include "base/text.h"
#include "launcher/linux/gateway/session/real_ssh.h"
#include "policy/exec/ssh/ssh_compiled.h"
#include "policy/exec/ssh/ssh_request.h"

#define DEFAULT_PORT "22"

struct hop_search {
    const struct ssh_session *session;
    struct ssh_hops *hops;
    struct error *error;
};

bool hop_deny(const struct ssh_hop *hop, const struct verdict *verdict, struct error *error)
{
    char subject[ENDPOINT_TEXT_SIZE];
    const struct endpoint *real = &hop->host.real;
    endpoint_format(real, subject);
    struct record record = {.verdict = *verdict,
                            .subject = subject,
                            .value = real->host.text,
                            .action = "connect",
                            .host = real->host.text,
                            .port = real->port};
    if (verdict->grant != GRANT_SSH)
        record.verdict.grant = GRANT_NONE;
    session_deny(&record, error);
    return false;
}

static bool read_real_host(const struct ssh_outcome *outcome, struct endpoint *real,
                           struct error *error)
{
    const char *given = ssh_setting(outcome, SSH_PORT), *port = given ? given : DEFAULT_PORT;
    uint64_t number;
    if (!text_number(port, strlen(port), UINT16_MAX, &number) || !number)
        return fail(error, "ssh's configuration gives %s a port that is not a number",
                    outcome->alias);
    real->port = (uint16_t)number;
    return host_parse(&real->host, outcome->host, strlen(outcome->host), error);
}

/* Asking ssh runs `Match exec` and looks names up, which a host that can't be allowed must not
 * bring about. So every way in which those could turn out is tried first. */
static bool may_be_allowed(const struct hop_search *search, const struct ssh_request *request,
                           bool as_jump)
{
    const struct ruleset *ruleset = &search->session->ruleset;
    struct error ignored;
    for (unsigned guesses = 0, used = 0; !(guesses >> used); guesses++) {
        for (size_t domain = 0, last = 0; domain <= last; domain++) {
            struct ssh_outcome outcome = {request->alias, ruleset->ssh->user, guesses, domain};
            struct gateway_host host = {request->alias};
            ssh_config_apply(&request->config, &outcome);
            if (outcome.guesses_used > used)
                used =
                    outcome.guesses_used < SSH_MAX_GUESSES ? outcome.guesses_used : SSH_MAX_GUESSES;
            last = outcome.domain_count;
            if (read_real_host(&outcome, &host.real, &ignored) &&
                gateway_check_host(ruleset, &host, as_jump).outcome == VERDICT_ALLOW)
                return true;
        }
    }
    return false;
}

/* Replaces the files' lines, which follow the first `given`, with what `ssh -G` makes of them. */
static bool ask_ssh(const struct hop_search *search, struct ssh_request *request, size_t given,
                    const struct ssh_hop *hop, const char *port)
{
    static const char *const wanted[] = {"hostname ", "user ", "port ", "proxyjump ",
                                         "proxycommand "};
    AUTO_BUFFER struct buffer output = {0};
    char *rest = NULL;
    if (!real_ssh_describe(search->session, hop, port, &output, search->error))
        return false;
    request->config.count = given;
    for (char *line = strtok_r(output.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            if (text_starts(line, wanted[i]))
                ssh_config_add_text(&request->config, line);
    return true;
}

static bool has_match_exec(const struct ssh_config *config)
{
    for (const struct ssh_line *line = config->lines; line < config->lines + config->count; line++)
        for (size_t i = 0; line->keyword == SSH_MATCH && i < line->count; i++)
            if (strcasestr(line->words[i], "exec"))
                return true;
    return false;
}

static bool copy_to_hop(struct hop_search *search, const char *text, const char **copy)
{
    *copy = text ? arena_text(&search->hops->arena, text) : NULL;
    return *copy || !text || fail_memory(search->error);
}

static struct ssh_request new_request(const struct ssh_session *session)
{
    const char *home = session->ruleset.context.home;
    return (struct ssh_request){.config = {"/", *home ? home : session->ruleset.ssh->home}};
}

static bool add_hop(struct hop_search *search, struct ssh_request *request, size_t depth);

/* As in ssh, the last jump host is itself a destination, reached through those before it. */
static bool add_jumps(struct hop_search *search, const struct ssh_outcome *outcome, size_t depth)
{
    AUTO_SSH_REQUEST struct ssh_request request = new_request(search->session);
    AUTO_BUFFER struct buffer jumps = {0};
    const char *setting = ssh_setting(outcome, SSH_PROXY_JUMP);
    if (!setting)
        return true;
    if (depth + 1 == MAX_HOPS || !ssh_expand(outcome, setting, &jumps) || !jumps.size)
        return fail(search->error, "the jump hosts of %s can't be followed, or are more than %d",
                    outcome->alias, MAX_HOPS - 1);
    jumps.data[strcspn(jumps.data, " \t#")] = '\0';
    char *comma = strrchr(jumps.data, ',');
    if (comma) {
        *comma = '\0';
        ssh_config_add(&request.config, SSH_PROXY_JUMP, jumps.data);
    } else if (text_equal(jumps.data, "none")) {
        return true;
    }
    ssh_request_aim(&request, comma ? comma + 1 : jumps.data, true);
    return (request.alias || fail_memory(search->error)) && add_hop(search, &request, depth + 1);
}

static bool add_hop(struct hop_search *search, struct ssh_request *request, size_t depth)
{
    const struct ruleset *ruleset = &search->session->ruleset;
    const struct ssh_outcome blank = {request->alias, ruleset->ssh->user};
    struct ssh_outcome given = blank, outcome = blank;
    struct ssh_hop hop = {0};
    size_t given_count = request->config.count;
    ssh_config_apply(&request->config, &given);
    const char *port = ssh_setting(&given, SSH_PORT);
    if (!copy_to_hop(search, request->alias, &hop.host.alias) ||
        !copy_to_hop(search, ssh_setting(&given, SSH_USER), &hop.user))
        return false;
    ssh_request_load(request, ruleset->ssh->home);
    hop.match_exec = has_match_exec(&request->config);
    ssh_config_apply(&request->config, &outcome);
    hop.asked_ssh = (outcome.guesses_used || outcome.domain_count) &&
                    may_be_allowed(search, request, depth > 0);
    if (hop.asked_ssh) {
        if (!ask_ssh(search, request, given_count, &hop, port))
            return false;
        outcome = blank;
        ssh_config_apply(&request->config, &outcome);
    }
    if (request->config.problem)
        return fail(search->error, "%s", request->config.problem);
    if (!read_real_host(&outcome, &hop.host.real, search->error))
        return false;
    struct verdict verdict = gateway_check_host(ruleset, &hop.host, depth > 0);
    if (!verdict_allows(&verdict))
        return hop_deny(&hop, &verdict, search->error);
    hop.proxy_command = ssh_setting(&outcome, SSH_PROXY_COMMAND) != NULL;
    if (!add_jumps(search, &outcome, depth))
        return false;
    search->hops->items[search->hops->count++] = hop;
    return true;
}

bool hops_find(const struct ssh_session *session, struct ssh_hops *hops, struct error *error)
{
    AUTO_SSH_REQUEST struct ssh_request request = new_request(session);
    char port[8];
    request.alias = session->request.host;
    if (session->request.user)
        ssh_config_add(&request.config, SSH_USER, session->request.user);
    if (session->request.port && text_format(port, sizeof port, "%u", session->request.port))
        ssh_config_add(&request.config, SSH_PORT, port);
    return add_hop(&(struct hop_search){session, hops, error}, &request, 0);
}
