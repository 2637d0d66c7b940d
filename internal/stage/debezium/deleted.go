package debezium

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonedit"
	"github.com/eventor-bridge/kafka-elastic-bridge/internal/text/jsonscan"
)

// deleted turns the columns of a deleted row that may be dummies into gaps. PostgreSQL logs only the
// key unless the table has REPLICA IDENTITY FULL, and Debezium fills the other columns with null, a
// zero value or the column's default. Nothing in the event says which it was.
func (r *Record) deleted(row *jsonedit.Object, connector string) Change {
	key := new(jsonedit.Object)
	if text, _, err := jsonscan.Object(string(r.Key)); err == nil {
		key.Reset(text)
	}
	logsWholeRows := slices.Contains([]string{"mysql", "mariadb", "sqlserver", "db2", mongoDB}, connector)
	c := Change{Deleted: true, Partial: !logsWholeRows || row.Len() == 0}
	if c.Partial {
		c.Partial = r.markDummies(row, key)
	}
	if id := key.Member("id"); connector == mongoDB && id != "" {
		key.Reset(`{"_id":` + plainID(id) + "}")
	}
	row.Merge(key, func(_, old, _ string) string { return old })
	c.Row, c.HasGaps = row.JSON(), hasGaps(row)
	return c
}

// markDummies reports whether the row may have dummies, and then makes gaps of them.
func (r *Record) markDummies(row, key *jsonedit.Object) bool {
	defaults := r.defaults()
	knowsDefaults := defaults != nil
	isColumn := func(name string) bool { return key.Member(name) == "" && !strings.HasPrefix(name, "__") }
	isDummy := func(name, value string) bool {
		fallback, found := defaults[name]
		return isBlank(value) || found && (fallback == "" || fallback == value || sameNumber(fallback, value))
	}
	var filled, zeros int
	for name, value := range row.Members {
		switch {
		case !isColumn(name) || value == "null" || IsGap(value):
		case isDummy(name, value):
			zeros++
		case !jsonedit.IsObject(value): // too many types have a dummy of their own
			filled++
		}
	}
	if knowsDefaults && key.Len() > 0 && filled > 0 {
		return false
	}
	// Among mostly zeros, the other values are likely to be defaults.
	all := !knowsDefaults && key.Len() > 0 && zeros > filled
	row.UpdateMembers(func(name, value string) string {
		if isColumn(name) && (all || isDummy(name, value)) {
			return Unknown
		}
		return value
	})
	return true
}

// blank matches null, and the zero of each type as a converter or the decoder writes it.
var blank = regexp.MustCompile(`^(null|false|[-0.]+|\[\]|\{\}|\{"scale":0,"value":"AA=="\}|\{"x":[0.]+,"y":[0.]+,"wkb".*|"((1970-01-01)?[-0:.TZ +]*|P[0YMDTHS.]+|AA==|\{\})")$`)

func isBlank(value string) bool { return blank.MatchString(value) }

// sameNumber allows for a schema that has 1.5 where a row has 1.50.
func sameNumber(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return errA == nil && errB == nil && x == y
}

// defaults returns the defaults of the columns, or nil if the record does not tell them.
func (r *Record) defaults() map[string]string {
	if r.Schema == nil {
		return nil
	}
	return r.Schema.Defaults
}
