package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
)

// Failure is like Event, but nearly all of it is one string with many escapes: a stack trace.
func Failure(seed uint64, seq, size int) []byte {
	r := rand.New(rand.NewPCG(seed, uint64(seq)))
	classes := strings.Fields("OrderService InvoiceRepository PaymentClient RetryingExecutor SessionFilter")
	opening := fmt.Sprintf(`{"seq":%d,"level":"ERROR","error":"java.io.IOException: cannot open \"C:\\data\\%d.xml\"`, seq, r.IntN(1e6))
	return padded(opening, size, func() string {
		class := classes[r.IntN(len(classes))]
		return fmt.Sprintf(`\n\tat com.example.shop.%s.run(%[1]s.java:%d)`, class, 1+r.IntN(900))
	})
}

// Review is like Event, but nearly all of it is text in characters of two to four bytes, a few of them escaped.
func Review(seed uint64, seq, size int) []byte {
	r := rand.New(rand.NewPCG(seed, uint64(seq)))
	words := strings.Fields(`доставка заказ спасибо παραγγελία 注文 ありがとう 配送很快 배송 شكرا धन्यवाद größer 👍 📦 caf\u00e9 \ud83d\ude00`)
	opening := fmt.Sprintf(`{"seq":%d,"città":"東京","stars":%d,"text":"`, seq, 1+r.IntN(5))
	return padded(opening, size, func() string { return words[r.IntN(len(words))] + " " })
}

// Pretty is an Event with line breaks and indentation. For a size from 1,000 up, it is about that long.
func Pretty(seed uint64, seq, size int) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, Event(seed, seq, size*73/100), "", "  ") // An Event is valid.
	return out.Bytes()
}

// padded fills the string that opening ends in with pieces and then spaces, and closes an object of size bytes.
func padded(opening string, size int, piece func() string) []byte {
	const closing = `"}`
	text := append(make([]byte, 0, size), opening...)
	for next := piece(); len(text)+len(next)+len(closing) <= size; next = piece() {
		text = append(text, next...)
	}
	return fmt.Appendf(text, "%*s", size-len(text), closing)
}
