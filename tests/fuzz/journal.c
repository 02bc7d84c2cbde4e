/* The input is a run's journal. Its bytes also serve as the outcomes and the write times, so that
 * no path of the journal is looked at. */
#include "base/fd.h"
#include "base/path.h"
#include "launcher/history/linux/change_set.h"
#include "launcher/history/linux/write_times.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int write_file(int folder, const char *name, const uint8_t *data, size_t size)
{
    int fd = openat(folder, name, O_RDWR | O_CREAT, 0600);
    if (fd < 0 || !fd_write_all(fd, data, size) || ftruncate(fd, (off_t)size) != 0)
        abort();
    return fd;
}

static void check_change(const struct write_times *times, const struct change_set *set,
                         const struct path_change *change)
{
    char space[PATH_MAX], above[PATH_MAX];
    const char *path = change_path(set, change, space);
    const struct path_change *parent = change_at(set, change->parent);
    const struct path_change *partner = change_at(set, change->partner);
    const struct file_state after = change_after(set, change);
    if (*path != '/' || strstr(path, "/../") ||
        (parent && !path_within(path, change_path(set, parent, above))) ||
        (partner && change_at(set, partner->partner) != change) ||
        after.mode != change->after_mode || change_before(set, change).mode != change->before_mode)
        abort();
    write_times_show_other_writer(times, path, &after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char folder[] = "/dev/shm/journal.XXXXXX";
    static bool made;
    AUTO_CHANGE_SET struct change_set set = {0};
    STORED_RUN(run);
    struct write_times times;
    struct change_counts counts;
    struct error error;
    if (!(made = made || mkdtemp(folder)) || (run.folder = open(folder, O_RDONLY)) < 0)
        abort();
    run.live = true;
    run.journal = write_file(run.folder, JOURNAL_FILE, data, size);
    close(write_file(run.folder, "outcome", data, size));
    close(write_file(run.folder, WRITE_TIMES_FILE, data, size));
    if (!journal_read_header(run.journal, &run.header, &error) ||
        !change_set_load(&set, &run, &error))
        return 0;
    if (!outcome_count(&run, false, &counts, &error) ||
        write_times_load(&times, run.folder, run.header.started) != 0)
        abort();
    for (size_t i = 0; i < set.count; i++)
        check_change(&times, &set, &set.items[i]);
    write_times_free(&times);
    return 0;
}
