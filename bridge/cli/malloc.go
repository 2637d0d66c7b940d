package cli

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#else
enum { M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, M_ARENA_MAX };
static int mallopt(int setting, int value) { return 0; }
#endif
*/
import "C"

// tuneAllocator sets how much glibc keeps of the fetch buffers that librdkafka frees.
func tuneAllocator(rereads bool) {
	C.mallopt(C.M_MMAP_THRESHOLD, 4<<20)
	if rereads { // each read has new threads, which would each fill a pool of their own
		C.mallopt(C.M_ARENA_MAX, 1)
	} else { // faulting the buffers in again would cost a tenth of the CPU on large messages
		C.mallopt(C.M_TRIM_THRESHOLD, 8<<20)
	}
}
