package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

const stdinPath = "-"

// finder lists the files of a request: each once, and those of a folder by name.
type finder struct {
	files []*file
	// seen holds real paths.
	seen, except map[string]bool
}

func find(request Request) []*file {
	fd := finder{seen: make(map[string]bool), except: make(map[string]bool)}
	for _, path := range request.Except {
		fd.except[realPath(path)] = true
	}
	for _, path := range request.Paths {
		pipe := &file{given: path, path: cmp.Or(request.StdinName, "stdin"), piped: true}
		if path == stdinPath {
			fd.add(pipe)
			continue
		}
		switch info, err := os.Stat(path); {
		case err == nil && info.IsDir():
			fd.walk(path, "")
		case err == nil && !info.Mode().IsRegular():
			fd.add(pipe)
		default:
			fd.add(&file{given: path, relative: filepath.Base(path), path: realPath(path), info: info, err: withoutPath(err)})
		}
	}
	return fd.files
}

// Each calls visit for each file that an import would read, with its path as given and the name that may tell its format.
func Each(request Request, visit func(path, name string, content io.Reader) error) error {
	for _, f := range find(request) {
		err := f.err
		if err == nil {
			err = f.open(request.Stdin, func(content io.Reader) error { return visit(f.given, f.path, content) })
		}
		if err != nil && f.given == stdinPath {
			return fmt.Errorf("standard input: %w", err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.given, withoutPath(err))
		}
	}
	return nil
}

// open calls use with the file's content.
func (f *file) open(stdin io.Reader, use func(content io.Reader) error) error {
	if f.given == stdinPath {
		return use(stdin)
	}
	content, err := os.Open(f.given)
	if err != nil {
		return err
	}
	defer content.Close()
	return use(content)
}

// walk passes over hidden entries, which are by custom a tool's own or still being written, and
// follows no link to a folder.
func (fd *finder) walk(root, below string) {
	folder := filepath.Join(root, below)
	entries, err := os.ReadDir(folder)
	if err != nil {
		fd.add(&file{given: folder, path: realPath(folder), err: withoutPath(err)})
	}
	for _, entry := range entries {
		f := &file{given: filepath.Join(folder, entry.Name()), relative: filepath.Join(below, entry.Name())}
		if f.path = realPath(f.given); strings.HasPrefix(entry.Name(), ".") || fd.except[f.path] {
			continue
		}
		if entry.IsDir() {
			fd.walk(root, f.relative)
		} else if f.info, err = os.Stat(f.given); err != nil || f.info.Mode().IsRegular() {
			f.err = withoutPath(err)
			fd.add(f)
		}
	}
}

func (fd *finder) add(f *file) {
	key := f.path
	if f.piped {
		key = "|" + f.given
	}
	if fd.seen[key] {
		return
	}
	if fd.seen[key] = true; f.piped && f.given != stdinPath {
		f.path += " " + f.given
	}
	f.status = filestatus.Status{
		State:    filestatus.Scheduled,
		Metadata: filestatus.Metadata{Name: filepath.Base(f.path), Path: f.path},
		Offset:   filestatus.Offset{Position: -1, Rows: -1},
	}
	if f.info != nil {
		f.status.Metadata.Describe(f.info)
	}
	fd.files = append(fd.files, f)
}

// realPath does as much as it can for a path that does not exist.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

// withoutPath leaves the cause, for a place that names the file already.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
