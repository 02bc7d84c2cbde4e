#include "launcher/linux/memfd.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_NOEXEC_SEAL 0x8U
#define MFD_EXEC 0x10U
#endif

/* mk/init.mk tells the assembler where the files are. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "init_image_start:\n"
        ".incbin \"picket-init\"\n"
        "init_image_end:\n"
        ".balign 16\n"
        "proxy_image_start:\n"
        ".incbin \"picket-net\"\n"
        "proxy_image_end:\n"
        ".balign 16\n"
        "gateway_image_start:\n"
        ".incbin \"picket-ssh\"\n"
        "gateway_image_end:\n"
        ".popsection\n");
extern const char init_image_start[] __attribute__((visibility("hidden")));
extern const char init_image_end[] __attribute__((visibility("hidden")));
extern const char proxy_image_start[] __attribute__((visibility("hidden")));
extern const char proxy_image_end[] __attribute__((visibility("hidden")));
extern const char gateway_image_start[] __attribute__((visibility("hidden")));
extern const char gateway_image_end[] __attribute__((visibility("hidden")));

static int in_memory(unsigned kind)
{
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    int fd = memfd_create("sandbox", flags | kind);
    return fd < 0 && errno == EINVAL ? memfd_create("sandbox", flags) : fd; /* before Linux 6.3 */
}

static bool fill_and_seal(int fd, const void *bytes, size_t size)
{
    return fd_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0 &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0;
}

static size_t image_size(const char *start, const char *end)
{
    return (size_t)((uintptr_t)end - (uintptr_t)start);
}

/* The file is reopened read-only, because one that is open for writing can't be executed. */
static int in_folder(const char *folder, const void *bytes, size_t size)
{
    AUTO_FD int fd = open(folder, O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0500);
    struct statvfs mount;
    char path[64];
    if (fd < 0 || fstatvfs(fd, &mount) != 0 || (mount.f_flag & ST_NOEXEC) ||
        !fd_write_all(fd, bytes, size) || fchmod(fd, 0500) != 0)
        return -1;
    text_format(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int memfd_from_data(const void *bytes, size_t size, struct error *error)
{
    AUTO_FD int fd = in_memory(MFD_NOEXEC_SEAL);
    if (fd >= 0 && fill_and_seal(fd, bytes, size))
        return fd_take(&fd);
    error_set_errno(error, "can't make a file in memory for the sandbox");
    return -1;
}

int memfd_writable(struct error *error)
{
    int fd = in_memory(MFD_NOEXEC_SEAL);
    if (fd < 0)
        error_set_errno(error, "can't make a file in memory for the sandbox");
    return fd;
}

/* vm.memfd_noexec=2 forbids an executable memfd. The fallback, an O_TMPFILE, is filled at once. */
static int begin_program(const char *start, const char *end, struct error *error)
{
    const char *folders[] = {getenv("XDG_RUNTIME_DIR"), "/dev/shm", "/tmp", "/var/tmp",
                             getenv("HOME")};
    int fd = in_memory(MFD_EXEC);
    for (size_t i = 0; fd < 0 && i < COUNT_OF(folders); i++)
        if (folders[i])
            fd = in_folder(folders[i], start, image_size(start, end));
    if (fd < 0)
        error_set(error, "the sandbox's init can't be run from memory, nor from $XDG_RUNTIME_DIR, "
                         "/dev/shm, /tmp, /var/tmp or $HOME; make one of them writable and mount "
                         "it without noexec");
    return fd;
}

static bool finish_program(int fd, const char *name, const char *start, const char *end,
                           struct error *error)
{
    struct stat status;
    return (fstat(fd, &status) == 0 &&
            (status.st_size || fill_and_seal(fd, start, image_size(start, end)))) ||
           fail_errno(error, "can't write the sandbox's %s to memory", name);
}

int memfd_of_init_begin(struct error *error)
{
    return begin_program(init_image_start, init_image_end, error);
}

bool memfd_of_init_finish(int fd, struct error *error)
{
    return finish_program(fd, "init", init_image_start, init_image_end, error);
}

static int make_program(const char *name, const char *start, const char *end, struct error *error)
{
    AUTO_FD int fd = begin_program(start, end, error);
    return fd >= 0 && finish_program(fd, name, start, end, error) ? fd_take(&fd) : -1;
}

int memfd_of_proxy(struct error *error)
{
    return make_program("proxy", proxy_image_start, proxy_image_end, error);
}

int memfd_of_gateway(struct error *error)
{
    return make_program("SSH gateway", gateway_image_start, gateway_image_end, error);
}

int memfd_of_init(struct error *error)
{
    AUTO_FD int fd = memfd_of_init_begin(error);
    return fd >= 0 && memfd_of_init_finish(fd, error) ? fd_take(&fd) : -1;
}
