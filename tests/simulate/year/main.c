/* Simulates years of a fleet's cron jobs, and holds --health to what really ran. */
#include "../network.h"
#include "../process.h"
#include "../store.h"
#include "../trace.h"
#include "cron.h"
#include "findings.h"
#include "fleet.h"
#include "mishaps.h"
#include "monitor.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "usage: year [--seed N] [--due-runs N | --short] [--jobs N] [--find VIOLATION]\n"              \
    "            [--among mishaps | quarterly-jobs | other-locks]\n"                               \
    "       year --world N [--trace SECONDS [--state]]"

enum {
    FULL_DUE_RUNS = 1000000,
    SHORT_DUE_RUNS = 600,
    MOST_JOBS = 64,
    /* The most that any call may take after cron has stopped. */
    DAYS_TO_FINISH = 800,
};

/* The kinds of world in which a search finds a certain fault soonest. All have one server. */
enum selection {
    ALL_WORLDS,
    WITH_MISHAPS,
    WITH_QUARTERLY_JOBS,
    WITH_OTHER_LOCKS,
    SELECTION_COUNT,
};

static const char *const selection_names[SELECTION_COUNT] = {NULL, "mishaps", "quarterly-jobs",
                                                             "other-locks"};

struct options {
    uint64_t seed;
    uint64_t due_runs;
    uint64_t jobs;
    enum finding wanted;
    enum selection selection;
    bool replays;
    millis traced_span; /* before the violation, or the world's end */
    enum trace_level trace_level;
};

/* The workers add to it. */
struct totals {
    _Atomic uint64_t seeds;
    _Atomic uint64_t worlds;
    _Atomic uint64_t hours;
    _Atomic uint64_t tallies[TALLY_COUNT];
    _Atomic uint64_t mishaps[MISHAP_COUNT];
    _Atomic uint64_t findings[FINDING_COUNT];
    uint64_t first_seeds[FINDING_COUNT];
};

static void stop_world(void *unused)
{
    (void)unused;
    world.is_over = true;
}

static void count_script(struct redis *server, const struct command *command)
{
    (void)server, (void)command;
    report.tallies[TALLY_SCRIPTS]++;
}

/* Returns when the world ended. From `detailed_from` on, the trace has the given level. */
static millis simulate(uint64_t seed, enum trace_level level, millis detailed_from)
{
    trace_level = TRACE_OFF;
    report = (struct report){0};
    fleet_begin(seed);
    network_watcher = count_script;
    calls_begin(mishaps_conduct);
    monitor_begin(mishaps_on_trouble);
    mishaps_begin();
    cron_begin(mishaps_consider, MISHAP_LEAD);
    findings_trace_from(detailed_from, level);
    world_at(world_time(diary.closes_at + DAYS_TO_FINISH * DAY), stop_world, NULL);
    world_run();
    const millis ended = millis_min(true_time(), report.finding ? FOREVER : diary.closes_at);
    trace_flush();
    trace_level = TRACE_OFF;
    processes_end();
    return ended;
}

/* The first pass finds out which job and which time are of interest. */
static void replay(uint64_t seed, enum trace_level level, millis span)
{
    const millis ended = simulate(seed, TRACE_OFF, FOREVER);
    printf("World %" PRIu64 ": ", seed);
    fleet_describe();
    followed_job = report.job;
    simulate(seed, level, ended - span);
    followed_job = NULL;
    printf("World %" PRIu64 ": %" PRIu64 " due runs, %s\n\n", seed, report.tallies[TALLY_DUE_RUNS],
           finding_names[report.finding]);
}

static void add_world(struct totals *totals, uint64_t seed)
{
    const millis ended = simulate(seed, TRACE_OFF, FOREVER);
    totals->worlds++;
    totals->hours += (uint64_t)((ended - diary.opens_at) / HOUR);
    for (size_t i = 0; i < TALLY_COUNT; i++)
        totals->tallies[i] += report.tallies[i];
    for (size_t i = 0; i < MISHAP_COUNT; i++)
        totals->mishaps[i] += mishap_counts[i];
    if (!totals->findings[report.finding]++)
        totals->first_seeds[report.finding] = seed;
    if (report.finding)
        warnx("world %" PRIu64 ": %s", seed, report.summary);
}

static bool is_selected(enum selection selection, uint64_t seed)
{
    if (!selection)
        return true;
    fleet_begin(seed);
    mishaps_begin();
    const bool is_stormy = diary.mishap_percent > 10;
    size_t quarterly_jobs = 0;
    for (const struct cron_job *job = diary.jobs; job < diary.jobs + diary.job_count; job++)
        quarterly_jobs += job->versions->timetable.rhythm == QUARTERLY;
    const bool has_it[SELECTION_COUNT] = {
        [WITH_MISHAPS] = is_stormy && period_of(diary.jobs) >= HOUR,
        [WITH_QUARTERLY_JOBS] = quarterly_jobs > 1 && period_of(diary.jobs) > WEEK,
        [WITH_OTHER_LOCKS] = is_stormy && diary.jobs->wait == FOREVER};
    return world.server_count == 1 && has_it[selection];
}

/* Each worker takes the next seed, so that the worlds are a range without gaps. */
static void work(const struct options *options, struct totals *totals)
{
    /* The count of worlds ends the run even if each world fails at once. */
    while (totals->tallies[TALLY_DUE_RUNS] < options->due_runs &&
           totals->worlds < options->due_runs &&
           !(options->wanted && totals->findings[options->wanted])) {
        const uint64_t seed = options->seed + totals->seeds++;
        if (is_selected(options->selection, seed))
            add_world(totals, seed);
    }
}

static void work_in_parallel(const struct options *options, struct totals *totals)
{
    for (uint64_t job = 0; job < options->jobs; job++) {
        const pid_t worker = fork();
        if (worker < 0)
            err(EX_OSERR, "fork");
        if (worker == 0) {
            work(options, totals);
            exit(EXIT_SUCCESS);
        }
    }
    bool has_crashed = false;
    for (int status = 0; wait(&status) > 0;)
        has_crashed |= status != 0;
    if (has_crashed)
        errx(EX_SOFTWARE, "a worker has crashed; with --jobs 1, a debugger shows where");
}

static void sum_up(const struct totals *totals, const struct options *options, millis duration)
{
    printf("%" PRIu64 " worlds from seed %" PRIu64 ", %.1f simulated years, in %.1f s\n",
           totals->worlds, options->seed, (double)totals->hours / 24 / 365.25,
           (double)duration / SECOND);
    for (size_t i = 0; i < TALLY_COUNT; i++)
        printf("%10" PRIu64 " %s\n", totals->tallies[i], tally_names[i]);
    for (enum mishap i = 0; i < MISHAP_COUNT; i++)
        printf("%10" PRIu64 " %s\n", totals->mishaps[i], mishap_name(i));
    printf("%" PRIu64 " violations\n", totals->worlds - totals->findings[FINDING_NONE]);
    for (size_t i = 1; i < FINDING_COUNT; i++)
        if (totals->findings[i])
            printf("%10" PRIu64 " %s, first in --world %" PRIu64 "\n", totals->findings[i],
                   finding_names[i], totals->first_seeds[i]);
}

static uint64_t parse_number(const char *text, uint64_t most)
{
    char *end = NULL;
    const uint64_t number = strtoull(text, &end, 10);
    if (*end || !number || number > most)
        errx(EX_USAGE, "'%s' is not a number from 1 to %" PRIu64, text, most);
    return number;
}

/* The first name stands for none, and cannot be chosen. */
static unsigned parse_name(const char *text, const char *const *names, unsigned count)
{
    for (unsigned i = 1; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    fprintf(stderr, "'%s' is not one of:", text);
    for (unsigned i = 1; i < count; i++)
        fprintf(stderr, " %s", names[i]);
    fputc('\n', stderr);
    exit(EX_USAGE);
}

static struct options parse_options(int count, char **words)
{
    static const struct option known[] = {
        {"short", no_argument, NULL, 'q'},          {"seed", required_argument, NULL, 's'},
        {"due-runs", required_argument, NULL, 'n'}, {"find", required_argument, NULL, 'f'},
        {"world", required_argument, NULL, 'w'},    {"trace", required_argument, NULL, 't'},
        {"state", no_argument, NULL, 'd'},          {"jobs", required_argument, NULL, 'j'},
        {"among", required_argument, NULL, 'a'},    {0},
    };
    struct options options = {.seed = 1,
                              .due_runs = FULL_DUE_RUNS,
                              .jobs = 1,
                              .traced_span = FOREVER,
                              .trace_level = TRACE_SHORT};
    for (int option; (option = getopt_long(count, words, "", known, NULL)) != -1;) {
        options.replays |= option == 'w';
        if (option == 'q') {
            options.due_runs = SHORT_DUE_RUNS;
        } else if (option == 's' || option == 'w') {
            options.seed = parse_number(optarg, INT32_MAX);
        } else if (option == 'n') {
            options.due_runs = parse_number(optarg, INT32_MAX);
        } else if (option == 'j') {
            options.jobs = parse_number(optarg, MOST_JOBS);
        } else if (option == 'f') {
            options.wanted = parse_name(optarg, finding_names, FINDING_COUNT);
        } else if (option == 'a') {
            options.selection = parse_name(optarg, selection_names, SELECTION_COUNT);
        } else if (option == 't') {
            options.traced_span = (millis)parse_number(optarg, INT32_MAX) * SECOND;
            options.trace_level += options.trace_level == TRACE_SHORT;
        } else if (option == 'd') {
            options.trace_level = TRACE_STATE;
        } else {
            errx(EX_USAGE, USAGE);
        }
    }
    if (optind < count || (options.trace_level > TRACE_SHORT && !options.replays))
        errx(EX_USAGE, USAGE);
    return options;
}

int main(int count, char **words)
{
    const struct options options = parse_options(count, words);
    store_open();
    if (options.replays) {
        replay(options.seed, options.trace_level, options.traced_span);
        return report.finding != FINDING_NONE;
    }
    struct totals *totals =
        mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (totals == MAP_FAILED)
        err(EX_OSERR, "mmap");
    const millis began_at = clock_now();
    (options.jobs > 1 ? work_in_parallel : work)(&options, totals);
    sum_up(totals, &options, clock_now() - began_at);
    return totals->findings[FINDING_NONE] < totals->worlds;
}
