package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/dev/stack/stacktest"
)

// servePage returns the page's address.
func servePage(t *testing.T, config string) string {
	t.Helper()
	server := keepRunning(t, config, "ui", "--listen", "127.0.0.1:0")
	server.WaitLog("/\n")
	return regexp.MustCompile(`http://\S+`).FindString(server.Logs())
}

func download(t *testing.T, page, path string) string {
	t.Helper()
	_, body := monitored{t: t, address: strings.Trim(strings.TrimPrefix(page, "http:"), "/")}.get("/" + path)
	return body
}

// browser is a tab of headless Chromium. Its test fails on an exception or a breach of the page's policy.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, env, err := stack.Browser(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Env(env...), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(stacktest.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the browser's console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		quit()
		<-read
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stacktest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open loads the page anew, as from a link that somebody shared.
func (b *browser) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

func (b *browser) value(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b *browser) waitValue(script, want string) {
	b.t.Helper()
	stacktest.Eventually(b.t, func() error {
		if got := b.value(script); !strings.Contains(got, want) {
			return fmt.Errorf("%s is %q, without %q; the page says:\n%s", script, got, want, b.value("document.body.innerText"))
		}
		return nil
	})
}

// see waits for a text in the elements' texts, which are joined with commas.
func (b *browser) see(selector, want string) {
	b.t.Helper()
	b.waitValue(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent)`, selector), want)
}

func TestPage(t *testing.T) {
	s := newShop(t, stacktest.Engine(t), `"trace": true`)
	s.topic.ProduceValues(`{"waiting":true}`)
	page, b := servePage(t, s.config()), newBrowser(t)

	b.open(page)
	b.see(".tile strong", "1,")
	b.see(".tile strong", ",5,1,1")
	b.see(".legend em", "5 documents")
	b.do(chromedp.Click(chromedp.CSS(`.choices a[href$="7d"]`)))
	b.see(".legend em", "6 documents")

	// From here to the open message, by keyboard alone.
	// KeyEvent would type the slash even though the page has taken it.
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}); err != nil {
		t.Fatal(err)
	}
	b.see("h2", "6 documents")
	b.do(chromedp.KeyEvent("amount:>5" + kb.Enter))
	b.see("h2", "2 documents")
	b.waitValue(`document.activeElement.selectionStart`, "9")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 5) + "j" + kb.Enter))
	b.see("dialog[open] pre", `"amount": 9007199254740993`)
	b.open(b.value("location.href"))
	b.see("dialog[open] pre", `"step": "placed"`)

	b.do(chromedp.Click(chromedp.CSS("a.chip")))
	b.waitValue(`[...document.querySelectorAll(".lane span")].map((lane) => lane.title)`, s.topic.Name+","+s.payments.Name)
	b.see(".lane", "…"+strings.TrimPrefix(s.payments.Name, "testpage-"))
	b.see(".axis span", "250 ms,1.75 s,1 s")
	b.waitValue(`[...document.querySelectorAll(".track a")].map((dot) => dot.style.top)`, "25%,75%,75%,25%")
	b.do(chromedp.Click(chromedp.CSS(".track a.bad")))
	b.see("dialog[open] pre", `<img src=x onerror="document.title='ran'">\u001b[2J\u009b`)
	b.waitValue(`[document.images.length, document.title]`, "1,order-1 · Trace")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.waitValue(`[document.querySelector("dialog").open, location.hash, document.activeElement.className]`, "false,#/trace?id=order-1,dot bad")

	b.value("history.back()") // a message that was closed is no stop on the way back
	b.waitValue(`location.hash`, "#/search")
	b.see("dialog[open] pre", `"step": "placed"`)
	b.do(chromedp.Click(chromedp.CSS(`a.value[href*="large"]`)))
	b.waitValue(`document.querySelector("input").value`, `amount:>5 large:"true"`)

	b.do(chromedp.Click(chromedp.CSS(`nav a[href$="letters"]`)))
	b.see(".reason small", "amount is mapped as long")
	b.see(".command code", "--index "+s.index.Name)
	b.see("td.wide", "<img src=x")
	b.do(chromedp.Click(chromedp.CSS(`a.reason[href*="rescued"]`)))
	b.see("td.wide", "amount=lots")

	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.value(background)
	b.do(chromedp.Click(chromedp.CSS("#theme")))
	if b.open(page + "#/trace?id=" + s.topic.Name + "/0/3"); b.value(background) == before {
		t.Error("the other theme did not last")
	}
	b.see("h2 .badge", "not consumed yet")
	b.see("pre", `"waiting": true`)
	b.open(page + "#/search?q=step:(")
	b.see("[role=alert]", "a parenthesis is not closed")
	b.open(page + "#/search?q=amonut:>5")
	b.do(chromedp.Click(chromedp.CSS(".notice a")))
	b.see("h2", "2 documents")
	b.do(chromedp.Click(chromedp.CSS("summary")))
	b.see(".picks button", "amount long")
	b.see(".picks button", s.payments.Name)
	b.waitValue(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`, "true")
}

// deadAddress returns a loopback address at which every connection is closed.
func deadAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestPageSaysWhatIsCutOldOrAway(t *testing.T) {
	s := newScene(t, 1)
	s.sink = `"provenance": true`
	s.topic.ProduceValues(slices.Repeat([]string{"not JSON"}, 141)...)
	s.topic.Produce(
		&kgo.Record{Key: []byte{0, 0, 0, 7}, Value: []byte(`{"peak":"\u5c71"}`)},
		&kgo.Record{Value: []byte(`{"kind":"large","text":"` + strings.Repeat("word ", 100_000) + `"}`)},
	)
	s.drain()
	s.wantCounts(2, 141)
	s.topic.ProduceValues("not JSON either")

	var hangs atomic.Bool
	target, _ := url.Parse(s.proxy.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for hangs.Load() && t.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(gate.Close)
	page, b := servePage(t, strings.Replace(s.config(), s.proxy.URL, gate.URL, 1)), newBrowser(t)
	openFirst := func(query string) {
		b.open(page + "#/search?q=" + query)
		b.do(chromedp.Click(chromedp.CSS("a.open")))
	}

	b.open(page)
	b.see(".tile small", "waiting for an instance")
	b.see(".tile strong", ",2,0,141")
	b.value(`getSelection().selectAllChildren(document.querySelector(".notice"))`)
	hangs.Store(true)
	b.see("[role=status]", "The engine does not answer yet. The faded figures are from")
	b.see(".tile.old strong", "2,0,141")
	b.waitValue("getSelection()", "No instance is running, and the lag is 1.")
	hangs.Store(false)
	b.waitValue(`document.querySelectorAll(".tile.old").length === 0`, "true")

	b.open(page + "#/dead-letters")
	b.do(chromedp.Click(chromedp.CSS(`h2 a[href*="after="]`)))
	b.see("h2", "showing 101 to 141")
	s.drain()
	b.see(".notice", "1 more document since")
	if all := download(t, page, b.value(`document.querySelector("a[download]").getAttribute("href")`)); strings.Count(all, "\n") != 142 {
		t.Errorf("the download has %d lines", strings.Count(all, "\n"))
	}

	openFirst("kind:large")
	b.see("dialog .notice:first-child", "This message has 500 kB, and only the beginning is shown")
	if whole := stacktest.Call(t, http.MethodGet, b.value(`document.querySelector("dialog a[download]").href`), ""); len(whole.Get("text").Str) != 500_000 {
		t.Errorf("the download has %d bytes", len(whole.Raw))
	}
	b.do(chromedp.EmulateViewport(390, 800))
	openFirst("peak:*")
	b.see("dialog pre", "山")
	b.see("dialog dd", "AAAABw== (binary, shown in base64)")
	b.see("dialog dd", " UTC")
	b.waitValue(`document.querySelector("td.wide").getBoundingClientRect().right <= 390`, "true")

	s.proxy.SetOutage(true)
	b.open(page + "#/search")
	b.see(".command code", "--connect")
	s.proxy.SetOutage(false)
	b.open(servePage(t, strings.Replace(s.config(), s.topic.Broker, deadAddress(t), 1)))
	b.see(".tile strong", "2,0,142")
	b.see("[role=alert]", "cannot reach Kafka")
}

func TestALetterThatIsCutDownloadsWholeFromKafka(t *testing.T) {
	s := newScene(t, 1)
	s.topic = stacktest.CreateTopic(t, s.topic.Broker, s.topic.Name+"-large", 1, map[string]string{"max.message.bytes": "4000000"})
	value := `["` + strings.Repeat("word ", 600_000) + `", 1` // not closed
	record := &kgo.Record{Topic: s.topic.Name, Value: []byte(value)}
	if err := stacktest.Client(t, s.topic.Broker, kgo.ProducerBatchMaxBytes(4_000_000)).ProduceSync(t.Context(), record).FirstErr(); err != nil {
		t.Fatal(err)
	}
	s.drain()
	s.wantCounts(0, 1)
	answer(t, s.config(), []string{"search"}, 0, "(the beginning of 3,000,006 bytes)")
	id, page := answerColumn(t, s.config(), "id", "search")[0], servePage(t, s.config())
	if whole := download(t, page, "api/message?index="+s.letters.Name+"&id="+id); whole != value {
		t.Errorf("the download has %d bytes", len(whole))
	}
}

func TestEnginesPageAnswers(t *testing.T) {
	stacktest.EachEngine(t, func(t *testing.T, _, engine string) {
		s := newShop(t, engine, `"provenance": true`)
		page := servePage(t, s.config())
		histogram := stacktest.Call(t, http.MethodGet, page+"api/histogram?period=1h", "")
		if got := histogram.Get(`[bars.#,bars.#(rescued>0)#.rescued,bars.#(deadLettered>0)#.deadLettered]`).Raw; got != "[60,[1],[1]]" {
			t.Errorf("histogram: %s", histogram.Raw)
		}
		stranger := stacktest.NewIndex(t, engine)
		stranger.Call(http.MethodPut, "/_doc/1?refresh=true", `{"private":true}`)
		if status, _ := stacktest.Request(t, http.MethodGet, page+"api/document?id=1&index="+stranger.Name, ""); status != http.StatusNotFound {
			t.Errorf("a document outside the bridge's indices: status %d", status)
		}
	})
}

func TestPageSaysWhenThereIsNoTime(t *testing.T) {
	s := newScene(t, 1)
	histogram := stacktest.Call(t, http.MethodGet, servePage(t, s.config())+"api/histogram?period=1h", "")
	if histogram.Get("bars.#").Int() != 0 || !strings.Contains(histogram.Get("notes.0").Str, "no time to chart") {
		t.Errorf("histogram: %s", histogram.Raw)
	}
}
