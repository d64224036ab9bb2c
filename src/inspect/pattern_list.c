#include "inspect/pattern_list.h"

#include "inspect/connect.h"

static bool step(void *book, struct moment *now)
{
    return patterns_step(book, now);
}

struct pattern_book pattern_list(const struct settings *settings, struct pattern_order order)
{
    struct session session;
    connect_session(&session, settings);
    struct pattern_book book = {.client = &session.client,
                                .prefix = settings->terms.prefix,
                                .timeout = session_timeout(settings->redis_timeout),
                                .only_looks = !order.glob,
                                .order = order};
    session_run(&session, 1, &(struct task){.context = &book, .step = step});
    session_close(&session);
    book.client = NULL;
    return book;
}
