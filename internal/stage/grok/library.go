package grok

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/elastic/go-grok/patterns"
)

// Library maps the names of patterns to their definitions.
type Library map[string]string

// NewLibrary returns the standard patterns: those of elastic/go-grok, with corrections.
func NewLibrary() Library {
	library := Library{}
	for _, set := range []map[string]string{
		patterns.Default, patterns.AWS, patterns.Bind9, patterns.Bro, patterns.Exim, patterns.Firewalls,
		patterns.HAProxy, patterns.Httpd, patterns.Java, patterns.Junos, patterns.Maven, patterns.MCollective,
		patterns.MongoDB, patterns.PostgreSQL, patterns.Rails, patterns.Redis, patterns.Ruby, patterns.Squid,
		patterns.Syslog,
	} {
		for name, definition := range set {
			// That module writes the dots in a group's name as ___, since regexp allows none there.
			library[name] = strings.ReplaceAll(definition, "___", ".")
		}
	}
	maps.Copy(library, corrections(library))
	return library
}

// Read adds definitions, each a line with a name, a space and a pattern. A line that begins with # is a comment.
func (l Library) Read(text string) error {
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		line = strings.TrimLeftFunc(strings.TrimSuffix(line, "\r"), unicode.IsSpace)
		if line == "" || line[0] == '#' {
			continue
		}
		name := strings.Fields(line)[0]
		definition := strings.TrimLeft(line[len(name):], " \t")
		if definition == "" {
			return fmt.Errorf("line %d: %.40s has no definition; write a name, a space and a pattern", i+1, name)
		}
		l[name] = definition
	}
	return nil
}

// Load reads a file of definitions, or those in a folder in the order of their names, and returns their paths.
func (l Library) Load(path string) (files []string, err error) {
	if files, err = filesAt(path); err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := l.Read(string(text)); err != nil {
			return nil, fmt.Errorf("%s, %w", file, err)
		}
	}
	return files, nil
}

func filesAt(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		// Stat follows links, which the files of a mounted ConfigMap are.
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); !strings.HasPrefix(entry.Name(), ".") && (err != nil || !info.IsDir()) {
			files = append(files, file)
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s holds no file; name the folder that has the pattern files themselves", path)
	}
	return files, err
}
