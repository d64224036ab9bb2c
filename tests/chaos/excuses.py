"""What the manual lists as beyond a promise. Each rule needs the one fault that explains the very
pair of jobs in question; a fault that was merely near excuses nothing."""

from history import meets

# In milliseconds: how far a healthy replica may trail, and a job's death a stall.
REPLICATION_LAG = 100
TIME_TO_KILL = 200


def splits_during(history, run):
    return [fault for fault in history.faults if run.lock in fault.split
            and meets(run, fault.began - REPLICATION_LAG, fault.ended)]


def lock_lost_in_failover(history, earlier, later):
    """The earlier run lived while its lock had two masters, and the later job began before a lease
    from the old master must have run out."""
    return any(fault.began <= later.began <= fault.ended + history.setup.ttl
               for fault in splits_during(history, earlier.run))


def machine_froze(history, earlier, later):
    """Both the harness and the earlier job stood still, and that job was gone right afterwards."""
    return earlier.longest_pause >= TIME_TO_KILL and any(
        stall.began <= later.began and earlier.ended <= stall.ended + TIME_TO_KILL
        for stall in history.stalls)


def tick_lost_in_restart(history, earlier, later):
    """Between the two, restarts left a majority of the servers without the tick."""
    restarts = [fault for fault in history.faults
                if fault.erased and meets(fault, earlier.run.began, later.began)]
    # A run that outlives a restart writes its tick again, unless something keeps it from that.
    was_signalled = earlier.run.id in history.signals
    erased = {port for fault in restarts for port in fault.erased
              if was_signalled or earlier.ended <= fault.ended
              or any(outage is not fault for outage in history.outages_for(earlier.run))}
    # Without its release, a run may have reached no more than a bare majority.
    return erased and (was_signalled or history.is_majority(
        len(erased | history.servers_out_for(earlier.run))))


def for_overlap(history, earlier, later):
    if lock_lost_in_failover(history, earlier, later):
        return "lock lost in a forced failover"
    if machine_froze(history, earlier, later):
        return "frozen machine"
    return None


def for_fence(history, earlier, later):
    """Fences must grow through any loss of data, but two masters have no common order."""
    if lock_lost_in_failover(history, earlier, later):
        return "two masters in a forced failover"
    return None


def for_repeated_tick(history, earlier, later):
    if splits_during(history, earlier.run):
        return "tick lost in a forced failover"
    if tick_lost_in_restart(history, earlier, later):
        return "tick lost in an empty restart"
    return None
