/* What picket does for a recorded run on the host. */
#include "cli/history/history.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/history/linux/project_runs.h"
#include "launcher/history/plan.h"

static bool open_folder(const char *folder, char store[PATH_MAX], struct stored_run *run,
                        struct error *error)
{
    uint32_t id;
    if (!text_copy(store, PATH_MAX, folder) || !path_up(store) ||
        !journal_parse_run(path_base(folder), &id))
        return fail(error, "%s is not the folder of a run", folder);
    return stored_run_open(run, store, id, error);
}

void history_name_run(const char *folder, const char *const *command)
{
    AUTO_BUFFER struct buffer line = {0};
    STORED_RUN(run);
    char store[PATH_MAX];
    struct error ignored; /* history_conclude_run will meet it again */
    for (size_t i = 0; command[i]; i++) {
        buffer_add_text(&line, i ? " " : "");
        text_add_shell(&line, command[i]);
    }
    if (open_folder(folder, store, &run, &ignored))
        stored_run_set_command(&run, buffer_text(&line));
}

/* A policy that records every command says nothing of those that change nothing. */
void history_conclude_run(const char *folder, const struct policy *policy, const char *program,
                          struct buffer *out)
{
    STORED_RUN(run);
    char store[PATH_MAX];
    struct change_counts counts;
    struct error error;
    if (!*folder &&
        !(policy->history.enabled.on && origin_is_flag(&policy->history.enabled.origin)))
        return;
    text_add_printable(out, program);
    if (!*folder) {
        buffer_add_text(out, ": recorded no changes\n");
        return;
    }
    if (!open_folder(folder, store, &run, &error) || !outcome_count(&run, true, &counts, &error)) {
        text_add_line(out, ": ", error.text);
        return;
    }
    buffer_printf(out, ": recorded run %s: ", path_base(folder));
    change_counts_describe(&counts, run.header.excluded, out);
    buffer_add_char(out, '\n');
    store_prune(store, history_max_size(policy), run.header.saved_bytes);
}
