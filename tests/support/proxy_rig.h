/* A proxy in the test's own process, with an origin on loopback whose two ends the test plays.
 * The policy allows 127.0.0.1 alone, and asks about 198.51.100.0/24. Every wait runs the loop. */
#pragma once

#include "proxy/proxy.h"
#include <sys/types.h>

#define RIG_ASKED_ADDRESS "198.51.100.10"

struct rig {
    struct event_base *base;
    struct ruleset *ruleset;
    struct proxy *proxy;
    struct sink sink;
    uint16_t proxy_port, origin_port;
    int origin;
    int ends[32]; /* closed at the end */
    size_t end_count;

    struct buffer records; /* a line each: "allowed|denied ACTION STATUS HOST" */
    sink_answer *answer;   /* of the open question */
    void *answer_argument;
};

/* For cmocka's setup and teardown. */
int rig_open(void **state);
int rig_close(void **state);

void rig_turn(struct rig *rig);
void rig_idle(struct rig *rig, unsigned ms);
int rig_connect(struct rig *rig, uint16_t port);
int rig_accept(struct rig *rig);
/* A client that has sent CONNECT for the origin's port on that host. */
int rig_request(struct rig *rig, const char *host, const char *fields);
void rig_tunnel(struct rig *rig, int *near, int *far);
void rig_send(int fd, const void *bytes, size_t size);
/* As recv, but it waits. */
ssize_t rig_receive(struct rig *rig, int fd, void *bytes, size_t size);
void rig_expect(struct rig *rig, int fd, const void *bytes, size_t size);
unsigned rig_status(struct rig *rig, int fd);
void rig_expect_reset(struct rig *rig, int fd);
