#include "tests/support/sbpl.h"

#include "base/arena.h"
#include "base/text.h"
#include <regex.h>
#include <string.h>

#define LONGEST_STRING 1022

static const char operations[] =
    " default file-read* file-read-metadata file-write* file-write-create file-write-data "
    "file-write-unlink file-link file-clone file-ioctl process-exec process-fork process-info* "
    "signal "
    "mach-priv-task-port mach-lookup mach-register network-outbound network-inbound network-bind "
    "system-socket system-fcntl sysctl-read sysctl-write nvram* iokit-open ipc-posix-sem "
    "ipc-posix-shm "
    "user-preference-read pseudo-tty ";
static const char filters[] =
    " literal subpath regex vnode-type global-name global-name-prefix global-name-regex "
    "sysctl-name "
    "sysctl-name-prefix remote local control-name socket-domain socket-protocol target extension "
    "xpc-service-name xpc-service-name-prefix ioctl-command fcntl-command "
    "iokit-registry-entry-class with ";

/* A word, a string, or a list, whose first word is its `text`. */
struct node {
    const char *text;
    bool is_list, is_string, compiled;
    struct node *first, *next;
    regex_t regex;
};

struct sbpl {
    struct arena arena;
    struct node *rules;
};

static void skip_blanks(const char **at)
{
    while (*(*at += strspn(*at, " \n")) == ';')
        *at += strcspn(*at, "\n");
}

static const char *read_string(struct sbpl *profile, const char **at)
{
    AUTO_BUFFER struct buffer text = {0};
    for (++*at; **at && **at != '"'; ++*at) {
        char c = **at;
        if (c == '\\' && (*at)[1] == 'x' && strspn(*at + 2, "0123456789abcdef") >= 2) {
            c = (char)strtol((char[]){(*at)[2], (*at)[3], 0}, NULL, 16);
            *at += 3;
        } else if (c == '\\' && (c = *++*at) != '\\' && c != '"') {
            return NULL;
        }
        buffer_add_char(&text, c);
    }
    if (*(*at)++ != '"' || text.size > LONGEST_STRING)
        return NULL;
    return arena_text(&profile->arena, buffer_text(&text));
}

static struct node *join_strings(struct sbpl *profile, struct node *node)
{
    node->text = "";
    for (const struct node *piece = node->first; node->text && piece; piece = piece->next)
        node->text = arena_printf(&profile->arena, "%s%s", node->text, piece->text);
    *node = (struct node){node->text, .is_string = true};
    return node->text ? node : NULL;
}

static struct node *read_node(struct sbpl *profile, const char **at)
{
    struct node *node = arena_alloc(&profile->arena, 1, sizeof *node);
    if (!node)
        return NULL;
    node->is_string = **at == '"';
    if (node->is_string)
        return (node->text = read_string(profile, at)) ? node : NULL;
    *at += node->is_list = **at == '(';
    size_t length = strcspn(*at, " \n()\";");
    node->text = length ? arena_text_n(&profile->arena, *at, length) : NULL;
    *at += length;
    if (!node->text || !node->is_list)
        return node->text ? node : NULL;
    for (struct node **last = &node->first; skip_blanks(at), **at != ')'; last = &(*last)->next)
        if (!(*last = read_node(profile, at)))
            return NULL;
    ++*at;
    return text_equal(node->text, "string-append") ? join_strings(profile, node) : node;
}

static bool is_among(const char *words, const char *word)
{
    char padded[64];
    return text_format(padded, sizeof padded, " %s ", word) && strstr(words, padded);
}

/* Seatbelt has no `(?`, takes `^` only at the start, and is not relied on for counts, or for
 * escapes between brackets. */
static bool is_plain_regex(const char *text)
{
    if (*text++ != '^')
        return false;
    for (; *text; text++) {
        if (*text == '[') {
            text += 1 + (text[1] == '^');
            text += strcspn(text, "]\\[");
        } else if (*text == '\\' && text[1] && strchr("\\.^$*+?()[]{}|", text[1]) && text++) {
            continue;
        }
        if (!*text || strchr("\\[^{?", *text))
            return false;
    }
    return true;
}

static bool check_filter(struct node *filter, struct error *error)
{
    if (!filter->is_list || !filter->first)
        return fail(error, "\"%s\" is not a filter", filter->text);
    if (is_among(" require-all require-any require-not ", filter->text)) {
        for (struct node *part = filter->first; part; part = part->next)
            if (!check_filter(part, error))
                return false;
        return true;
    }
    if (!is_among(filters, filter->text))
        return fail(error, "unbound variable: %s", filter->text);
    if (!text_ends(filter->text, "regex"))
        return true;
    filter->compiled = is_plain_regex(filter->first->text) &&
                       regcomp(&filter->regex, filter->first->text, REG_EXTENDED | REG_NOSUB) == 0;
    return filter->compiled || fail(error, "bad regular expression: %s", filter->first->text);
}

static bool check_rule(struct node *rule, struct error *error)
{
    struct node *part = rule->first;
    if (!is_among(" allow deny ", rule->text) || !part || part->is_list)
        return fail(error, "\"%s\" is not a rule", rule->text);
    for (; part && !part->is_list; part = part->next)
        if (part->is_string || !is_among(operations, part->text))
            return fail(error, "unbound variable: %s", part->text);
    for (; part; part = part->next)
        if (!check_filter(part, error))
            return false;
    return true;
}

static bool read_rules(struct sbpl *profile, const char *at, struct error *error)
{
    skip_blanks(&at);
    if (!text_starts(at, "(version 1)"))
        return fail(error, "no version specified");
    at += strlen("(version 1)");
    for (struct node **last = &profile->rules; skip_blanks(&at), *at; last = &(*last)->next) {
        const char *start = at;
        if (!(*last = read_node(profile, &at)))
            return fail(error, "syntax error in %.80s", start);
        if (!check_rule(*last, error))
            return false;
    }
    return true;
}

struct sbpl *sbpl_read(const char *text, struct error *error)
{
    struct sbpl *profile = calloc(1, sizeof *profile);
    if (profile ? read_rules(profile, text, error) : fail_memory(error))
        return profile;
    sbpl_free(profile);
    return NULL;
}

static void free_regexes(struct node *node)
{
    for (; node; node = node->next) {
        if (node->compiled)
            regfree(&node->regex);
        free_regexes(node->first);
    }
}

void sbpl_free(struct sbpl *profile)
{
    if (!profile)
        return;
    free_regexes(profile->rules);
    arena_free(&profile->arena);
    free(profile);
}

const char *sbpl_message(const struct sbpl *profile)
{
    const struct node *with = profile->rules ? profile->rules->first->next : NULL;
    return with && with->first->next ? with->first->next->text : NULL;
}

static bool address_matches(const char *pattern, const char *address)
{
    const char *port = strrchr(pattern, ':');
    return address && (*pattern == '*' || text_starts(address, "localhost:")) &&
           (port[1] == '*' || text_ends(address, port));
}

static bool is_under(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return path && text_starts(path, folder) &&
           (length == 1 || !path[length] || path[length] == '/');
}

static bool matches(const struct node *filter, const struct sbpl_subject *subject);

static bool some_part(const struct node *filter, const struct sbpl_subject *subject, bool outcome)
{
    for (const struct node *part = filter->first; part; part = part->next)
        if (matches(part, subject) == outcome)
            return true;
    return false;
}

static bool matches(const struct node *filter, const struct sbpl_subject *subject)
{
    const char *kind = filter->text, *wanted = filter->first->text;
    if (filter->compiled) {
        const char *given = *kind == 'r' ? subject->path : subject->name;
        return given && regexec(&filter->regex, given, 0, NULL, 0) == 0;
    }
    if (text_equal(kind, "subpath"))
        return is_under(subject->path, wanted);
    if (text_equal(kind, "literal"))
        return text_equal(subject->path, wanted);
    if (text_equal(kind, "require-all"))
        return !some_part(filter, subject, false);
    if (text_starts(kind, "require-"))
        return some_part(filter, subject, true) == text_equal(kind, "require-any");
    if (text_equal(kind, "remote") || text_equal(kind, "local"))
        return address_matches(filter->first->next->text,
                               *kind == 'r' ? subject->remote : subject->local);
    const char *given = text_starts(kind, "xpc-")        ? subject->xpc
                        : strstr(kind, "-name")          ? subject->name
                        : text_equal(kind, "vnode-type") ? subject->type
                                                         : subject->value;
    return given && (text_ends(kind, "-prefix") ? text_starts : text_equal)(given, wanted);
}

/* 3 for the operation itself, 2 for its family, 1 for the default, 0 for another. */
static int closeness(const char *named, const char *operation)
{
    if (text_ends(named, "*") && strncmp(named, operation, strlen(named) - 1) == 0)
        return 2;
    return text_equal(named, operation) ? 3 : text_equal(named, "default");
}

bool sbpl_allows(const struct sbpl *profile, const char *operation,
                 const struct sbpl_subject *subject)
{
    /* The default rule doesn't reach XPC services. */
    bool allowed = subject->xpc != NULL;
    int best = subject->xpc ? 2 : 1;
    for (const struct node *rule = profile->rules; rule; rule = rule->next) {
        const struct node *part = rule->first;
        int close = 0;
        for (; part && !part->is_list; part = part->next)
            if (closeness(part->text, operation) > close)
                close = closeness(part->text, operation);
        bool hit = !part || text_equal(part->text, "with");
        for (; close >= best && !hit && part; part = part->next)
            hit = !text_equal(part->text, "with") && matches(part, subject);
        if (close >= best && hit) {
            best = close;
            allowed = text_equal(rule->text, "allow");
        }
    }
    return allowed;
}
