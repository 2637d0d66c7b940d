package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPlainLinesAreOccasional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		bar := StartBar(&out, "reading", 200)
		bar.Add(50)
		time.Sleep(lineInterval + time.Second)
		bar.Add(150)
		bar.Finish()
		bar.Finish()
		if want := "reading: 50 of 200 (25%)\n"; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	})
}
