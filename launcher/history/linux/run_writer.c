#include "launcher/history/linux/run_writer.h"

#include "base/fd.h"
#include "base/linux/no_links.h"
#include "launcher/history/linux/write_times.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

/* So that the size in the header is never far behind. */
#define MOST_UNREPORTED_BYTES ((uint64_t)1 << 20)
#define PARTIAL_FILE "partial"

void run_writer_init(struct run_writer *writer, int root, const char *store, uint64_t keep_ns,
                     uint32_t undoes)
{
    uint64_t now = file_time_now();
    *writer = (struct run_writer){
        root, store, {.started = now, .expires = now + keep_ns, .undoes = undoes}};
    writer->folder = writer->journal = writer->times = -1;
}

static int write_header(struct run_writer *writer, uint64_t alive)
{
    writer->header.alive = alive;
    writer->reported_bytes = writer->header.saved_bytes;
    return journal_write_header(writer->journal, &writer->header);
}

/* If this fails, the lease runs out, and later changes look like the user's. Undo spares those. */
void run_writer_renew(struct run_writer *writer)
{
    if (writer->run && write_header(writer, file_time_now() + RUN_LEASE_NS) != 0)
        writer->header.alive = 0;
}

void run_writer_end(struct run_writer *writer, bool whole)
{
    writer->header.whole = whole;
    if (writer->run)
        write_header(writer, file_time_now());
    fd_close(&writer->journal);
    fd_close(&writer->folder);
    fd_close(&writer->times);
    buffer_free(&writer->pending_times);
    buffer_free(&writer->pending);
}

/* The broker's threads have their callers' umasks, so modes are set afterwards. */
static int create_private(int folder, const char *name)
{
    AUTO_FD int fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return fd >= 0 && fchmod(fd, 0600) == 0 ? fd_take(&fd) : -1;
}

/* The lock tells readers that the run is going on. The journal gets its name only once it has a
 * header. */
static int create_journal(struct run_writer *writer, int store, const char *name)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fchmodat(store, name, 0700, 0) != 0 ||
        (writer->folder = openat(store, name, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (writer->journal = create_private(writer->folder, PARTIAL_FILE)) < 0 ||
        fcntl(writer->journal, F_OFD_SETLK, &lock) != 0)
        return errno;
    int result = write_header(writer, file_time_now() + RUN_LEASE_NS);
    if (result == 0 && renameat(writer->folder, PARTIAL_FILE, writer->folder, JOURNAL_FILE) != 0)
        result = errno;
    return result;
}

int run_writer_begin(struct run_writer *writer)
{
    const char *path = writer->store;
    struct saved_name name;
    uint32_t run;
    if (writer->run)
        return 0;
    AUTO_FD int store = open_without_links(writer->root, path, strlen(path));
    for (bool made = false; !made;) {
        if (store < 0 || getrandom(&run, sizeof run, 0) != sizeof run)
            return errno;
        name = journal_run_name(run);
        made = run && mkdirat(store, name.text, 0700) == 0;
        if (!made && run && errno != EEXIST)
            return errno;
    }
    int result = create_journal(writer, store, name.text);
    if (result != 0) {
        unlinkat(writer->folder, PARTIAL_FILE, 0);
        unlinkat(store, name.text, AT_REMOVEDIR);
        fd_close(&writer->journal);
        fd_close(&writer->folder);
        return result;
    }
    writer->run = run;
    writer->journal_size = JOURNAL_HEADER_SIZE;
    return 0;
}

/* After a failure the same bytes go to the same place again, and readers ignore a torn end. */
static int append_pending(struct run_writer *writer, int file, off_t *size, struct buffer *pending)
{
    for (size_t done = 0; done < pending->size;) {
        ssize_t count =
            pwrite(file, pending->data + done, pending->size - done, *size + (off_t)done);
        if (count < 0)
            return errno;
        done += (size_t)count;
    }
    *size += (off_t)pending->size;
    writer->header.saved_bytes += pending->size;
    buffer_truncate(pending, 0);
    return 0;
}

int run_writer_flush_times(struct run_writer *writer)
{
    struct buffer *pending = &writer->pending_times;
    if (pending->failed)
        return ENOMEM;
    if (pending->size && writer->times < 0 &&
        (writer->times = create_private(writer->folder, WRITE_TIMES_FILE)) < 0)
        return errno;
    return append_pending(writer, writer->times, &writer->times_size, pending);
}

int run_writer_flush(struct run_writer *writer)
{
    struct buffer *pending = &writer->pending;
    int result = pending->size ? run_writer_begin(writer) : 0;
    if (result == 0)
        result = append_pending(writer, writer->journal, &writer->journal_size, pending);
    if (result != 0 || (writer->run && (result = run_writer_flush_times(writer)) != 0))
        return result;
    if (writer->header.alive < file_time_now() + RUN_LEASE_NS / 2 ||
        writer->header.saved_bytes - writer->reported_bytes > MOST_UNREPORTED_BYTES)
        run_writer_renew(writer);
    return 0;
}

int run_writer_save_copy(const struct run_writer *writer, int from, const char *name, uint64_t size)
{
    AUTO_FD int to = create_private(writer->folder, PARTIAL_FILE);
    int result = to < 0 ? errno : file_copy_bytes(from, to, size);
    if (result == 0 && renameat(writer->folder, PARTIAL_FILE, writer->folder, name) != 0)
        result = errno;
    if (result != 0)
        unlinkat(writer->folder, PARTIAL_FILE, 0);
    return result;
}
