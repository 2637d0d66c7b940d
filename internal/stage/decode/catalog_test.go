package decode_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/client/registry/registrytest"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/stage/decode"
)

// memory reads the stand-in with no network, for the fuzzer and for tests on a fake clock.
type memory struct {
	*registrytest.Registry
	delay time.Duration
}

func newMemory(tb testing.TB) *memory { return &memory{Registry: newRegistry(tb)} }

func get[T any](m *memory, path string) (answer T, err error) {
	time.Sleep(m.delay)
	recorder := httptest.NewRecorder()
	if m.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil)); recorder.Code != http.StatusOK {
		return answer, decode.ErrUnknownSchema
	}
	err = json.Unmarshal(recorder.Body.Bytes(), &answer)
	return answer, err
}

func (m *memory) Schema(_ context.Context, id decode.SchemaID) (decode.Schema, error) {
	return get[decode.Schema](m, "/schemas/ids/"+id.String())
}

func (m *memory) Version(_ context.Context, subject string, version int) (decode.Schema, error) {
	return get[decode.Schema](m, fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(subject), version))
}

func (m *memory) Subjects(_ context.Context, id int32) ([]string, error) {
	return get[[]string](m, fmt.Sprintf("/schemas/ids/%d/subjects", id))
}

func onFakeClock(t *testing.T, test func(*testing.T, *memory, *decode.Decoder)) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(t)
		m.delay = time.Millisecond
		d, err := decode.New(decode.Config{}, m)
		if err != nil {
			t.Fatal(err)
		}
		test(t, m, d)
	})
}

func TestOneRequestPerSchemaAndSubject(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *memory, d *decode.Decoder) {
		order := registrytest.Frame(shop, record(t, "order", 0))
		broken := framed(m.Add("broken", decode.Schema{Text: "{"}), "")
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				for range 3 {
					wantValue(t, d, order, orderJSON)
					wantDeadLetter(t, d, broken, "cannot be used")
					if key, err := d.Key(t.Context(), topic, order, nil); err != nil || string(key) != orderJSON {
						t.Errorf("key %q, %v", key, err)
					}
					time.Sleep(time.Hour)
				}
			})
		}
		readers.Wait()
		want := []string{"/schemas/ids/7", "/subjects/common/party.proto/versions/1", "/schemas/ids/10", "/schemas/ids/7"}
		if got := m.Requests(); !slices.Equal(got, want) {
			t.Errorf("requests %q, want %q", got, want)
		}
	})
}

func TestUnknownIDIsRememberedBriefly(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *memory, d *decode.Decoder) {
		value := framed(jsonSchema+1, "\x02")
		for range 100 {
			wantDeadLetter(t, d, value, "schema 10 is not in the Schema Registry")
		}
		if got := m.Requests(); len(got) != 1 {
			t.Errorf("%d requests", len(got))
		}
		m.Add("late", decode.Schema{Text: `"int"`})
		time.Sleep(6 * time.Second)
		wantValue(t, d, value, `{"value":1}`)
	})
}

func TestKeyThatLooksFramedDoesNotHideANewSchema(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *memory, d *decode.Decoder) {
		data := framed(jsonSchema+1, "\x02")
		for range 100 {
			wantKey(t, d, data, string(data))
		}
		if got := m.Requests(); len(got) != 1 {
			t.Errorf("%d requests", len(got))
		}
		m.Add("late", decode.Schema{Text: `"int"`})
		wantValue(t, d, data, `{"value":1}`)
		time.Sleep(6 * time.Second)
		wantKey(t, d, data, "1")
	})
}

func TestRegistryTroubleIsWaitedFor(t *testing.T) {
	for status, remedy := range map[int]string{401: "schemaRegistry.auth", 403: "permission", 404: "address", 429: "overloaded", 503: "failing"} {
		r := newRegistry(t)
		d, value := newDecoder(t, decode.Config{}, r), registrytest.Frame(saleV1, record(t, "sale-v1"))
		r.FailWith(status)
		if _, _, err := d.Value(t.Context(), topic, value, nil); !errors.Is(err, decode.ErrUnavailable) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%d: %v", status, err)
		}
		if _, err := d.Key(t.Context(), topic, value, nil); !errors.Is(err, decode.ErrUnavailable) {
			t.Errorf("%d, for a key: %v", status, err)
		}
		r.FailWith(0)
		wantValue(t, d, value, saleJSON)
		r.FailWith(status)
		wantValue(t, d, value, saleJSON)
	}
}

func TestShutdownMakesNoDeadLetter(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := newDecoder(t, decode.Config{}, newRegistry(t)).Value(ctx, topic, framed(saleV1, ""), nil); !errors.Is(err, decode.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenReferences(t *testing.T) {
	r := registrytest.New()
	d := newDecoder(t, decode.Config{}, r)
	dangling := r.Add("a", decode.Schema{Text: `"B"`, References: []decode.Reference{{Name: "B", Subject: "gone", Version: 2}}})
	wantDeadLetter(t, d, framed(dangling, ""), `version 2 of "gone"`)
	circular := r.Add("loop", decode.Schema{
		Type: "PROTOBUF", Text: `syntax = "proto3"; import "loop.proto";`,
		References: []decode.Reference{{Name: "loop.proto", Subject: "loop", Version: 1}},
	})
	wantDeadLetter(t, d, framed(circular, "\x00"), "cycle")
}
