/* The text of --help. */
#pragma once

void help_print(void);
