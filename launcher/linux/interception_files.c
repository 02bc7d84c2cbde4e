#include "launcher/linux/interception_files.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/java_keystore.h"
#include "launcher/linux/memfd.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define CA_PATH LOCKDOWN_RUNTIME_FOLDER "/" INTERCEPTION_CA

static bool add_masked_copy(const struct masked_file *file, struct mounts *mounts,
                            struct mount_args *args, struct error *error)
{
    for (struct mount *mount = mounts->items; mount < mounts->items + mounts->count; mount++) {
        if (text_equal(mount->path, file->path))
            mount->replaced = true;
        else if (path_within(file->path, mount->path))
            mount->holds_others = true;
    }
    return mount_args_add_file(args, memfd_from_data(file->contents, file->size, error), "0600",
                               file->path, error);
}

/* What comes through the pipe is nothing, and the file that it makes is covered next. */
static bool add_gate(struct interception_files *files, struct mount_args *args, struct error *error)
{
    int ends[2];
    if (!fd_pipe(ends))
        return fail_errno(error, "can't make a pipe");
    files->gate = ends[1];
    files->waiting = true;
    strvec_add(&args->words, "--file");
    strvec_printf(&args->words, "%d", ends[0]);
    strvec_add(&args->words, CA_PATH);
    return mount_args_pass_fd(args, ends[0], error);
}

/* Takes over `original`, which may be NULL. */
static bool add_ca_file(struct interception_files *files, enum ca_file_kind kind, const char *path,
                        struct buffer *original, struct mount_args *args, struct error *error)
{
    if (files->count == INTERCEPTION_MOST_FILES)
        return true;
    struct ca_file *file = &files->files[files->count++];
    *file = (struct ca_file){kind, memfd_create("sandbox", MFD_CLOEXEC)};
    if (original) {
        file->original = *original;
        *original = (struct buffer){0};
    }
    int theirs = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (theirs < 0)
        return fail_errno(error, "can't make a file for the run's CA");
    return mount_args_add_file(args, theirs, "0644", path, error);
}

static bool is_shown(const struct mounts *mounts, const struct mount_args *args, const char *path)
{
    return mounts_show(mounts, path) && !fs_denial(mounts->rules, FS_READ, path, NULL) &&
           !strvec_has(&args->words, path);
}

static bool add_keystores(struct interception_files *files, const struct mounts *mounts,
                          struct mount_args *args, struct error *error)
{
    AUTO_STRVEC struct strvec paths = {0};
    java_keystore_find(&files->interception->ruleset->context, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_BUFFER struct buffer store = {0};
        struct error unread;
        if (is_shown(mounts, args, paths.items[i]) &&
            file_read(paths.items[i], JAVA_KEYSTORE_MAX_BYTES, &store, &unread) &&
            !add_ca_file(files, CA_FILE_KEYSTORE, paths.items[i], &store, args, error))
            return false;
    }
    return !paths.failed || fail_memory(error);
}

bool interception_files_add(struct interception_files *files, struct mounts *mounts,
                            struct mount_args *args, struct error *error)
{
    const struct interception *interception = files->interception;
    char real[PATH_MAX];
    for (size_t i = 0; i < interception->masked_count; i++)
        if (!add_masked_copy(&interception->masked[i], mounts, args, error))
            return false;
    if (!interception->terminates)
        return true;
    if (!add_gate(files, args, error) ||
        !add_ca_file(files, CA_FILE_SHORT, CA_PATH, NULL, args, error) ||
        !add_ca_file(files, CA_FILE_BUNDLE, LOCKDOWN_RUNTIME_FOLDER "/" INTERCEPTION_BUNDLE, NULL,
                     args, error))
        return false;
    for (const char *const *path = system_bundles; *path; path++)
        if (access(*path, F_OK) == 0 && realpath(*path, real) && is_shown(mounts, args, real) &&
            !add_ca_file(files, CA_FILE_BUNDLE, real, NULL, args, error))
            return false;
    return add_keystores(files, mounts, args, error);
}

static bool fill_ca_file(const struct interception_files *files, const struct ca_file *file,
                         const char *certificate)
{
    AUTO_BUFFER struct buffer store = {0};
    const struct buffer *rest = &store;
    if (file->kind != CA_FILE_KEYSTORE && !fd_write_all(file->fd, certificate, strlen(certificate)))
        return false;
    if (file->kind == CA_FILE_SHORT)
        interception_add_listed_cas(files->interception, &store);
    if (file->kind == CA_FILE_BUNDLE)
        rest = &files->interception->roots.pem;
    if (file->kind == CA_FILE_KEYSTORE &&
        !java_keystore_extend(&file->original, certificate, &store)) {
        sink_debug(files->interception->sink, "can't add the run's CA to a store of Java's");
        rest = &file->original;
    }
    return !rest->failed && fd_write_all(file->fd, rest->data, rest->size) &&
           lseek(file->fd, 0, SEEK_SET) == 0;
}

bool interception_files_fill(struct interception_files *files, const char *certificate,
                             struct error *error)
{
    for (size_t i = 0; i < files->count; i++)
        if (!fill_ca_file(files, &files->files[i], certificate))
            return fail_errno(error, "can't give the run's CA to the sandbox");
    interception_files_close(files);
    return true;
}

void interception_files_close(struct interception_files *files)
{
    if (files->waiting)
        fd_close(&files->gate);
    files->waiting = false;
    while (files->count) {
        struct ca_file *file = &files->files[--files->count];
        fd_close(&file->fd);
        buffer_free(&file->original);
    }
}
