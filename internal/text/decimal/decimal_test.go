package decimal_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/decimal"
)

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"007": "7", "\t+5\r\n": "5", "-0.0": "0", ".50": "0.5", "5.": "5", "1e3": "1000", "-12E-4": "-0.0012",
		"9007199254740993": "9007199254740993",
		"":                 "", "-": "", ".": "", "1e": "", "1x3": "", "0x10": "", "NaN": "", "1,5": "", "1e999999999": "", "1e-500": "",
	} {
		if got, ok := decimal.Normalize(text); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, ok, want)
		}
	}
}

func TestAgreesWithBigRat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (decimal.Number, *big.Rat) {
		text := fmt.Sprintf("%d.%02de%d", random.IntN(41)-20, random.IntN(3)*random.IntN(30), random.IntN(7)-3)
		n, _ := decimal.Parse(text)
		exact, _ := new(big.Rat).SetString(text)
		written, _ := n.Text()
		if back, ok := new(big.Rat).SetString(written); !ok || back.Cmp(exact) != 0 {
			t.Fatalf("%s is written as %q", text, written)
		}
		return n, exact
	}
	for range 20_000 {
		a, exactA := draw()
		b, exactB := draw()
		if got := a.Compare(b); got != exactA.Cmp(exactB) {
			t.Fatalf("comparing %v with %v gives %d", exactA, exactB, got)
		}
	}
}
