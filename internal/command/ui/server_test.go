package ui

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/command/inspect"
)

func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for host, want := range map[string]bool{"127.0.0.1": true, "::1": true, "LocalHost": true, "": false, "0.0.0.0": false, "::": false, "localhost.example": false} {
		if isLoopback(host) != want {
			t.Errorf("isLoopback(%q) = %t", host, !want)
		}
	}
	// The port does not exist, so nothing would be bound even without the refusal.
	for address, token := range map[string]string{":99999": "", "0.0.0.0:99999": "", "127.0.0.1:99999": "short", "8642": ""} {
		if _, err := Listen(address, token); !errors.As(err, new(inspect.UsageError)) {
			t.Errorf("Listen(%q, %q): %v", address, token, err)
		}
	}
}

func TestGuard(t *testing.T) {
	const token = "0123456789abcdef"
	for _, c := range []struct {
		token, method, url, header, value string
		want                              int
	}{
		{url: "http://127.0.0.1:8642/", want: http.StatusOK},
		{url: "http://[::1]:8642/app.js", want: http.StatusOK},
		{url: "http://localhost/", header: "Sec-Fetch-Site", value: "cross-site", want: http.StatusOK},
		{url: "http://localhost/api/status", header: "Sec-Fetch-Site", value: "cross-site", want: http.StatusForbidden},
		{url: "http://localhost/api/status", method: http.MethodPost, want: http.StatusMethodNotAllowed},
		{url: "http://localhost/api/histogram?period=1y", want: http.StatusBadRequest},
		{url: "http://other.example:8642/", want: http.StatusForbidden},
		{url: "http://127.0.0.1.example/api/status", want: http.StatusForbidden},
		{token: token, url: "http://localhost/api/status", want: http.StatusUnauthorized},
		{token: token, url: "http://bridge.example/", header: "Authorization", value: "Bearer " + token[1:], want: http.StatusUnauthorized},
		{token: token, url: "http://bridge.example/", header: "Authorization", value: "Bearer " + token, want: http.StatusOK},
		{token: token, url: "http://bridge.example/", header: "Authorization", value: "Basic OjAxMjM0NTY3ODlhYmNkZWY=", want: http.StatusOK},
	} {
		request, response := httptest.NewRequest(c.method, c.url, nil), httptest.NewRecorder()
		request.Header.Set(c.header, c.value)
		guard(c.token, routes(nil)).ServeHTTP(response, request)
		if response.Code != c.want || !strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: status %d, headers %v", c, response.Code, response.Header())
		}
	}
}

func TestForReadingIsBounded(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 900) + "1" + strings.Repeat("}", 900)
	long := `{"a":"` + strings.Repeat("x", 4*shownBytes) + `"}`
	for body, most := range map[string]int{deep: len(deep), long: shownBytes + 100} {
		var text string
		shown, abridged := forReading([]byte(body))
		if err := json.Unmarshal(shown, &text); err != nil || abridged != (body == long) || len(text) > most || !strings.HasPrefix(text, body[:100]) {
			t.Errorf("%d bytes became %d: %v", len(body), len(text), err)
		}
	}
}
