#include "run/vetting.h"

#include <stdlib.h>

bool vetting_step(struct vetting *vetting, struct lease *lease, millis timeout, struct moment *now)
{
    if (!vetting->side) {
        vetting->side = xcalloc(1, sizeof *vetting->side);
        client_init_side(vetting->side, lease->client, SIDE_PATTERNS);
    }
    if (!vetting->book.client || vetting->book.failure.reason) {
        pattern_book_free(&vetting->book);
        vetting->book = (struct pattern_book){
            .client = vetting->side, .prefix = lease->terms->prefix, .timeout = timeout};
        /* The bid has given slow servers their hearing, so the silent ones get no second. */
        for (size_t i = 0; i < lease->client->count; i++)
            vetting->side->servers[i].was_heard = lease->client->servers[i].was_heard;
    }
    if (!patterns_step(&vetting->book, now))
        return false;
    const struct pattern *pattern = patterns_covering(&vetting->book, lease->terms->name);
    vetting->pause = pattern ? pattern->copy : NULL;
    vetting->is_done = !vetting->book.failure.reason;
    return true;
}

void vetting_free(struct vetting *vetting)
{
    pattern_book_free(&vetting->book);
    if (vetting->side)
        client_free(vetting->side);
    free(vetting->side);
}
