package fetch

import "context"

// Tarball is Zip for a .tar.gz file, which is published under a classifier.
func Tarball(ctx context.Context, name, artifact, classifier string) (string, error) {
	return cached(name, func(dir string) error {
		return maven(ctx, dir, "", "unpack", "-Dartifact="+artifact+":tar.gz:"+classifier)
	})
}
