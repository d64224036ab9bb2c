/* Turns a server's bad replies into faults, and decides which of them are final. */
#pragma once

#include "redis/net/fault.h"
#include "redis/url.h"

/* For a server whose clock is too far from ours to be of use. */
struct fault fault_clock_is_off(const struct address *server);

/* For a well-formed reply that does not answer the request. */
struct fault fault_unexpected_reply(const struct address *server);

/* Classifies an error reply. */
void fault_from_error(struct fault *fault, const char *error);

/* Classifies an error reply to AUTH. The reply's text is left out if it may quote `secret`, which
 * can be NULL. */
void fault_from_auth_error(struct fault *fault, const char *error, const char *secret);
