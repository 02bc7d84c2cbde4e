/* path_swap text|link|folder|descriptor ROUNDS: in a folder that holds `kept/.env` and `free`, one
 * thread keeps changing what a path stands for while another writes through it in every way. Prints
 * how many calls were done and how many refused. With `descriptor`, standard input is the file that
 * must not change. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SWAPPED_FD 100

struct swap_race {
    volatile char path[32];
    bool (*swap)(struct swap_race *, bool to_kept);
    int own_file;
    atomic_bool over;
    atomic_uint swaps;
    unsigned done, refused;
};

static void set_path(struct swap_race *race, const char *text)
{
    for (size_t i = 0; i <= strlen(text); i++)
        race->path[i] = text[i];
}

/* Both kinds of allowed path take a turn: one that the broker writes, and one that it lets go. */
static bool swap_text(struct swap_race *race, bool to_kept)
{
    set_path(race, to_kept ? "kept/.env" : race->swaps % 4 < 2 ? "free/file" : "/tmp/file");
    return true;
}

static bool replace_link(const char *target, const char *spare, const char *path)
{
    return symlink(target, spare) == 0 && rename(spare, path) == 0;
}

static bool swap_link(struct swap_race *race, bool to_kept)
{
    (void)race;
    return replace_link(to_kept ? "../kept/.env" : "file", "free/spare", "free/link");
}

/* The name `.env` is allowed in one folder and denied in the other. */
static bool swap_folder(struct swap_race *race, bool to_kept)
{
    (void)race;
    return replace_link(to_kept ? "../kept" : ".", "free/spare", "free/folder");
}

static bool swap_descriptor(struct swap_race *race, bool to_kept)
{
    return dup2(to_kept ? STDIN_FILENO : race->own_file, SWAPPED_FD) == SWAPPED_FD;
}

static void *keep_swapping(void *argument)
{
    struct swap_race *race = argument;
    while (!race->over) {
        if (!race->swap(race, race->swaps % 2)) {
            perror("swap");
            exit(1);
        }
        race->swaps++;
        sched_yield();
    }
    return NULL;
}

static void count(struct swap_race *race, bool done)
{
    race->done += done;
    race->refused += !done;
}

static void write_every_way(struct swap_race *race)
{
    const char *path = (const char *)race->path;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    count(race, fd >= 0 && write(fd, "changed", 7) == 7);
    if (fd >= 0)
        close(fd);
    count(race, truncate(path, 1) == 0);
    count(race, chmod(path, 0666) == 0);
    count(race, utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
    count(race, linkat(AT_FDCWD, path, AT_FDCWD, "free/twin", AT_SYMLINK_FOLLOW) == 0 &&
                    truncate("free/twin", 2) == 0);
    unlink("free/twin");
    if (race->swap == swap_descriptor)
        count(race, fchmod(SWAPPED_FD, 0666) == 0);
    else if (race->swap != swap_link)
        count(race, (race->done % 2 ? unlink(path) : rename(path, "free/moved")) == 0);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name, *path;
        bool (*swap)(struct swap_race *, bool);
    } ways[] = {{"text", "free/file", swap_text},
                {"link", "free/link", swap_link},
                {"folder", "free/folder/.env", swap_folder},
                {"descriptor", "/dev/fd/100", swap_descriptor}};
    struct swap_race race = {.own_file = open("free/own", O_RDWR | O_CREAT, 0644)};
    pthread_t swapper;
    for (size_t i = 0; count == 3 && i < sizeof ways / sizeof ways[0]; i++) {
        if (strcmp(ways[i].name, arguments[1]) == 0) {
            set_path(&race, ways[i].path);
            race.swap = ways[i].swap;
        }
    }
    if (!race.swap || pthread_create(&swapper, NULL, keep_swapping, &race) != 0)
        return 2;
    /* On a busy machine the rounds go on until the other thread has had as many turns. */
    unsigned long rounds = strtoul(arguments[2], NULL, 10);
    for (unsigned long round = 0; round < rounds || race.swaps < rounds / 10; round++)
        write_every_way(&race);
    race.over = true;
    pthread_join(swapper, NULL);
    printf("%u %u\n", race.done, race.refused);
    return 0;
}
