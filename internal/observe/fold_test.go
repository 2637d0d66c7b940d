package observe

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// lines receives what is logged, without the time and the level.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	_, rest, _ := strings.Cut(string(line), "msg=")
	l <- strings.TrimSpace(rest)
	return len(line), nil
}

func newLogger() (*FoldedLog, lines) {
	written := make(lines, 1000)
	return Fold(slog.New(slog.NewTextHandler(written, &slog.HandlerOptions{Level: slog.LevelWarn}))), written
}

func TestEveryRepeatIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, written := newLogger()
		for n := range 4 {
			log.Warn("refused", "a", "n", n)
		}
		log.Warn("refused", "b")
		log.Info("below the level", "")
		time.Sleep(interval + time.Second)
		log.Warn("refused", "a", "n", 4)
		time.Sleep(time.Hour)
		log.Warn("refused", "a", "n", 5)
		close(written)
		var got strings.Builder
		for line := range written {
			got.WriteString(line + "; ")
		}
		if want := "refused n=0; refused; refused n=3 repeats=3; refused n=4 repeats=1; refused n=5; "; got.String() != want {
			t.Errorf("got %q, want %q", &got, want)
		}
	})
}

func TestEndlessVariantsAreFoldedTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, written := newLogger()
		for n := range 500 {
			log.Warn("refused", strconv.Itoa(n))
		}
		if len(written) != maxKinds+1 {
			t.Errorf("%d lines, want %d", len(written), maxKinds+1)
		}
	})
}
