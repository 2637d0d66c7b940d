package timeformat

import "testing"

func TestTheSizeOfACountTellsItsUnit(t *testing.T) {
	for value, want := range map[string]string{
		`1798899299`:          `"2027-01-02T14:14:59Z"`,
		`1798899299.411502`:   `"2027-01-02T14:14:59.411502Z"`,
		`"1798899299.5"`:      `"2027-01-02T14:14:59.5Z"`,
		`1.798899299411e12`:   `"2027-01-02T14:14:59.411Z"`,
		`1798899299411.5`:     `"2027-01-02T14:14:59.4115Z"`,
		`1798899299411502`:    `"2027-01-02T14:14:59.411502Z"`,
		`1798899299411502999`: `"2027-01-02T14:14:59.411502999Z"`,
		`-1.5`:                `"1969-12-31T23:59:58.5Z"`,
		`0`:                   `"1970-01-01T00:00:00Z"`,
	} {
		if got := MeantTimestamp(value); got != want {
			t.Errorf("%s means %s, want %s", value, got, want)
		}
	}
	for _, value := range []string{``, `1798899299411`, `"20270102"`, `"20270102T1414"`, `"2027"`, `1e999999`, `1e30`, `null`, `[1]`, `{}`} {
		if got := MeantTimestamp(value); got != value {
			t.Errorf("%s became %s", value, got)
		}
	}
}
