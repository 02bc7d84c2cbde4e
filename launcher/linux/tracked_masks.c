#include "launcher/linux/tracked_masks.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX_LIMIT ((size_t)256 << 20)
#define INDEX_VERSION_BYTE 7
#define VERSION_WITH_SHORTENED_PATHS 4

/* The index that was read last. */
struct git_index {
    char work_tree[PATH_MAX];
    struct buffer bytes;
};

/* A sandbox may have left a FIFO there. What can't be read counts as empty. */
static void read_regular_file(const char *path, size_t limit, struct buffer *out)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    struct error ignored;
    buffer_truncate(out, 0);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        !file_read_fd(fd, limit, out, &ignored))
        buffer_truncate(out, 0);
}

/* In a linked worktree or a submodule, .git is a file that names the folder. */
static void read_index(struct git_index *index, const char *work_tree, const char *dot_git)
{
    static const char prefix[] = "gitdir: ";
    char path[PATH_MAX];
    text_copy(index->work_tree, PATH_MAX, work_tree);
    text_format(path, sizeof path, "%s/index", dot_git);
    read_regular_file(dot_git, PATH_MAX, &index->bytes);
    if (text_starts(buffer_text(&index->bytes), prefix)) {
        const char *folder = buffer_text(&index->bytes) + strlen(prefix);
        text_format(path, sizeof path, "%s/%.*s/index", *folder == '/' ? "" : work_tree,
                    (int)strcspn(folder, "\r\n"), folder);
    }
    read_regular_file(path, INDEX_LIMIT, &index->bytes);
}

/* An entry's path follows its length, whose low byte tells it from the end of a longer path. */
static bool may_be_tracked(struct git_index *index, const char *path)
{
    char folder[PATH_MAX], dot_git[PATH_MAX], entry[PATH_MAX + 1];
    text_copy(folder, sizeof folder, path);
    do {
        if (!path_up(folder) || !path_join(dot_git, folder, ".git"))
            return false;
    } while (access(dot_git, F_OK) != 0);
    if (!text_equal(folder, index->work_tree))
        read_index(index, folder, dot_git);
    if (index->bytes.size <= INDEX_VERSION_BYTE)
        return false;
    const char *name = path + strlen(folder) + (folder[1] != '\0');
    size_t length = strlen(name);
    entry[0] = (char)length;
    memcpy(entry + 1, name, length + 1);
    return index->bytes.data[INDEX_VERSION_BYTE] >= VERSION_WITH_SHORTENED_PATHS ||
           memmem(index->bytes.data, index->bytes.size, entry, length + 2);
}

/* git takes settings from two sets of variables. One that the user has set is left alone. */
void tracked_masks_set_variables(const struct ruleset *ruleset, const struct mounts *mounts,
                                 struct strvec *variables)
{
    const char *project = ruleset->filesystem->project;
    struct git_index index = {0};
    bool tracked = false;
    for (size_t i = 0; project && !tracked && i < mounts->count; i++)
        tracked = mounts->items[i].kind == MOUNT_HIDE_FILE &&
                  path_within(mounts->items[i].path, project) &&
                  may_be_tracked(&index, mounts->items[i].path);
    buffer_free(&index.bytes);
    if (tracked && !context_variable(&ruleset->context, "GIT_CONFIG_PARAMETERS"))
        strvec_add(variables,
                   "GIT_CONFIG_PARAMETERS='core.checkStat=minimal' 'core.trustCtime=false'");
    else if (tracked && !context_variable(&ruleset->context, "GIT_CONFIG_COUNT"))
        strvec_add_each(variables, "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.checkStat",
                        "GIT_CONFIG_VALUE_0=minimal", "GIT_CONFIG_KEY_1=core.trustCtime",
                        "GIT_CONFIG_VALUE_1=false");
}
