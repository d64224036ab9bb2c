"""What the manual lists as beyond a promise. Each rule needs the one fault that explains the very
pair of jobs in question; a fault that was merely near excuses nothing. Times are in milliseconds."""

from history import meets

# How far a healthy replica may trail, a job's death a stall, and its first stamp its grant.
REPLICATION_LAG = 100
TIME_TO_KILL = 200
TIME_TO_START = 200
# A holder renews at least once a second, and its job is stopped within 250 ms of a refusal.
TIME_TO_NOTICE = 1250
# How long a server is young for a node that has no evidence of its earlier life.
LEAST_AGE = 2000
# A call that nothing disturbs has reached Redis by then.
TIME_TO_ASK = 1000


def is_unreplicated(history, fault, run):
    """Whether the run's master had lost the replica that took over, and yet was vouched for. A
    partition's stranded rack reaches nobody who could vouch, and the other racks no such master. In
    a forced failover, one sentinel warns of it, unless the link to that one is faulty."""
    if not (fault.is_split and meets(run, fault.began - REPLICATION_LAG, fault.ended)):
        return False
    if fault.stranded is not None:
        return run.rack is None
    return history.setup.topology == "sentinel" and any(
        outage.rack is not None for outage in history.outages_for(run))


def losses_of(history, run, until):
    """The faults that may have taken what the run wrote from the one server, or from so many of a
    quorum that they are a majority together with those out of reach."""
    faults = [fault for fault in history.faults if {run.lock, run.also} & set(fault.locks)]
    erasures = [fault for fault in faults if fault.erased and fault.erased_since <= run.ended
                and meets(fault, run.held_since or run.began, until.ended)]
    missing = {port for fault in erasures for port in fault.erased} | history.servers_out_for(until)
    return (erasures if history.is_majority(len(missing)) else []) + [
        fault for fault in faults if is_unreplicated(history, fault, run)]


def losses_between(history, earlier, later):
    return [loss for loss in losses_of(history, earlier.run, later.run) if loss.began <= later.began]


def youth_for(history, loss, run):
    """How long the server had to keep this run waiting."""
    if loss.keeps_identity:
        return 0
    remembers = run.has_home and any(job.run.node == run.node and job.run.lock == run.lock
                                     and job.run.ended < loss.began for job in history.jobs)
    came_back_empty = loss.erased and not loss.erased_since
    return LEAST_AGE if came_back_empty and not remembers else run.ttl


def silent_until(history, loss, run):
    """By then the holder has written its lock again or stopped its job, whatever cut it off."""
    stop = [history.signals[run.id]] if run.id in history.signals else []
    until = loss.served_from + TIME_TO_NOTICE
    for outage in sorted(history.outages_for(run) + stop + history.stalls, key=lambda o: o.began):
        if outage is not loss and outage.began <= until:
            until = max(until, outage.ended + TIME_TO_NOTICE)
    return until


def for_lost_lease(history, holder, newcomer):
    for loss in losses_between(history, holder, newcomer):
        if loss.keeps_identity and newcomer.began <= loss.served_from + TIME_TO_NOTICE:
            return "a newcomer in the first second after a flush or an eviction"
        if (loss.served_from + youth_for(history, loss, newcomer.run) <= newcomer.began
                <= silent_until(history, loss, holder.run)):
            return "the holder was cut off for longer than the server was young"
    return None


def machine_froze(history, earlier, later):
    """Both the harness and the earlier job stood still, and that job was gone right afterwards."""
    return earlier.longest_pause >= TIME_TO_KILL and any(
        stall.began <= later.began and earlier.ended <= stall.ended + TIME_TO_KILL
        for stall in history.stalls)


def for_lost_hold(history, earlier, later):
    return "Redis lost the hold" if losses_between(history, earlier, later) else None


def for_overlap(history, earlier, later):
    if earlier.run.lock in history.setup.bare_holds:
        return for_lost_hold(history, earlier, later)
    # The one with the lower fence had the lock first, even if its job was slower to start.
    holder, newcomer = sorted([earlier, later], key=lambda job: job.fence)
    return for_lost_lease(history, holder, newcomer) or (
        "frozen machine" if machine_froze(history, earlier, later) else None)


def for_lower_fence(history, earlier, later):
    """The later job had the older grant: a hold that came back, or a lease that was lost before its
    job had started."""
    if later.fence == earlier.fence or (later.run.held_since or later.run.began) > earlier.began:
        return None
    if later.run.held_since:
        return for_lost_hold(history, earlier, later) or for_lost_hold(history, later, earlier)
    return for_lost_lease(history, later, earlier)


def was_written_again(history, loss, earlier, later):
    """A wrapper that outlives the loss writes its tick and its sequence again."""
    run = earlier.run
    return (earlier.ended > loss.ended and not history.was_disturbed(run, besides=loss)
            and (not loss.keeps_identity or run.ended < later.run.began))


def lasting_losses(history, earlier, later):
    return [loss for loss in losses_between(history, earlier, later)
            if not was_written_again(history, loss, earlier, later)]


def for_lower_sequence(history, earlier, later):
    if any(not loss.spares_lasting_keys for loss in lasting_losses(history, earlier, later)):
        return "Redis lost the sequence"
    return None


def has_seen_start(history, run, job):
    """A caller that loses a tick hears of its start from the winner, by way of Redis."""
    if run is job.run:
        return run.id not in history.signals
    return (run.tick == job.tick and run.report["outcome"] == "already-ran" and not run.retries
            and run.ended > job.began
            and not history.was_disturbed(run) and not history.was_disturbed(job.run))


def remembers(history, call, job):
    """Whether the call's node had seen the job start, and since then no newer tick of that lock."""
    before = [run for run in history.runs.values() if run.node == call.node
              and run.lock == call.lock and run.began < call.began]
    newer = {other.tick for other in history.jobs
             if other.run.lock == call.lock and other.fence > job.fence} - {job.tick}
    return call.has_home and any(
        run.ended < call.began and has_seen_start(history, run, job) and not any(
            other.tick in newer or other.tick != job.tick and other.began > run.began
            for other in before)
        for run in before)


def calls_in_time(history, later):
    """The later job's own call, and those that reached Redis between its last loss and that job."""
    lock = later.run.lock
    healed = max(fault.ended for fault in history.faults
                 if lock in fault.locks and fault.began <= later.began)
    return [later.run] + [
        run for run in history.runs.values() if run.lock == lock and run.began > healed
        and min(run.ended, run.began + TIME_TO_ASK) + TIME_TO_START < later.began
        and not history.was_disturbed(run) and not history.was_stalled(later.run)]


def for_repeated_tick(history, earlier, later):
    if lasting_losses(history, earlier, later) and not any(
            remembers(history, call, earlier) for call in calls_in_time(history, later)):
        return "no node that asked had seen it start"
    return None


def for_outliving(history, job, order):
    """A --release or a --revoke cannot wait for a holder that Redis has lost."""
    if losses_of(history, job.run, order):
        return "Redis lost the hold"
    if job.longest_pause >= TIME_TO_KILL and any(
            stall.began <= order.ended and job.ended <= stall.ended + TIME_TO_KILL
            for stall in history.stalls):
        return "frozen machine"
    return None


def for_start_in_pause(history, order, job):
    return "Redis lost the pause" if losses_of(history, order, job.run) else None
