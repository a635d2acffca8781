// SPDX-License-Identifier: GPL-2.0
/* What each CPU holds. lock.h has the rest. */

#include "lock.h"

DEFINE_PER_CPU(unsigned int, objpool_ranks_held);
