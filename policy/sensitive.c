#include "policy/sensitive.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include "policy/fs/credentials.h"
#include <string.h>

#define HOLDS_CREDENTIALS "credentials"

static bool reaches(const struct fs_rules *rules, const struct fs_rule *rule, enum fs_access access,
                    const char *context)
{
    if (fs_covers(rule, context))
        return !fs_denial(rules, access, context, NULL);
    return path_within(rule->base, context) && !fs_denial(rules, access, rule->base, NULL);
}

static bool is_public(const struct fs_rule *rule, const char *home)
{
    for (size_t i = 0; i < credential_count; i++)
        if (credentials[i].class == CREDENTIAL_PUBLIC &&
            text_equal(credentials[i].entry, rule->source.text))
            return true;
    return !rule->glob.count && credentials_is_public(home, rule->base);
}

/* An agent's login lies among its state, which whoever runs the agent has to grant. */
static bool find_credential(const struct fs_rules *rules, const struct fs_rule *rule,
                            enum fs_access access, const char *home, char path[PATH_MAX])
{
    if (access != FS_WRITE && is_public(rule, home))
        return false;
    for (const struct credential *row = credentials; row < credentials + credential_count; row++)
        if (row->class != CREDENTIAL_LOGIN && credential_path(row, home, path) &&
            reaches(rules, rule, access, path))
            return true;
    return false;
}

static bool autorun_path(const struct autorun *row, const char *home, char out[PATH_MAX])
{
    return (row->places & AUTORUN_SYSTEM || (row->places & AUTORUN_HOME && *home)) &&
           path_join(out, home, row->path);
}

/* Templates such as `code` grant the agents' folders on purpose. And whoever runs an agent has to
 * grant what it writes in every session. */
static bool is_granted_on_purpose(const struct autorun *row, const struct fs_rule *rule)
{
    bool of_agent = row->places & AUTORUN_HOME &&
                    (row->guard == AUTORUN_IF_HOOKED || row->guard == AUTORUN_BY_POLICY);
    return row->guard == AUTORUN_FROM_HOOKED_COMMANDS ||
           (of_agent && origin_is_template(&rule->source.origin));
}

bool sensitive_find(const struct fs_rules *rules, const struct fs_rule *rule, enum fs_access access,
                    const char *home, struct sensitive *found)
{
    found->holds = HOLDS_CREDENTIALS;
    if (find_credential(rules, rule, access, home, found->path))
        return true;
    if (access != FS_WRITE)
        return false;
    AUTORUN_EACH (row) {
        found->holds = row->holds;
        if (!is_granted_on_purpose(row, rule) && autorun_path(row, home, found->path) &&
            reaches(rules, rule, access, found->path))
            return true;
    }
    return false;
}

/* Whether the path is, or lies in, something of this name at any depth of the project. */
static bool lies_in_name(const char *path, const char *project, const char *name)
{
    if (!path_within(path, project))
        return false;
    for (const char *at = path + strlen(project); (at = strchr(at, '/')); at++)
        if (path_within(at + 1, name))
            return true;
    return false;
}

const char *sensitive_at(const struct context *context, const char *path, enum fs_access access,
                         bool inside)
{
    char home[PATH_MAX], known[PATH_MAX];
    sensitive_home(context, home);
    if (credentials_at(context, home, path, inside))
        return HOLDS_CREDENTIALS;
    if (access != FS_WRITE)
        return NULL;
    /* Whoever writes known_hosts decides which server gets the user's login. */
    if (inside && credentials_is_public(home, path))
        return HOLDS_CREDENTIALS;
    bool in_project = inside && !path_within(home, context->cwd);
    AUTORUN_EACH (row) {
        if (autorun_path(row, home, known) &&
            (path_within(known, path) || (inside && path_within(path, known))))
            return row->holds;
        if (in_project && row->places & AUTORUN_PROJECT &&
            lies_in_name(path, context->cwd, row->path))
            return row->holds;
    }
    return NULL;
}

void sensitive_home(const struct context *context, char home[PATH_MAX])
{
    home[0] = '\0';
    if (context->home[0])
        path_resolve(context->home, NULL, home);
}

bool sensitive_rule_is_written(const struct fs_rule *rule)
{
    return !(rule->flags & (FS_IMPLIED | FS_SANDBOX_PRIVATE)) && !rule->link_length &&
           rule->source.origin.line;
}
