package main

/*
#include <sys/prctl.h>

// Go's monitor thread wakes every 20 µs whenever there is work, which is a tenth of the CPU when the engine sets
// the pace. Slack on the kernel's timers spaces that out. The thread inherits it, and starts before any Go code.
__attribute__((constructor)) static void slacken_timers(void) {
	const int usual_nanoseconds = 50000;
	if (prctl(PR_GET_TIMERSLACK) == usual_nanoseconds) {
		prctl(PR_SET_TIMERSLACK, 500000UL);
	}
}
*/
import "C"
