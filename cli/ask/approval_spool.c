#include "cli/ask/approval_spool.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/audit/log_file.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APPROVER_LOCK "attendant"
#define DRAFT ".draft"
#define QUESTION ".question"
#define ANSWER ".answer"
#define FORMAT_VERSION 2
#define FILE_MAX_BYTES (sizeof(struct pending_question) * 2)
#define MAX_NAME_BYTES 32

bool approval_spool_open(struct approval_spool *spool, const struct context *context,
                         struct error *error)
{
    if (!context->state[0])
        return fail(error, "there is no home folder for picket's state; set XDG_STATE_HOME");
    bool fits = path_join(spool->folder, context->state, "questions");
    if (fits && !log_folder_make(context, spool->folder, error))
        return false;
    return (fits && strlen(spool->folder) < PATH_MAX - MAX_NAME_BYTES) ||
           fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
}

static const char *path_of(const struct approval_spool *spool, const char *name, const char *ending,
                           char out[PATH_MAX])
{
    text_format(out, PATH_MAX, "%s/%s%s", spool->folder, name, ending);
    return out;
}

static int open_locked(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        fd_close(&fd);
    return fd;
}

/* Only a write lock counts, because taking one needs write access, which no sandbox has. */
static bool is_locked(const char *path)
{
    struct flock lock = {.l_type = F_RDLCK};
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

bool approval_spool_has_approver(const struct approval_spool *spool)
{
    char path[PATH_MAX];
    return is_locked(path_of(spool, APPROVER_LOCK, "", path));
}

int approval_spool_lock_approver(const struct approval_spool *spool, struct error *error)
{
    char path[PATH_MAX];
    int fd = open_locked(path_of(spool, APPROVER_LOCK, "", path));
    if (fd < 0 && approval_spool_has_approver(spool))
        error_set(error, "another `picket approve` is running; answer there");
    else if (fd < 0)
        error_set_errno(error, "can't answer from here, as from any sandbox: can't write %s", path);
    return fd;
}

bool approval_spool_post(const struct approval_spool *spool, const struct question *question,
                         const char *cwd, struct posted_question *posted, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    char draft[PATH_MAX], path[PATH_MAX];
    buffer_add_u8(&body, FORMAT_VERSION);
    question_encode(question, &body);
    buffer_add_string(&body, cwd);
    buffer_add_u32(&body, (uint32_t)getpid());
    audit_new_session(posted->name);
    posted->fd = open_locked(path_of(spool, posted->name, DRAFT, draft));
    if (posted->fd >= 0 && !body.failed && fd_write_all(posted->fd, body.data, body.size) &&
        rename(draft, path_of(spool, posted->name, QUESTION, path)) == 0)
        return true;
    error_set_errno(error, "can't leave a question in %s", spool->folder);
    unlink(draft);
    fd_close(&posted->fd);
    return false;
}

enum choice approval_spool_collect(const struct approval_spool *spool,
                                   const struct posted_question *posted)
{
    AUTO_BUFFER struct buffer word = {0};
    char path[PATH_MAX];
    struct error error;
    if (!file_read(path_of(spool, posted->name, ANSWER, path), FILE_MAX_BYTES, &word, &error))
        return CHOICE_NONE;
    enum choice choice = choice_parse(buffer_text(&word));
    return choice == CHOICE_NONE ? CHOICE_DENY : choice;
}

static void remove_question(const struct approval_spool *spool, const char *name)
{
    char path[PATH_MAX];
    unlink(path_of(spool, name, QUESTION, path));
    unlink(path_of(spool, name, ANSWER, path));
}

void approval_spool_withdraw(const struct approval_spool *spool, struct posted_question *posted)
{
    if (posted->fd >= 0)
        remove_question(spool, posted->name);
    fd_close(&posted->fd);
}

bool approval_spool_is_waiting(const struct approval_spool *spool,
                               const struct pending_question *question)
{
    char path[PATH_MAX];
    return is_locked(path_of(spool, question->name, QUESTION, path));
}

static bool read_question(const struct approval_spool *spool, struct pending_question *question)
{
    AUTO_BUFFER struct buffer body = {0};
    char path[PATH_MAX];
    struct error error;
    if (access(path_of(spool, question->name, ANSWER, path), F_OK) == 0 ||
        !file_read(path_of(spool, question->name, QUESTION, path), FILE_MAX_BYTES, &body, &error))
        return false;
    struct cursor in = cursor_over(body.data, body.size);
    if (cursor_u8(&in) != FORMAT_VERSION || !question_decode(&question->asked, &in))
        return false;
    const char *cwd = cursor_string(&in);
    question->pid = cursor_u32(&in);
    return !in.failed && cwd && text_copy(question->cwd, sizeof question->cwd, cwd);
}

bool approval_spool_next(const struct approval_spool *spool, struct pending_question *question)
{
    DIR *listing = opendir(spool->folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
        text_copy(question->name, sizeof question->name, entry->d_name);
        const char *ending = entry->d_name + strlen(question->name);
        if (!text_equal(ending, QUESTION) && !text_equal(ending, ANSWER))
            continue;
        if (approval_spool_is_waiting(spool, question))
            found = read_question(spool, question);
        else
            remove_question(spool, question->name);
    }
    if (listing)
        closedir(listing);
    return found;
}

bool approval_spool_answer(const struct approval_spool *spool,
                           const struct pending_question *question, enum choice choice,
                           struct error *error)
{
    char path[PATH_MAX];
    const char *word = choice_name(choice);
    return file_replace(path_of(spool, question->name, ANSWER, path), word, strlen(word), 0600,
                        error);
}
