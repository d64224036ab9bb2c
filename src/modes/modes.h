/* One function for each mode. Each returns the exit status. */
#pragma once

#include "base/exit.h"
#include "cli/settings.h"

int mode_run(const struct settings *settings);

int mode_acquire(const struct settings *settings);
int mode_renew_or_release(const struct settings *settings);

int mode_status(const struct settings *settings);
int mode_list(const struct settings *settings);
int mode_history(const struct settings *settings);
int mode_metrics(const struct settings *settings);
int mode_health(const struct settings *settings);
int mode_log(const struct settings *settings);
int mode_check(const struct settings *settings);

int mode_revoke(const struct settings *settings);
int mode_pause_or_resume(const struct settings *settings);
int mode_forget(const struct settings *settings);

int mode_crontab(const struct settings *settings);

/* The modes that change a lock, as step functions; see run/change.h. */
extern const struct change_kind renew_or_release;
extern const struct change_kind revocation;
extern const struct change_kind pause_or_resume;
extern const struct change_kind forgetting;
