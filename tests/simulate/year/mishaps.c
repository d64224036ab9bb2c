#include "mishaps.h"

#include "../arena.h"
#include "../process.h"
#include "chance.h"
#include "cron.h"
#include "dozing.h"
#include "findings.h"
#include "monitor.h"
#include "outages.h"
#include "pausing.h"

#include <string.h>

/* A node kills what is left this long after a shutdown's SIGTERM. */
#define SHUTDOWN_TIME (3 * SECOND)

uint64_t mishap_counts[MISHAP_COUNT];

/* What the job's next commands do. */
static struct script {
    int64_t failures;
    millis length;
} scripts[MOST_CRON_JOBS];

/* Each node's latest trouble. */
static struct patient {
    size_t node;
    millis until;
    enum node_condition condition;
    bool shuts_down;
} patients[MOST_NODES];

struct conduct mishaps_conduct(struct cron_job *job)
{
    struct script *script = &scripts[job - diary.jobs];
    const millis usual =
        random_percent(85) ? random_between(5, 200) : random_span(200, 20 * SECOND);
    const struct conduct conduct = {script->length ? script->length : usual, script->failures > 0};
    *script = (struct script){script->failures - conduct.fails, 0};
    return conduct;
}

/* Just before the nodes ask, while they do, or while the job runs. */
static millis moment_near(const struct due_run *due)
{
    return due->at + ONE_OF(random_between(-15 * SECOND, 0), random_between(-SECOND, 2 * SECOND),
                            random_between(0, 20 * SECOND));
}

static millis later_in_tick(const struct due_run *due)
{
    return due->at + random_span(10 * SECOND, period_of(due->job));
}

/* Long enough to pass a few due times, but not most of the world's. */
static millis lasting(const struct due_run *due)
{
    const millis most =
        millis_min(4 * period_of(due->job), (diary.closes_at - diary.opens_at) / 20);
    return random_span(millis_max(20 * SECOND, millis_min(period_of(due->job), most) / 50), most);
}

static void lengthen_run(const struct due_run *due, millis least, millis most)
{
    scripts[due->job - diary.jobs].length = random_span(least, most);
}

/* Redis. */

static bool strike_redis(const struct due_run *due, enum outage_kind kind)
{
    if (random_percent(30))
        lengthen_run(due, 5 * SECOND, 50 * SECOND);
    const millis most = random_percent(85) ? 40 * SECOND : 25 * MINUTE;
    return outages_strike(kind, moment_near(due), random_span(2 * SECOND, most));
}

static bool stop_redis(struct due_run *due)
{
    return strike_redis(due, OUTAGE_RESTART);
}

static bool stall_redis(struct due_run *due)
{
    return strike_redis(due, OUTAGE_STALL);
}

static bool cut_nodes_off(struct due_run *due)
{
    return strike_redis(due, OUTAGE_CUT);
}

static bool strike_minority(struct due_run *due)
{
    return outages_strike_minority(moment_near(due), lasting(due));
}

/* Nodes. */

static void heal(void *subject)
{
    const struct patient *patient = subject;
    tell(NULL, "n%zu is sound again", patient->node);
    node_conditions[patient->node] = NODE_SOUND;
}

static void switch_off(void *subject)
{
    processes_kill(((const struct patient *)subject)->node);
    calls_rouse_all();
}

static void fall_ill(void *subject)
{
    static const char *const symptoms[] = {[NODE_FAILS_JOBS] = "fails every job",
                                           [NODE_LACKS_PROGRAMS] = "cannot execute any job",
                                           [NODE_DOWN] = "goes down"};
    struct patient *patient = subject;
    tell(NULL, "n%zu %s", patient->node, symptoms[patient->condition]);
    node_conditions[patient->node] = patient->condition;
    if (patient->shuts_down)
        calls_terminate(patient->node);
    if (patient->condition == NODE_DOWN)
        world_at(world.now + (patient->shuts_down ? SHUTDOWN_TIME * MS : 0), switch_off, patient);
    world_at(world_time(patient->until), heal, patient);
}

static bool afflict(size_t nodes, struct patient plan, millis from)
{
    bool has_struck = false;
    for (plan.node = 0; plan.node < diary.node_count; plan.node++) {
        if (nodes >> plan.node & 1 && patients[plan.node].until < true_time()) {
            patients[plan.node] = plan;
            world_at(world_time(from), fall_ill, &patients[plan.node]);
            has_struck = true;
        }
    }
    return has_struck;
}

static bool afflict_near(const struct due_run *due, size_t nodes, enum node_condition condition,
                         bool shuts_down)
{
    const millis from = moment_near(due);
    const struct patient plan = {0, from + lasting(due), condition, shuts_down};
    if (condition == NODE_DOWN)
        lengthen_run(due, 5 * SECOND, 50 * SECOND);
    return afflict(nodes, plan, from);
}

static size_t some_nodes(void)
{
    return 1 + random_below(every_node());
}

static bool crash(struct due_run *due)
{
    return afflict_near(due, some_nodes(), NODE_DOWN, false);
}

static bool shut_down(struct due_run *due)
{
    return afflict_near(due, some_nodes(), NODE_DOWN, true);
}

static bool cut_power(struct due_run *due)
{
    return afflict_near(due, every_node(), NODE_DOWN, false);
}

static bool break_node(struct due_run *due)
{
    return afflict_near(due, (size_t)1 << random_below(diary.node_count), NODE_FAILS_JOBS, false);
}

static bool remove_programs(struct due_run *due)
{
    return afflict_near(due, random_percent(40) ? every_node() : some_nodes(), NODE_LACKS_PROGRAMS,
                        false);
}

/* Commands. */

static bool fail(struct due_run *due)
{
    scripts[due->job - diary.jobs].failures = random_between(1, 4);
    return true;
}

/* Each renewal and each tick that comes meanwhile takes time to simulate. */
static millis longest_run(const struct cron_job *job)
{
    return millis_min(job->ttl * (world.server_count > 1 ? 50 : 150),
                      period_of(job) * (job->wait || job->retries ? 3 : 100));
}

static bool run_long(struct due_run *due)
{
    lengthen_run(due, 20 * SECOND, millis_min(longest_run(due->job), 2 * HOUR));
    return true;
}

static bool hang(struct due_run *due)
{
    if (longest_run(due->job) <= HOUR)
        return false;
    lengthen_run(due, HOUR, longest_run(due->job));
    monitor_check_at(due->job, due->at + scripts[due->job - diary.jobs].length - MINUTE);
    return true;
}

/* Operators. */

static void finish_edit(void *subject)
{
    struct cron_job *job = subject;
    job->edited_nodes = version_on(job, job->first_edited_node) ? every_node() : 0;
    job->split_until = millis_min(job->split_until, true_time());
    job->is_being_edited = false;
    tell(job, "all nodes have version %zu", version_on(job, 0));
}

static void begin_edit(void *subject)
{
    struct cron_job *job = subject;
    const size_t first = job->first_edited_node = random_below(diary.node_count);
    const size_t stale = some_nodes() & ~((size_t)1 << first);
    const millis most = millis_max(3 * HOUR, 5 * period_of(job));
    const bool is_long = stale && random_percent(50);
    const millis length = is_long ? random_between(HOUR, most) : random_span(SECOND, 30 * MINUTE);
    job->edited_nodes ^= every_node() & ~stale;
    if (is_long) {
        job->split_from = true_time();
        job->split_until = FOREVER;
        monitor_check_at(job, true_time() + length - MINUTE);
    }
    tell(job, "the nodes in mask %zx have version 1", job->edited_nodes);
    world_at(world.now + length * MS, finish_edit, job);
}

static bool edit(struct due_run *due)
{
    struct cron_job *job = due->job;
    /* An earlier conflict must have cleared, since the diary has room for only one. */
    if (!*job->versions[1].expression || job->is_being_edited ||
        true_time() < job->split_until + 2 * period_of(job) + diary.grace + job->splay)
        return false;
    job->is_being_edited = true;
    world_at(world_time(later_in_tick(due)), begin_edit, job);
    return true;
}

static bool pause_job(struct due_run *due)
{
    return pausing_plan(due->job, random_percent(50) ? moment_near(due) : later_in_tick(due),
                        lasting(due));
}

static void run_by_hand(void *job)
{
    calls_run_by_hand(job, random_below(diary.node_count));
}

static bool rerun(struct due_run *due)
{
    world_at(world_time(random_percent(30) ? moment_near(due) : later_in_tick(due)), run_by_hand,
             due->job);
    return true;
}

static bool catch_up(struct due_run *due)
{
    for (int64_t count = random_between(1, 3); count; count--)
        cron_catch_up(due->job, (later_in_tick(due) + MINUTE) / MINUTE * MINUTE);
    return true;
}

static bool take_other_lock(struct due_run *due)
{
    struct cron_job *other = due->job->other_lock;
    if (!other)
        return false;
    scripts[other - diary.jobs].length =
        random_span(20 * SECOND, millis_min(3 * period_of(due->job), 2 * HOUR));
    world_at(world_time(due->at - 10 * SECOND), run_by_hand, other);
    return true;
}

/* A catch-up line fires in the pause, which must not use the tick up, and again after it. */
static void repair_under_pause(struct due_run *due)
{
    const millis from = later_in_tick(due);
    const millis length = random_span(3 * MINUTE, 2 * HOUR);
    if (!pausing_plan(due->job, from, length))
        return;
    cron_catch_up(due->job, (from + 2 * MINUTE) / MINUTE * MINUTE);
    monitor_check_at(due->job, from + length + MINUTE);
    cron_catch_up(due->job, (from + length + 3 * MINUTE) / MINUTE * MINUTE);
}

static const struct {
    const char *name;
    bool (*strike)(struct due_run *due);
} kinds[MISHAP_COUNT] = {
    [MISHAP_OUTAGE] = {"restarts of Redis", stop_redis},
    [MISHAP_STALL] = {"stalls of Redis", stall_redis},
    [MISHAP_CUT] = {"partitions", cut_nodes_off},
    [MISHAP_MINORITY] = {"faults of one server in a quorum", strike_minority},
    [MISHAP_CRASH] = {"crashes of nodes", crash},
    [MISHAP_SHUTDOWN] = {"shutdowns of nodes", shut_down},
    [MISHAP_POWER_CUT] = {"times with all nodes down", cut_power},
    [MISHAP_BROKEN_NODE] = {"nodes that fail every job", break_node},
    [MISHAP_NO_PROGRAM] = {"times with programs missing", remove_programs},
    [MISHAP_FAILURE] = {"series of failures", fail},
    [MISHAP_LONG_RUN] = {"long runs", run_long},
    [MISHAP_HANG] = {"hangs", hang},
    [MISHAP_EDIT] = {"edits of a schedule or a zone", edit},
    [MISHAP_PAUSE] = {"pauses", pause_job},
    [MISHAP_RERUN] = {"runs by hand", rerun},
    [MISHAP_CATCH_UP] = {"ticks with catch-up calls", catch_up},
    [MISHAP_BUSY_LOCK] = {"holds on a lock of --lock", take_other_lock},
};

const char *mishap_name(enum mishap mishap)
{
    return kinds[mishap].name;
}

void mishaps_consider(struct due_run *due)
{
    struct cron_job *job = due->job;
    const bool is_rare = period_of(job) > WEEK;
    if (!random_percent(is_rare ? 50 : diary.mishap_percent)) {
        if (is_rare || random_percent(15))
            monitor_check_at(job, later_in_tick(due));
        return;
    }
    do {
        const enum mishap mishap = (enum mishap)random_below(MISHAP_COUNT);
        mishap_counts[mishap] += kinds[mishap].strike(due);
    } while (random_percent(45));
    if (random_percent(15))
        repair_under_pause(due);
    monitor_check_at(job, due->at + diary.grace + job->splay + 2 * SLACK);
    monitor_check_at(job, later_in_tick(due));
    monitor_check_at(job, due->at + random_between(0, 2 * period_of(job)));
}

void mishaps_on_trouble(struct cron_job *job)
{
    if (!random_percent(15))
        return;
    const millis delay = random_span(10 * SECOND, period_of(job));
    mishap_counts[MISHAP_RERUN]++;
    world_at(world.now + delay * MS, run_by_hand, job);
    monitor_check_at(job, true_time() + delay + 30 * SECOND);
    if (random_percent(50))
        cron_catch_up(job, (true_time() + delay + 2 * MINUTE) / MINUTE * MINUTE);
}

void mishaps_begin(void)
{
    memset(mishap_counts, 0, sizeof mishap_counts);
    memset(scripts, 0, sizeof scripts);
    memset(patients, 0, sizeof patients);
    diary.mishap_percent = ONE_OF(2, 5, 10, 30);
    outages_begin();
}
