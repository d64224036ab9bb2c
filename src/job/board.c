#include "job/board.h"

#include "job/signals.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct board *board_new(size_t size_of_notes)
{
    struct board *board = mmap(NULL, sizeof *board + size_of_notes, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED || pipe2(board->deadman, O_CLOEXEC) != 0)
        return NULL;
    board->front = getpid();
    return board;
}

bool board_advance(struct board *board, enum stage from, enum stage to)
{
    int expected = (int)from;
    return atomic_compare_exchange_strong(&board->stage, &expected, (int)to);
}

void board_nudge_front(const struct board *board)
{
    if (getppid() == board->front)
        kill(board->front, SIGNAL_NUDGE);
}

void board_aim_deadman(const struct board *board, pid_t target)
{
    /* When one end of a pipe closes for good, the owner of the other gets a signal. Both of our
     * processes hold both ends, and either may close first. */
    for (size_t end = 0; end < 2; end++) {
        fcntl(board->deadman[end], F_SETOWN, target);
        if (target) {
            fcntl(board->deadman[end], F_SETSIG, SIGKILL);
            fcntl(board->deadman[end], F_SETFL, O_ASYNC);
        }
    }
}
