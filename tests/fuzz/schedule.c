/* An expression is refused with a reason, or is due at whole minutes with none between them. */
#include "schedule/schedule.h"

#include "fuzz.h"
#include "schedule/due.h"

static void check_due_times(const struct schedule *schedule, millis now)
{
    struct due_times due;
    struct due_times again;
    if (!due_around(schedule, now, &due))
        return;
    assert(due.last <= now && now < due.next);
    const millis instants[] = {due.last, due.next - 1};
    for (size_t i = 0; i < COUNT(instants); i++) {
        assert(due_around(schedule, instants[i], &again));
        assert(again.last == due.last && again.next == due.next);
    }
    assert(due.last % MINUTE == 0 && due.next % MINUTE == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    struct schedule schedule;
    char *complaint = schedule_parse(text, &schedule);
    assert(!complaint || *complaint);
    if (!complaint) {
        assert(schedule_overlaps(&schedule, &schedule) && schedule_includes(&schedule, &schedule));
        /* The input also picks an instant, from 2030 on. */
        uint32_t seconds = 0;
        for (size_t i = 0; i < size; i++)
            seconds = seconds * 31 + data[i];
        check_due_times(&schedule, 60 * 365 * DAY + seconds / 16 * SECOND);
    }
    free(complaint);
    free(text);
    return 0;
}
