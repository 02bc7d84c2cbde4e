#include "launcher/npm_registry.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define NPMRC_MAX_SIZE (1 << 20)
#define BLANKS " \t\r"
#define REGISTRY_VARIABLE "npm_config_registry="

static bool is_hidden(const struct ruleset *ruleset, const char *path)
{
    char resolved[PATH_MAX];
    struct verdict verdict = fs_check(ruleset->filesystem, FS_READ, path, resolved);
    return !verdict_allows(&verdict);
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_public(const char *url)
{
    const char *host = strstr(url, "//");
    char name[256];
    return host &&
           text_format(name, sizeof name, "%.*s", (int)strcspn(host + 2, "/\"'" BLANKS),
                       host + 2) &&
           text_ends(name, ".npmjs.org");
}

/* Adds the keys, `registry` or `@scope:registry`, that the file sets to another registry. */
static void read_registry_keys(const char *path, struct strvec *keys)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    char *rest = NULL;
    if (!file_read(path, NPMRC_MAX_SIZE, &text, &ignored) || !text.size)
        return;
    for (char *line = strtok_r(text.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *key = line + strspn(line, BLANKS), *equals = strchr(key, '=');
        if (!equals || is_public(equals))
            continue;
        key[strcspn(key, "=" BLANKS)] = '\0';
        if (text_equal(key, "registry") || (*key == '@' && text_ends(key, ":registry")))
            strvec_add(keys, key);
    }
}

static void add_known_keys(const struct ruleset *ruleset, struct strvec *keys)
{
    const struct rule_list *set = &ruleset->policy->env.set;
    char path[PATH_MAX];
    if (path_join(path, ruleset->filesystem->project, ".npmrc") && is_file(path) &&
        !is_hidden(ruleset, path))
        read_registry_keys(path, keys);
    for (size_t i = 0; i < set->count; i++)
        if (strncasecmp(set->items[i].text, REGISTRY_VARIABLE, strlen(REGISTRY_VARIABLE)) == 0)
            strvec_add(keys, "registry");
}

void npm_registry_warn_if_hidden(const struct ruleset *ruleset, const struct sink *sink)
{
    AUTO_STRVEC struct strvec hidden = {0};
    AUTO_STRVEC struct strvec known = {0};
    char path[PATH_MAX];
    if (!ruleset->policy->network.allowed_domains.count || !ruleset->context.home[0] ||
        !path_join(path, ruleset->context.home, ".npmrc") || !is_file(path) ||
        !is_hidden(ruleset, path))
        return;
    read_registry_keys(path, &hidden);
    if (hidden.count)
        add_known_keys(ruleset, &known);
    for (size_t i = 0; i < hidden.count; i++) {
        if (strvec_has(&known, hidden.items[i]))
            continue;
        sink_warn(sink,
                  "~/.npmrc is hidden, so npm will use the public registry instead of the one set "
                  "there; copy its %sregistry line to the project's .npmrc, or show the file and "
                  "its tokens with: picket allow read '~/.npmrc'",
                  hidden.items[i][0] == '@' ? "@scope:" : "");
        return;
    }
}
