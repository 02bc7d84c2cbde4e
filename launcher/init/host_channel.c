#include "launcher/init/host_channel.h"

#include "launcher/init/command_id.h"
#include "launcher/init/exec/process_name.h"
#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"
#include <string.h>
#include <unistd.h>

/* Subjects are truncated to this, so that a record of a huge command line fits in a message. */
#define SUBJECT_SIZE 8192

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

static void on_record(void *context, const struct record *record)
{
    AUTO_FREE char *subject = strndup(record->subject, SUBJECT_SIZE);
    AUTO_FREE char *value = record->value ? strndup(record->value, SUBJECT_SIZE) : NULL;
    AUTO_BUFFER struct buffer body = {0};
    char program[PROCESS_NAME_SIZE];
    struct record cut = *record;
    cut.subject = subject ? subject : "";
    cut.value = value;
    if (!cut.program && cut.pid)
        cut.program = process_name((pid_t)cut.pid, program);
    record_encode(&cut, &body);
    send_body(*(const int *)context, LAUNCH_RECORD, &body);
}

void host_channel_attach(struct sink *sink, int *channel)
{
    sink->record = on_record;
    sink->note = on_note;
    sink->context = channel;
}

static void on_joined_record(void *context, const struct record *record)
{
    struct record named = *record;
    pid_t command = record->pid ? command_id_of((pid_t)record->pid) : 0;
    named.command = command > 0 ? (uint32_t)command : 0;
    on_record(context, &named);
}

void host_channel_name_commands(struct sink *sink)
{
    sink->record = on_joined_record;
}

void host_channel_fail(int channel, int status, const struct error *error)
{
    launch_send_text(channel, LAUNCH_FAILED, (uint32_t)status, error->text);
    _exit(status);
}
