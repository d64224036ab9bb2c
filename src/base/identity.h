/* Who we are, for the records. The strings last, and are not to be freed. */
#pragma once

char *identity_host(void);

/* The effective user's name, or else its number. */
char *identity_user(void);
