package filter

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/conf"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/timeformat"
)

type syslogFilter struct {
	common
	extraction
	Timezone     string `json:"timezone"`
	PriorityOnly bool   `json:"priorityOnly"`

	table                   table
	zone                    *time.Location
	iso, yearless, withYear timeformat.Format
}

// The positions in syslogFields.
const (
	syslogFacility = iota
	syslogFacilityName
	syslogSeverity
	syslogSeverityName
	syslogPriority
	syslogVersion
	syslogProcID
	syslogMsgID
	syslogData
	syslogTime
	syslogHost
	syslogProgram
	syslogPID
	syslogMessage
)

var (
	syslogFields = []string{
		"log.syslog.facility.code", "log.syslog.facility.name", "log.syslog.severity.code", "log.syslog.severity.name",
		"log.syslog.priority", "log.syslog.version", "log.syslog.procid", "log.syslog.msgid", "log.syslog.structured_data",
		"@timestamp", "host.hostname", "process.name", "process.pid", "message",
	}
	// The names are those that Logstash gives, so that saved queries go on working.
	facilityNames = [...]string{
		"kernel", "user-level", "mail", "daemon", "security/authorization", "syslogd", "line printer", "network news",
		"uucp", "clock", "security/authorization", "ftp", "ntp", "log audit", "log alert", "clock",
		"local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
	}
	severityNames = [...]string{"emergency", "alert", "critical", "error", "warning", "notice", "informational", "debug"}
)

func (f *syslogFilter) prepare(problems *conf.Problems) {
	f.check(problems)
	fields := syslogFields
	if f.PriorityOnly {
		if fields = fields[:syslogPriority]; f.Timezone != "UTC" {
			problems.Add("timezone", "has no use with priorityOnly, which reads no time; remove one of the two")
		}
	}
	var errs [4]error
	f.table, errs[0] = f.newTable(typed(problems, fields, nil))
	f.yearless, errs[1] = timeformat.Compile("MMM d HH:mm:ss")
	f.withYear, errs[2] = timeformat.Compile("MMM d yyyy HH:mm:ss")
	f.zone, errs[3] = timeformat.Zone(f.Timezone)
	f.iso = timeformat.ISO()
	problems.Merge("timezone", errors.Join(errs[:]...))
}

func (f *syslogFilter) apply(r *run) error {
	text, found, err := f.read(&r.doc)
	if !found {
		return err
	}
	values := r.parsed.blank(&f.table)
	if f.PriorityOnly {
		if !readPriority(values, strings.Trim(text, "<>")) {
			return fmt.Errorf("field %q is not a syslog priority, which is a number from 0 to 191", f.Source)
		}
	} else if err := f.readLine(r, values, strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), "\r\n")); err != nil {
		return fmt.Errorf("field %q is not a syslog line: %w", f.Source, err)
	}
	return f.table.store(&r.doc, values)
}

func readPriority(values []jsonedit.Value, digits string) bool {
	priority, err := strconv.ParseUint(digits, 10, 8)
	facility, severity := int(priority/8), int(priority%8)
	if err != nil || facility >= len(facilityNames) {
		return false
	}
	values[syslogFacility], values[syslogFacilityName] = jsonedit.JSONValue(strconv.Itoa(facility)), jsonedit.TextValue(facilityNames[facility])
	values[syslogSeverity], values[syslogSeverityName] = jsonedit.JSONValue(strconv.Itoa(severity)), jsonedit.TextValue(severityNames[severity])
	return true
}

func (f *syslogFilter) readLine(r *run, values []jsonedit.Value, line string) error {
	line, hasPriority := strings.CutPrefix(line, "<")
	if hasPriority {
		digits, rest, closed := strings.Cut(line, ">")
		if !closed || !readPriority(values, digits) {
			return errors.New("its priority is not a number from 0 to 191")
		}
		values[syslogPriority], line = wholeNumber(digits), rest
		if header, ok := strings.CutPrefix(line, "1 "); ok {
			return f.read5424(r, values, header)
		}
	}
	at, rest, dated := f.cutTime(strings.TrimLeft(line, " "), r.message.Timestamp)
	switch {
	case dated:
		values[syslogTime], line = jsonedit.TextValue(f.iso.Text(at)), readOrigin(values, rest)
	case !hasPriority:
		return errors.New("it begins with neither a priority nor a time")
	}
	// RFC 3164 takes all that follows a priority as the message if it does not begin with a time.
	values[syslogMessage] = jsonedit.TextValue(line)
	return nil
}

// wholeNumber returns none for text that is no such number.
func wholeNumber(digits string) jsonedit.Value {
	n, err := strconv.ParseUint(digits, 10, 63)
	switch {
	case err != nil:
		return jsonedit.Value{}
	case digits[0] == '0':
		return jsonedit.JSONValue(strconv.FormatUint(n, 10))
	default:
		return jsonedit.JSONValue(digits)
	}
}

func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, strings.TrimLeft(rest, " ")
}

// cutTime reads "Oct  4 12:00:01", with a year or a fraction as some devices add, or ISO 8601.
func (f *syslogFilter) cutTime(line string, recorded time.Time) (at time.Time, rest string, ok bool) {
	word, rest := cutWord(line)
	if strings.Contains(word, "T") && strings.Contains(word, ":") {
		at, err := f.iso.Parse(strings.TrimSuffix(word, ":"), f.zone, recorded)
		return at, rest, err == nil
	}
	format := &f.yearless
	_, clock := cutWord(rest)
	if year, after := cutWord(clock); len(year) == len("2006") {
		format, clock = &f.withYear, after
	}
	word, rest = cutWord(clock)
	seconds, fraction, exact := strings.Cut(strings.TrimSuffix(word, ":"), ".")
	at, err := format.Parse(line[:len(line)-len(clock)+len(seconds)], f.zone, recorded)
	if exact && err == nil {
		var part time.Duration
		part, err = time.ParseDuration("0." + fraction + "s")
		at = at.Add(part)
	}
	return at, rest, err == nil
}

// readOrigin reads "host program[pid]: ", of which either part may be missing, and returns the message.
func readOrigin(values []jsonedit.Value, text string) string {
	tag, rest, _ := strings.Cut(text, " ")
	if tag != "" && (!strings.HasSuffix(tag, ":") || strings.HasSuffix(tag, "::")) && !strings.HasSuffix(tag, "]") {
		values[syslogHost], text = jsonedit.TextValue(tag), strings.TrimLeft(rest, " ")
		tag, rest, _ = strings.Cut(text, " ")
	}
	tag, hasColon := strings.CutSuffix(tag, ":")
	program, pid, _ := strings.Cut(tag, "[")
	pid, hasPID := strings.CutSuffix(pid, "]")
	switch {
	case hasPID && program != "":
		values[syslogProgram] = jsonedit.TextValue(program)
		readProcess(values, pid)
	case !hasColon:
		return text
	case tag != "":
		values[syslogProgram] = jsonedit.TextValue(tag)
	}
	return rest
}

// readProcess keeps process.pid a number: RFC 5424 lets any word stand for a process.
func readProcess(values []jsonedit.Value, id string) {
	if values[syslogPID] = wholeNumber(id); values[syslogPID] == (jsonedit.Value{}) {
		values[syslogProcID] = unlessNil(id)
	}
}

func unlessNil(word string) jsonedit.Value {
	if word == "-" || word == "" {
		return jsonedit.Value{}
	}
	return jsonedit.TextValue(word)
}

func (f *syslogFilter) read5424(r *run, values []jsonedit.Value, rest string) error {
	var header [5]string
	for i := range header {
		if header[i], rest = cutWord(rest); header[i] == "" {
			return errors.New("its RFC 5424 header ends early")
		}
	}
	if header[0] != "-" {
		at, err := f.iso.Parse(header[0], f.zone, r.message.Timestamp)
		if err != nil {
			return errors.New("its time is not in ISO 8601")
		}
		values[syslogTime] = jsonedit.TextValue(f.iso.Text(at))
	}
	values[syslogVersion] = jsonedit.TextValue("1")
	values[syslogHost], values[syslogProgram], values[syslogMsgID] = unlessNil(header[1]), unlessNil(header[2]), unlessNil(header[4])
	readProcess(values, header[3])
	// Some senders leave the structured data out, so what cannot be read as such is the message.
	if data, after, ok := cutStructuredData(&r.parsed.pairs, rest); ok && (after == "" || after[0] == ' ') {
		values[syslogData], rest = jsonedit.JSONValue(data), strings.TrimPrefix(after, " ")
	}
	values[syslogMessage] = jsonedit.TextValue(strings.TrimPrefix(rest, "\uFEFF"))
	return nil
}

var structuredEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\]`, `]`)

// cutStructuredData reads "-", or elements such as [id name="value"] into an object of objects.
func cutStructuredData(parameters *jsonedit.Pairs, text string) (json, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(text, "-"); ok {
		return "", rest, true
	}
	object, seen := append(make([]byte, 0, 256), '{'), map[string]bool{}
	for strings.HasPrefix(text, "[") {
		end := strings.IndexAny(text, " ]")
		if end < len("[a") || seen[text[1:end]] || len(seen) == maxPairs {
			return "", "", false
		}
		id := text[1:end]
		if text, ok = cutParameters(parameters, text[end:]); !ok {
			return "", "", false
		}
		object = parameters.AppendTo(append(jsonscan.AppendString(object, id), ':'))
		object, seen[id] = append(object, ','), true
	}
	object[len(object)-1] = '}'
	return string(object), text, ok
}

// cutParameters reads the rest of an element, with its closing bracket.
func cutParameters(parameters *jsonedit.Pairs, text string) (rest string, ok bool) {
	for parameters.Reset(); strings.HasPrefix(text, " ") && parameters.Len() < maxPairs; {
		name, value, _ := strings.Cut(text[1:], `="`)
		end, escaped := 0, false
		for ; end < len(value) && value[end] != '"'; end++ {
			if value[end] == '\\' {
				end, escaped = end+1, true
			}
		}
		if end >= len(value) || name == "" || strings.ContainsAny(name, " ]") {
			return "", false
		}
		if value, text = value[:end], value[end+1:]; escaped {
			value = structuredEscapes.Replace(value)
		}
		parameters.Add(name, value)
	}
	return strings.CutPrefix(text, "]")
}
