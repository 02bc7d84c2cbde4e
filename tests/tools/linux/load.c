/* load MODE URL AMOUNT: one measurement against load_origin. It prints the result, then the number
 * of failures.
 *
 *   bulk SECONDS      MB/s of one stream
 *   tunnels SECONDS   tunnels per second, 16 at a time, each with one 64-byte round trip
 *   threads SECONDS   the same from 16 threads that block, where the client closes first
 *   latency COUNT     median microseconds of a 64-byte round trip
 *   idle COUNT        opens so many tunnels, uses each once, and holds them until its input ends
 */
#include "tests/tools/linux/load_route.h"
#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>

enum {
    MESSAGE_SIZE = 64,
    AT_A_TIME = 16,
};

static int open_tunnel(const struct route *route)
{
    int fd = route_connect(route);
    if (route_handshake(route, fd) != HANDSHAKE_DONE)
        err(1, "can't open a tunnel");
    return fd;
}

static void round_trip(int fd)
{
    char bytes[MESSAGE_SIZE] = "E";
    if (send(fd, bytes, sizeof bytes, 0) < 0 ||
        recv(fd, bytes, sizeof bytes, MSG_WAITALL) != sizeof bytes)
        err(1, "no echo");
}

static void bulk(const struct route *route, double duration)
{
    static char bytes[1 << 20];
    int fd = open_tunnel(route);
    double start = seconds(), total = 0;
    if (send(fd, "B", 1, 0) < 0)
        err(1, "send");
    while (seconds() - start < duration) {
        ssize_t got = recv(fd, bytes, sizeof bytes, 0);
        if (got <= 0)
            err(1, "the stream ended");
        total += (double)got;
    }
    printf("%.0f 0\n", total / 1e6 / (seconds() - start));
}

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void latency(const struct route *route, double amount)
{
    size_t count = (size_t)amount;
    double *times = calloc(count, sizeof *times);
    int fd = open_tunnel(route);
    if (!times)
        err(1, "calloc");
    for (size_t i = 0; i < count; i++) {
        double start = seconds();
        round_trip(fd);
        times[i] = seconds() - start;
    }
    qsort(times, count, sizeof *times, compare);
    printf("%.2f 0\n", times[count / 2] * 1e6);
    free(times);
}

static void idle(const struct route *route, double amount)
{
    for (size_t i = 0; i < (size_t)amount; i++)
        round_trip(open_tunnel(route));
    printf("%.0f 0\n", amount);
    if (fflush(stdout) == 0)
        while (getchar() != EOF)
            continue;
}

/* One of the tunnels in progress. After the handshake's turns comes the echo, which the origin
 * ends. */
struct load_attempt {
    int fd;
    size_t turn, size;
    char reply[1024];
};

static bool take_turn(const struct route *route, struct load_attempt *attempt)
{
    static const char message[MESSAGE_SIZE] = "C00000040.";
    const struct turn *turn =
        attempt->turn < route->turn_count ? &route->turns[attempt->turn] : NULL;
    attempt->size = 0;
    return send(attempt->fd, turn ? turn->request : message, turn ? turn->size : MESSAGE_SIZE, 0) >
           0;
}

/* On loopback, connect finishes at once. */
static bool begin(const struct route *route, int poller, struct load_attempt *attempt)
{
    struct epoll_event event = {EPOLLIN, {.ptr = attempt}};
    attempt->fd = socket(AF_INET, SOCK_STREAM, 0);
    attempt->turn = 0;
    return !connect(attempt->fd, (const struct sockaddr *)&route->first_hop,
                    sizeof route->first_hop) &&
           take_turn(route, attempt) && !epoll_ctl(poller, EPOLL_CTL_ADD, attempt->fd, &event);
}

enum load_progress {
    GOING,
    SUCCEEDED,
    FAILED
};

static enum load_progress advance(const struct route *route, struct load_attempt *attempt)
{
    ssize_t got = recv(attempt->fd, attempt->reply + attempt->size,
                       sizeof attempt->reply - 1 - attempt->size, 0);
    bool echoing = attempt->turn == route->turn_count;
    if (got <= 0)
        return !got && echoing && attempt->size == MESSAGE_SIZE ? SUCCEEDED : FAILED;
    attempt->size += (size_t)got;
    attempt->reply[attempt->size] = '\0';
    if (echoing || !reply_is_whole(&route->turns[attempt->turn], attempt->reply, attempt->size))
        return GOING;
    bool good = reply_is_good(&route->turns[attempt->turn++], attempt->reply);
    return good && take_turn(route, attempt) ? GOING : FAILED;
}

static void tunnels(const struct route *route, double duration)
{
    struct load_attempt attempts[AT_A_TIME];
    struct epoll_event events[AT_A_TIME];
    unsigned long counts[FAILED + 1] = {0}, going = AT_A_TIME;
    int poller = epoll_create1(0), ready = 1;
    double start = seconds(), end = start;
    for (size_t i = 0; i < AT_A_TIME; i++)
        if (!begin(route, poller, &attempts[i]))
            err(1, "can't connect");
    while (going && (ready = epoll_wait(poller, events, AT_A_TIME, 5000)) > 0) {
        for (int i = 0; i < ready; i++) {
            struct load_attempt *attempt = events[i].data.ptr;
            enum load_progress progress = advance(route, attempt);
            if (progress == GOING)
                continue;
            counts[progress]++;
            close(attempt->fd);
            end = seconds();
            if (end - start >= duration)
                going--;
            else if (!begin(route, poller, attempt))
                err(1, "can't connect");
        }
    }
    printf("%.0f %lu\n", (double)counts[SUCCEEDED] / (end - start), counts[FAILED] + going);
}

/* One thread of `threads`. */
struct load_thread {
    pthread_t id;
    const struct route *route;
    double end;
    unsigned long succeeded, failed;
};

static void *open_and_close(void *argument)
{
    struct load_thread *thread = argument;
    while (seconds() < thread->end) {
        char bytes[MESSAGE_SIZE] = "E";
        int fd = route_connect(thread->route);
        if (route_handshake(thread->route, fd) == HANDSHAKE_DONE &&
            send(fd, bytes, sizeof bytes, 0) > 0 &&
            recv(fd, bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes)
            thread->succeeded++;
        else
            thread->failed++;
        close(fd);
    }
    return NULL;
}

static void threads(const struct route *route, double duration)
{
    struct load_thread all[AT_A_TIME];
    unsigned long succeeded = 0, failed = 0;
    double start = seconds();
    for (size_t i = 0; i < AT_A_TIME; i++) {
        all[i] = (struct load_thread){.route = route, .end = start + duration};
        if (pthread_create(&all[i].id, NULL, open_and_close, &all[i]))
            errx(1, "can't start a thread");
    }
    for (size_t i = 0; i < AT_A_TIME; i++) {
        pthread_join(all[i].id, NULL);
        succeeded += all[i].succeeded;
        failed += all[i].failed;
    }
    printf("%.0f %lu\n", (double)succeeded / (seconds() - start), failed);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(const struct route *route, double amount);
    } modes[] = {{"bulk", bulk},
                 {"tunnels", tunnels},
                 {"threads", threads},
                 {"latency", latency},
                 {"idle", idle}};
    prepare_process();
    for (size_t i = 0; count == 4 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            struct route route = route_to(ORIGIN_NAME, arguments[2]);
            modes[i].run(&route, strtod(arguments[3], NULL));
            return 0;
        }
    }
    errx(2, "usage: load bulk|tunnels|threads|latency|idle URL AMOUNT");
}
