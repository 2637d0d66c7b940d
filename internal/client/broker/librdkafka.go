package broker

/*
#include <stdio.h>
#include <stdlib.h>

// confluent-kafka-go links librdkafka, but offers no way to list or check properties without a client.
void *rd_kafka_conf_new(void);
void rd_kafka_conf_destroy(void *conf);
int rd_kafka_conf_set(void *conf, const char *name, const char *value, char *errstr, size_t size);
void rd_kafka_conf_set_log_cb(void *conf, void *callback);
void rd_kafka_conf_properties_show(FILE *to);
void *rd_kafka_new(int type, void *conf, char *errstr, size_t size);
void rd_kafka_destroy_flags(void *client, int flags);

static char *property_table(void) {
	char *text = NULL;
	size_t size = 0;
	FILE *to = open_memstream(&text, &size);
	if (to) {
		rd_kafka_conf_properties_show(to);
		fclose(to);
	}
	return text;
}

// try_consumer takes over conf.
static int try_consumer(void *conf, char *errstr, size_t size) {
	enum { consumer = 1, no_consumer_close = 8 };
	rd_kafka_conf_set_log_cb(conf, NULL);
	void *client = rd_kafka_new(consumer, conf, errstr, size);
	if (!client) {
		rd_kafka_conf_destroy(conf);
		return 0;
	}
	rd_kafka_destroy_flags(client, no_consumer_close);
	return 1;
}
*/
import "C"

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"unsafe"
)

// property is what librdkafka says about one of its settings.
type property struct {
	// name is the same for all aliases.
	name string
	// role is "C" for consumers, "P" for producers and "*" for both.
	role string
	// kind is the type, such as "integer", "boolean" or "enum value".
	kind string
	// choices is the range or the list of values, if there is one.
	choices string
}

var (
	aliasNote = regexp.MustCompile("Alias for `([^`]+)`")
	kindNote  = regexp.MustCompile(`\*Type: ([^*]+)\*`)
)

// catalog has every property of the linked librdkafka, under each of its names.
var catalog = sync.OnceValue(func() map[string]property {
	table := C.property_table()
	defer C.free(unsafe.Pointer(table))
	all := make(map[string]property)
	for row := range strings.Lines(C.GoString(table)) {
		cells := strings.SplitN(row, "|", 6)
		kind := kindNote.FindStringSubmatch(row)
		if len(cells) < 6 || kind == nil {
			continue
		}
		name := strings.TrimSpace(cells[0])
		entry := property{name: name, role: strings.TrimSpace(cells[1]), kind: kind[1], choices: strings.TrimSpace(cells[2])}
		if alias := aliasNote.FindStringSubmatch(cells[5]); alias != nil {
			entry.name = alias[1]
		}
		if _, listed := all[name]; !listed { // A global property hides the topic property of its name.
			all[name] = entry
		}
	}
	return all
})

const errorTextSize = 512

func set(config unsafe.Pointer, name, value string) error {
	cName, cValue := C.CString(name), C.CString(value)
	defer C.free(unsafe.Pointer(cName))
	defer C.free(unsafe.Pointer(cValue))
	var text [errorTextSize]C.char
	if C.rd_kafka_conf_set(config, cName, cValue, &text[0], errorTextSize) != 0 {
		return errors.New(C.GoString(&text[0]))
	}
	return nil
}

// checkValue asks librdkafka about one property.
func checkValue(name, value string) error {
	config := C.rd_kafka_conf_new()
	defer C.rd_kafka_conf_destroy(config)
	return set(config, name, value)
}

// checkTogether asks librdkafka whether a consumer can be made, which also loads its certificates.
// The caller leaves out whatever would make it connect.
func checkTogether(values settings) error {
	config := C.rd_kafka_conf_new()
	for name, value := range values {
		if err := set(config, name, value); err != nil {
			C.rd_kafka_conf_destroy(config)
			return err
		}
	}
	var text [errorTextSize]C.char
	if C.try_consumer(config, &text[0], errorTextSize) == 0 {
		return errors.New(C.GoString(&text[0]))
	}
	return nil
}
