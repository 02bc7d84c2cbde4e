#include "proxy/secrets/sources.h"

#include "base/ascii.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/wipe.h"
#include "policy/env_rules.h"
#include "proxy/secrets/command.h"
#include <errno.h>
#include <regex.h>
#include <sys/random.h>
#include <unistd.h>

#define SPACE " \t\r\n"
#define POLL_MS 20

/* Clients tell kinds of tokens by these, and some refuse a token without one. Of two that start
 * alike, the longer comes first. */
static const char *const known_prefixes[] = {
    "github_pat_",   "ghp_",    "gho_",     "ghu_",      "ghs_",    "glpat-", "sk-ant-api03-",
    "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-",     "npm_",   "pypi-",
    "AIza",          "hf_",     "xoxb-",    "xoxp-",     "Bearer ",
};

/* Claude Code remembers by a key's last 20 characters whether the user has agreed to it, and would
 * ask at every start. Such a key is far too long to be guessed from its digest. */
static void keep_ending_stable(const char *value, char *placeholder)
{
    enum {
        ENDING = 20,
        SHORTEST_KEY = 64
    };
    AUTO_WIPED_BUFFER struct buffer salted = {0};
    char digest[DIGEST_SIZE];
    size_t size = strlen(value);
    if (!text_starts(value, "sk-ant-api") || size < SHORTEST_KEY)
        return;
    buffer_printf(&salted, "picket placeholder %s", value);
    digest_text(buffer_text(&salted), digest);
    memcpy(placeholder + size - ENDING, digest, ENDING);
}

bool secret_make_placeholder(const char *value, char out[SECRET_MAX_BYTES + 1], struct error *error)
{
    static const char digits[] = ALPHANUMERIC;
    size_t size = strlen(value), kept = 0;
    for (size_t i = 0; !kept && i < COUNT_OF(known_prefixes); i++)
        if (text_starts(value, known_prefixes[i]) &&
            size >= strlen(known_prefixes[i]) + SECRET_MIN_BYTES)
            kept = strlen(known_prefixes[i]);
    memcpy(out, value, kept);
    for (size_t at = kept; at < size; at += 256) /* the most that one call gives */
        if (getentropy(out + at, size - at < 256 ? size - at : 256) != 0)
            return fail_errno(error, "can't make a placeholder");
    for (size_t i = kept; i < size; i++)
        out[i] = digits[(unsigned char)out[i] % (sizeof digits - 1)];
    out[size] = '\0';
    keep_ending_stable(value, out);
    return true;
}

char *secret_source_trim(char *text, size_t size, struct error *error)
{
    if (strlen(text) != size) {
        error_set(error, "its value holds a NUL; save it as plain ASCII, not as UTF-16");
        return NULL;
    }
    while (size && strchr(SPACE, text[size - 1]))
        text[--size] = '\0';
    text += text_starts(text, "\ufeff") ? strlen("\ufeff") : 0;
    return text + strspn(text, SPACE);
}

/* Each source leaves `out` empty if it has no value. */

static bool read_command(const struct policy_secret *secret, struct secret_host_view view,
                         struct buffer *out, struct error *error)
{
    struct secret_command command;
    enum secret_progress progress;
    if (!secret_command_start(&command, &secret->command, view, false, error))
        return false;
    do
        progress = secret_command_poll(&command, POLL_MS, error);
    while (progress == SECRET_RUNNING);
    buffer_add(out, command.text, command.size);
    secret_command_finish(&command);
    return progress == SECRET_PRINTED;
}

/* With two values there is no telling which is for this secret's hosts, and the other would show.
 */
static bool search_text(const regex_t *pattern, const char *text, struct buffer *out,
                        struct error *error)
{
    regmatch_t match[2];
    for (const char *at = text; *at && regexec(pattern, at, 2, match, 0) == 0;) {
        const regmatch_t *found = &match[pattern->re_nsub ? 1 : 0];
        const char *value = at + (found->rm_so < 0 ? 0 : found->rm_so);
        size_t size = (size_t)(found->rm_eo - found->rm_so);
        while (size && strchr(SPACE, value[size - 1]))
            size--;
        if (size > 1 && strchr("\"'", *value) && value[size - 1] == *value) {
            value++;
            size -= 2;
        }
        if (size && out->size && (size != out->size || memcmp(value, out->data, size) != 0))
            return fail(error, "its pattern finds several values; make it match one line alone");
        if (!out->size)
            buffer_add(out, value, size);
        at += match->rm_eo;
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    return true;
}

static bool search_files(const struct policy_secret *secret, struct secret_host_view view,
                         const regex_t *pattern, struct buffer *out, struct error *error)
{
    for (size_t i = 0; i < secret->mask_files.count; i++) {
        AUTO_WIPED_BUFFER struct buffer text = {0};
        char real[PATH_MAX];
        if (!host_path_read(view, &secret->mask_files.items[i], SECRET_MASK_FILE_MAX_BYTES, real,
                            &text, error)) {
            if (error->code != ENOENT)
                return false;
            continue;
        }
        /* The search would stop there, and the file would be shown with its value. */
        if (strlen(text.data) != text.size)
            return fail(error, "%s holds a NUL; save it as UTF-8", real);
        size_t skipped = text_starts(text.data, "\ufeff") ? strlen("\ufeff") : 0;
        for (char *at = text.data; (at = strstr(at, "\r\n"));)
            *at = '\n';
        if (!search_text(pattern, text.data + skipped, out, error))
            return false;
    }
    return true;
}

static bool read_pattern(const struct policy_secret *secret, struct secret_host_view view,
                         struct buffer *out, struct error *error)
{
    regex_t pattern;
    char problem[128];
    int code = regcomp(&pattern, secret->pattern.text, REG_EXTENDED | REG_NEWLINE);
    if (code) {
        regerror(code, &pattern, problem, sizeof problem);
        return fail(error, "its pattern is not an extended regular expression: %s", problem);
    }
    bool searched = search_files(secret, view, &pattern, out, error);
    regfree(&pattern);
    return searched;
}

static bool read_source(const struct policy_secret *secret, struct secret_host_view view,
                        struct buffer *out, struct error *error)
{
    char real[PATH_MAX];
    const char *variable = context_variable(view.context, secret->name.text);
    if (!(variable && secret->optional.on)) {
        if (secret->command.count)
            return read_command(secret, view, out, error);
        if (secret->file.text)
            return host_path_read(view, &secret->file, SECRET_MAX_BYTES + 8, real, out, error);
        if (secret->pattern.text)
            return read_pattern(secret, view, out, error);
    }
    buffer_add_text(out, variable ? variable : "");
    return true;
}

static bool add_secret(const struct policy_secret *secret, struct secret_host_view view,
                       struct secret_set *set, struct error *error)
{
    AUTO_WIPED_BUFFER struct buffer text = {0};
    char placeholder[SECRET_MAX_BYTES + 1];
    if (!read_source(secret, view, &text, error))
        return false;
    if (text.failed)
        return fail_memory(error);
    const char *value = text.size ? secret_source_trim(text.data, text.size, error) : "";
    if (!value || !*value)
        return value != NULL;
    return secret_value_valid(value, error) && secret_make_placeholder(value, placeholder, error) &&
           secret_set_add(set, secret, value, placeholder, error);
}

/* A file that may hold a value which was not found must not be shown, so `optional` doesn't excuse
 * a pattern. */
bool secret_sources_read(const struct policy *policy, struct secret_host_view view,
                         const struct sink *sink, struct secret_set *set, struct error *error)
{
    AUTO_ENV_RULES struct env_rules variables = {0};
    if (policy->secrets.count && !env_rules_build(&variables, policy, view.context, error))
        return false;
    for (size_t i = 0; i < policy->secrets.count; i++) {
        AUTO_BUFFER struct buffer where = {0};
        const struct policy_secret *secret = &policy->secrets.items[i];
        if (!env_find_secret(&variables, secret->name.text) || add_secret(secret, view, set, error))
            continue;
        origin_describe(&secret->name.origin, &where);
        error_prefix(error, "%s: can't get the secret %s", buffer_text(&where), secret->name.text);
        if (!secret->optional.on || secret->pattern.text)
            return false;
        sink_debug(sink, "%s", error->text);
    }
    return true;
}

/* One value may hold another, so the longest goes first. */
bool secret_sources_mask(const struct secret_set *set, char *bytes, size_t size)
{
    bool done[POLICY_MAX_SECRETS] = {0}, found = false;
    size_t count = set->count < POLICY_MAX_SECRETS ? set->count : POLICY_MAX_SECRETS;
    for (size_t round = 0; size && round < count; round++) {
        size_t next = 0, length = 0;
        for (size_t i = 0; i < count; i++)
            if (!done[i] && strlen(set->items[i].value) > length)
                length = strlen(set->items[next = i].value);
        done[next] = true;
        const struct secret *secret = &set->items[next];
        for (char *at = bytes;
             (at = memmem(at, size - (size_t)(at - bytes), secret->value, length)); at += length) {
            memcpy(at, secret->placeholder, length);
            found = true;
        }
    }
    return found;
}
