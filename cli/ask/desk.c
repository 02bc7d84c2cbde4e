#include "cli/ask/desk.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ATTENDANT "attendant"
#define DRAFT ".draft"
#define QUESTION ".question"
#define ANSWER ".answer"
#define FORMAT_VERSION 1
#define FILE_MAX_BYTES ((size_t)2 * PATH_MAX)
#define NAME_ROOM 32

bool desk_open(struct desk *desk, const struct context *context, struct error *error)
{
    if (!context->state[0])
        return fail(error, "there is no home folder for picket's state; set XDG_STATE_HOME");
    if (!text_format(desk->folder, PATH_MAX - NAME_ROOM, "%s/questions", context->state))
        return fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
    return file_make_folders(desk->folder, 0700, error);
}

static const char *path_of(const struct desk *desk, const char *name, const char *ending,
                           char out[PATH_MAX])
{
    text_format(out, PATH_MAX, "%s/%s%s", desk->folder, name, ending);
    return out;
}

static int open_locked(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        fd_close(&fd);
    return fd;
}

/* Only a write lock counts, which takes the right to write. */
static bool is_locked(const char *path)
{
    struct flock lock = {.l_type = F_RDLCK};
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

bool desk_is_attended(const struct desk *desk)
{
    char path[PATH_MAX];
    return is_locked(path_of(desk, ATTENDANT, "", path));
}

int desk_attend(const struct desk *desk, struct error *error)
{
    char path[PATH_MAX];
    int fd = open_locked(path_of(desk, ATTENDANT, "", path));
    if (fd < 0 && desk_is_attended(desk))
        error_set(error, "another `picket approve` is running; answer there");
    else if (fd < 0)
        error_set_errno(error, "can't answer from here, as from any sandbox: can't write %s", path);
    return fd;
}

bool desk_post(const struct desk *desk, const struct endpoint *target, const char *cwd,
               struct posting *posting, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    char endpoint[ENDPOINT_TEXT_SIZE], draft[PATH_MAX], path[PATH_MAX];
    endpoint_format(target, endpoint);
    buffer_add_u8(&body, FORMAT_VERSION);
    buffer_add_string(&body, endpoint);
    buffer_add_string(&body, cwd);
    buffer_add_u32(&body, (uint32_t)getpid());
    audit_new_session(posting->name);
    posting->fd = open_locked(path_of(desk, posting->name, DRAFT, draft));
    if (posting->fd >= 0 && !body.failed && fd_write_all(posting->fd, body.data, body.size) &&
        rename(draft, path_of(desk, posting->name, QUESTION, path)) == 0)
        return true;
    error_set_errno(error, "can't leave a question in %s", desk->folder);
    unlink(draft);
    fd_close(&posting->fd);
    return false;
}

enum choice desk_collect(const struct desk *desk, const struct posting *posting)
{
    AUTO_BUFFER struct buffer word = {0};
    char path[PATH_MAX];
    struct error error;
    if (!file_read(path_of(desk, posting->name, ANSWER, path), FILE_MAX_BYTES, &word, &error))
        return CHOICE_NONE;
    enum choice choice = choice_parse(buffer_text(&word));
    return choice == CHOICE_NONE ? CHOICE_DENY : choice;
}

static void clear(const struct desk *desk, const char *name)
{
    char path[PATH_MAX];
    unlink(path_of(desk, name, QUESTION, path));
    unlink(path_of(desk, name, ANSWER, path));
}

void desk_take_down(const struct desk *desk, struct posting *posting)
{
    if (posting->fd >= 0)
        clear(desk, posting->name);
    fd_close(&posting->fd);
}

bool desk_is_waiting(const struct desk *desk, const struct notice *notice)
{
    char path[PATH_MAX];
    return is_locked(path_of(desk, notice->name, QUESTION, path));
}

static bool read_notice(const struct desk *desk, struct notice *notice)
{
    AUTO_BUFFER struct buffer body = {0};
    char path[PATH_MAX];
    struct error error;
    if (access(path_of(desk, notice->name, ANSWER, path), F_OK) == 0 ||
        !file_read(path_of(desk, notice->name, QUESTION, path), FILE_MAX_BYTES, &body, &error))
        return false;
    struct cursor in = cursor_over(body.data, body.size);
    uint8_t version = cursor_u8(&in);
    const char *endpoint = cursor_string(&in), *cwd = cursor_string(&in);
    notice->pid = cursor_u32(&in);
    return !in.failed && version == FORMAT_VERSION && endpoint && cwd &&
           text_copy(notice->cwd, sizeof notice->cwd, cwd) &&
           endpoint_parse(&notice->target, endpoint, strlen(endpoint), 0, &error);
}

bool desk_next(const struct desk *desk, struct notice *notice)
{
    DIR *listing = opendir(desk->folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
        text_copy(notice->name, sizeof notice->name, entry->d_name);
        const char *ending = entry->d_name + strlen(notice->name);
        if (!text_equal(ending, QUESTION) && !text_equal(ending, ANSWER))
            continue;
        if (desk_is_waiting(desk, notice))
            found = read_notice(desk, notice);
        else
            clear(desk, notice->name);
    }
    if (listing)
        closedir(listing);
    return found;
}

bool desk_answer(const struct desk *desk, const struct notice *notice, enum choice choice,
                 struct error *error)
{
    char path[PATH_MAX];
    const char *word = choice_name(choice);
    return file_replace(path_of(desk, notice->name, ANSWER, path), word, strlen(word), 0600, error);
}
