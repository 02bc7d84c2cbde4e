/* Pairs of TCP sockets connected over loopback. Unlike a Unix socket pair, such a pair can pass on
 * a connection reset. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>

/* `*listener` starts as -1 and is the caller's to close. It is kept between calls, since a new one
 * for each pair would leave a port in TIME_WAIT each time. Failure leaves the cause in errno. */
bool tcp_pair(int *listener, int pair[2]) MUST_USE;
