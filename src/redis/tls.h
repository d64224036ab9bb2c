#pragma once

#include "redis/net/tls.h"
