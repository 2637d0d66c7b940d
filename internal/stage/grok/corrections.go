package grok

import "strings"

// corrections mends the patterns of elastic/go-grok that miss, or cut short, what Logstash's of the
// same name find. Many lost their look-arounds on the way to RE2. No field is renamed.
func corrections(base Library) Library {
	const mailWord = "[\\w!#$%&'*+/=?^{|}~`-]+"
	edit := func(name string, oldAndNew ...string) string {
		return strings.NewReplacer(oldAndNew...).Replace(base[name])
	}
	return Library{
		// A number, an address or a time is never a piece of a longer one.
		"BASE10NUM": `(?<!\d|\d\.|\W-)[+-]?(?:\d++(?:\.\d++)?|\.\d++)`,
		"IPV4":      `(?<!\d)` + base["IPV4"] + `(?!\d)`,
		"TIME":      base["TIME"] + `(?!\d)`,
		// The look-ahead spares any other text the many forms of an address.
		"IPV6": `(?=\h{0,4}:)` + base["IPV6"],

		"HOSTNAME":       `\b[0-9A-Za-z][0-9A-Za-z-]*(?:\.[0-9A-Za-z][0-9A-Za-z-]*)*\.?`,
		"EMAILLOCALPART": mailWord + `(?:\.+` + mailWord + `)*\.*`,
		"MONTHNUM":       `1[0-2]|0?[1-9]`,
		"MONTHNUM2":      `1[0-2]|0[1-9]`,
		"UNIXPATH":       `/[\pL\pM\pN_%!$@:.,+~/-]*`,
		"WINPATH":        `(?:[A-Za-z]+:|\\)\\[^?*]*`,
		"URIPATH":        `/[\w$.+!*'(){},~:;=@#%&/-]*`,
		"URI":            edit("URI", `%{URIHOST}`, `%{URIHOST}?`),
		"URN":            `urn:[0-9A-Za-z][0-9A-Za-z-]{0,31}:(?:[\w()+,.:=@;$!*'/?#-]|%\h\h)+`,

		"SYSLOGPROG":       `%{PROG:process.name}(?:\[%{INT:process.pid:int}\])?`,
		"SYSLOGPAMSESSION": edit("SYSLOGPAMSESSION", `(%{GREEDYDATA:message})`, `(?=%{GREEDYDATA:message})%{DATA}`),

		"IPTABLES":         edit("IPTABLES", `(?::A-Fa-f0-9{2}:A-Fa-f0-9{2})?`, `(?::\h\h)*`),
		"EXIM_REMOTE_HOST": edit("EXIM_REMOTE_HOST", `H=(\(%{NOTSPACE:source.host.name}\) )?`, `H=(?:\(%{NOTSPACE:source.host.name}\) |%{HOSTNAME:source.host.name} )?`),
		"CISCOFW733100":    edit("CISCOFW733100", `\\s*%{DATA:[`, `\[\s*%{DATA:`),

		"CISCOFW602303_602304": edit("CISCOFW602303_602304", `=%{DATA`, `= ?%{DATA`),
	}
}
