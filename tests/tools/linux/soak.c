/* soak ADDRESS:PORT COUNT: makes so many connections through a proxy, most of them well behaved and
 * checked byte for byte, and fails if any gets the wrong outcome. The mix is seeded. The proxy must
 * allow origin.test and unresolved.test, whose look-up gets no answer, and deny denied.test. */
#include "tests/tools/linux/load_route.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>

enum {
    THREADS = 24,
    PARKED = 8,
    LONG_SOAK = 1000, /* connections of one thread */
    LARGEST = 1 << 20,
};

struct player {
    pthread_t thread;
    char url[2][64]; /* for HTTP and for SOCKS5 */
    unsigned seed;
    unsigned long count, failures;
    int parked[PARKED]; /* stalled connections, each closed when its place is needed */
    size_t next_parked;
    char sent[LARGEST], received[LARGEST];
};

static unsigned draw(struct player *player, unsigned below)
{
    return (unsigned)rand_r(&player->seed) % below;
}

static struct route any_route(struct player *player, const char *name)
{
    return route_to(name, player->url[draw(player, 2)]);
}

static bool open_tunnel(struct player *player, int fd)
{
    struct route route = any_route(player, ORIGIN_NAME);
    return route_handshake(&route, fd) == HANDSHAKE_DONE;
}

static bool park(struct player *player, int fd)
{
    int *context = &player->parked[player->next_parked++ % PARKED];
    if (*context > 0)
        close(*context);
    *context = dup(fd);
    return true;
}

/* A slow reader reads only when it can't write, and a little at a time. */
static bool echo(struct player *player, int fd, size_t size, size_t sip)
{
    size_t sent = 0, received = 0;
    (void)snprintf(player->sent, 32, "C%08zx.%08x", size, draw(player, UINT32_MAX));
    while (received < size) {
        ssize_t put = sent < size ? send(fd, player->sent + sent, size - sent, MSG_DONTWAIT) : 0;
        if (put < 0 && errno != EAGAIN)
            return false;
        sent += put > 0 ? (size_t)put : 0;
        if (sip < size)
            poll(NULL, 0, 1);
        ssize_t got =
            recv(fd, player->received + received, size - received < sip ? size - received : sip, 0);
        if (got <= 0)
            return false;
        received += (size_t)got;
    }
    return memcmp(player->sent, player->received, size) == 0 &&
           recv(fd, player->received, 1, 0) == 0;
}

static bool short_echo(struct player *player, int fd)
{
    return open_tunnel(player, fd) && echo(player, fd, 32 + draw(player, 4096), LARGEST);
}

static bool slow_reader(struct player *player, int fd)
{
    return open_tunnel(player, fd) &&
           echo(player, fd, LARGEST - draw(player, LARGEST / 2), 32 << 10);
}

static bool stalled_reader(struct player *player, int fd)
{
    player->sent[0] = 'E';
    return open_tunnel(player, fd) && send(fd, player->sent, LARGEST, MSG_DONTWAIT) > 0 &&
           park(player, fd);
}

static bool stalled_handshake(struct player *player, int fd)
{
    struct route route = any_route(player, ORIGIN_NAME);
    return send(fd, route.turns[0].request, route.turns[0].size - 1, 0) > 0 && park(player, fd);
}

static bool end_by_reset(int fd)
{
    const struct linger at_once = {1, 0};
    return !setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

static bool client_reset(struct player *player, int fd)
{
    return open_tunnel(player, fd) && send(fd, "Eabandoned", 10, 0) > 0 && end_by_reset(fd);
}

static bool origin_reset(struct player *player, int fd)
{
    return open_tunnel(player, fd) && send(fd, "R", 1, 0) == 1 &&
           recv(fd, player->received, 1, 0) == 1 && recv(fd, player->received, 1, 0) < 0 &&
           errno == ECONNRESET;
}

static bool denied(struct player *player, int fd)
{
    struct route route = any_route(player, "denied.test");
    return route_handshake(&route, fd) == HANDSHAKE_REFUSED;
}

/* A reset cancels the look-up. Otherwise it runs out of time, which only a long soak can wait for.
 */
static bool unresolved(struct player *player, int fd)
{
    if ((player->count < LONG_SOAK || draw(player, 2)) && !end_by_reset(fd))
        return false;
    struct route route = route_to("unresolved.test", player->url[0]);
    return send(fd, route.turns[0].request, route.turns[0].size, 0) > 0 && park(player, fd);
}

static bool answers(struct player *player, int fd, const char *request, const char *status)
{
    return send(fd, request, strlen(request), 0) > 0 &&
           recv(fd, player->received, LARGEST, MSG_WAITALL) > 12 &&
           memcmp(player->received + strlen("HTTP/1.1 "), status, 3) == 0;
}

static bool plain_http(struct player *player, int fd)
{
    return answers(player, fd, "GET http://origin.test:9001/ HTTP/1.1\r\nConnection: close\r\n\r\n",
                   "200");
}

static bool malformed(struct player *player, int fd)
{
    return answers(player, fd, "GET nonsense\r\n\r\n", "400");
}

static const struct behaviour {
    const char *name;
    unsigned per_thousand;
    bool (*play)(struct player *player, int fd);
} behaviours[] = {
    {"short echo", 850, short_echo},
    {"plain HTTP", 60, plain_http},
    {"denied", 20, denied},
    {"client reset", 20, client_reset},
    {"origin reset", 20, origin_reset},
    {"malformed", 10, malformed},
    {"stalled handshake", 10, stalled_handshake},
    {"unresolved", 5, unresolved},
    {"slow reader", 3, slow_reader},
    {"stalled reader", 2, stalled_reader},
};

static void *play(void *argument)
{
    struct player *player = argument;
    const struct route route = route_to(ORIGIN_NAME, player->url[0]);
    for (size_t i = 0; i < LARGEST; i++)
        player->sent[i] = (char)rand_r(&player->seed);
    for (unsigned long i = 0; i < player->count && player->failures < 10; i++) {
        const struct behaviour *behaviour = behaviours;
        for (unsigned lot = draw(player, 1000); lot >= behaviour->per_thousand; behaviour++)
            lot -= behaviour->per_thousand;
        int fd = route_connect(&route);
        if (fd < 0 || !behaviour->play(player, fd)) {
            warn("%s went wrong", behaviour->name);
            player->failures++;
        }
        close(fd);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    static struct player players[THREADS];
    unsigned long failures = 0;
    if (count != 3)
        errx(2, "usage: soak ADDRESS:PORT COUNT");
    unsigned long total = strtoul(arguments[2], NULL, 10);
    prepare_process();
    for (unsigned i = 0; i < THREADS; i++) {
        struct player *player = &players[i];
        player->seed = i + 1;
        player->count = total / THREADS + (i < total % THREADS);
        (void)snprintf(player->url[0], sizeof player->url[0], "http://%s", arguments[1]);
        (void)snprintf(player->url[1], sizeof player->url[1], "socks5h://%s", arguments[1]);
        if (pthread_create(&player->thread, NULL, play, player))
            errx(1, "can't start a thread");
    }
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(players[i].thread, NULL);
        failures += players[i].failures;
    }
    return failures != 0;
}
