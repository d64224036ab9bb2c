/* Allocation that ends the process with EX_OSERR instead of failing. */
#pragma once

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Passes on what a library allocated. */
void *allocated(void *memory) __attribute__((returns_nonnull));

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that only this function has ever grown. */
void *xgrow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* snprintf for text that may be cut short. */
void format_into(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
