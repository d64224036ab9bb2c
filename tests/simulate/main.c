/* Runs many worlds and sums them up, or replays one. tests/README.md describes the options. */
#include "ambush.h"
#include "checker.h"
#include "faults.h"
#include "notebooks.h"
#include "process.h"
#include "trace.h"
#include "workload.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define USAGE                                                                                      \
    "usage: simulate [--short] [--seed N] [--grants N] [--jobs N] [--find KIND]\n"                 \
    "                [--among ambushes|missed-forgets|crashes|several-locks|one-server|steps]\n"   \
    "       simulate --world SEED [--trace | --state]"

enum {
    FULL_GRANTS = 1000000,
    SHORT_GRANTS = 2500,
    GRANTS_PER_FAULT = 10,
    MOST_JOBS = 64,
};

enum selection {
    ALL_WORLDS,
    WITH_AMBUSHES,
    WITH_MISSED_FORGETS,
    WITH_SEVERAL_LOCKS,
    WITH_ONE_SERVER,
    WITH_STEPS,
    WITH_CRASHES,
    SELECTION_COUNT,
};

static const char *const selection_names[SELECTION_COUNT] = {
    [WITH_AMBUSHES] = "ambushes",
    [WITH_MISSED_FORGETS] = "missed-forgets",
    [WITH_SEVERAL_LOCKS] = "several-locks",
    [WITH_CRASHES] = "crashes",
    [WITH_STEPS] = "steps",
    [WITH_ONE_SERVER] = "one-server",
};

struct options {
    uint64_t seed;
    uint64_t grants;
    uint64_t jobs;
    enum violation wanted; /* stop at the first of this kind */
    enum selection selection;
    bool replays;
    enum trace_level trace_level;
};

/* The workers add to it. */
struct totals {
    _Atomic uint64_t worlds;
    _Atomic uint64_t grants[MOST_SERVERS + 1]; /* by the number of servers */
    _Atomic uint64_t mishaps[MISHAP_COUNT];
    _Atomic uint64_t violations[VIOLATION_COUNT];
    uint64_t first_seeds[MOST_JOBS][VIOLATION_COUNT]; /* 0 for none */
    uint64_t present_seeds[MOST_JOBS];
};

static void stop_world(void *unused)
{
    (void)unused;
    world.is_over = true;
}

static void simulate(uint64_t seed, enum trace_level level)
{
    trace_level = level;
    world_begin(seed);
    checker_begin();
    notebooks_begin();
    servers_begin();
    network_begin();
    workload_begin();
    faults_begin();
    ambushes_begin();
    world_at(world.closes_at + 3 * MINUTE * MS, stop_world, NULL);
    world_run();
    processes_end();
    trace_flush();
}

static bool is_selected(const struct options *options)
{
    if (options->selection == WITH_AMBUSHES)
        return world.has_ambushes && !world.has_plots;
    if (options->selection == WITH_MISSED_FORGETS)
        return world.has_plots && !world.has_steps && world.server_count > 1;
    if (options->selection == WITH_CRASHES)
        return world.has_plots && !world.has_steps && world.server_count == 1;
    if (options->selection == WITH_STEPS)
        return world.has_plots && world.has_steps;
    if (options->selection == WITH_ONE_SERVER)
        return world.server_count == 1 && !world.is_brisk;
    if (options->selection == WITH_SEVERAL_LOCKS)
        return world.lock_count > 1;
    /* Most violations need a crowd, so a search passes over the worlds that have none. */
    return !options->wanted || !world.is_brisk;
}

static void work(const struct options *options, uint64_t job, struct totals *totals)
{
    const uint64_t share = (options->grants + options->jobs - 1) / options->jobs;
    uint64_t grants = 0;
    uint64_t faults = 0;
    uint64_t worlds = 0;
    /* The count of worlds ends the run even if the code under test never grants. */
    for (uint64_t seed = options->seed + job;
         (grants < share || faults * GRANTS_PER_FAULT < share) && worlds < share &&
         !(options->wanted && totals->violations[options->wanted]);
         seed += options->jobs) {
        totals->present_seeds[job] = seed;
        world_begin(seed);
        if (!is_selected(options))
            continue;
        worlds++;
        simulate(seed, TRACE_OFF);
        grants += findings.grants;
        totals->worlds++;
        totals->grants[world.server_count] += findings.grants;
        for (size_t i = 0; i < MISHAP_COUNT; i++) {
            faults += mishap_counts[i];
            totals->mishaps[i] += mishap_counts[i];
        }
        totals->violations[findings.violation]++;
        if (!totals->first_seeds[job][findings.violation])
            totals->first_seeds[job][findings.violation] = seed;
    }
}

static void run_workers(const struct options *options, struct totals *totals)
{
    pid_t workers[MOST_JOBS];
    bool has_crashed = false;
    for (uint64_t job = 0; job < options->jobs; job++) {
        workers[job] = fork();
        if (workers[job] < 0)
            err(EX_OSERR, "fork");
        if (workers[job] == 0) {
            work(options, job, totals);
            exit(0);
        }
    }
    for (uint64_t job = 0; job < options->jobs; job++) {
        int status = 0;
        if (waitpid(workers[job], &status, 0) < 0 || status) {
            warnx("crashed in --world %" PRIu64, totals->present_seeds[job]);
            has_crashed = true;
        }
    }
    if (has_crashed)
        exit(EX_SOFTWARE);
}

static uint64_t first_seed(const struct totals *totals, size_t violation)
{
    uint64_t first = UINT64_MAX;
    for (size_t job = 0; job < MOST_JOBS; job++)
        if (totals->first_seeds[job][violation] && totals->first_seeds[job][violation] < first)
            first = totals->first_seeds[job][violation];
    return first;
}

static void replay(uint64_t seed, enum trace_level level)
{
    simulate(seed, level);
    printf("World %" PRIu64 ": %zu servers, %" PRIu64 " grants, %s. For all of it:\n"
           "    make simulate SIMULATE='--world %" PRIu64 " --trace'\n\n",
           seed, world.server_count, findings.grants,
           findings.violation ? violation_names[findings.violation] : "no violation", seed);
}

/* Returns whether all was well. */
static bool sum_up(const struct options *options, const struct totals *totals, millis duration)
{
    for (size_t i = 1; i < VIOLATION_COUNT; i++)
        if (totals->violations[i])
            replay(first_seed(totals, i), TRACE_SHORT);
    const uint64_t grants = totals->grants[1] + totals->grants[3] + totals->grants[5];
    printf("%" PRIu64 " worlds from seed %" PRIu64 ", in %.1f s\n", totals->worlds, options->seed,
           (double)duration / SECOND);
    printf("%" PRIu64 " grants: %" PRIu64 " on one server, %" PRIu64 " on three, %" PRIu64
           " on five\n",
           grants, totals->grants[1], totals->grants[3], totals->grants[5]);
    uint64_t faults = 0;
    for (size_t i = 0; i < MISHAP_COUNT; i++)
        faults += totals->mishaps[i];
    printf("%" PRIu64 " faults\n", faults);
    for (size_t i = 0; i < MISHAP_COUNT; i++)
        printf("%10" PRIu64 " %s\n", totals->mishaps[i], mishap_names[i]);
    const uint64_t violations = totals->worlds - totals->violations[VIOLATION_NONE];
    printf("%" PRIu64 " violations\n", violations);
    for (size_t i = 1; i < VIOLATION_COUNT; i++)
        if (totals->violations[i])
            printf("%10" PRIu64 " %s, first in --world %" PRIu64 "\n", totals->violations[i],
                   violation_names[i], first_seed(totals, i));
    return !violations && grants >= options->grants;
}

static uint64_t parse_number(const char *text, uint64_t most)
{
    char *end = NULL;
    const uint64_t number = strtoull(text, &end, 10);
    if (*end || !number || number > most)
        errx(EX_USAGE, "'%s' is not a number from 1 to %" PRIu64, text, most);
    return number;
}

static enum violation parse_violation(const char *text)
{
    for (size_t i = 1; i < VIOLATION_COUNT; i++)
        if (strcmp(text, violation_names[i]) == 0)
            return (enum violation)i;
    errx(EX_USAGE, "'%s' is no kind of violation; tests/simulate/checker.c lists them", text);
}

static enum selection parse_selection(const char *text)
{
    for (size_t i = ALL_WORLDS + 1; i < SELECTION_COUNT; i++)
        if (strcmp(text, selection_names[i]) == 0)
            return (enum selection)i;
    errx(EX_USAGE, USAGE);
}

static struct options parse_options(int count, char **words)
{
    static const struct option known[] = {
        {"short", no_argument, NULL, 'q'},        {"seed", required_argument, NULL, 's'},
        {"grants", required_argument, NULL, 'g'}, {"jobs", required_argument, NULL, 'j'},
        {"find", required_argument, NULL, 'f'},   {"among", required_argument, NULL, 'a'},
        {"world", required_argument, NULL, 'w'},  {"trace", no_argument, NULL, 't'},
        {"state", no_argument, NULL, 'd'},        {0},
    };
    struct options options = {
        .seed = 1, .grants = FULL_GRANTS, .jobs = 2, .trace_level = TRACE_SHORT};
    for (int option; (option = getopt_long(count, words, "", known, NULL)) != -1;) {
        options.replays |= option == 'w';
        if (option == 'q')
            options.grants = SHORT_GRANTS;
        else if (option == 's' || option == 'w')
            options.seed = parse_number(optarg, INT64_MAX);
        else if (option == 'g')
            options.grants = parse_number(optarg, INT64_MAX);
        else if (option == 'j')
            options.jobs = parse_number(optarg, MOST_JOBS);
        else if (option == 'f')
            options.wanted = parse_violation(optarg);
        else if (option == 'a')
            options.selection = parse_selection(optarg);
        else if (option == 't' || option == 'd')
            options.trace_level = option == 't' ? TRACE_MESSAGES : TRACE_STATE;
        else
            errx(EX_USAGE, USAGE);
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
        replay(options.seed, options.trace_level);
        return findings.violation != VIOLATION_NONE;
    }
    struct totals *totals =
        mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (totals == MAP_FAILED)
        err(EX_OSERR, "mmap");
    const millis began_at = clock_now();
    run_workers(&options, totals);
    return !sum_up(&options, totals, clock_now() - began_at);
}
