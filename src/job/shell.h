/* Moved. */
#include "shell/background.h"
