#include "lock/inspection.h"

#include "base/list.h"

#include <stdlib.h>

void conflict_free(struct conflict *conflict)
{
    free(conflict->host);
    free(conflict->schedule);
    free(conflict->zone);
    free(conflict->other_host);
    free(conflict->other_schedule);
    free(conflict->other_zone);
    *conflict = (struct conflict){0};
}

static void former_schedule_free(struct former_schedule *former)
{
    free(former->expression);
    free(former->zone);
}

DEFINE_LIST(former_schedule)

void inspect_reply_free(struct inspect_reply *reply)
{
    free(reply->schedule);
    free(reply->zone);
    free(reply->awaited);
    former_schedules_cut(&reply->formers, 0);
    conflict_free(&reply->conflict);
    records_cut(&reply->earlier_pauses, 0);
    records_cut(&reply->landmarks, 0);
    records_cut(&reply->unstartable, 0);
    holder_free(&reply->pause);
    waiters_cut(&reply->waiting, 0);
    records_cut(&reply->outputs, 0);
    free(reply->sure_for);
    holders_cut(&reply->holders, 0);
    records_cut(&reply->runs, 0);
    records_cut(&reply->successes, 0);
    *reply = (struct inspect_reply){0};
}
