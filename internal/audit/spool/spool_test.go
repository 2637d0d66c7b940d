package spool

import (
	"bytes"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func wantSorted(t *testing.T, s *Spool, count int) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var want [][]byte
	for range 2 { // a spool takes more after it was read
		for range count {
			entry := make([]byte, random.IntN(6))
			for i := range entry {
				entry[i] = byte(random.IntN(4))
			}
			s.Add(entry)
			want = append(want, entry)
		}
		var got [][]byte
		err := s.Each(func(entry []byte) error {
			got = append(got, bytes.Clone(entry))
			return nil
		})
		if slices.SortFunc(want, bytes.Compare); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%d of %d entries, %v", len(got), len(want), err)
		}
	}
}

func TestSortsThroughLevelsOfFiles(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	s := New(slog.New(slog.DiscardHandler))
	defer s.Close()
	s.limit = 10 * entryBytes
	wantSorted(t, s, 1500)
	if left, _ := os.ReadDir(folder); len(left) > 0 || len(s.runs) > 2*fanIn || s.runs[0].level != 1 || len(s.held) > 10 {
		t.Errorf("%d files to be seen, %d runs, %d entries in memory", len(left), len(s.runs), len(s.held))
	}
}

func TestSortsInMemoryWithoutAFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var logs strings.Builder
	s := New(slog.New(slog.NewTextHandler(&logs, nil)))
	s.limit = 10 * entryBytes
	if wantSorted(t, s, 100); strings.Count(logs.String(), "set TMPDIR") != 1 {
		t.Errorf("want one warning: %s", logs.String())
	}
}

func TestCodecKeepsValuesAndTheirOrder(t *testing.T) {
	type value struct {
		name  string
		n     int64
		texts []string
	}
	code := func(c *Codec, v *value) {
		c.Name(&v.name)
		Number(c, &v.n)
		List(c, &v.texts, Text)
	}
	var previous []byte
	for _, v := range []value{{"a", 0, nil}, {"a", 255, []string{"", "\x00"}}, {"a", 256, nil}, {"a", math.MaxInt64, nil}, {"a", -1, nil}, {"aa", 0, nil}, {"b", 0, nil}} {
		var (
			c    Codec
			back value
		)
		code(&c, &v)
		if code(Read(c.Entry), &back); back.name != v.name || back.n != v.n || !slices.Equal(back.texts, v.texts) || bytes.Compare(previous, c.Entry) >= 0 {
			t.Errorf("%v came back as %v, or out of order", v, back)
		}
		previous = c.Entry
	}
}
