#include "launcher/linux/exec_masks.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/command_rules.h"
#include "policy/exec/shell/wrappers.h"
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* A file that also serves as one of these is not masked. */
#define ESSENTIAL_PROGRAMS "sh bash env ls cat cp mv rm mkdir echo test true sleep systemctl"

struct masking {
    const struct ruleset *ruleset;
    struct mounts *mounts;
    const struct sink *sink;
    struct strvec folders, denied;
    struct strvec chosen; /* denied by the policy, as opposed to the defaults */
};

static void add_folders(struct strvec *folders, const char *list)
{
    char folder[PATH_MAX], real[PATH_MAX];
    while (path_list_next_absolute(&list, "", folder))
        if (realpath(folder, real) && !strvec_has(folders, real))
            strvec_add(folders, real);
}

static bool name_matches(const char *pattern, const char *name)
{
    if (*pattern != *name && *pattern != '*')
        return false; /* as for nearly every file on PATH */
    if (text_ends(pattern, "*"))
        return strncmp(pattern, name, strlen(pattern) - 1) == 0;
    return text_equal(pattern, name);
}

static bool matches_any(const struct strvec *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (name_matches(patterns->items[i], name))
            return true;
    return false;
}

/* Whether masking this file would also disable commands that are not denied. */
static bool is_shared_binary(const struct masking *masking, const char *real)
{
    char path[PATH_MAX], other[PATH_MAX];
    if (wrapper_is_multi_call(path_base(real)) && !matches_any(&masking->denied, path_base(real)))
        return true;
    for (const char *at = ESSENTIAL_PROGRAMS; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        text_format(path, sizeof path, "/bin/%.*s", length, at);
        if (!matches_any(&masking->denied, path_base(path)) && realpath(path, other) &&
            text_equal(real, other))
            return true;
        at += length;
    }
    return false;
}

/* A default deny that is a symlink, such as `reboot` to systemctl, is harmless, so is skipped. */
static bool mask_program(struct masking *masking, const char *path, struct error *error)
{
    const char *name = path_base(path);
    char real[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !realpath(path, real))
        return true;
    bool chosen = matches_any(&masking->chosen, name);
    if (!chosen && !matches_any(&masking->denied, path_base(real)))
        return true;
    if (!is_shared_binary(masking, real)) {
        mounts_add(masking->mounts, MOUNT_HIDE, real);
        return true;
    }
    return !chosen || command_rules_accept_shared(masking->ruleset->commands, name) ||
           sink_fallback(masking->sink, error,
                         "\"%s\" is denied only before the start, since other commands share its "
                         "file, %s; list it in command.acceptSharedBinaryCannotRuntimeDeny to "
                         "accept that",
                         name, real);
}

static bool mask_in_folder(struct masking *masking, const char *folder, struct error *error)
{
    char path[PATH_MAX];
    DIR *listing = opendir(folder);
    bool done = true;
    for (const struct dirent *entry; done && listing && (entry = readdir(listing));)
        if (matches_any(&masking->denied, entry->d_name) && path_join(path, folder, entry->d_name))
            done = mask_program(masking, path, error);
    if (listing)
        closedir(listing);
    return done;
}

bool exec_masks_add(const struct ruleset *ruleset, struct mounts *mounts, const struct sink *sink,
                    struct error *error)
{
    struct masking masking = {ruleset, mounts, sink};
    command_rules_denied_programs(ruleset->commands, true, &masking.denied);
    command_rules_denied_programs(ruleset->commands, false, &masking.chosen);
    add_folders(&masking.folders, context_variable(&ruleset->context, "PATH"));
    add_folders(&masking.folders, SYSTEM_PATH);
    bool done = !(masking.denied.failed || masking.chosen.failed || masking.folders.failed) ||
                fail_memory(error);
    for (size_t i = 0; done && masking.denied.count && i < masking.folders.count; i++)
        done = mask_in_folder(&masking, masking.folders.items[i], error);
    for (size_t i = 0; done && i < masking.denied.count; i++)
        if (masking.denied.items[i][0] == '/')
            done = mask_program(&masking, masking.denied.items[i], error);
    strvec_free(&masking.folders);
    strvec_free(&masking.denied);
    strvec_free(&masking.chosen);
    return done;
}
