#include "redis/scripts.h"

#include "base/memory.h"

enum script_state *scripts_state(struct scripts *scripts, const char *text)
{
    for (size_t i = 0; i < scripts->count; i++)
        if (scripts->all[i].text == text)
            return &scripts->all[i].state;
    scripts->all = xgrow(scripts->all, scripts->count, sizeof *scripts->all);
    scripts->all[scripts->count] = (struct known_script){text, SCRIPT_UNKNOWN};
    return &scripts->all[scripts->count++].state;
}

void scripts_forget_loaded(struct scripts *scripts)
{
    scripts->has_lacked_one = false;
    for (size_t i = 0; i < scripts->count; i++)
        if (scripts->all[i].state == SCRIPT_LOADED)
            scripts->all[i].state = SCRIPT_UNKNOWN;
}
