#include "launcher/limit_text.h"

#include "base/text.h"
#include <inttypes.h>
#include <signal.h>

struct limit {
    const char *name;
    const struct opt_u64 *amount;
    bool is_size;
    bool met;
    const char *text;
};

static void add_limit(const struct limit *limit, struct buffer *out)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    uint64_t value = limit->amount->value;
    size_t unit = 0;
    for (; limit->is_size && value % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    buffer_printf(out, "limits.%s (%" PRIu64 "%s)", limit->name, value, units[unit]);
}

void limits_explain_end(const struct policy_limits *limits, const struct sandbox_end *end,
                        bool timed_out, char *out, size_t size)
{
    /* These test the exit status, because a shell reports its child's signal as 128 + n. */
    const struct limit causes[] = {
        {"wallSeconds", &limits->wall_seconds, false, timed_out, "ended the command"},
        {"cpuSeconds", &limits->cpu_seconds, false, end->status == 128 + SIGXCPU,
         "ended the command"},
        {"fileSize", &limits->file_size, true, end->status == 128 + SIGXFSZ, "ended the command"},
        {"memory", &limits->memory, true, end->out_of_memory,
         "was reached, and the sandbox's cgroup ended a process"},
        {"processes", &limits->processes, false, end->out_of_processes, "was reached"},
        {"tmpSize", &limits->tmp_size, true, end->out_of_tmp, "was reached: /tmp is full"},
        {"cpuSeconds", &limits->cpu_seconds, false, end->signal == SIGKILL,
         "may have ended the command"},
        {"memory", &limits->memory, true, !end->memory_total,
         "may be why the command failed; it is an rlimit on each process"},
    };
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; (timed_out || end->status) && !text.size && i < COUNT_OF(causes); i++) {
        if (!causes[i].amount->value || !causes[i].met)
            continue;
        add_limit(&causes[i], &text);
        buffer_printf(&text, " %s", causes[i].text);
    }
    text_copy(out, size, buffer_text(&text));
}

void limits_describe(const struct policy_limits *limits, const char *memory_method,
                     const char *processes_method, const char *tmp_method, struct buffer *out)
{
    const struct limit rows[] = {
        {"memory", &limits->memory, true, .text = memory_method},
        {"processes", &limits->processes, false, .text = processes_method},
        {"cpuSeconds", &limits->cpu_seconds, false, .text = "for each process, by an rlimit"},
        {"wallSeconds", &limits->wall_seconds, false, .text = "for the run, by a timer"},
        {"fileSize", &limits->file_size, true, .text = "for each file, by an rlimit"},
        {"tmpSize", &limits->tmp_size, true, .text = tmp_method},
    };
    size_t start = out->size;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!rows[i].amount->value)
            continue;
        add_limit(&rows[i], out);
        buffer_printf(out, ": %s\n", rows[i].text);
    }
    if (out->size == start)
        buffer_add_text(out, "none\n");
}
