#include "job/shared.h"

#include "job/signals.h"

#include <sys/mman.h>
#include <unistd.h>

struct shared_state *shared_new(size_t size_of_notes)
{
    struct shared_state *shared = mmap(NULL, sizeof *shared + size_of_notes, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED || !linux_new_kill_switch(&shared->kill_switch))
        return NULL;
    shared->front = getpid();
    shared->session = getsid(0);
    return shared;
}

bool shared_reset(struct shared_state *shared)
{
    linux_close_kill_switch(&shared->kill_switch);
    *shared = (struct shared_state){
        .ending_signal = shared->ending_signal, .front = shared->front, .session = shared->session};
    return linux_new_kill_switch(&shared->kill_switch);
}

bool shared_advance(struct shared_state *shared, enum stage from, enum stage to)
{
    int expected = (int)from;
    return atomic_compare_exchange_strong(&shared->stage, &expected, (int)to);
}

void shared_wake_front(const struct shared_state *shared)
{
    /* Once the front has died, its pid may be a stranger's. */
    if (getppid() == shared->front)
        kill(shared->front, SIGNAL_WAKE);
}
