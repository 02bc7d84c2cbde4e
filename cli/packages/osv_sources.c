#include "cli/packages/osv_sources.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/json/encoding.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/system_path.h"
#include "base/text.h"
#include "policy/packages/archive_library.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_SIZE 65536
#define BAR_WIDTH 40

struct osv_stream {
    int fd;
    uint64_t size; /* for the bar; 0 draws none */
    uint64_t done, drawn;
    size_t unread; /* bytes of `block` that were looked at, and are yet to be used */
    char block[BLOCK_SIZE];
};

static bool is_json_name(const char *path)
{
    const char *name = path_base(path), *dot = strrchr(name, '.');
    return *name != '.' && dot && strcasecmp(dot, ".json") == 0;
}

static bool add_json(struct osv_compiler *compiler, const struct buffer *bytes, struct error *error)
{
    AUTO_BUFFER struct buffer text = {.limit = OSV_MAX_FILE_BYTES};
    struct encoding encoding;
    if (bytes->failed)
        return fail(error, "it is larger than the limit of %zu MiB", OSV_MAX_FILE_BYTES >> 20);
    return encoding_decode(buffer_text(bytes), bytes->size, &encoding, &text, error) &&
           osv_compiler_add(compiler, buffer_text(&text), text.size, error);
}

static void draw_bar(struct osv_stream *stream)
{
    char bar[BAR_WIDTH + 1] = "";
    uint64_t percent = stream->done < stream->size ? stream->done * 100 / stream->size : 100;
    if (!stream->size || percent == stream->drawn)
        return;
    stream->drawn = percent;
    memset(bar, '#', percent * BAR_WIDTH / 100);
    (void)fprintf(stderr, "\r[%-*s] %3u%%", BAR_WIDTH, bar, (unsigned)percent);
}

/* Fills the block, and returns how much it holds: 0 at the end, or -1. */
static ssize_t read_block(struct osv_stream *stream)
{
    size_t size = stream->unread;
    stream->unread = 0;
    if (size)
        return (ssize_t)size;
    for (ssize_t got = 1; got && size<BLOCK_SIZE; size += got> 0 ? (size_t)got : 0)
        if ((got = read(stream->fd, stream->block + size, BLOCK_SIZE - size)) < 0 && errno != EINTR)
            return -1;
    stream->done += size;
    draw_bar(stream);
    return (ssize_t)size;
}

static la_ssize_t on_archive_read(struct archive *archive, void *argument, const void **block)
{
    struct osv_stream *stream = argument;
    (void)archive;
    *block = stream->block;
    return read_block(stream);
}

static bool fail_in_archive(const struct archive_api *api, struct archive *archive,
                            struct error *error)
{
    const char *cause = api->archive_error_string(archive);
    return fail(error, "the archive is damaged or cut short%s%s", cause ? ": " : "",
                cause ? cause : "");
}

static bool read_entries(const struct archive_api *api, struct archive *archive,
                         struct osv_compiler *compiler, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {.limit = OSV_MAX_FILE_BYTES};
    struct archive_entry *entry;
    char piece[BLOCK_SIZE];
    int status;
    /* A warning here is about a name that this locale can't show. */
    while ((status = api->archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *name = api->archive_entry_pathname(entry);
        la_ssize_t got;
        if (name && !is_json_name(name))
            continue;
        buffer_truncate(&bytes, 0);
        while ((got = api->archive_read_data(archive, piece, sizeof piece)) > 0 && !bytes.failed)
            buffer_add(&bytes, piece, (size_t)got);
        if (got < 0)
            return fail_in_archive(api, archive, error);
        if (bytes.size + bytes.failed && !add_json(compiler, &bytes, error))
            return fail_within(error, "%s", name ? name : "an entry");
    }
    return status == ARCHIVE_EOF || fail_in_archive(api, archive, error);
}

static bool read_zip(struct osv_stream *stream, struct osv_compiler *compiler, struct error *error)
{
    struct archive_api api;
    if (!archive_library_load(&api, error))
        return false;
    struct archive *archive = api.archive_read_new();
    if (!archive)
        return fail_memory(error);
    bool opened = api.archive_read_support_format_zip_streamable(archive) == ARCHIVE_OK &&
                  api.archive_read_open(archive, stream, NULL, on_archive_read, NULL) == ARCHIVE_OK;
    bool done = opened ? read_entries(&api, archive, compiler, error)
                       : fail_in_archive(&api, archive, error);
    api.archive_read_free(archive);
    /* The rest is the archive's directory. curl would fail if nobody read it. */
    while (done && read_block(stream) > 0)
        continue;
    return done;
}

static bool read_stream(int fd, uint64_t size, struct osv_compiler *compiler, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {.limit = OSV_MAX_FILE_BYTES};
    struct osv_stream stream = {fd, size};
    ssize_t got = read_block(&stream);
    bool done;
    if (got >= 2 && memcmp(stream.block, "PK", 2) == 0) {
        stream.unread = (size_t)got;
        done = read_zip(&stream, compiler, error);
    } else {
        for (; got > 0 && !bytes.failed; got = read_block(&stream))
            buffer_add(&bytes, stream.block, (size_t)got);
        done = got < 0 ? fail_errno(error, "can't read it") : add_json(compiler, &bytes, error);
    }
    if (stream.drawn)
        (void)fputc('\n', stderr);
    return done;
}

/* Takes over `fd`. It leaves out hidden names, such as .git, and follows no symlink to a folder. */
// NOLINTNEXTLINE(misc-no-recursion): OSV_MAX_FOLDER_DEPTH bounds it
static bool read_folder(int fd, unsigned depth, struct osv_compiler *compiler, struct error *error)
{
    DIR *folder = depth < OSV_MAX_FOLDER_DEPTH ? fdopendir(fd) : NULL;
    bool done = true;
    if (!folder) {
        fd_close(&fd);
        return fail(error, "can't list it, or it is over %d folders deep", OSV_MAX_FOLDER_DEPTH);
    }
    for (const struct dirent *entry; done && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        struct stat status;
        if (*name == '.')
            continue;
        bool is_folder =
            fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
        if (!is_folder && !is_json_name(name))
            continue;
        AUTO_FD int inner = openat(fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        done = inner < 0   ? fail_errno(error, "can't open it")
               : is_folder ? read_folder(fd_take(&inner), depth + 1, compiler, error)
                           : read_stream(inner, 0, compiler, error);
        if (!done)
            error_prefix(error, "%s", name);
    }
    closedir(folder);
    return done;
}

/* A curl in a folder that a sandbox could have written is passed over. */
static bool find_curl(const struct context *context, char real[PATH_MAX], struct error *error)
{
    return system_path_find_program(context_variable(context, "PATH"), "curl", context->home,
                                    real) ||
           fail(error, "fetching needs the system's curl; install it, or download the archive and "
                       "give its path");
}

static bool start_curl(const char *url, const struct context *context, bool progress, int output,
                       pid_t *pid, struct error *error)
{
    const char *const arguments[] = {"curl",
                                     "--disable",
                                     "--fail",
                                     "--location",
                                     "--globoff",
                                     "--proto-redir",
                                     "=https",
                                     "--connect-timeout",
                                     "30",
                                     "--speed-time",
                                     "60",
                                     "--show-error",
                                     progress ? "--progress-bar" : "--silent",
                                     "--url",
                                     url,
                                     NULL};
    char program[PATH_MAX];
    struct spawn_steps spawn;
    if (!find_curl(context, program, error))
        return false;
    spawn_begin(&spawn);
    spawn_dup(&spawn, output, STDOUT_FILENO);
    return spawn_finish(&spawn, program, (char *const *)arguments,
                        (char *const *)context->environment, pid) ||
           fail_errno(error, "can't run %s", program);
}

static bool read_url(const char *url, const struct context *context, bool progress,
                     struct osv_compiler *compiler, struct error *error)
{
    enum {
        CURL_WRITE_ERROR = 23
    };
    int ends[2], status;
    pid_t pid;
    if (!fd_pipe(ends))
        return fail_errno(error, "can't make a pipe");
    bool started = start_curl(url, context, progress, ends[1], &pid, error);
    fd_close(&ends[1]);
    bool done = started && read_stream(ends[0], 0, compiler, error);
    fd_close(&ends[0]);
    if (!started)
        return false;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return fail_errno(error, "can't wait for curl");
    bool cut_off = !done && (!WIFEXITED(status) || WEXITSTATUS(status) == CURL_WRITE_ERROR);
    return status && !cut_off ? fail(error, "the download failed") : done;
}

bool osv_source_read(const char *source, const struct context *context, bool progress,
                     struct osv_compiler *compiler, struct error *error)
{
    struct stat status;
    if (text_starts(source, "https://") || text_starts(source, "http://"))
        return read_url(source, context, progress, compiler, error);
    AUTO_FD int fd = open(source, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, "can't open it");
    if (S_ISDIR(status.st_mode))
        return read_folder(fd_take(&fd), 0, compiler, error);
    return read_stream(fd, progress ? (uint64_t)status.st_size : 0, compiler, error);
}
