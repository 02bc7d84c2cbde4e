#include "launcher/history/linux/file_state.h"

#include "base/fd.h"
#include "base/linux/no_links.h"
#include "base/table.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

/* What a user namespace shows for a group that it does not map. */
#define FILE_UNSEEN_GROUP 65534
#define COPY_CHUNK ((size_t)1 << 30)
#define COMPARE_CHUNK 32768
/* An ACL has a version of 4 bytes, then entries of 8, whose second half is a user's or group's ID.
 */
#define ACL_HEADER_SIZE 4
#define ACL_ENTRY_SIZE 8

static bool is_acl(const char *key)
{
    return text_starts(key, "system.posix_acl_");
}

/* The others belong to the system, and the command can't set them. */
static bool is_users_attribute(const char *key)
{
    return text_starts(key, "user.") || is_acl(key);
}

/* A sum, since the order of attributes means nothing. The IDs in an ACL are left out, because the
 * sandbox's user namespace can't see them. */
static uint64_t digest_attribute(const char *key, const char *value, size_t size)
{
    uint64_t digest = table_hash(key, strlen(key));
    if (!is_acl(key))
        return digest * 31 + table_hash(value, size) * (digest | 1);
    for (size_t at = ACL_HEADER_SIZE; at + ACL_ENTRY_SIZE <= size; at += ACL_ENTRY_SIZE)
        digest = digest * 31 + table_hash(value + at, ACL_ENTRY_SIZE / 2);
    return digest;
}

static int read_attributes(const char *path, struct buffer *extra, uint64_t *digest)
{
    ssize_t length = llistxattr(path, NULL, 0);
    if (length <= 0)
        return length == 0 || errno == ENOTSUP || errno == ENOENT ? 0 : errno;
    AUTO_FREE char *keys = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!keys || (length = llistxattr(path, keys, XATTR_LIST_MAX)) < 0)
        return errno;
    char *value = keys + XATTR_LIST_MAX;
    for (const char *key = keys; key < keys + length; key += strlen(key) + 1) {
        if (!is_users_attribute(key))
            continue;
        ssize_t size = lgetxattr(path, key, value, XATTR_SIZE_MAX);
        buffer_add_string(extra, key);
        buffer_add_u8(extra, size >= 0);
        buffer_add_blob(extra, value, size < 0 ? 0 : (size_t)size);
        *digest += digest_attribute(key, value, size < 0 ? 0 : (size_t)size);
    }
    return extra->failed ? ENOMEM : 0;
}

static int read_extra(int folder, const char *name, struct file_state *state, struct buffer *extra)
{
    char text[PATH_MAX];
    if (!S_ISLNK(state->mode)) {
        text_format(text, sizeof text, "/proc/self/fd/%d/%s", folder, name);
        return read_attributes(text, extra, &state->digest);
    }
    ssize_t length = readlinkat(folder, name, text, sizeof text);
    if (length < 0)
        return errno;
    buffer_add(extra, text, (size_t)length);
    state->digest = table_hash(text, (size_t)length);
    return extra->failed ? ENOMEM : 0;
}

static uint64_t in_nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

int file_state_read(int folder, const char *name, struct file_state *state, struct buffer *extra)
{
    struct statx status;
    *state = (struct file_state){0};
    if (extra)
        buffer_truncate(extra, 0);
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return errno == ENOENT ? 0 : errno;
    *state = (struct file_state){
        .mode = status.stx_mode,
        .group = status.stx_gid,
        .links = status.stx_nlink,
        .size = status.stx_size,
        .modified = {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec},
        .id = {(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino,
               status.stx_mask & STATX_BTIME ? in_nanoseconds(status.stx_btime) : 0},
        .changed = in_nanoseconds(status.stx_ctime),
    };
    return extra ? read_extra(folder, name, state, extra) : 0;
}

void file_state_encode(const struct file_state *state, struct buffer *out)
{
    buffer_add_u32(out, state->mode);
    buffer_add_u32(out, state->group);
    buffer_add_u32(out, state->links);
    buffer_add_u64(out, state->size);
    buffer_add_u64(out, (uint64_t)state->modified.tv_sec);
    buffer_add_u32(out, (uint32_t)state->modified.tv_nsec);
    buffer_add_u64(out, state->id.device);
    buffer_add_u64(out, state->id.inode);
    buffer_add_u64(out, state->id.born);
    buffer_add_u64(out, state->digest);
}

void file_state_decode(struct file_state *state, struct cursor *in)
{
    state->mode = cursor_u32(in);
    state->group = cursor_u32(in);
    state->links = cursor_u32(in);
    state->size = cursor_u64(in);
    state->modified.tv_sec = (time_t)cursor_u64(in);
    state->modified.tv_nsec = cursor_u32(in);
    state->id.device = cursor_u64(in);
    state->id.inode = cursor_u64(in);
    state->id.born = cursor_u64(in);
    state->digest = cursor_u64(in);
    state->changed = 0;
}

bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
    return a->device == b->device && a->inode == b->inode && a->born == b->born;
}

bool file_state_same_time(const struct file_state *a, const struct file_state *b)
{
    return a->modified.tv_sec == b->modified.tv_sec && a->modified.tv_nsec == b->modified.tv_nsec;
}

bool file_state_equal(const struct file_state *a, const struct file_state *b)
{
    return a->mode == b->mode && a->digest == b->digest &&
           (S_ISDIR(a->mode) || (a->size == b->size && file_state_same_time(a, b)));
}

int file_set_mode(int file, mode_t mode)
{
    if (fchmod(file, mode & ALLPERMS) == 0)
        return 0;
    struct descriptor_name name = own_descriptor_name(file);
    return errno == EBADF && chmod(name.text, mode & ALLPERMS) == 0 ? 0 : errno;
}

int file_set_time(int file, const struct file_state *state)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, state->modified};
    return utimensat(file, "", times, AT_EMPTY_PATH) == 0 ? 0 : errno;
}

static bool lists_attribute(struct cursor extra, const char *wanted)
{
    while (extra.left && !extra.failed) {
        if (text_equal(cursor_string(&extra), wanted))
            return true;
        cursor_u8(&extra);
        cursor_blob(&extra);
    }
    return false;
}

static int remove_other_attributes(const char *path, struct cursor extra)
{
    AUTO_FREE char *keys = malloc(XATTR_LIST_MAX);
    ssize_t length = keys ? listxattr(path, keys, XATTR_LIST_MAX) : -1;
    if (length < 0)
        return errno == ENOTSUP ? 0 : errno;
    for (const char *key = keys; key < keys + length; key += strlen(key) + 1)
        if (is_users_attribute(key) && !lists_attribute(extra, key) && removexattr(path, key) != 0)
            return errno;
    return 0;
}

/* An ACL that names somebody whom the sandbox couldn't see is invalid, and so is left out. */
static int write_attributes(int file, mode_t mode, struct cursor extra)
{
    struct descriptor_name name = own_descriptor_name(file);
    int result = mode & S_IWUSR ? 0 : file_set_mode(file, mode | S_IWUSR);
    if (result != 0 || (result = remove_other_attributes(name.text, extra)) != 0)
        return result;
    for (int acls = 0; acls <= 1; acls++) { /* last, since an ACL sets the mode */
        for (struct cursor in = extra; in.left;) {
            const char *key = cursor_string(&in);
            bool known = cursor_u8(&in);
            struct cursor value = cursor_blob(&in);
            if (in.failed || !key)
                return EBADMSG;
            if (known && is_acl(key) == acls &&
                setxattr(name.text, key, value.at, value.left, 0) != 0 &&
                !(acls && errno == EINVAL))
                return errno;
        }
    }
    return 0;
}

/* The group may be one that the user has no right to give. The file then keeps its own. */
int file_state_apply(int file, const struct file_state *state, struct cursor extra)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (status.st_gid != state->group && state->group != FILE_UNSEEN_GROUP &&
        fchownat(file, "", (uid_t)-1, state->group, AT_EMPTY_PATH) != 0 && errno != EPERM &&
        errno != EINVAL)
        return errno;
    if (S_ISLNK(status.st_mode))
        return 0;
    struct descriptor_name name = own_descriptor_name(file);
    ssize_t listed = flistxattr(file, NULL, 0);
    if (listed < 0 && errno == EBADF)
        listed = listxattr(name.text, NULL, 0);
    bool has_attributes = extra.left || listed > 0;
    int result = has_attributes ? write_attributes(file, status.st_mode, extra) : 0;
    if (result != 0 || (!has_attributes && status.st_mode == state->mode))
        return result;
    return file_set_mode(file, state->mode);
}

int file_open_as_owner(int folder, const char *name, int access)
{
    const int plain = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct stat status;
    int fd = openat(folder, name, plain | O_NOFOLLOW);
    if (fd >= 0 || errno != EACCES)
        return fd;
    AUTO_FD int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        file_set_mode(file, status.st_mode | (access == O_RDONLY ? S_IRUSR : S_IWUSR)) != 0) {
        errno = EACCES;
        return -1;
    }
    struct descriptor_name own = own_descriptor_name(file);
    AUTO_FD int opened = open(own.text, plain);
    int cause = errno, result = file_set_mode(file, status.st_mode);
    errno = result ? result : cause;
    return result ? -1 : fd_take(&opened);
}

/* copy_file_range works within one filesystem, and sendfile between any two. */
int file_copy_bytes(int from, int to, uint64_t size)
{
    for (bool within = true; size;) {
        size_t chunk = size < COPY_CHUNK ? (size_t)size : COPY_CHUNK;
        ssize_t count = within ? copy_file_range(from, NULL, to, NULL, chunk, 0)
                               : sendfile(to, from, NULL, chunk);
        if (count <= 0 && !within)
            return count < 0 ? errno : 0;
        within &= count > 0;
        size -= count > 0 ? (uint64_t)count : 0;
    }
    return 0;
}

bool file_same_bytes(int folder, const char *name, int other_folder, const char *other_name)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    char bytes[COMPARE_CHUNK], other_bytes[COMPARE_CHUNK];
    struct stat status, other_status;
    AUTO_FD int one = openat(folder, name, flags);
    AUTO_FD int other = one < 0 ? -1 : openat(other_folder, other_name, flags);
    if (other < 0 || fstat(one, &status) != 0 || fstat(other, &other_status) != 0 ||
        status.st_size != other_status.st_size)
        return false;
    for (;;) {
        ssize_t count = read(one, bytes, sizeof bytes);
        if (count <= 0)
            return count == 0;
        if (read(other, other_bytes, (size_t)count) != count ||
            memcmp(bytes, other_bytes, (size_t)count) != 0)
            return false;
    }
}

uint64_t file_time_now(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}
