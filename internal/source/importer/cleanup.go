package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/source/filestatus"
)

// Cleanup says what happens to a file once all of it is stored. The zero value leaves it alone.
type Cleanup struct {
	Delete bool
	// MoveTo is a folder.
	MoveTo string
}

// clean applies the cleanup to a committed file. A file that has to stay gets an error of its own.
func (im *Importer) clean(ctx context.Context, f *file) error {
	if f.piped || im.opts.Cleanup == (Cleanup{}) {
		return nil
	}
	if err := im.opts.Cleanup.apply(f); err != nil {
		f.err = fmt.Errorf("left in place: %w", err)
		return nil
	}
	return im.report(ctx, f, filestatus.Cleaned)
}

func (c Cleanup) apply(f *file) error {
	now, err := os.Stat(f.given)
	switch {
	case err != nil:
		return err
	case !os.SameFile(now, f.info) || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()):
		return errors.New("it changed during the import; import it again once it is complete")
	case !c.Delete:
		return move(f.given, filepath.Join(c.MoveTo, f.relative))
	case f.elsewhere:
		return errors.New("an earlier import sent it to another sinkConfig.node, so this engine may lack it; import it with --again, or use --cleanup move")
	case f.onlyCopy.Load():
		return errors.New("a dead letter lacks its record's value, so the file is the only copy; correct it, or use --cleanup move")
	default:
		return os.Remove(f.given)
	}
}

// move never replaces a file: it takes the first free name of to, to.1, to.2 and so on.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	claimed, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	for n := 1; errors.Is(err, fs.ErrExist); n++ {
		claimed, err = os.OpenFile(fmt.Sprintf("%s.%d", to, n), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return err
	}
	defer claimed.Close()
	if err = os.Rename(from, claimed.Name()); errors.Is(err, syscall.EXDEV) {
		err = moveByCopy(from, claimed)
	}
	if err != nil {
		return errors.Join(err, os.Remove(claimed.Name()))
	}
	return nil
}

func moveByCopy(from string, to *os.File) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if _, err := io.Copy(to, source); err != nil {
		return err
	}
	if err := errors.Join(to.Chmod(info.Mode().Perm()), to.Sync()); err != nil {
		return err
	}
	return os.Remove(from)
}
