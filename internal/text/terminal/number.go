package terminal

import "fmt"

// Count writes a number with its noun, as in "1 message" and "1,200 messages".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Digits(int64(n)) + " " + noun
}

// Digits writes a number that is not negative with its thousands set apart.
func Digits(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Digits(n/1000), n%1000)
}
