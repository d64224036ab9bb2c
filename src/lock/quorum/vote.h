/* Counting the answers of a quorum. No I/O. */
#pragma once

#include "lock/client.h"

/* The order matters: where several URLs lead to one server, the first of their votes counts. */
enum vote {
    VOTE_BARRED,  /* cannot answer, and asking again will not help */
    VOTE_FAILING, /* has not answered, and is being asked again */
    VOTE_PENDING,
    VOTE_UNSURE, /* may have forgotten something, and gives no opinion until it is repaired */
    VOTE_NO,
    VOTE_CONTENDED, /* a rival's claim is in the way, and may yet be undone */
    VOTE_YOUNG,     /* would say yes, but has just restarted */
    VOTE_YES,
    VOTE_COUNT,
};

struct ballot {
    millis confirmed_at; /* when the last request that renewed our lease was sent; 0 for never */
    enum vote vote;
    struct server_identity identity;
};

struct tally {
    size_t voters;
    size_t majority;
    size_t votes[VOTE_COUNT];
    millis confirmed_at; /* since when a majority has confirmed the lease; 0 for never */
};

/* Two replies come from one server if they have the same run_id from INFO. Where INFO is denied,
 * the same substitute or the same address will do. */
bool vote_same_server(const struct server_identity *a, const struct server_identity *b);

/* Fills in a ballot for each of the client's servers, from its answer to the present question. */
void vote_cast(const struct client *client, struct ballot ballots[MAX_SERVERS]);

/* The tally of those ballots. */
struct tally vote_count(const struct client *client);

struct tally vote_tally(const struct ballot *ballots, size_t count);

/* Whether a majority has really answered. Without that, nobody may say "busy". */
bool vote_is_quorate(const struct tally *tally);

/* Whether so many have voted `vote` that the rest are no majority. */
bool vote_blocks(const struct tally *tally, enum vote vote);

/* With `awaits_stragglers`, it stays open for pending servers that could still decide the matter.
 */
enum result vote_result(const struct tally *tally, bool awaits_stragglers);
