#include "policy/audit/audit_file.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/audit/log_file.h"
#include "policy/audit/record_text.h"
#include "policy/load/discover.h"
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DATE_SIZE sizeof "2000-01-01"
#define CLAIM_SECONDS 60
#define HEAD_SIZE 32768 /* longer than any record */
#define TORN_RECHECK_NS 20000000

static bool find_log_path(const struct policy *policy, const struct context *context,
                          char out[PATH_MAX], struct error *error)
{
    const char *path = policy->audit.file.text;
    if (path && *path)
        return context_expand(context, path, out, error);
    return (context->state[0] && path_join(out, context->state, "audit.jsonl")) ||
           fail(error, "there is no home folder for the audit log; set audit.file");
}

/* Returns keepDays of the user's own policy if that names the same log, or else 0. Runs under other
 * policies share that log, and must not delete days that the user wants to keep. */
static unsigned days_kept_by_user(const struct context *context, const char *log)
{
    char path[PATH_MAX];
    struct error ignored;
    if (!discover_user(context, path))
        return 0;
    struct policy *user = policy_load(&(struct policy_request){path}, context, &ignored);
    bool shared = user && find_log_path(user, context, path, &ignored) && text_equal(path, log);
    unsigned days = shared ? (unsigned)user->audit.keep_days.value : 0;
    policy_free(user);
    return days;
}

bool audit_file_init(struct audit_file *file, const struct policy *policy,
                     const struct context *context, struct error *error)
{
    uint64_t days = policy->audit.keep_days.value;
    *file =
        (struct audit_file){.keep_days = days ? (unsigned)days : AUDIT_DEFAULT_KEEP_DAYS, .fd = -1};
    file->context = *context;
    if (!find_log_path(policy, context, file->path, error))
        return false;
    unsigned users_days = days_kept_by_user(context, file->path);
    if (users_days > file->keep_days || (users_days && !days))
        file->keep_days = users_days;
    return true;
}

void audit_file_close(struct audit_file *file)
{
    fd_close(&file->fd);
}

static void format_date(time_t time, char out[DATE_SIZE])
{
    struct tm parts;
    if (!gmtime_r(&time, &parts) || !strftime(out, DATE_SIZE, "%F", &parts))
        out[0] = '\0';
}

static bool is_date(const char *text)
{
    static const char shape[] = "0000-00-00";
    for (size_t i = 0; i < sizeof shape; i++)
        if (shape[i] == '0' ? text[i] < '0' || text[i] > '9' : text[i] != shape[i])
            return false;
    return true;
}

void audit_file_earlier(const struct audit_file *file, struct strvec *out)
{
    char folder[PATH_MAX];
    const char *name = path_base(file->path);
    size_t length = strlen(name);
    text_copy(folder, sizeof folder, file->path);
    DIR *listing = path_up(folder) ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_starts(entry->d_name, name) && entry->d_name[length] == '.' &&
            is_date(entry->d_name + length + 1))
            strvec_printf(out, "%s%s", file->path, entry->d_name + length);
    closedir(listing);
    strvec_sort(out);
}

/* Whether the line is a record, or the start of one that was cut short. */
static bool starts_as_record(const char *line)
{
    size_t length = strcspn(line, "\r\n"), start = strlen(AUDIT_LINE_START);
    return length && strncmp(line, AUDIT_LINE_START, length < start ? length : start) == 0;
}

/* Whether the line is what `tail -c` leaves of a record, judging by the members that end one. */
static bool ends_as_record(const char *line)
{
    const char *brace = strrchr(line, '}');
    return *line != '{' && brace && !brace[1 + strspn(brace + 1, "\r\n")] &&
           (strstr(line, "\"cwd\":\"") || strstr(line, "\"durationMs\":") ||
            strstr(line, "\"dropped\":"));
}

static const char *skip_blank(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Returns false if the file is not an audit log. `date` is "" if it has no dated record yet. People
 * empty a log with `echo >` and trim it with `tail -c` or an editor, so the first record may come
 * after a byte order mark, blank lines and the end of another record. */
static bool read_first_date(int fd, char date[DATE_SIZE])
{
    char head[HEAD_SIZE];
    ssize_t size = pread(fd, head, sizeof head - 1, 0);
    if (size < 0)
        return false;
    head[size] = date[0] = '\0';
    bool is_whole = (size_t)size < sizeof head - 1 && strlen(head) == (size_t)size;
    const char *first = skip_blank(head + (text_starts(head, "\xef\xbb\xbf") ? 3 : 0));
    const char *second = skip_blank(first + strcspn(first, "\n"));
    const char *record = starts_as_record(first)                 ? first
                         : text_starts(second, AUDIT_LINE_START) ? second
                                                                 : NULL;
    if (!record)
        return is_whole && (!*first || (!*second && ends_as_record(first)));
    if (text_starts(record, AUDIT_LINE_START)) {
        text_format(date, DATE_SIZE, "%.*s", (int)DATE_SIZE - 1, record + strlen(AUDIT_LINE_START));
        if (!is_date(date))
            date[0] = '\0';
    }
    return true;
}

/* Other programs name their files NAME.DATE too, so the content decides. */
static bool is_audit_log(int folder, const char *name)
{
    char date[DATE_SIZE];
    AUTO_FD int fd =
        openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
    return fd >= 0 && read_first_date(fd, date);
}

static void delete_old_days(const struct audit_file *file, int folder, time_t now)
{
    AUTO_STRVEC struct strvec earlier = {0};
    char oldest[DATE_SIZE];
    format_date(now - (time_t)file->keep_days * SECONDS_PER_DAY, oldest);
    audit_file_earlier(file, &earlier);
    for (size_t i = 0; i < earlier.count; i++)
        if (strcmp(earlier.items[i] + strlen(file->path) + 1, oldest) < 0 &&
            is_audit_log(folder, path_base(earlier.items[i])))
            unlinkat(folder, path_base(earlier.items[i]), 0);
}

static bool names_fd(int folder, const char *name, int flags, int fd)
{
    struct stat named, held;
    return fstatat(folder, name, &named, flags) == 0 && fstat(fd, &held) == 0 &&
           named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

/* Whether FILE.DATE has existed for so long that no rotation can be under way. A crash during a
 * rotation, a late writer or a clock that was set back can leave that name taken for good. */
static bool has_stale_claim(const struct audit_file *file, const char *date, time_t now)
{
    char dated[PATH_MAX];
    struct stat status;
    return text_format(dated, sizeof dated, "%s.%s", file->path, date) &&
           lstat(dated, &status) == 0 && status.st_mtime < now - CLAIM_SECONDS;
}

/* Writers race to create FILE.DATE with O_EXCL. The winner renames the log over it, and the others
 * carry on. */
static void rotate_log(const struct audit_file *file, int folder, const char *date)
{
    char dated[PATH_MAX];
    const char *name = path_base(file->path);
    if (!text_format(dated, sizeof dated, "%s.%s", name, date) ||
        !names_fd(folder, name, AT_SYMLINK_NOFOLLOW, file->fd))
        return;
    AUTO_FD int claim = openat(folder, dated, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (claim >= 0 && !(names_fd(folder, name, AT_SYMLINK_NOFOLLOW, file->fd) &&
                        renameat(folder, name, folder, dated) == 0))
        unlinkat(folder, dated, 0);
}

static bool ends_in_mid_line(int fd, off_t *size)
{
    char last;
    *size = lseek(fd, 0, SEEK_END);
    return *size > 0 && pread(fd, &last, 1, *size - 1) == 1 && last != '\n';
}

/* Whether the last line was cut short. Another writer may be in the middle of it, so check
 * twice. */
static bool is_torn(int fd)
{
    off_t before, after;
    if (!ends_in_mid_line(fd, &before))
        return false;
    nanosleep(&(struct timespec){.tv_nsec = TORN_RECHECK_NS}, NULL);
    return ends_in_mid_line(fd, &after) && after == before;
}

static bool reopen_log(struct audit_file *file, const struct log_place *place, char date[DATE_SIZE],
                       struct error *error)
{
    fd_close(&file->fd);
    date[0] = '\0';
    file->fd = log_file_open(place, &file->is_stream, error);
    if (file->fd < 0 || file->is_stream)
        return file->fd >= 0;
    /* Without this check, a policy could name a shell's start-up file and append text to it. */
    if (!read_first_date(file->fd, date)) {
        fd_close(&file->fd);
        return fail(error, "%s is not an audit log; move it, or choose another file", file->path);
    }
    file->torn = is_torn(file->fd);
    file->size = 0;
    return true;
}

bool audit_file_open(struct audit_file *file, time_t now, struct error *error)
{
    char first[DATE_SIZE], today[DATE_SIZE];
    bool same_day = now / SECONDS_PER_DAY == file->checked / SECONDS_PER_DAY;
    if (file->fd >= 0 && (file->is_stream || now == file->checked ||
                          (same_day && names_fd(AT_FDCWD, file->path, 0, file->fd)))) {
        file->checked = now;
        return true;
    }
    file->checked = now;
    fd_close(&file->fd);
    AUTO_LOG_PLACE struct log_place place = {.folder = -1};
    if (!log_place_find(&place, &file->context, file->path, true, error) ||
        !reopen_log(file, &place, first, error))
        return false;
    if (file->is_stream || place.is_linked)
        return true;
    format_date(now, today);
    if (first[0] && strcmp(first, today) < 0) {
        if (has_stale_claim(file, first, now))
            format_date(now - SECONDS_PER_DAY, first);
        rotate_log(file, place.folder, first);
        if (!reopen_log(file, &place, first, error))
            return false;
    }
    delete_old_days(file, place.folder, now);
    return true;
}

/* A write at RLIMIT_FSIZE would kill the process with SIGXFSZ. */
static bool is_at_size_limit(int fd)
{
    struct rlimit limit;
    struct stat status;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           (rlim_t)status.st_size >= limit.rlim_cur;
}

static bool write_once(struct audit_file *file, const char *bytes, size_t size, struct error *error)
{
    struct pollfd room = {.fd = file->fd, .events = POLLOUT};
    bool waits = file->is_stream && file->waits;
    if (file->is_stream && !waits && poll(&room, 1, 0) == 0)
        return fail(error, "can't write to %s: its reader is not keeping up", file->path);
    if (is_at_size_limit(file->fd))
        return fail(error, "can't write to %s: it is as large as `ulimit -f` allows", file->path);
    if (waits) {
        file->torn = false;
        return fd_write_all(file->fd, bytes, size) ||
               fail_errno(error, "can't write to %s", file->path);
    }
    ssize_t written = write(file->fd, bytes, size);
    if (written > 0) {
        file->torn = bytes[written - 1] != '\n';
        file->size += written;
    }
    if (written < 0)
        return fail_errno(error, "can't write to %s", file->path);
    return (size_t)written == size || fail(error, "can't write to %s: it is full", file->path);
}

/* A file that somebody has shortened may end anywhere in a line. */
static void notice_truncation(struct audit_file *file)
{
    off_t size = lseek(file->fd, 0, SEEK_END);
    if (size < file->size)
        file->torn = is_torn(file->fd);
    file->size = size;
}

bool audit_file_write(struct audit_file *file, time_t now, const char *lines, size_t size,
                      struct error *error)
{
    if (!audit_file_open(file, now, error))
        return false;
    if (!file->is_stream)
        notice_truncation(file);
    return (!file->torn || write_once(file, "\n", 1, error)) &&
           write_once(file, lines, size, error);
}
