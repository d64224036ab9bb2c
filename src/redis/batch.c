#include "redis/batch.h"

#include "redis/loop.h"

#include <stdlib.h>

enum {
    WINDOW = 128,
    STRAGGLER_GRACE = 100,
};

static bool has_ended(const struct batch *batch)
{
    return batch_is_complete(batch) || batch->fault.kind >= FAULT_PERMANENT;
}

static void take_reply(struct batch *batch, struct response *response)
{
    batch->fault.kind = FAULT_NONE;
    batch->ping = PING_NONE;
    if (batch->receive(batch, batch->received, response)) {
        batch->received++;
    } else if (batch->fault.kind == FAULT_REROUTED) {
        batch->fault.kind = FAULT_NONE;
        batch->sent = batch->received;
        link_cancel(batch->link);
    } else if (!batch->fault.kind) {
        batch->fault = fault_unexpected_reply(link_address(batch->link));
    }
}

static void take_fault(struct batch *batch, struct response *response)
{
    const enum fault_reason reason = response->fault.reason;
    const bool has_hung_up = reason == REASON_HUNG_UP || reason == REASON_HUNG_UP_UNHEARD;
    const bool is_lacking = has_hung_up && response->was_sent && batch->ping == PING_ANSWERED;
    /* A fault ends all that was in flight. */
    link_cancel(batch->link);
    if (response->fault.kind != FAULT_REROUTED)
        batch->fault = response->fault;
    if (is_lacking && batch->can_do_without) {
        take_reply(batch, response);
    } else if (is_lacking) {
        fault_set(&batch->fault, FAULT_PERMANENT, "hangs up on %s, like a proxy that lacks it",
                  response->command);
        fault_locate(&batch->fault, link_address(batch->link));
    } else if (has_hung_up && response->was_sent && batch->ping == PING_NONE) {
        const char *const words[] = {"PING", NULL};
        link_send(batch->link, &(struct command){.words = words, .refusal_is_reply = true});
        batch->ping = PING_SENT;
    } else {
        batch->ping = PING_NONE;
    }
    batch->sent = batch->received;
}

/* True if another reply was received. */
static bool collect(struct batch *batch)
{
    const size_t before = batch->received;
    for (struct response response; link_receive(batch->link, &response);) {
        if (!response.reply)
            take_fault(batch, &response);
        else if (batch->ping == PING_SENT)
            batch->ping = PING_ANSWERED;
        else if (batch->fault.kind < FAULT_PERMANENT)
            take_reply(batch, &response);
        freeReplyObject(response.reply);
    }
    return batch->received > before;
}

static size_t complete_groups(const struct batch *batches, size_t count)
{
    size_t groups = 0;
    for (size_t i = 0; i < count; i++) {
        bool counts = true;
        for (size_t j = 0; j < count && counts; j++)
            if (batches[j].group == batches[i].group)
                counts = j >= i && batch_is_complete(&batches[j]);
        groups += counts;
    }
    return groups;
}

void batch_run(struct batch *batches, size_t count, size_t groups_needed, millis timeout)
{
    struct link **links = xcalloc(count, sizeof(struct link *));
    millis progress_at = clock_now();
    for (;;) {
        size_t active = 0;
        bool all_failing = true;
        millis patient_until = 0;
        for (struct batch *batch = batches; batch < batches + count; batch++) {
            if (collect(batch))
                progress_at = clock_now();
            if (has_ended(batch))
                continue;
            /* The first request goes alone, so that only one has to bring a missing script's text.
             * Topping up in bursts keeps the writes large. */
            const size_t window = batch->received ? WINDOW : 1;
            if (batch->sent - batch->received <= window / 2 && batch->ping != PING_SENT)
                while (batch->sent < batch->count && batch->sent - batch->received < window)
                    batch->send(batch, batch->sent++);
            links[active++] = batch->link;
            patient_until = millis_max(patient_until, link_patient_until(batch->link));
            all_failing = all_failing && batch->fault.kind;
        }
        const bool enough = complete_groups(batches, count) >= groups_needed;
        const millis until = enough ? progress_at + STRAGGLER_GRACE
                                    : millis_max(progress_at + timeout, patient_until);
        if (!active || (enough && all_failing) || clock_now() >= until)
            break;
        loop_wait(links, active, -1, until);
    }
    for (struct batch *batch = batches; batch < batches + count; batch++) {
        if (!batch_is_complete(batch) && !batch->fault.kind)
            batch->fault = fault_timed_out(link_address(batch->link));
        link_cancel(batch->link);
    }
    free(links);
}
