/* Hosts and addresses in canonical form. Only these functions create them, so two spellings of one
 * host compare equal wherever they came from. They are plain values, with nothing to free. */
#pragma once

#include "base/error.h"
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#define HOST_TEXT_SIZE 254
#define ADDRESS_TEXT_SIZE 46
#define ENDPOINT_TEXT_SIZE (HOST_TEXT_SIZE + 8) /* brackets, a colon and a port */

/* An IPv4-mapped IPv6 address is held as IPv4. */
struct address {
    sa_family_t family; /* AF_INET uses the first four bytes; the rest are zero */
    uint8_t bytes[16];
};

struct host {
    bool is_address;
    struct address address;
    char text[HOST_TEXT_SIZE]; /* lower-case ASCII with no final dot, or a bare address */
};

struct endpoint {
    struct host host;
    uint16_t port;
};

/* The address functions need only libc, so the init can use them. `port` may be NULL. */
bool address_from_socket(struct address *address, uint16_t *port, const struct sockaddr *from);
socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *to);
void address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE]);
bool address_is_loopback(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);
/* Reads four bytes for AF_INET, or sixteen for AF_INET6. */
struct address address_from_bytes(sa_family_t family, const void *bytes);
/* Parses a dotted quad, or IPv6 without brackets or zone. host_parse accepts other spellings
 * too. */
bool address_parse(struct address *address, const char *text, size_t length) MUST_USE;

/* Parses a name or an address, with no white space around it. IPv6 may be in brackets. */
bool host_parse(struct host *host, const char *text, size_t length, struct error *error) MUST_USE;
void host_from_address(struct host *host, const struct address *address);
bool host_equal(const struct host *a, const struct host *b);
/* True for localhost, its subdomains, and loopback addresses. */
bool host_is_loopback(const struct host *host);

/* Parses `host:port` or `[v6]:port`. The port may be left out unless `default_port` is 0. */
bool endpoint_parse(struct endpoint *endpoint, const char *text, size_t length,
                    uint16_t default_port, struct error *error) MUST_USE;
void endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE]);
