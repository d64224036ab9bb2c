#include "lock/failure.h"

#include "lock/rules.h"

struct failure failure_of(enum failure_reason reason)
{
    return (struct failure){.reason = reason, .kind = FAULT_TRANSIENT};
}

struct failure failure_from_faults(const struct fault *faults, size_t count)
{
    struct failure failure = {.kind = FAULT_TRANSIENT, .server_count = count};
    size_t hopeless = 0;
    for (size_t i = 0; i < count; i++) {
        failure.servers_out += faults[i].kind != FAULT_NONE;
        hopeless += faults[i].kind >= FAULT_PERMANENT;
        if (faults[i].kind > failure.fault.kind)
            failure.fault = faults[i];
    }
    if (count - failure.servers_out > count / 2)
        failure.reason = FAILURE_NO_AGREEMENT;
    else
        failure.reason = rules_for(count)->outage;
    /* One misconfigured server must not make an outage of the others look permanent. */
    if (count - hopeless <= count / 2)
        failure.kind = failure.fault.kind;
    return failure;
}
