#include "launcher/seatbelt/denial.h"

#include "base/text.h"
#include <json.h>
#include <string.h>

#define DECISION ") deny(1) "

/* Every program looks these services up and works without them, so they are not reported. */
static const char *const routine[] = {
    "com.apple.analyticsd",
    "com.apple.diagnosticd",
    "com.apple.cfprefsd.",
    "com.apple.distributed_notifications",
    "com.apple.SystemConfiguration.DNSConfiguration",
};

/* Each row matches a prefix of the operation's name. */
static const struct kind {
    const char *operation;
    enum record_layer layer;
    struct verdict verdict;
} kinds[] = {
    {"file-read",
     LAYER_FS,
     {.kind = KIND_READ, .rule = "devices.allow", .reason = "no rule allows it"}},
    {"file-write",
     LAYER_FS,
     {.kind = KIND_WRITE,
      .rule = "protected",
      .reason = "on macOS, what leads to a rule's path is protected too"}},
    {"process-exec",
     LAYER_EXEC,
     {.kind = KIND_COMMAND,
      .rule = "command.deny",
      .reason = "the program is denied, or can't be read"}},
    {"network-outbound",
     LAYER_TCP,
     {.kind = KIND_URL,
      .rule = "network.mode",
      .reason = "it doesn't go through the proxy",
      .advice = "have the program use $HTTPS_PROXY, or list the local port or Unix socket"}},
    {"network-",
     LAYER_TCP,
     {.kind = KIND_URL,
      .rule = "network.allowLocalBinding",
      .reason = "no rule allows listening",
      .advice = "expose the port with -p, or set network.allowLocalBinding"}},
    {"mach-lookup",
     LAYER_EXEC,
     {.kind = KIND_COMMAND,
      .rule = "macos.mach.lookup",
      .reason = "no rule allows this Mach service",
      .advice = "if the command needs it, list it in macos.mach.lookup"}},
    {"mach-register",
     LAYER_EXEC,
     {.kind = KIND_COMMAND,
      .rule = "macos.mach.register",
      .reason = "no rule allows this Mach service",
      .advice = "if the command needs it, list it in macos.mach.register"}},
};

static bool always(void *context, const char *path)
{
    (void)context, (void)path;
    return true;
}

/* The kernel doesn't say which rule it was, so the policy is asked. */
static void name_rule(struct record *record, const struct fs_rules *rules)
{
    if (record->layer != LAYER_FS || record->subject[0] != '/')
        return;
    struct verdict verdict = fs_judge(rules, record->verdict.kind == KIND_READ ? FS_READ : FS_WRITE,
                                      record->subject, &(struct fs_history){always});
    if (!verdict_allows(&verdict))
        record->verdict = verdict;
}

static const struct kind *find_kind(const char *operation, const char *target)
{
    for (size_t i = 0; i < COUNT_OF(routine); i++)
        if (text_starts(target, routine[i]))
            return NULL;
    for (size_t i = 0; *target && i < COUNT_OF(kinds); i++)
        if (text_starts(operation, kinds[i].operation))
            return &kinds[i];
    return NULL;
}

/* `Sandbox: cat(123) deny(1) file-read-data /a/b`, without the line that holds the tag. */
static void report_denial(char *message, const struct fs_rules *rules, const struct sink *sink)
{
    char *decision = strstr(message, DECISION);
    if (!decision)
        return;
    *decision = '\0';
    const char *number = strrchr(message, '(');
    char *target = decision + strlen(DECISION);
    const char *operation = strsep(&target, " ");
    const struct kind *kind = target ? find_kind(operation, target) : NULL;
    uint64_t pid;
    if (!kind || !number || !text_number(number + 1, strlen(number + 1), UINT32_MAX, &pid)) {
        sink_debug(sink, "macOS denied %s %s", operation, target ? target : "");
        return;
    }
    struct record record = {kind->layer, kind->verdict, target, .action = operation,
                            .pid = (uint32_t)pid};
    if (text_equal(target, "com.apple.SecurityServer")) {
        record.verdict.rule = "macos.allowKeychain";
        record.verdict.advice = "if the command needs your keychain, set macos.allowKeychain";
    }
    name_rule(&record, rules);
    sink_record(sink, &record);
}

/* Any process can log such a message, but only the kernel has PID 0. */
void seatbelt_report_denial(const char *line, const char *tag, const struct fs_rules *rules,
                            const struct sink *sink)
{
    json_object *entry = json_tokener_parse(line), *process, *text;
    if (json_object_object_get_ex(entry, "processID", &process) &&
        json_object_is_type(process, json_type_int) && json_object_get_int64(process) == 0 &&
        json_object_object_get_ex(entry, "eventMessage", &text) &&
        json_object_is_type(text, json_type_string)) {
        AUTO_FREE char *message = strdup(json_object_get_string(text));
        char *last = message ? strrchr(message, '\n') : NULL;
        if (last && text_equal(last + 1, tag)) {
            *last = '\0';
            report_denial(message, rules, sink);
        }
    }
    json_object_put(entry);
}
