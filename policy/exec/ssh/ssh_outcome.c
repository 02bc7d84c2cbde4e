/* Applies the lines of a configuration to one destination, in the passes that ssh makes. */
#include "policy/exec/ssh/ssh_config.h"

#include "base/text.h"
#include "policy/exec/ssh/ssh_compiled.h"
#include <string.h>
#include <strings.h>

struct config_pass {
    struct ssh_outcome *outcome;
    bool final, wants_final;
};

const char *ssh_setting(const struct ssh_outcome *outcome, enum ssh_keyword keyword)
{
    const struct ssh_line *line = outcome->settings[keyword];
    bool can_be_none = keyword >= SSH_PROXY_JUMP && keyword <= SSH_REMOTE_COMMAND;
    return line && !(can_be_none && strcasecmp(line->words[0], "none") == 0) ? line->words[0]
                                                                             : NULL;
}

bool ssh_setting_on(const struct ssh_outcome *outcome, enum ssh_keyword keyword)
{
    const char *value = ssh_setting(outcome, keyword);
    return value && strcasecmp(value, "no") != 0 && strcasecmp(value, "false") != 0;
}

static const char *setting_or(const struct ssh_outcome *outcome, enum ssh_keyword keyword,
                              const char *otherwise)
{
    const char *value = ssh_setting(outcome, keyword);
    return value ? value : otherwise;
}

bool ssh_expand(const struct ssh_outcome *outcome, const char *text, struct buffer *out)
{
    static const char tokens[] = "%hnpru";
    const char *const values[] = {"%",
                                  outcome->host,
                                  outcome->alias,
                                  setting_or(outcome, SSH_PORT, "22"),
                                  setting_or(outcome, SSH_USER, outcome->local_user),
                                  outcome->local_user};
    bool whole = true;
    for (; *text; text++) {
        const char *token = *text == '%' && text[1] ? strchr(tokens, text[1]) : NULL;
        whole &= token || *text != '%';
        if (token)
            buffer_add_text(out, values[token - tokens]);
        else
            buffer_add_char(out, *text);
        text += token != NULL;
    }
    return whole && !out->failed;
}

/* Gives HostName if it is set, and otherwise the alias. A name that doesn't fit is too long for any
 * rule anyway. */
static void name_host(const struct ssh_outcome *outcome, char out[sizeof outcome->host])
{
    AUTO_BUFFER struct buffer name = {.limit = 2 * sizeof outcome->host};
    ssh_expand(outcome, setting_or(outcome, SSH_HOST_NAME, "%h"), &name);
    if (name.failed)
        memset(out, '?', sizeof outcome->host - 1);
    else
        text_copy(out, sizeof outcome->host, buffer_text(&name));
    out[sizeof outcome->host - 1] = '\0';
}

/* Applies one pattern of a list, and sets *found if it matches. Returns false if a negated pattern
 * matches. */
static bool apply_pattern(const char *pattern, size_t length, const char *text, bool any_case,
                          bool *found)
{
    bool negated = length && *pattern == '!';
    bool matches = ssh_wildcard_matches(pattern + negated, length - negated, text, any_case);
    *found |= matches;
    return !(matches && negated);
}

static bool list_matches(const char *list, const char *text, bool any_case)
{
    bool found = false;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (!apply_pattern(list, length, text, any_case, &found))
            return false;
    }
    return found;
}

static bool host_line_holds(const struct ssh_line *line, const char *host)
{
    bool found = false;
    for (size_t i = 0; i < line->count; i++)
        if (!apply_pattern(line->words[i], strlen(line->words[i]), host, false, &found))
            return false;
    return found;
}

static bool is_named(const char *word, const char *name)
{
    return strcspn(word, "=") == strlen(name) && strncasecmp(word, name, strlen(name)) == 0;
}

/* 1 or 0, or -1 if only ssh can tell. */
static int criterion_holds(const struct config_pass *pass, const char *name, const char *list)
{
    const struct ssh_outcome *outcome = pass->outcome;
    char host[sizeof outcome->host];
    if (is_named(name, "host")) {
        if (!pass->final)
            name_host(outcome, host);
        return list_matches(list, pass->final ? outcome->host : host, true);
    }
    if (is_named(name, "originalhost"))
        return list_matches(list, outcome->alias, true);
    if (is_named(name, "user"))
        return list_matches(list, setting_or(outcome, SSH_USER, outcome->local_user), false);
    if (is_named(name, "localuser"))
        return list_matches(list, outcome->local_user, false);
    if (is_named(name, "tagged") && *list)
        return list_matches(list, setting_or(outcome, SSH_TAG, ""), false);
    return -1;
}

static int match_line_holds(struct config_pass *pass, const struct ssh_line *line)
{
    bool possible = true, certain = true;
    for (size_t i = 0; i < line->count; i++) {
        bool negated = line->words[i][0] == '!';
        const char *name = line->words[i] + negated, *attached = strchr(name, '=');
        int holds = is_named(name, "all") || pass->final;
        pass->wants_final |= is_named(name, "final");
        if (attached)
            holds = criterion_holds(pass, name, attached + 1);
        else if (!is_named(name, "all") && !is_named(name, "final") && !is_named(name, "canonical"))
            holds = criterion_holds(pass, name, ++i < line->count ? line->words[i] : "");
        certain &= holds >= 0;
        possible &= holds < 0 || holds != negated;
    }
    return possible && !certain ? -1 : possible;
}

/* Returns the assumed result of a condition. A block with no relevant setting doesn't use up a
 * guess. */
static bool guess_condition(struct ssh_outcome *outcome, const struct ssh_config *config, size_t at)
{
    enum ssh_keyword next = at + 1 < config->count ? config->lines[at + 1].keyword : SSH_HOST;
    if (next >= SSH_SETTING_COUNT && next != SSH_INCLUDE)
        return false;
    unsigned bit = outcome->guesses_used++;
    return bit < SSH_MAX_GUESSES && outcome->guesses >> bit & 1;
}

/* ProxyJump and ProxyCommand exclude each other: whichever comes first wins. */
static void apply_setting(struct ssh_outcome *outcome, const struct ssh_line *line)
{
    const struct ssh_line **settings = outcome->settings;
    bool is_proxy = line->keyword == SSH_PROXY_JUMP || line->keyword == SSH_PROXY_COMMAND;
    if (!settings[line->keyword] &&
        !(is_proxy && (settings[SSH_PROXY_JUMP] || settings[SSH_PROXY_COMMAND])))
        settings[line->keyword] = line;
}

/* Each bit of `outer` says whether an enclosing Include was in a block that applies. */
static void run_pass(const struct ssh_config *config, struct config_pass *pass)
{
    uint64_t outer = 1;
    bool active = true;
    for (size_t i = 0; i < config->count; i++) {
        const struct ssh_line *line = &config->lines[i];
        if (line->keyword == SSH_INCLUDE) {
            outer = outer << 1 | active;
        } else if (line->keyword == SSH_INCLUDE_END) {
            active = outer & 1;
            outer >>= 1;
        } else if (line->keyword == SSH_HOST) {
            active = outer & 1 && host_line_holds(line, pass->outcome->host);
        } else if (line->keyword == SSH_MATCH) {
            int holds = match_line_holds(pass, line);
            active = outer & 1 && (holds < 0 ? guess_condition(pass->outcome, config, i) : holds);
        } else if (active) {
            apply_setting(pass->outcome, line);
        }
    }
}

static void finalize_host(struct ssh_outcome *outcome)
{
    const struct ssh_line *domains = outcome->settings[SSH_CANONICAL_DOMAINS];
    char host[sizeof outcome->host];
    name_host(outcome, host);
    outcome->domain_count =
        domains && ssh_setting_on(outcome, SSH_CANONICALIZE) ? domains->count : 0;
    if (outcome->domain && outcome->domain <= outcome->domain_count)
        text_format(outcome->host, sizeof host, "%s.%s", host, domains->words[outcome->domain - 1]);
    else
        text_copy(outcome->host, sizeof host, host);
    for (char *c = outcome->host; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c | 0x20 : *c);
}

void ssh_config_apply(const struct ssh_config *config, struct ssh_outcome *outcome)
{
    struct config_pass pass = {outcome};
    text_copy(outcome->host, sizeof outcome->host, outcome->alias);
    run_pass(config, &pass);
    finalize_host(outcome);
    pass.final = true;
    if (pass.wants_final || ssh_setting_on(outcome, SSH_CANONICALIZE))
        run_pass(config, &pass);
}
