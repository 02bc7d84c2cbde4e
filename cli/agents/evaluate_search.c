/* Tools that read a whole folder. A hook can't filter their results, so a search is denied if it
 * would reach a file that may not be read. */
#include "cli/agents/evaluation.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_scan.h"
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

struct tool_search {
    const struct fs_rules *rules;
    char folder[PATH_MAX];
    const char *filter; /* a glob of names, or NULL */
    char found[PATH_MAX];
};

/* Returns the glob if it only matches file names, or else NULL. Tools agree on what such a glob
 * means, apart from letter case, but not on any other kind. */
static const char *plain_filter(const char *glob)
{
    if (glob && text_starts(glob, "**/"))
        glob += strlen("**/");
    return glob && *glob && !strpbrk(glob, "/{,![\\ \t\n") ? glob : NULL;
}

static bool filtered_out(const struct tool_search *search, const char *path)
{
    struct stat status;
    return search->filter && fnmatch(search->filter, path_base(path), FNM_CASEFOLD) != 0 &&
           stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool on_match(void *context, enum fs_found what, const struct fs_rule *rule,
                     const char *path)
{
    struct tool_search *search = context;
    (void)rule;
    if (search->found[0] || what != FS_FOUND_MATCH)
        return false;
    if (!path_within(path, search->folder))
        return path_within(search->folder, path);
    if (fs_denial(search->rules, FS_READ, path, NULL) && !filtered_out(search, path))
        text_copy(search->found, PATH_MAX, path);
    return !search->found[0];
}

static bool find_denied(struct tool_search *search, struct error *error)
{
    if (!fs_reaches_into(search->rules, FS_DENY_READ, search->folder))
        return true;
    struct fs_rules *copy = fs_rules_copy(search->rules, error);
    struct fs_scan scan = {.effects = 1U << FS_DENY_READ, .found = on_match, .context = search};
    if (!copy)
        return false;
    bool scanned = fs_scan(copy, &scan, error);
    fs_rules_free(copy);
    return scanned;
}

static bool evaluate_contents(struct evaluation *evaluation, const char *path, const char *glob,
                              struct error *error)
{
    struct tool_search search = {evaluation->ruleset->filesystem, .filter = plain_filter(glob)};
    struct stat status;
    if (evaluation->decision->kind == DECISION_DENY || !realpath(path, search.folder) ||
        (stat(search.folder, &status) == 0 && !S_ISDIR(status.st_mode)))
        return true;
    if (path_within(search.folder, "/proc") || text_equal(search.folder, "/"))
        text_copy(search.found, PATH_MAX, "/proc/self/environ");
    else if (!find_denied(&search, error))
        return false;
    if (!search.found[0])
        return true;
    if (!evaluate_query(evaluation, KIND_READ, search.found, NULL, error))
        return false;
    buffer_add_text(&evaluation->decision->reason,
                    "\nThe search would read that path. You may search a narrower folder, or files "
                    "of one kind with a glob such as *.c.");
    return true;
}

static bool evaluate_folder(struct evaluation *evaluation, const char *subject, const char *glob,
                            struct error *error)
{
    char path[PATH_MAX];
    if (!evaluate_path(evaluation, KIND_READ, subject, error) ||
        !evaluation_absolute_path(evaluation, subject, path, error) ||
        !evaluate_contents(evaluation, path, glob, error))
        return false;
    if (!strstr(path, "/.."))
        return true;
    path_clean(path);
    return evaluate_contents(evaluation, path, glob, error);
}

bool evaluate_search(struct evaluation *evaluation, const struct agent_tool *tool,
                     const char *subject, struct error *error)
{
    return evaluate_folder(evaluation, subject, tool_call_text(evaluation->call, tool->extra),
                           error);
}

/* A pattern is a search of the folder before its first wildcard. It may also be a file's name. */
bool evaluate_glob(struct evaluation *evaluation, const struct agent_tool *tool,
                   const char *subject, struct error *error)
{
    char folder[PATH_MAX];
    size_t length = strcspn(subject, "*?[{(\\");
    (void)tool;
    if (!evaluate_folder(evaluation, subject, NULL, error))
        return false;
    if (!subject[length])
        return true;
    while (length && subject[length - 1] != '/')
        length--;
    const char *rest = subject + length;
    if (strstr(rest, "..") || strstr(rest, "{/") || strstr(rest, ",/") || strchr(rest, '\\'))
        return fail(error, "the pattern \"%s\" may lead out of its folder; give plainer ones",
                    subject);
    text_format(folder, sizeof folder, "%.*s", (int)length, subject);
    return evaluate_folder(evaluation, length ? folder : ".", strchr(rest, '(') ? NULL : rest,
                           error);
}

/* The part of the pattern before its first wildcard may lead out of the folder, so it is checked
 * too. */
bool evaluate_list(struct evaluation *evaluation, const struct agent_tool *tool,
                   const char *subject, struct error *error)
{
    const char *pattern = tool_call_text(evaluation->call, tool->extra);
    char folder[PATH_MAX], start[PATH_MAX];
    size_t length = pattern ? strcspn(pattern, "*?[{") : 0;
    while (length && pattern[length - 1] != '/')
        length--;
    if (!length)
        return evaluate_path(evaluation, KIND_READ, subject, error);
    if (length >= PATH_MAX || !text_format(start, PATH_MAX, "%.*s", (int)length, pattern) ||
        !path_join(folder, subject, start))
        return fail(error, "the pattern is longer than %d bytes", PATH_MAX - 1);
    return evaluate_path(evaluation, KIND_READ, text_starts(start, "~/") ? start : folder, error);
}
