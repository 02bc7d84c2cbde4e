#include "launcher/init/host_channel.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Subjects are truncated to this, so that a record of a huge command line fits in a message. */
#define SUBJECT_SIZE 8192
#define STATUS_HEAD_SIZE 256
#define PROGRAM_NAME_SIZE 32

static bool send_body(int channel, enum launch_message type, const struct buffer *body)
{
    struct error error;
    return !body->failed &&
           channel_send(channel, (uint8_t)type, body->data, body->size, NULL, 0, &error);
}

static void on_note(void *context, enum note_level level, const char *text)
{
    launch_send_text(*(const int *)context, LAUNCH_NOTE, level, text);
}

static bool read_proc_file(unsigned long pid, const char *name, char *out, size_t size)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%lu/%s", pid, name);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);
    out[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* Gives the name of the thread's process, since a thread's own may be "libuv-worker". The thread is
 * still waiting in its call. Returns NULL if it has died. */
static const char *program_name(uint32_t thread, char out[PROGRAM_NAME_SIZE])
{
    static const char key[] = "\nTgid:";
    char status[STATUS_HEAD_SIZE];
    const char *line =
        read_proc_file(thread, "status", status, sizeof status) ? strstr(status, key) : NULL;
    if (!line ||
        !read_proc_file(strtoul(line + strlen(key), NULL, 10), "comm", out, PROGRAM_NAME_SIZE))
        return NULL;
    out[strcspn(out, "\n")] = '\0';
    return *out ? out : NULL;
}

static void on_record(void *context, const struct record *record)
{
    AUTO_FREE char *subject = strndup(record->subject, SUBJECT_SIZE);
    AUTO_FREE char *value = record->value ? strndup(record->value, SUBJECT_SIZE) : NULL;
    AUTO_BUFFER struct buffer body = {0};
    char program[PROGRAM_NAME_SIZE];
    struct record cut = *record;
    cut.subject = subject ? subject : "";
    cut.value = value;
    if (!cut.program && cut.pid)
        cut.program = program_name(cut.pid, program);
    record_encode(&cut, &body);
    send_body(*(const int *)context, LAUNCH_RECORD, &body);
}

void host_channel_attach(struct sink *sink, int *channel)
{
    sink->record = on_record;
    sink->note = on_note;
    sink->context = channel;
}

void host_channel_fail(int channel, int status, const struct error *error)
{
    launch_send_text(channel, LAUNCH_FAILED, (uint32_t)status, error->text);
    _exit(status);
}
