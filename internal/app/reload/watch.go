package reload

import (
	"crypto/sha256"
	"os"
	"time"
)

const watchInterval = time.Second

// watch compares contents, since Kubernetes updates a mounted secret by swapping a link above it.
type watch struct{ files []watched }

type watched struct {
	path string
	// handled is the content that was last acted on, and seen the one at the last look.
	handled, seen digest
}

type digest [sha256.Size]byte

// newWatch leaves out what is no regular file: a pipe can be read only once.
func newWatch(paths []string) *watch {
	var w watch
	for _, path := range paths {
		if sum, ok := digestOf(path); ok {
			w.files = append(w.files, watched{path, sum, sum})
		}
	}
	return &w
}

func digestOf(path string) (digest, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return digest{}, false
	}
	content, err := os.ReadFile(path)
	return sha256.Sum256(content), err == nil
}

// sumOf differs when the settings do, or the content of one of the files.
func sumOf(settings []byte, paths []string) digest {
	sum := digest(sha256.Sum256(settings))
	for _, path := range paths {
		content, _ := digestOf(path)
		sum = sha256.Sum256(append(sum[:], content[:]...))
	}
	return sum
}

// changed reports each change once, when no file differs from the look before. A certificate and
// its key, which are written one after the other, so arrive together.
func (w *watch) changed() (paths []string) {
	atRest := true
	for i := range w.files {
		file := &w.files[i]
		sum, _ := digestOf(file.path)
		atRest = atRest && sum == file.seen
		file.seen = sum
	}
	for i := range w.files {
		if file := &w.files[i]; atRest && file.seen != file.handled {
			file.handled, paths = file.seen, append(paths, file.path)
		}
	}
	return paths
}
