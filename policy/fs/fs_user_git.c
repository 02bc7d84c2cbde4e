/* A template that grants the user's git settings under defaultDenyRead also grants the files that
 * they name. Otherwise git would stop at an include, or commit what the user ignores. */
#include "policy/fs/fs_build.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define MAX_FILES 64
#define MAX_FILE_SIZE (1 << 20)
#define BLANKS " \t\r"

static const struct file_key {
    const char *section, *name;
    bool is_include;
} file_keys[] = {
    {"include", "path", true},  {"includeIf", "path", true}, {"core", "excludesFile"},
    {"core", "attributesFile"}, {"commit", "template"},
};

struct user_git {
    struct fs_build *build;
    struct strvec settings; /* to be read in turn */
    struct strvec named;
};

static bool is_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && strchr(BLANKS "]=", text[length]);
}

/* Removes quotes, escapes, a comment and the blanks around the value, in place. */
static char *unquote_value(char *value)
{
    char *out = value, *end = value;
    bool quoted = false;
    for (const char *at = value + strspn(value, BLANKS); *at && (quoted || !strchr("#;", *at));
         at++) {
        if (*at == '"') {
            quoted = !quoted;
            continue;
        }
        at += *at == '\\' && at[1];
        *out++ = *at;
        if (quoted || !strchr(BLANKS, *at))
            end = out;
    }
    *end = '\0';
    return value;
}

static void note_file(struct user_git *git, const struct file_key *key, const char *from,
                      const char *value)
{
    char path[PATH_MAX];
    struct error ignored;
    struct stat status;
    /* Only an include is relative to the file that names it. */
    if (!*value || (!key->is_include && !strchr("/~", *value)) || git->named.count >= MAX_FILES)
        return;
    text_copy(path, sizeof path, from);
    path_up(path);
    if (!context_expand_from(git->build->context, path, value, path, &ignored) ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode) || strvec_has(&git->named, path))
        return;
    strvec_add(&git->named, path);
    if (key->is_include)
        strvec_add(&git->settings, path);
}

/* git_config_parse refuses a whole file for one form that it doesn't know, such as [branch.main] or
 * a key after its header. Here such a line must not cost the others. */
static void read_settings(struct user_git *git, const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    const char *section = "";
    char *rest = NULL;
    if (!file_read(path, MAX_FILE_SIZE, &text, &ignored) || !text.size)
        return;
    for (char *line = strtok_r(text.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, BLANKS);
        if (*line == '[') {
            section = line + 1;
            line += strcspn(line, "]");
            line += strspn(line, "]" BLANKS);
        }
        char *equals = strchr(line, '=');
        for (size_t i = 0; equals && i < COUNT_OF(file_keys); i++)
            if (is_word(section, file_keys[i].section) && is_word(line, file_keys[i].name))
                note_file(git, &file_keys[i], path, unquote_value(equals + 1));
    }
}

static bool is_granted_by_template(const struct fs_rules *rules, const char *path)
{
    FS_EACH (grant, rules, FS_ALLOW_READ, FS_ALLOW_READ)
        if (origin_is_template(&grant->source.origin) && fs_covers(grant, path))
            return true;
    return false;
}

static void add_start(struct user_git *git, const char *folder, const char *name)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    struct stat status;
    if (*folder && path_join(path, folder, name) && stat(path, &status) == 0 &&
        S_ISREG(status.st_mode) && path_resolve(path, NULL, resolved) == 0 &&
        (is_granted_by_template(git->build->rules, resolved) ||
         is_granted_by_template(git->build->rules, path)))
        strvec_add(&git->settings, path);
}

/* Whether a sandbox could have written the file, or a symlink on the way to it. */
static bool may_be_planted(const struct fs_rules *rules, const char *path)
{
    char step[PATH_MAX], resolved[PATH_MAX];
    text_copy(step, sizeof step, path);
    do {
        if (path_resolve(step, NULL, resolved) != 0)
            return true;
        FS_EACH (grant, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
            if (fs_covers(grant, resolved) && !fs_is_sandbox_private(rules, resolved))
                return true;
    } while (path_up(step));
    return false;
}

static bool grant_named_files(struct user_git *git)
{
    struct fs_build *build = git->build;
    struct fs_rule model = fs_implied(FS_ALLOW_READ, FS_RANK_NAME, "default", "git settings");
    add_start(git, build->context->home, ".gitconfig");
    add_start(git, build->context->config_home, "git/config");
    for (size_t i = 0; i < git->settings.count; i++)
        if (!may_be_planted(build->rules, git->settings.items[i]))
            read_settings(git, git->settings.items[i]);
    for (size_t i = git->named.count; i-- > 0;)
        if (may_be_planted(build->rules, git->named.items[i]))
            strvec_remove(&git->named, i);
    for (size_t i = 0; i < git->named.count; i++)
        if (!fs_set_add_resolved(build->rules, &model, git->named.items[i], (struct fs_glob){0},
                                 build->error))
            return false;
    return (!git->settings.failed && !git->named.failed) || fail_memory(build->error);
}

bool fs_add_user_git_files(struct fs_build *build)
{
    struct user_git git = {build};
    if (!build->rules->reads_need_grant || build->policy->filesystem.strict_deny_read.on)
        return true;
    bool ok = grant_named_files(&git) && fs_set_sort(build->rules, build->error);
    strvec_free(&git.settings);
    strvec_free(&git.named);
    return ok;
}
