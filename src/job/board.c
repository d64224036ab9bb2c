#include "job/board.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

void *board_share(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct board *board_new(void)
{
    struct board *board = board_share(sizeof *board);
    if (!board || pipe2(board->deadman, O_CLOEXEC) != 0)
        return NULL;
    board->front = getpid();
    return board;
}

bool board_advance(struct board *board, enum stage from, enum stage to)
{
    int expected = (int)from;
    return atomic_compare_exchange_strong(&board->stage, &expected, (int)to);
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
