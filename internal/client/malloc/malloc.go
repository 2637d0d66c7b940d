// Package malloc tunes the C allocator, which librdkafka uses.
package malloc

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#else
enum { M_MMAP_THRESHOLD, M_TRIM_THRESHOLD };
static int mallopt(int setting, int value) { return 0; }
static int malloc_trim(size_t pad) { return 0; }
#endif
*/
import "C"

// KeepFreed has glibc keep a few freed fetch buffers for the next fetches. Left alone, it hands each
// back to the kernel, and faulting them in again costs a tenth of the CPU on large messages.
func KeepFreed() { keepUpTo(8 << 20) }

// ReleaseFreed hands back to the kernel all that has been freed, and has glibc keep little from now on.
func ReleaseFreed() {
	keepUpTo(128 << 10) // malloc_trim leaves the free end of each pool to this setting
	C.malloc_trim(0)
}

func keepUpTo(bytes C.int) {
	C.mallopt(C.M_MMAP_THRESHOLD, 4<<20)
	C.mallopt(C.M_TRIM_THRESHOLD, bytes)
}
