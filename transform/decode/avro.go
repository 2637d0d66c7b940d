package decode

import "errors"

var errNotYet = errors.New("this format is not supported yet")

func loadAvro(string) (codec, error)                         { return nil, errNotYet }
func compileAvro(string, []source) (codec, error)            { return nil, errNotYet }
func loadProtobuf(_, _, _ string, _ []string) (codec, error) { return nil, errNotYet }
func compileProtobuf(string, []source) (codec, error)        { return nil, errNotYet }
