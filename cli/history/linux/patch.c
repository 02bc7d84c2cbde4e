#include "cli/history/linux/patch.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system_path.h"
#include "base/text.h"
#include "launcher/history/linux/parent_cache.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct patch {
    const struct project_runs *runs;
    const struct stored_run *run;
    const struct change_set *set;
    char folder[PATH_MAX]; /* holds the trees a and b */
    /* By the index of a file's first record: a path at which it is as the run left it, or 0. */
    change_ref *found;
    struct parent_cache parents;
};

static bool find_git(const struct context *context, char git[PATH_MAX], struct error *error)
{
    return system_path_find_program("/usr/bin:/bin", "git", context->home, git) ||
           system_path_find_program(context_variable(context, "PATH"), "git", context->home, git) ||
           fail(error, "--patch needs git, in a folder that you can't write to; install it");
}

static bool is_patchable(uint32_t mode)
{
    return S_ISREG(mode) || S_ISLNK(mode);
}

/* Returns ESTALE if the path is no longer as the run left it. */
static int check_as_left(struct patch *patch, const struct path_change *change)
{
    AUTO_BUFFER struct buffer extra = {0};
    struct file_state now, after = change_after(patch->set, change);
    char space[PATH_MAX];
    int result =
        parent_cache_read(&patch->parents, change_path(patch->set, change, space), &now, &extra);
    bool same = !(change->flags & OUTCOME_TOO_LATE) && file_state_equal(&now, &after);
    return result != 0 || same ? result : ESTALE;
}

/* git takes no path in a .git. */
static const char *path_in_patch(const struct patch *patch, const struct path_change *change,
                                 const char *path)
{
    const char *project = patch->runs->project;
    if (change->kind == PATH_UNCHANGED || !path_within(path, project) ||
        !(is_patchable(change->before_mode) || is_patchable(change->after_mode) ||
          change->flags & OUTCOME_UNKNOWN))
        return NULL;
    path += project[1] ? strlen(project) : 0;
    return strcasestr(path, "/.git/") || text_ends(path, "/.git") ? NULL : path;
}

/* Within one tree no path leads through a symlink, since each is a path of one real tree. The
 * cache makes sure of it. */
static int make_parent(struct parent_cache *cache, char *path)
{
    int parent = parent_cache_open(cache, path);
    if (parent >= 0 || errno != ENOENT)
        return parent;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    parent = make_parent(cache, path);
    bool made = parent >= 0 && mkdirat(parent, path_base(path), S_IRWXU) == 0;
    *slash = '/';
    return made ? parent_cache_open(cache, path) : -1;
}

/* One side of one file: a symlink with this target, or else a copy of the open file. */
struct patch_side {
    const char *tree, *target;
    uint32_t mode;
    int file;
};

static int add_side(const struct patch *patch, const char *relative, struct patch_side side)
{
    AUTO_PARENT_CACHE struct parent_cache cache = {0};
    char path[PATH_MAX];
    if (!side.target && side.file < 0)
        return errno;
    if (!text_format(path, sizeof path, "%s/%s%s", patch->folder, side.tree, relative))
        return ENAMETOOLONG;
    int parent = make_parent(&cache, path);
    if (parent < 0)
        return errno;
    if (side.target)
        return symlinkat(side.target, parent, path_base(path)) == 0 ? 0 : errno;
    AUTO_FD int copy = openat(parent, path_base(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                              S_IRUSR | S_IWUSR | (side.mode & S_IXUSR));
    return copy < 0 ? errno : file_copy_bytes(side.file, copy, UINT64_MAX);
}

static int open_current(struct patch *patch, const char *path)
{
    int parent = parent_cache_open(&patch->parents, path);
    return parent < 0 ? -1
                      : openat(parent, parent_cache_name(path),
                               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Contents that were never saved are still in the file, wherever the run moved it. */
static int open_earlier(struct patch *patch, const struct path_change *change)
{
    const struct file_id id = change_before(patch->set, change).id;
    struct saved_name saved = journal_contents_name(&id);
    const struct path_change *found = change_at(patch->set, patch->found[change->origin - 1]);
    char space[PATH_MAX];
    int file = file_open_as_owner(patch->run->folder, saved.text, O_RDONLY);
    if (file >= 0 || errno != ENOENT)
        return file;
    errno = ESTALE;
    return found ? open_current(patch, change_path(patch->set, found, space)) : -1;
}

/* Both sides are opened first, or half a change would read as an addition or a removal. */
static int add_change(struct patch *patch, const struct path_change *change, const char *path,
                      const char *relative)
{
    uint32_t before = change->before_mode, after = change->after_mode;
    AUTO_BUFFER struct buffer target = {0};
    AUTO_FD int earlier = -1;
    AUTO_FD int current = -1;
    struct file_state now;
    if (change->flags & OUTCOME_UNKNOWN)
        return EACCES;
    int result = is_patchable(after) ? check_as_left(patch, change) : 0;
    if (result != 0)
        return result;
    if ((S_ISREG(before) && (earlier = open_earlier(patch, change)) < 0) ||
        (S_ISREG(after) && (current = open_current(patch, path)) < 0))
        return errno;
    if (S_ISLNK(after))
        result = parent_cache_read(&patch->parents, path, &now, &target);
    const char *old_target = (const char *)change_extra(patch->set, change).at;
    if (result == 0 && is_patchable(before))
        result =
            add_side(patch, relative,
                     (struct patch_side){"a", earlier < 0 ? old_target : NULL, before, earlier});
    if (result == 0 && is_patchable(after))
        result = add_side(patch, relative, (struct patch_side){"b", target.data, after, current});
    return result;
}

/* Returns how many files are left out, or -1 if no patch can be made. */
static long fill_trees(struct patch *patch, struct error *error)
{
    const struct change_set *set = patch->set;
    long left_out = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct path_change *change = &set->items[i];
        if (change->after_origin && check_as_left(patch, change) != ESTALE)
            patch->found[change->after_origin - 1] = change_ref_of(set, change);
    }
    for (size_t i = 0; i < set->count; i++) {
        char space[PATH_MAX];
        const char *path = change_path(set, &set->items[i], space);
        const char *relative = path_in_patch(patch, &set->items[i], path);
        int result = relative ? add_change(patch, &set->items[i], path, relative) : 0;
        if (result == ESTALE || result == EACCES || result == ENAMETOOLONG) {
            cli_warn("the patch leaves out %s: %s", relative + 1,
                     result == ESTALE ? "it has changed since the run" : strerror(result));
            left_out++;
        } else if (result != 0) {
            errno = result;
            error_set_errno(error, "can't copy %s for the patch", relative + 1);
            return -1;
        }
    }
    return left_out;
}

static _Noreturn void become_git(const char *git, const char *folder, int output)
{
    static const char *const arguments[] = {"git",
                                            "diff",
                                            "--no-index",
                                            "--binary",
                                            "--no-renames",
                                            "--no-prefix",
                                            "--no-ext-diff",
                                            "--no-textconv",
                                            "--no-color",
                                            "a",
                                            "b",
                                            NULL};
    static const char *const environment[] = {"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
                                              "GIT_DIR=/dev/null", NULL};
    if (dup2(output, STDOUT_FILENO) == STDOUT_FILENO && chdir(folder) == 0)
        execve(git, (char *const *)arguments, (char *const *)environment);
    _exit(127);
}

/* The files' contents are the command's text, and must not reach a terminal unescaped. */
static void add_for_terminal(char *line, size_t length, bool colour, struct buffer *out)
{
    const char *tint = text_starts(line, "diff ") ? "\033[1m"
                       : *line == '+'             ? "\033[32m"
                       : *line == '-'             ? "\033[31m"
                       : *line == '@'             ? "\033[36m"
                                                  : "";
    length -= line[length - 1] == '\n';
    buffer_add_text(out, colour ? tint : "");
    for (size_t start = 0, end; start < length; start = end + 1) {
        end = start + strcspn(line + start, "\t\n");
        bool at_tab = line[end] == '\t';
        line[end] = '\0';
        text_add_printable(out, line + start);
        buffer_add_text(out, at_tab ? "\t" : end < length ? "\\x00" : "");
    }
    buffer_add_text(out, colour && *tint ? "\033[m\n" : "\n");
}

static bool relay_lines(int fd, bool colour)
{
    AUTO_BUFFER struct buffer out = {.limit = SIZE_MAX / 2};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool terminal = isatty(STDOUT_FILENO);
    FILE *input = fdopen(fd, "r");
    if (!input) {
        fd_close(&fd);
        return false;
    }
    for (ssize_t length; !out.failed && (length = getline(&line, &capacity, input)) > 0;) {
        if (terminal)
            add_for_terminal(line, (size_t)length, colour, &out);
        else
            buffer_add(&out, line, (size_t)length);
        print_if_large(&out);
    }
    bool whole = feof(input);
    (void)fclose(input);
    return cli_print(&out) == 0 && whole;
}

static bool run_git(const char *git, const char *folder, bool colour, struct error *error)
{
    int ends[2], status;
    if (!fd_pipe(ends))
        return fail_errno(error, "can't start git");
    pid_t child = fork();
    if (child == 0)
        become_git(git, folder, ends[1]);
    fd_close(&ends[1]);
    bool relayed = relay_lines(ends[0], colour);
    if (child < 0 || waitpid(child, &status, 0) != child)
        return fail_errno(error, "can't run git");
    return (relayed && WIFEXITED(status) && WEXITSTATUS(status) <= 1) ||
           fail(error, "the patch from %s is incomplete", git);
}

static bool make_trees(struct patch *patch, struct error *error)
{
    struct saved_name name = journal_run_name(patch->run->id);
    char tree[PATH_MAX];
    text_format(patch->folder, PATH_MAX, "%s/%s/patch.XXXXXX", patch->runs->store, name.text);
    if (!mkdtemp(patch->folder))
        return fail_errno(error, "can't make a folder in %s", patch->runs->store);
    return path_join(tree, patch->folder, "a") && file_make_folders(tree, S_IRWXU, error) &&
           path_join(tree, patch->folder, "b") && file_make_folders(tree, S_IRWXU, error);
}

int patch_print(const struct project_runs *runs, const struct stored_run *run,
                const struct change_set *set, bool colour)
{
    struct patch patch = {runs, run, set};
    char git[PATH_MAX];
    struct error error;
    long left_out = 0;
    /* A reader that quits early ends this process, but only once the copies are gone. */
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    sigprocmask(SIG_BLOCK, &pipe_signal, &before);
    patch.found = allocate((set->count + 1) * sizeof *patch.found, &error);
    bool ok = patch.found && find_git(&runs->context, git, &error) && make_trees(&patch, &error) &&
              (left_out = fill_trees(&patch, &error)) >= 0 &&
              run_git(git, patch.folder, colour, &error);
    store_remove_tree(AT_FDCWD, patch.folder);
    parent_cache_clear(&patch.parents);
    free(patch.found);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok ? left_out > 0 : cli_fail(&error);
}
