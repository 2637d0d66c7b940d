package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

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
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 4) + "j" + kb.Enter))
	b.see("dialog[open] pre", `"amount": 9007199254740993`)
	b.open(b.value("location.href"))
	b.see("dialog[open] pre", `"step": "placed"`)

	b.do(chromedp.Click(chromedp.CSS("a.chip")))
	b.see(".lane", s.topic.Name+","+s.payments.Name)
	b.see(".axis span", "250 ms,1.75 s,1 s")
	b.waitValue(`[...document.querySelectorAll(".track a")].map((dot) => dot.style.top)`, "25%,75%,75%,25%")
	b.do(chromedp.Click(chromedp.CSS(".track a.bad")))
	b.see("dialog[open] pre", `<img src=x onerror="document.title='ran'">\u001b[2J\u009b`)
	b.waitValue(`[document.images.length, document.title]`, "1,order-1 · Trace")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.waitValue(`[document.querySelector("dialog").open, location.hash, document.activeElement.className]`, "false,#/trace?id=order-1,dot bad")

	b.do(chromedp.Click(chromedp.CSS(`nav a[href$="letters"]`)))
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
	b.see("[role=alert]", "the query is not valid")
	b.waitValue(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`, "true")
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
