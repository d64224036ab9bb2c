/* The least that a wrapper with two processes can do, as a floor for the benchmarks: SET NX PX, the
 * command, and a compare-and-delete.
 *
 *     floor PORT COMMAND [ARG]...
 */
#include <hiredis.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

static const char RELEASE[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end";

static int status_of(pid_t child)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
        return EX_OSERR;
    return WEXITSTATUS(status);
}

static bool has_type(redisReply *reply, int type)
{
    const bool matches = reply && reply->type == type;
    freeReplyObject(reply);
    return matches;
}

static int run_locked(int port, char **command)
{
    redisContext *redis = redisConnect("127.0.0.1", port);
    if (!redis || redis->err)
        return EX_UNAVAILABLE;
    const int token = getpid();
    if (!has_type(redisCommand(redis, "SET floor %d NX PX 30000", token), REDIS_REPLY_STATUS))
        return EX_TEMPFAIL;
    pid_t job;
    const int error = posix_spawn(&job, command[0], NULL, NULL, command, environ);
    const int status = error ? EX_OSERR : status_of(job);
    if (!has_type(redisCommand(redis, "EVAL %s 1 floor %d", RELEASE, token), REDIS_REPLY_INTEGER))
        return EX_UNAVAILABLE;
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EX_USAGE;
    const pid_t keeper = fork();
    _exit(keeper == 0 ? run_locked((int)strtol(argv[1], NULL, 10), argv + 2) : status_of(keeper));
}
