package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
)

// Explain returns "cause; remedy". It leaves out the request's URL, which may hold a secret, so the
// caller names the server.
func Explain(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return "cannot reach the proxy: " + Explain(op.Err)
	}
	if text := explainTLS(err); text != "" {
		return text
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %q does not resolve (%s); check its spelling, and that this machine's DNS knows it", lookup.Name, lookup.Err)
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused; check that the server is running, and the host and port"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "no route to the host; check the address and this machine's network"
	case timedOut(err) && Unconnected(err):
		return "the connection timed out; check the address, and that no firewall is in the way"
	case timedOut(err):
		return "no answer in time; check the server's load, and that the port is the right one"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "the server closed the connection without a full answer; if that lasts, check whether it needs https:// or a client certificate"
	case strings.Contains(err.Error(), "malformed HTTP"):
		return "the server does not answer in HTTP; check the port, and whether it needs https://"
	default:
		return err.Error()
	}
}

// Unconnected reports whether err came before a connection was made, so that nothing was sent.
func Unconnected(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

func timedOut(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout() || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func explainTLS(err error) string {
	if untrusted, ok := errors.AsType[x509.UnknownAuthorityError](err); ok && untrusted.Cert != nil {
		return fmt.Sprintf("the server's certificate is not trusted (issued by %q); set tls.ca to the certificate of that authority", untrusted.Cert.Issuer.String())
	}
	if misnamed, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Sprintf("the server's certificate is for another name (%q); connect by a name that it has, or set tls.servername", misnamed.Error())
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return fmt.Sprintf("the server's certificate is not valid (%v); renew it, and check this machine's clock", invalid)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return "the server does not speak TLS on this port; use http://, or the port that has TLS"
	}
	// crypto/tls does not export the type of the alerts that it receives.
	_, alert, found := strings.Cut(err.Error(), "remote error: tls: ")
	switch {
	case !found:
		return ""
	case strings.Contains(alert, "certificate"):
		return fmt.Sprintf("the server wants a client certificate that it trusts (%s); set tls.cert and tls.key, or tls.pfx", alert)
	default:
		return fmt.Sprintf("the server ended the TLS handshake (%s); check that it has TLS 1.2 or later, and whether it needs a client certificate", alert)
	}
}
