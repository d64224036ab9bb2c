/* What a row of the table of options can say. The rows are in options.def. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_OTHER_LOCKS = 8,
    MAX_AFTER = 8,
};

enum mode {
    MODE_RUN,
    MODE_ACQUIRE,
    MODE_RENEW,
    MODE_RELEASE,
    MODE_STATUS,
    MODE_LIST,
    MODE_HISTORY,
    MODE_METRICS,
    MODE_HEALTH,
    MODE_LOG,
    MODE_REVOKE,
    MODE_PAUSE,
    MODE_RESUME,
    MODE_FORGET,
    MODE_CHECK,
    MODE_CRONTAB,
    MODE_COUNT,
};

enum option_id {
#define OPTION(id, ...) OPT_##id,
#include "cli/options.def"
#undef OPTION
    OPTION_COUNT,
};

/* types.c has the rules of each. */
enum option_type {
    TYPE_SWITCH, /* takes no argument; as a setting, yes or no */
    TYPE_DURATION,
    TYPE_PERIOD, /* a duration that can be the length of a tick */
    TYPE_NUMBER,
    TYPE_CHOICE, /* one of the row's words */
    TYPE_SCHEDULE,
    TYPE_PATH,
    TYPE_URLS,       /* those from one source add up */
    TYPE_OTHER_LOCK, /* the name of a lock other than NAME */
    TYPE_PREFIX,
    TYPE_TOKEN,
    TYPE_NOTE, /* never refused: made fit to store */
    TYPE_TEXT,
    TYPE_VERBATIM, /* a password or a shell command, in which any character may count */
    TYPE_COUNT,
};

/* What follows the options. */
enum operand {
    OPERAND_NAME_AND_COMMAND,
    OPERAND_NAME,
    OPERAND_GLOB,
    OPERAND_GLOB_OR_ALL,
    OPERAND_FILE_OR_STDIN,
    OPERAND_NONE,
};

/* Each list of options here is NULL, or ends with OPTION_COUNT. */
struct option_need {
    const enum option_id *any_of;
    const char *wording; /* what follows "--NAME needs" */
};

struct option_spec {
    const char *name;
    char letter;
    unsigned modes;  /* a bit for each mode that takes it */
    bool is_setting; /* may also come from the environment or a file */
    bool is_secret;  /* wiped from the command line that ps shows */
    bool is_common;  /* --help begins with these */

    enum mode selects;
    enum operand operand;

    enum option_type type;
    int64_t least;      /* of a number, or of a duration in milliseconds */
    int64_t most;       /* of a number, or of a note's bytes */
    const char *words;  /* special values, such as "forever", with spaces between them */
    const char *preset; /* the default, as a user would write it */
    size_t most_items;  /* if not 0, it may be repeated, with up to this many different values */

    /* These bind only what is on the command line, so that no setting can break a call. */
    const enum option_id *stands_for; /* it is another spelling of this one */
    const enum option_id *cancels;    /* of it and these, the last one given counts */
    const enum option_id *excludes;
    struct option_need needs;
    struct option_need also_needs;

    const char *help;     /* NULL if it cannot be given on the command line */
    const char *argument; /* the value's name in --help */
    const char *heading;  /* starts a section of --help */
};

extern const struct option_spec option_specs[OPTION_COUNT];

/* The option with exactly this long name, or OPTION_COUNT. */
enum option_id options_find(const char *name, size_t length);

/* The option that selects a mode other than MODE_RUN. */
const struct option_spec *options_of_mode(enum mode mode);

/* Whether `text` is one of the row's words, in any letter case. */
bool options_has_word(const struct option_spec *spec, const char *text);
