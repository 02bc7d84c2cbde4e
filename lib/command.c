#include "lib/objects.h"

#include <unistd.h>

static picket_command *command_create(const char *const *words, bool is_script,
                                      picket_error **error)
{
    if (!words || !words[0])
        return library_fail_text(error, "no command was given");
    picket_command *command = malloc(sizeof *command);
    if (!command)
        return library_fail_memory(error);
    *command = (picket_command){.is_script = is_script,
                                .streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};
    strvec_add_all(&command->words, words);
    if (!command->words.failed)
        return command;
    picket_command_free(command);
    return library_fail_memory(error);
}

picket_command *picket_command_new(const char *const *arguments, picket_error **error)
{
    return command_create(arguments, false, error);
}

picket_command *picket_command_new_shell(const char *shell_command, picket_error **error)
{
    return command_create((const char *[]){shell_command, NULL}, true, error);
}

picket_command *picket_command_new_sandbox(const char *name, picket_error **error)
{
    picket_command *command =
        command_create((const char *[]){name ? name : "", NULL}, false, error);
    if (command)
        command->is_sandbox = true;
    return command;
}

picket_command *library_copy_command(const picket_command *command)
{
    picket_command *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *command;
    copy->words = copy->ports = (struct strvec){0};
    strvec_add_all(&copy->words, (const char *const *)command->words.items);
    strvec_add_all(&copy->ports, (const char *const *)command->ports.items);
    if (!command->ports.failed && !copy->words.failed && !copy->ports.failed)
        return copy;
    picket_command_free(copy);
    return NULL;
}

void picket_command_free(picket_command *command)
{
    if (!command)
        return;
    strvec_free(&command->words);
    strvec_free(&command->ports);
    free(command);
}

void picket_command_set_streams(picket_command *command, int input, int output, int errors)
{
    command->streams[STDIN_FILENO] = input;
    command->streams[STDOUT_FILENO] = output;
    command->streams[STDERR_FILENO] = errors;
}

void picket_command_expose_port(picket_command *command, const char *port)
{
    strvec_add(&command->ports, port ? port : "");
}

void picket_command_set_strict(picket_command *command, bool strict)
{
    command->strict = strict;
}

void picket_command_on_denial(picket_command *command,
                              void (*callback)(void *context, const picket_verdict *verdict),
                              void *context)
{
    command->on_denial = callback;
    command->denial_context = context;
}

void picket_command_on_warning(picket_command *command,
                               void (*callback)(void *context, const char *message), void *context)
{
    command->on_warning = callback;
    command->warning_context = context;
}
