#include "policy/fs/credentials.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/fs/fs_glob.h"
#include <string.h>

#define IN_HOME "~/"
#define IN_CONFIG "~/.config/"
#define WHOLE_FOLDER "/**"

const struct credential credentials[] = {
#include "credentials.inc"
};
const size_t credential_count = COUNT_OF(credentials);

/* Puts `folder` in place of the entry's `prefix`. */
static bool expand_entry(const char *entry, const char *prefix, const char *folder,
                         char out[PATH_MAX])
{
    if (!*folder || !text_starts(entry, prefix) || !path_join(out, folder, entry + strlen(prefix)))
        return false;
    if (text_ends(out, WHOLE_FOLDER))
        out[strlen(out) - strlen(WHOLE_FOLDER)] = '\0';
    return true;
}

bool credential_path(const struct credential *credential, const char *home, char out[PATH_MAX])
{
    return credential->class != CREDENTIAL_PUBLIC && credential->class != CREDENTIAL_KEY &&
           expand_entry(credential->entry, IN_HOME, home, out);
}

bool credential_moved_path(const struct credential *credential, const struct context *context,
                           char out[PATH_MAX])
{
    char usual[PATH_MAX];
    return expand_entry(credential->entry, IN_CONFIG, context->config_home, out) &&
           !(credential_path(credential, context->home, usual) && text_equal(usual, out));
}

bool credentials_is_public(const char *home, const char *path)
{
    char pattern[PATH_MAX];
    const char *name = path_base(path);
    size_t folder = (size_t)(name - path);
    for (const struct credential *row = credentials; row < credentials + credential_count; row++)
        if (row->class == CREDENTIAL_PUBLIC && expand_entry(row->entry, IN_HOME, home, pattern) &&
            path_base(pattern) == pattern + folder && strncmp(pattern, path, folder) == 0 &&
            glob_part_matches(pattern + folder, name, strlen(name), false))
            return true;
    return false;
}

static bool overlaps(const char *known, const char *path, bool inside)
{
    return path_within(known, path) || (inside && path_within(path, known));
}

bool credentials_at(const struct context *context, const char *home, const char *path, bool inside)
{
    char config[PATH_MAX] = "", known[PATH_MAX];
    if (credentials_is_public(home, path))
        return false;
    if (context->config_home[0])
        path_resolve(context->config_home, NULL, config);
    for (const struct credential *row = credentials; row < credentials + credential_count; row++)
        if ((credential_path(row, home, known) && overlaps(known, path, inside)) ||
            (expand_entry(row->entry, IN_CONFIG, config, known) && overlaps(known, path, inside)))
            return true;
    return false;
}
